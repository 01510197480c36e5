//! The Fleet screen.

use super::{healthy_stream, report_of};
use crate::support::browser::Browser;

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
