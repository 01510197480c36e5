//! The viewer. It renders what `analysis` works out, and sends nothing anywhere.

mod app;
mod load;
mod picker;
mod state;
mod table;

fn main() {
    let root = gloo_utils::document().get_element_by_id("app").expect("index.html has the root element");
    yew::Renderer::<app::App>::with_root(root).render();
}
