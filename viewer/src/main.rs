//! The viewer. It shows what `analysis` works out, and sends nothing anywhere.
//!
//! `state` needs no browser. `app` owns it and passes it to the `screens`, which answer with a `Message`.

mod app;
mod browser;
mod focus;
mod load;
mod message;
mod screens;
mod state;
mod table;
mod widgets;

fn main() {
    let root = gloo_utils::document()
        .get_element_by_id("app")
        .expect("index.html has the root element");
    yew::Renderer::<app::App>::with_root(root).render();
}
