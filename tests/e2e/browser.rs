//! The viewer, in real browsers.

use std::io::{Read, Write};
use std::net::TcpStream;

use fantoccini::key::Key;

use crate::commands::{H100, H200};
use crate::support::browser::{Background, Browser};
use crate::support::{amd, assert_has, capture, example, gpucaps, nvidia, root, simulate};

/// Story A: an admin finds the odd nodes of a fleet.
async fn find_the_odd_nodes(browser: Browser) {
    let folder = browser.scratch.path("fleet");
    let planted = simulate(&folder, 150, 1);
    let host = |fault: &str| planted[fault].first().unwrap().as_str();
    browser.open_saved(&[&folder]).await;
    browser
        .sees(
            "#departures",
            &[
                "VBIOS version: 96.00.74.00.01, not",
                "GPUs: 7, not 8",
                host("ecc.uncorrected"),
            ],
        )
        .await;
    browser
        .type_into("#expect", &format!("node[001-150]{}", Key::Enter))
        .await;
    browser
        .sees(
            "main",
            &[
                "149 nodes",
                "13 outliers",
                &format!("Never reported: {}", host("silent")),
            ],
        )
        .await;
    browser.type_into("#key", "device.vbios_version").await;
    browser.sees("#distribution", &["96.00.74.00.01 48"]).await;
    browser
        .type_into("#require", "device.pcie_width >= 16")
        .await;
    browser
        .sees("[role=status]", &["148 of 149 nodes meet it"])
        .await;
    for next in ["node001", "node002"] {
        browser.type_into("#map svg", &Key::Right.to_string()).await;
        browser.sees("#map", &[next]).await;
    }
    browser.audit().await;

    let narrow = host("nvml.curr_pcie_link_width");
    browser
        .click(&format!("button[aria-label^='Compare {narrow}']"))
        .await;
    browser.sees("thead", &[narrow, "7× NVIDIA"]).await;
    browser
        .sees("[data-key='device.pcie_width']", &["16 16 8 ▼ 0.50× !"])
        .await;
    browser.client.back().await.unwrap();
    browser
        .click(&format!("button[aria-label='Open {narrow}']"))
        .await;
    browser
        .sees(
            "main",
            &[
                "The PCIe link is narrower",
                "NV18, that many NVLinks: 28 pairs",
            ],
        )
        .await;
    browser.audit().await;
    browser.finish().await;
}

/// Story B: a kernel author lines up three vendors' GPUs, and passes the result on.
async fn port_a_kernel(browser: Browser) {
    let mi300x = amd::machine(1).collect();
    browser.open_saved(&[H100, &mi300x.path]).await;
    browser.type_into("#finder", "sm_80").await;
    browser.type_into("#finder", &Key::Enter.to_string()).await;
    browser
        .sees(
            "#highlights",
            &[
                "Shared memory per block",
                "227 KiB",
                "64 KiB 0.28×",
                "163 KiB",
            ],
        )
        .await;
    browser
        .click("button[aria-label^='Make it the baseline: sm_80']")
        .await;
    browser.click("#floor").await;
    browser
        .type_into("input[type=search]", "shared_memory_per_unit")
        .await;
    browser
        .sees(
            "[data-key='device.shared_memory_per_unit']",
            &["64 KiB 164 KiB 228 KiB ▲ 1.39× 64 KiB ▼ 0.39× !"],
        )
        .await;
    browser
        .type_into(
            "[data-key='device.shared_memory_per_unit'] button",
            &Key::Enter.to_string(),
        )
        .await;
    browser
        .sees(
            ".detail",
            &[
                "233472",
                "From cuda.max_shared_memory_per_multiprocessor",
                "which is the whole device's",
            ],
        )
        .await;
    browser.audit().await;
    browser.click(".detail button").await;
    assert_has(
        &browser.download("#markdown", "gpucaps.md").await,
        &["| Common floor |", "228 KiB (1.39×)"],
    );
    assert_has(
        &browser.download("#csv", "gpucaps.csv").await,
        &["167936,233472,65536,65536"],
    );

    browser.click("//a[.='Kernel fit']").await;
    browser.type_into("#shared", "66560").await;
    let verdicts = [
        "38% occupancy 3 blocks on each SM",
        "Does not launch",
        "65536 allowed",
    ];
    browser.sees("#fits", &verdicts).await;
    browser.audit().await;
    browser.save_and_reopen().await;
    browser.sees("#fits", &verdicts).await;
    browser.finish().await;
}

