//! `--redact`.

use serde_json::{Value as Json, json};

use crate::support::nvidia::{self, uuid};
use crate::support::{Scratch, assert_has, assert_valid, gpucaps, run};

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
fn a_host_that_was_renamed_is_hidden_too() {
    let scratch = Scratch::new();
    let report = scratch.edited("report.json", "h100", |report| {
        report["host"]["name"] = json!("gpu17.acme.com");
        report["host"]["labels"] = json!({"project-kestrel": "yes", "rack": "06"});
        report["host"]["properties"]["host.os"] = json!("Linux (GPU17.ACME.COM)");
        report["sources"][0]["library"] = json!("/scratch/jdoe/conda/lib/libcuda.so.1");
        report["sources"][0]["output"] = json!("gpu17 cannot reach falcon at 10.20.30.40");
    });
    let redacted = run(["import", &report, "--redact", "--host-name", "anon"])
        .exits(0)
        .stdout;
    assert_hidden(
        &redacted,
        &["gpu17", "acme", "jdoe", "kestrel", "falcon", "10.20.30"],
    );
    assert_has(&redacted, &["/libcuda.so.1", "0000:00:06.0"]);
}

/// Reports with an error that only a sentence holds, a stub in a user's folder, older firmware, and nothing wrong.
fn troubled_reports(scratch: &Scratch) -> [String; 4] {
    let edited = |name: &str, edit: fn(&mut Json)| {
        scratch.edited(&format!("{name}.json"), "h100", |report| {
            report["host"]["name"] = json!("h100");
            report["host"]["labels"] =
                json!({"partition": "gpu", "state": "lost", "driver": "580"});
            edit(report);
        })
    };
    [
        edited("lost", |report| {
            let sources = report["sources"].as_array_mut().unwrap();
            let nvml = sources
                .iter_mut()
                .find(|source| source["name"] == "nvml")
                .unwrap();
            nvml["status"] = json!("failed");
            nvml["detail"] = json!(
                "nvmlDeviceGetHandleByIndex_v2 returned 15 (NVML_ERROR_GPU_IS_LOST) on falcon7"
            );
        }),
        edited("stub", |report| {
            report["sources"][0]["properties"]["cuda.skipped_stubs"] =
                json!(["/home/mallard/stubs/libcuda.so"]);
        }),
        edited("firmware", |report| {
            report["devices"][0]["properties"]["nvml.vbios_version"] = json!("96.00.10.00.01");
        }),
        edited("healthy", |_| {}),
    ]
}

/// Redacts reports in one run, so under one salt, and gives a file for each.
fn redact_together(scratch: &Scratch, paths: &[String]) -> Vec<String> {
    let texts = paths
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap() + "\n");
    let stream = scratch.write("stream.jsonl", String::from_iter(texts));
    let redacted = run(["import", &stream, "--redact"]).exits(0).stdout;
    let reports = redacted.lines().enumerate();
    reports
        .map(|(number, report)| scratch.write(&format!("redacted-{number}.json"), report))
        .collect()
}

/// A command's exit code, and the values of these fields wherever they are in its JSON.
fn verdicts(arguments: &[&str], fields: &[&str]) -> (Option<i32>, Vec<String>) {
    fn gather(json: &Json, fields: &[&str], found: &mut Vec<String>) {
        match json {
            Json::Array(items) => {
                for item in items {
                    gather(item, fields, found);
                }
            }
            Json::Object(members) => {
                for (name, member) in members {
                    if let Some(text) = member.as_str()
                        && fields.contains(&name.as_str())
                    {
                        found.push(text.into());
                    }
                    gather(member, fields, found);
                }
            }
            _ => {}
        }
    }
    let output = gpucaps()
        .args(arguments)
        .arg("--format=json")
        .output()
        .unwrap();
    let mut found = Vec::new();
    gather(
        &serde_json::from_slice(&output.stdout).unwrap(),
        fields,
        &mut found,
    );
    (output.status.code(), found)
}

#[test]
fn findings_are_the_same_before_and_after() {
    let scratch = Scratch::new();
    let plain = troubled_reports(&scratch);
    let redacted = redact_together(&scratch, &plain);
    let findings = |path: &str| verdicts(&["check", path], &["id", "severity"]);
    assert!(findings(&plain[0]).1.contains(&"gpu.lost".into()));
    assert!(
        findings(&plain[1])
            .1
            .contains(&"driver.stub_library".into())
    );
    assert_eq!(redacted.len(), plain.len());
    for (plain, redacted) in plain.iter().zip(&redacted) {
        assert_eq!(findings(redacted), findings(plain), "{plain}");
    }
}

#[test]
fn differences_are_the_same_before_and_after() {
    let scratch = Scratch::new();
    let plain = troubled_reports(&scratch);
    let redacted = redact_together(&scratch, &plain);
    let from_healthy = |paths: &[String], other: usize| {
        verdicts(&["diff", &paths[3], &paths[other]], &["key", "verdict"])
    };
    assert!(
        from_healthy(&plain, 2)
            .1
            .contains(&"nvml.vbios_version".into())
    );
    for other in 0..plain.len() {
        assert_eq!(
            from_healthy(&redacted, other),
            from_healthy(&plain, other),
            "{}",
            plain[other]
        );
    }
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
