use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use tempfile::NamedTempFile;
use tiny_http::{Header, Response, Server};

use crate::redact::{self, Redactor};
use crate::{Outcome, input, output, page, sweep};

/// Open reports in the viewer
///
/// The page is served on loopback only, at an address that other users of the machine cannot guess.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps view local other.json\n  gpucaps view reports/ -o page.html"
)]
pub struct View {
    #[arg(default_value = "local", value_name = "INPUT", help = input::HELP)]
    inputs: Vec<String>,
    /// Write one HTML file that works offline, instead of serving
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(long, help = redact::HELP)]
    redact: bool,
    /// Put no report in the page, as for a static host
    #[arg(long, conflicts_with = "inputs")]
    empty: bool,
    /// Serve on this port, as for an SSH tunnel, instead of on a free one
    #[arg(
        long,
        default_value_t = 0,
        hide_default_value = true,
        conflicts_with = "output"
    )]
    port: u16,
    /// Print the address and open no browser
    #[arg(long, conflicts_with = "output")]
    no_open: bool,
}

impl View {
    pub fn run(self) -> Result<Outcome> {
        let inputs = if self.empty { &[][..] } else { &self.inputs };
        let (page, unreadable) =
            page::with_inputs(inputs, self.redact.then(|| Redactor::new(None)).as_ref())?;
        let outcome = sweep::outcome(&unreadable, false);
        match &self.output {
            Some(path) => output::write_file(path, page.as_bytes())?,
            None => self.serve(&page)?,
        }
        Ok(outcome)
    }

    fn serve(&self, page: &str) -> Result<()> {
        let server = Server::http((Ipv4Addr::LOCALHOST, self.port)).map_err(|error| anyhow!(error));
        let server = server.with_context(|| format!("cannot serve on port {}", self.port))?;
        let secret = format!("/{}/", uuid::Uuid::new_v4().simple());
        let address = format!("http://{}{secret}", server.server_addr());
        output::print(format!("{address}\n"))?;
        let mut launcher = (!self.no_open).then(|| open_browser(&address)).flatten();
        output::message("open that address in a browser on this machine; Ctrl-C stops serving");

        let headers = [
            ("Content-Type", "text/html; charset=utf-8"),
            ("Cache-Control", "no-store"),
            ("Referrer-Policy", "no-referrer"),
            ("X-Content-Type-Options", "nosniff"),
        ];
        let headers = headers
            .map(|(name, value)| Header::from_bytes(name, value).expect("the headers are ASCII"));
        for request in server.incoming_requests() {
            // A visitor who hangs up is no reason to stop.
            _ = if request.url().split('?').next() == Some(&secret) {
                drop(launcher.take());
                request.respond(Response::new(
                    200.into(),
                    headers.to_vec(),
                    page.as_bytes(),
                    Some(page.len()),
                    None,
                ))
            } else {
                request.respond(Response::empty(404))
            };
        }
        Ok(())
    }
}

/// Every user can read a browser's arguments, so it is given a private file that leads to the address.
fn open_browser(address: &str) -> Option<NamedTempFile> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let browser = variable("BROWSER");
    browser
        .clone()
        .or(variable("DISPLAY"))
        .or(variable("WAYLAND_DISPLAY"))?;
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
        Some(browser) => open::with_detached(file.path(), browser.to_string_lossy()),
        None => open::that_detached(file.path()),
    }
    .ok()?;
    Some(file)
}
