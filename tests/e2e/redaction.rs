//! `--redact`.

use serde_json::json;

use crate::support::nvidia::{self, uuid};
use crate::support::{Scratch, assert_has, assert_valid, run};

#[track_caller]
fn assert_hidden(text: &str, secrets: &[&str]) {
    for secret in secrets {
        assert!(
            !text.to_lowercase().contains(&secret.to_lowercase()),
            "{secret} is left"
        );
    }
}

#[test]
fn a_redacted_report_names_nothing_and_still_compares() {
    let machine = nvidia::machine(2).variable(
        "CUDA_VISIBLE_DEVICES",
        format!("GPU-{:.8}", uuid(1).to_string()),
    );
    let plain = Scratch::new();
    let plain_path = plain.write(
        "plain.json",
        serde_json::to_string(&machine.collect().report).unwrap(),
    );
    let redacted = machine.collect_with(&["--redact", "--label", "owner=project-kestrel"]);
    assert_hidden(
        &std::fs::read_to_string(&redacted.path).unwrap(),
        &[
            "node017",
            "aaaa0000",
            "aaaa0001",
            "1650000000000",
            "kestrel",
        ],
    );
    assert!(redacted.report.redacted);
    assert_eq!(redacted.each("cuda.uuid"), redacted.each("nvml.uuid"));
    assert!(
        redacted.each("cuda.uuid")[1]
            .starts_with(&redacted.get("host.env.CUDA_VISIBLE_DEVICES")[0])
    );
    run(["diff", &plain_path, &redacted.path]).exits(0);
    assert_ne!(
        redacted.report.host.name,
        machine.collect_with(&["--redact"]).report.host.name
    );
}

#[test]
fn secrets_are_found_in_messages_and_unknown_fields() {
    let scratch = Scratch::new();
    let report = scratch.edited("report.json", "h100", |report| {
        report["host"]["name"] = json!("falcon7.lab.example.org");
        report["sources"][0]["output"] =
            json!("FALCON7: board 1650000000100 failed in /home/staff/mallard/lib");
        report["sources"][0]["library"] = json!("C:\\Users\\Wood Duck\\nvcuda.dll");
        report["devices"][0]["properties"]["future.note"] =
            json!("see 11111111-2222-3333-4444-000000000100");
        report["devices"][0]["identity"]["kfd.hive_id"] = json!("0x5eed5eed5eed");
        report["later"] = json!({"hostname": "falcon7", "chassis_serial": 987_654_321});
    });
    let redacted = run(["import", &report, "--redact"]).exits(0);
    assert_valid(&redacted.json());
    assert_hidden(
        &redacted.stdout,
        &[
            "falcon7",
            "lab.example",
            "1650000000100",
            "mallard",
            "duck",
            "4444-000000000100",
            "1000000000000100",
            "5eed5eed",
            "987654321",
        ],
    );
}

#[test]
fn a_bug_report_leads_with_the_likely_cause() {
    let broken = nvidia::bus(1)
        .nvml(nvidia::nvml(0..1))
        .cuda(nvidia::cuda(0..1).fault("cuInit", 100))
        .variable("CUDA_VISIBLE_DEVICES", "3");
    let summary = run([
        "show",
        &broken.collect_with(&["--redact"]).path,
        "--format",
        "markdown",
    ])
    .exits(0)
    .stdout;
    assert_has(
        summary.split("| Device").next().unwrap(),
        &["A variable hides GPUs", "CUDA_VISIBLE_DEVICES=\"3\""],
    );
    assert_hidden(&summary, &["node017"]);
}
