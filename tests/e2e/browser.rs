//! The viewer, in real browsers.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::commands::{H100, H200};
use crate::support::browser::{Background, Browser};
use crate::support::{example, gpucaps, root};

#[tokio::test]
async fn a_saved_page_compares_searches_and_switches() {
    let browser = Browser::chromium().await;
    browser.open_saved(&[H100, H200]).await;
    browser.sees("thead", &["NVIDIA H100 80GB HBM3", "NVIDIA H200"]).await;
    browser.sees("[data-key='device.memory']", &["79.18 GiB", "139.8 GiB", "1.77×"]).await;
    browser.sees("table", &["!Warp size"]).await;
    browser.click("#differences").await;
    browser.type_into("input[type=search]", "CU_DEVICE_ATTRIBUTE_WARP").await;
    browser.sees("table", &["cuda.warp_size", "!device.memory"]).await;
    browser.finish().await;
}

#[tokio::test]
async fn good_files_load_beside_bad_ones_and_their_text_stays_text() {
    let browser = Browser::chromium().await;
    let markup = "</script><img src=x onerror=alert(1)>";
    let hostile =
        browser.scratch.edited("hostile.json", "h100", |report| report["devices"][0]["name"] = markup.into());
    browser.open_saved(&[&hostile]).await;
    let h200 = example("h200").to_string();
    browser
        .drop_files(&[("cut.json", h200[..999].into()), ("h200.json", h200), ("notes.txt", "hello".into())])
        .await;
    browser.sees("[role=alert]", &["cut.json: it is truncated", "notes.txt: it is not a"]).await;
    browser.type_into("input[type=file]", root().join(H100).to_str().unwrap()).await;
    browser.sees("thead", &[markup, "NVIDIA H200", "NVIDIA H100"]).await;
    browser.finish().await;
}

#[tokio::test]
async fn the_served_page_shows_this_machine_and_offers_the_examples() {
    let (_server, address) = Background::start(gpucaps().arg("view"), |line| Some(line.into()));
    let (host, secret) = address.strip_prefix("http://").unwrap().split_once('/').unwrap();
    assert!(host.starts_with("127.0.0.1:") && secret.len() > 32);
    let mut guess = TcpStream::connect(host).unwrap();
    guess.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    guess.read_to_string(&mut response).unwrap();
    assert!(response.starts_with("HTTP/1.0 404") && !response.contains(secret));

    let browser = Browser::chromium().await;
    browser.client.goto(&address).await.unwrap();
    browser.sees("body", &[&rustix::system::uname().nodename().to_string_lossy()]).await;
    browser.click("#load-examples").await;
    browser.sees("thead", &["NVIDIA H100", "NVIDIA H200"]).await;
    browser.finish().await;
}
