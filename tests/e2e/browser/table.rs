//! The table of properties.

use crate::commands::{H100, H200};
use crate::support::browser::Browser;

#[tokio::test]
async fn the_table_searches_folds_and_scrolls_and_its_view_survives_a_reload() {
    let browser = Browser::chromium().await;
    browser.open_saved(&[H100, H200]).await;
    browser.sees(".grid", &["139.8 GiB", "!Warp size"]).await;
    browser
        .sees(
            ".measured",
            &["Memory bandwidth", "example-h100 gpu0 3.13 TB/s 93%"],
        )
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
