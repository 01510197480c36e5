//! Getting reports into the page, and saving it.

use std::io::{Read, Write};
use std::net::TcpStream;

use fantoccini::key::Key;

use super::healthy_stream;
use crate::support::browser::{Background, Browser};
use crate::support::{capture, example, gpucaps};

#[tokio::test]
async fn good_files_load_beside_bad_ones_and_their_text_stays_text() {
    let browser = Browser::chromium().await;
    let markup = "</script><img src=x onerror=alert(1)>";
    let hostile = browser.scratch.edited("hostile.json", "h100", |report| {
        report["devices"][0]["name"] = markup.into()
    });
    browser.open_saved(&[&hostile]).await;
    browser.sees("#devices", &[markup]).await;
    let h200 = example("h200").to_string();
    browser
        .drop_files(&[
            ("cut.json", h200[..999].into()),
            ("h200.json", h200),
            ("notes.txt", "hello".into()),
        ])
        .await;
    browser
        .sees(
            "[role=alert]",
            &["cut.json: it is truncated", "notes.txt: it is not a"],
        )
        .await;
    browser.sees("thead", &[markup, "NVIDIA H200"]).await;
    browser.finish().await;
}

#[tokio::test]
async fn a_silent_host_and_an_unreadable_file_survive_saving_the_page() {
    let browser = Browser::chromium().await;
    browser.open_saved(&["--empty"]).await;
    browser.find("#load-examples").await;
    let stream = healthy_stream(9) + "n10: ssh: connect to host n10 port 22: No route to host\n";
    browser
        .drop_files(&[("pdsh.txt", stream), ("notes.txt", "hello".into())])
        .await;
    browser
        .sees(
            "[role=alert]",
            &["No route to host", "notes.txt: it is not a"],
        )
        .await;
    browser.click("[role=alert] button").await;
    browser
        .type_into("#expect", &format!("n[1-9,11]{}", Key::Enter))
        .await;
    let totals = ["9 nodes", "2 silent nodes", "1 unreadable input"];
    browser.sees(".figures", &totals).await;

    let page = browser.save_and_reopen().await;
    browser.sees(".figures", &totals).await;
    browser
        .sees(
            "#reporting",
            &["Never reported: n[10-11]", "No route to host", "notes.txt"],
        )
        .await;
    assert_eq!(browser.copied_by("#exclude button").await, "n[10-11]");
    browser.audit().await;

    // As an input, the page gives its reports and problems, and not the hosts that were expected.
    browser.open_saved(&["--empty"]).await;
    browser.find("#load-examples").await;
    browser.drop_files(&[("gpucaps.html", page)]).await;
    browser
        .sees(
            ".figures",
            &["9 nodes", "1 silent node", "1 unreadable input"],
        )
        .await;
    browser.finish().await;
}

#[tokio::test]
async fn a_folders_nameless_outputs_are_named_after_their_file_or_folder() {
    let browser = Browser::chromium().await;
    let scratch = &browser.scratch;
    scratch.write("all/n1/deviceQuery.txt", capture("h200/deviceQuery.txt"));
    scratch.write("all/n2-deviceQuery.txt", capture("h200/deviceQuery.txt"));
    scratch.write("all/README.md", "Not a report");
    let folder = scratch.path("all");
    let sees_both = async || {
        browser
            .sees("main", &["n1 gpu0", "n2 gpu0", "!README"])
            .await
    };

    browser.open_saved(&["--empty"]).await;
    browser.type_into("input[webkitdirectory]", &folder).await;
    sees_both().await;

    // A saved page and a served one list a dropped folder in different ways.
    let saved = format!("file://{}", scratch.path("page.html"));
    let (_server, served) = Background::start(gpucaps().args(["view", "--empty"]), |line| {
        Some(line.into())
    });
    for address in [served, saved] {
        browser.client.goto(&address).await.unwrap();
        browser.find("#load-examples").await;
        browser.drop_folder(&folder).await;
        sees_both().await;
    }
    browser.finish().await;
}

#[tokio::test]
async fn the_served_page_shows_this_machine_and_offers_the_examples() {
    let (_server, address) = Background::start(gpucaps().arg("view"), |line| Some(line.into()));
    let (host, secret) = address
        .strip_prefix("http://")
        .unwrap()
        .split_once('/')
        .unwrap();
    assert!(host.starts_with("127.0.0.1:") && secret.len() > 32);
    let mut guess = TcpStream::connect(host).unwrap();
    guess.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    guess.read_to_string(&mut response).unwrap();
    assert!(response.starts_with("HTTP/1.0 404") && !response.contains(secret));

    let browser = Browser::chromium().await;
    browser.client.goto(&address).await.unwrap();
    browser
        .sees(
            ".title",
            &[&rustix::system::uname().nodename().to_string_lossy()],
        )
        .await;
    browser.click("//a[.='Reports']").await;
    browser.click("#load-examples").await;
    browser.sees("thead", &["NVIDIA H100", "NVIDIA H200"]).await;
    browser.finish().await;
}
