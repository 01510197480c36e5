//! Saved pages: what they keep, and what a redacted one does not.

use super::{healthy_stream, report_of};
use crate::support::browser::Browser;
use crate::support::{capture, example};

const TOTALS: [&str; 3] = ["9 nodes", "2 silent nodes", "1 unreadable input"];

async fn silent_hosts_and_problems_travel_in_a_page(browser: Browser) {
    let stream = healthy_stream(9) + "n10: ssh: connect to host n10 port 22: No route to host\n";
    browser.open_empty().await;
    browser
        .drop_files(&[("pdsh.txt", stream), ("notes.txt", "hello".into())])
        .await;
    browser
        .sees(
            "[role=alert]",
            &["2 problems", "No route to host", "notes.txt: it is not a"],
        )
        .await;
    browser.click("[role=alert] button").await;
    browser.type_into("#expect", "n[1-9,11]").await;
    browser.sees(".figures", &TOTALS).await;

    let page = browser.save_and_reopen().await;
    browser.sees(".figures", &TOTALS).await;
    browser
        .sees(
            "#reporting",
            &["Never reported: n[10-11]", "No route to host", "notes.txt"],
        )
        .await;
    assert_eq!(browser.text("[role=alert]").await, "");
    assert_eq!(browser.copied_by("#exclude button").await, "n[10-11]");
    browser.audit().await;

    browser.open_empty().await;
    browser.drop_files(&[("gpucaps.html", page)]).await;
    browser.sees(".figures", &TOTALS).await;
    browser.click("//a[.='Reports']").await;
    browser
        .sees("main", &["9 reports", "2 problems", "!example-h100"])
        .await;
    browser.finish().await;
}

async fn the_command_passes_on_problems_and_tells_namesakes_apart(browser: Browser) {
    let whole = capture("h100/deviceQuery.txt");
    let scratch = &browser.scratch;
    scratch.write("all/n1/deviceQuery.txt", &whole);
    scratch.write("all/n2/deviceQuery.txt", &whole);
    scratch.write(
        "all/n3/deviceQuery.txt",
        &whole[..whole.find("  Warp size").unwrap()],
    );
    scratch.write(
        "all/pdsh.txt",
        "n4: ssh: connect to host n4 port 22: No route to host\n",
    );
    let page = scratch.path("page.html");
    crate::support::run(["view", &scratch.path("all"), "-o", &page]);
    browser
        .client
        .goto(&format!("file://{page}"))
        .await
        .unwrap();
    browser
        .sees(
            "[role=alert]",
            &["n3/deviceQuery.txt: it is truncated", "n4: ssh", "!all/"],
        )
        .await;
    browser.click("//a[.='Reports']").await;
    browser
        .sees(
            "#report-list",
            &[
                "3 reports",
                "n1 n1/deviceQuery.txt",
                "n2 n2/deviceQuery.txt",
            ],
        )
        .await;
    browser.finish().await;
}

/// The page's own text, and its reports and problems as the loader unpacks them.
fn unpacked(page: &str) -> String {
    let loaded = read::Reader::default().read(&schema::Location::new("page"), page.as_bytes());
    // Any short word occurs in so much base64.
    let markup = page
        .split(['<', '>', '\n'])
        .filter(|text| text.len() < 1000 || text.contains(['&', ' ']));
    format!("{loaded:?} {}", Vec::from_iter(markup).join(" ")).to_lowercase()
}

async fn a_redacted_page_has_the_view_and_nothing_private(browser: Browser) {
    let mut stream =
        String::from("zeus10: ssh: connect to host 10.9.8.7 port 22: No route to host\n");
    for number in 1..=9 {
        let report = report_of(&format!("zeus{number}.acme.org"), "2025-03-01T12:00:00Z");
        let labelled =
            report.replacen(r#""host":{"#, r#""host":{"labels":{"rowname":"vault"},"#, 1);
        stream += &format!("zeus{number}: {labelled}\n");
    }
    // The page that is open holds these reports itself.
    browser
        .open_saved(&[&browser.scratch.write("alice.txt", stream)])
        .await;
    browser.find("#save").await;
    browser
        .drop_files(&[("payroll.txt", "hunter2".into())])
        .await;
    browser.sees("[role=alert]", &["hunter2"]).await;
    browser.click("[role=alert] button").await;
    browser.click("//a[.='Reports']").await;
    browser.type_into("textarea", "hunter2").await;
    browser.type_into("input[type=search]", "zeus7").await;
    browser.click(".reports .link").await;
    browser.type_into("input[type=search]", "SN-zeus7").await;
    browser.click("//a[.='Fleet']").await;
    browser.type_into("#expect", "zeus[1-11]").await;
    browser
        .type_into("#require", "device.memory >= 79 GiB")
        .await;
    browser.click("option[value=rowname]").await;
    browser.sees(".figures", &TOTALS).await;

    let identity = &example("h100")["devices"][0]["identity"];
    let uuid = &identity["nvml.uuid"].as_str().unwrap()["GPU-".len()..][..8];
    let private = [
        "zeus", "acme", "rowname", "vault", "alice", "payroll", "hunter2", "10.9.8.7", uuid,
    ];
    let plain = unpacked(&browser.download("#save", "gpucaps.html").await);
    let page = browser
        .download("#save-redacted", "gpucaps-redacted.html")
        .await;
    let redacted = unpacked(&page);
    for text in private {
        assert!(plain.contains(text) && !redacted.contains(text), "{text}");
    }

    let path = browser.scratch.write("shared.html", page);
    browser
        .client
        .goto(&format!("file://{path}"))
        .await
        .unwrap();
    browser.sees(".figures", &TOTALS).await;
    browser.sees("main", &["9 of 9 nodes meet it"]).await;
    browser.sees("option:checked", &["label-"]).await;
    browser.click("//a[.='Machine']").await;
    browser.sees(".title", &["host-"]).await;
    browser.finish().await;
}

in_every_browser!(
    silent_hosts_and_problems_travel_in_a_page,
    the_command_passes_on_problems_and_tells_namesakes_apart,
    a_redacted_page_has_the_view_and_nothing_private
);
