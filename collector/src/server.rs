//! Serves the page on loopback, at an address that other users of the machine cannot guess.

use std::io::Write;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, anyhow};
use tempfile::NamedTempFile;
use tiny_http::{Header, Response, Server};

use crate::output;

const HEADERS: [(&str, &str); 4] = [
    ("Content-Type", "text/html; charset=utf-8"),
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
];

const NOT_FOUND: &str = "Open the whole address that gpucaps view printed.\n";

/// Port 0 is any free one. It returns only if serving fails.
pub fn serve(page: &str, port: u16, opens_browser: bool) -> Result<()> {
    let server = Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|error| anyhow!(error));
    let server = server.with_context(|| format!("cannot serve on port {port}"))?;
    let secret = format!("/{}/", uuid::Uuid::new_v4().simple());
    let address = format!("http://{}{secret}", server.server_addr());
    output::print(format!("{address}\n"))?;
    let mut launcher = if opens_browser {
        open_browser(&address)
    } else {
        None
    };
    output::message("open that address in a browser on this machine; Ctrl-C stops serving");

    let headers = HEADERS
        .map(|(name, value)| Header::from_bytes(name, value).expect("the headers are ASCII"));
    for request in server.incoming_requests() {
        let path = request.url().split('?').next();
        // A visitor who hangs up is no reason to stop.
        if path == Some(&secret) {
            drop(launcher.take());
            _ = request.respond(Response::new(
                200.into(),
                headers.to_vec(),
                page.as_bytes(),
                Some(page.len()),
                None,
            ));
        } else if path == secret.strip_suffix('/') {
            // An address that is copied from a terminal can lose the last slash.
            let location = Header::from_bytes("Location", &*secret).expect("the path is ASCII");
            _ = request.respond(Response::empty(302).with_header(location));
        } else {
            _ = request.respond(Response::from_string(NOT_FOUND).with_status_code(404));
        }
    }
    Ok(())
}

/// Every user can read a browser's arguments, so it is given a private file that leads to the address.
fn open_browser(address: &str) -> Option<NamedTempFile> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let browser = variable("BROWSER");
    if browser.is_none() && variable("DISPLAY").is_none() && variable("WAYLAND_DISPLAY").is_none() {
        return None;
    }
    let mut file = tempfile::Builder::new()
        .prefix("gpucaps-")
        .suffix(".html")
        .tempfile()
        .ok()?;
    write!(
        file,
        r#"<!doctype html><meta http-equiv="refresh" content="0;url={address}">"#
    )
    .ok()?;
    match browser {
        Some(browser) => open::with_detached(file.path(), browser.to_string_lossy()).ok()?,
        None => open::that_detached(file.path()).ok()?,
    }
    Some(file)
}
