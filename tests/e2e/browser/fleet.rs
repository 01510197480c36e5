//! The Fleet screen.

use fantoccini::key::Key;

use super::{healthy_stream, report_of};
use crate::support::browser::Browser;
use crate::support::{example, run, simulate};

#[tokio::test]
async fn the_filter_judges_an_identity() {
    let browser = Browser::chromium().await;
    let stream = browser.scratch.write("pdsh.txt", healthy_stream(9));
    browser.open_saved(&[&stream]).await;
    browser.type_into("#require", "nvml.serial != SN-n4").await;
    browser.sees(".fields", &["8 of 9 nodes meet it"]).await;
    assert_eq!(browser.copied_by("#meets > button").await, "n[1-3,5-9]");
    browser.finish().await;
}

async fn stale_and_future_dated_hosts_are_shown_and_excluded(browser: Browser) {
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

/// Each fault that the simulator plants, and what the row that shows it reads.
const EVIDENCE: [(&str, &str); 8] = [
    ("nvml.vbios_version", "96.00.74.00.01 ▼"),
    ("node.gpu_count", "8 7 ▼"),
    ("nvml.curr_pcie_link_width", "16 8 ▼"),
    ("node.source.cuda.status", "ok failed ▼"),
    ("nvml.enforced_power_limit", "700 W 500 W ▼"),
    ("nvml.nvlink.active_count", "18 16 ▼"),
    ("measured.memory_bandwidth", "2.4 TB/s ▼"),
    ("ecc.uncorrected", "0 3 ▼"),
];

async fn one_click_shows_each_planted_fault(browser: Browser) {
    let folder = browser.scratch.path("fleet");
    let planted = simulate(&folder, 50, 7);
    assert_eq!(
        planted.len(),
        EVIDENCE.len() + 1,
        "each fault, and the silent node"
    );
    browser.open_saved(&[&folder]).await;
    for (fault, values) in EVIDENCE {
        let number = planted[fault].first().unwrap().trim_start_matches("node");
        browser
            .click(&format!(
                "#departures button[aria-label^='Compare'][aria-label*='{number}']"
            ))
            .await;
        browser.sees("thead", &[&format!("node{number}")]).await;
        browser.sees(".open", &[values]).await;
        browser.has_in_view(".open td").await;
        browser.client.back().await.unwrap();
    }
    browser.finish().await;
}

async fn the_list_for_the_scheduler_is_that_of_the_command_line(browser: Browser) {
    let folder = browser.scratch.path("fleet");
    let planted = simulate(&folder, 50, 7);
    let hosts = run([
        "fleet",
        &folder,
        "--expect",
        "node[01-50]",
        "--format",
        "hosts",
    ])
    .exits(1);
    browser.open_saved(&[&folder]).await;
    // With no Enter, and no pause before the click.
    browser.type_into("#expect", "node[01-50]").await;
    assert_eq!(
        browser.copied_by("#exclude .bar button").await,
        hosts.stdout.trim()
    );

    browser
        .type_into("#require", "device.pcie_width >= 16")
        .await;
    browser
        .sees(
            "#fails",
            &[
                planted["nvml.curr_pcie_link_width"].first().unwrap(),
                "it is 8",
            ],
        )
        .await;
    browser
        .sees("#silent", &[planted["silent"].first().unwrap()])
        .await;
    browser.click("#fails .cause").await;
    browser.sees(".open", &["16 8 ▼"]).await;
    browser.client.back().await.unwrap();
    browser.sees(".figures", &["1 silent node"]).await;
    assert_eq!(
        browser
            .find("#expect")
            .await
            .prop("value")
            .await
            .unwrap()
            .unwrap(),
        "node[01-50]"
    );
    browser.finish().await;
}

async fn a_red_cell_says_why_and_its_machine_leads_to_the_row(browser: Browser) {
    let mut broken = example("h100");
    broken["devices"][0]["readings"]["nvml.total_ecc_errors.uncorrected.volatile"] = 3.into();
    broken["host"]["name"] = "n0".into();
    broken["collected_at"] = "2025-03-01T12:00:00Z".into();
    let stream = format!("n0: {broken}\n{}", healthy_stream(9));
    browser
        .open_saved(&[&browser.scratch.write("pdsh.txt", stream)])
        .await;
    let history_length = async || browser.script("return history.length", []).await;
    browser.find("#map").await;
    let before = history_length().await;
    browser
        .type_into(
            "#map svg",
            &[Key::Right, Key::Right, Key::Left]
                .map(char::from)
                .iter()
                .collect::<String>(),
        )
        .await;
    browser
        .sees(
            "#map [role=status]",
            &["n0", "errors that could not be corrected"],
        )
        .await;
    assert_eq!(history_length().await, before);

    browser.click("//*[@id='map']//button[.='Open']").await;
    browser.click("#findings .cause").await;
    browser.sees(".open", &["Uncorrected", "3 !"]).await;
    browser.has_in_view(".open td").await;
    browser.finish().await;
}

in_every_browser!(
    stale_and_future_dated_hosts_are_shown_and_excluded,
    one_click_shows_each_planted_fault,
    the_list_for_the_scheduler_is_that_of_the_command_line,
    a_red_cell_says_why_and_its_machine_leads_to_the_row
);