/// Story D: a maintainer reads a bug report, and sets an old paste beside a good machine.
async fn triage_a_bug_report(browser: Browser) {
    let masked = nvidia::bus(1)
        .nvml(nvidia::nvml(0..1))
        .cuda(nvidia::cuda(0..1).fault("cuInit", 100))
        .variable("CUDA_VISIBLE_DEVICES", "3");
    let report = masked.collect_with(&["--redact"]);
    browser.open_saved(&["--empty"]).await;
    browser.find("#load-examples").await;
    browser.audit().await;
    browser.type_into("input[type=file]", &report.path).await;
    browser
        .sees(
            "#findings",
            &[
                "A variable hides GPUs",
                "CUDA_VISIBLE_DEVICES=\"3\"",
                "Next:",
            ],
        )
        .await;
    browser.sees("#sources", &["cuda no devices"]).await;

    browser.click("//a[.='Reports']").await;
    browser.click("button[aria-label^='Remove host-']").await;
    browser
        .type_into("input[type=file]", root().join(H100).to_str().unwrap())
        .await;
    browser.sees("#findings", &["Nothing is wrong"]).await;
    browser
        .paste(&format!("```\n{}```", capture("h200/deviceQuery.txt")))
        .await;
    browser
        .sees(
            "[data-key='device.memory']",
            &["79.18 GiB", "139.8 GiB", "1.77×"],
        )
        .await;
    browser.finish().await;
}

macro_rules! in_every_browser {
    ($($story:ident),*) => {$(
        mod $story {
            use super::Browser;

            #[tokio::test]
            async fn in_chromium() {
                super::$story(Browser::chromium().await).await;
            }

            #[tokio::test]
            async fn on_a_phone() {
                super::$story(Browser::phone().await).await;
            }

            #[tokio::test]
            async fn in_firefox() {
                super::$story(Browser::firefox().await).await;
            }
        }
    )*};
}

in_every_browser!(find_the_odd_nodes, port_a_kernel, triage_a_bug_report);

#[tokio::test]
async fn the_table_searches_folds_and_scrolls_and_its_view_survives_a_reload() {
    let browser = Browser::chromium().await;
    browser.open_saved(&[H100, H200]).await;
    browser.sees(".grid", &["139.8 GiB", "!Warp size"]).await;
    browser
        .sees(".measured", &["Memory bandwidth", "% of 3.35 TB/s"])
        .await;
    browser.click("//button[starts-with(., 'Overview')]").await;
    browser.sees(".grid", &["Overview", "!device.memory"]).await;
    browser.click("#differences").await;
    browser
        .script("document.querySelector('.scroller').scrollTo(0, 1e6)", [])
        .await;
    browser.sees(".grid", &["pci.path", "!Overview"]).await;
    browser
        .type_into("input[type=search]", "CU_DEVICE_ATTRIBUTE_WARP")
        .await;
    browser.client.refresh().await.unwrap();
    browser
        .sees(".grid", &["cuda.warp_size", "!cuda.total_mem"])
        .await;
    browser.click("//a[.='Machines']").await;
    browser
        .sees(".grid", &["example-h100", "host.kernel"])
        .await;
    browser.finish().await;
}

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

/// The example H100's report on one line, as a host's with a serial of its own.
fn report_of(host: &str, collected_at: &str) -> String {
    let mut report = example("h100");
    report["host"]["name"] = host.into();
    report["collected_at"] = collected_at.into();
    report["devices"][0]["identity"]["nvml.serial"] = format!("SN-{host}").into();
    report.to_string()
}

/// What pdsh prints for n1 to n`count`.
fn healthy_stream(count: usize) -> String {
    let mut stream = String::new();
    for number in 1..=count {
        let host = format!("n{number}");
        stream += &format!("{host}: {}\n", report_of(&host, "2025-03-01T12:00:00Z"));
    }
    stream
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
async fn the_filter_judges_an_identity() {
    let browser = Browser::chromium().await;
    let stream = browser.scratch.write("pdsh.txt", healthy_stream(9));
    browser.open_saved(&[&stream]).await;
    browser.type_into("#require", "nvml.serial != SN-n4").await;
    browser.sees(".fields", &["8 of 9 nodes meet it"]).await;
    assert_eq!(browser.copied_by(".fields button").await, "n[1-3,5-9]");
    browser.finish().await;
}

#[tokio::test]
async fn stale_and_future_dated_hosts_are_shown_and_excluded() {
    let browser = Browser::chromium().await;
    let mut stream = healthy_stream(20);
    stream += &format!("n21: {}\n", report_of("n21", "2025-02-01T12:00:00Z"));
    stream += &format!("n22: {}\n", report_of("n22", "2999-01-01T12:00:00Z"));
    browser
        .open_saved(&[&browser.scratch.write("pdsh.txt", stream)])
        .await;
    browser
        .sees(
            ".figures",
            &["0 outliers", "1 stale node", "1 future-dated node"],
        )
        .await;
    browser
        .sees("#departures", &["20 nodes match", "VBIOS version"])
        .await;
    assert_eq!(browser.copied_by("#exclude button").await, "n[21-22]");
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
