//! Prints this machine's report as JSON. With `--measure` it also runs the kernels.

use gpucaps_probes::{Options, collect, serve_if_child};

fn main() -> std::io::Result<()> {
    serve_if_child()?;
    let options = Options {
        measure: std::env::args().any(|argument| argument == "--measure"),
        ..Options::default()
    };
    println!("{}", serde_json::to_string(&collect(&options))?);
    Ok(())
}
