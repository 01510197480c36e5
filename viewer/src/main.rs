//! The viewer. It renders what `analysis` works out, and sends nothing anywhere.

mod app;
mod browser;
mod compare;
mod fleet;
mod library;
mod load;
mod machine;
mod start;
mod view;
mod widgets;

fn main() {
    let root = gloo_utils::document()
        .get_element_by_id("app")
        .expect("index.html has the root element");
    yew::Renderer::<app::App>::with_root(root).render();
}
