//! `--redact`.

use std::net::IpAddr;
use std::sync::Arc;

use analysis::check::{Checker, Rules};
use analysis::compare::{Comparer, LocatedDifference};
use analysis::findings::{FindingId, Severity};
use analysis::fleet::{CheckedNode, Fleet, Options};
use analysis::{Node, Selection};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use schema::catalogue::{Better, Kind};
use schema::redact::{LocalNames, Redactor};
use schema::{Key, Location, Report, Role};
use serde_json::{Value as Json, json};

use crate::support::nvidia::{self, uuid};
use crate::support::{Scratch, assert_has, assert_valid, example, root, run, small_report};

const SALT: [u8; 16] = *b"sixteen byte key";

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
    let mask = &redacted.get("host.env.CUDA_VISIBLE_DEVICES")[0];
    let uuids = redacted.each("cuda.uuid");
    assert_eq!(*mask, format!("{:.12}", uuids[1]));
    assert!(!uuids[0].starts_with(mask));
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

/// Every text that the catalogue lists, and every key, but for ids.
fn readable_parts(report: &Report) -> Vec<String> {
    let mut maps = vec![&report.host.properties];
    maps.extend(report.sources.iter().map(|source| &source.properties));
    let mut parts = Vec::new();
    for device in &report.devices {
        maps.extend([&device.identity, &device.properties, &device.readings]);
        parts.push(device.name.clone());
    }
    for (key, value) in maps.into_iter().flat_map(|values| values.iter()) {
        let is_id = [Role::Uuid, Role::Serial, Role::UniqueId]
            .iter()
            .any(|role| key.has(*role));
        parts.push(if key.listed().is_none() || is_id {
            key.to_string()
        } else {
            format!("{key} = {value}")
        });
    }
    parts
}

#[test]
fn real_reports_stay_readable() {
    let redactor = Redactor::new(SALT, LocalNames::default());
    for name in ["h100", "h200"] {
        let mut inputs = vec![example(name).to_string().into_bytes()];
        for file in root()
            .join("tests/fixtures/captures")
            .join(name)
            .read_dir()
            .unwrap()
        {
            inputs.push(std::fs::read(file.unwrap().path()).unwrap());
        }
        for report in inputs
            .iter()
            .filter_map(|bytes| read::reports(bytes).ok())
            .flatten()
        {
            let redacted = readable_parts(&redactor.report(report.clone()));
            for (part, original) in redacted.into_iter().zip_eq(readable_parts(&report)) {
                assert_eq!(part, original);
            }
        }
    }
}

/// Each has a part that nothing else in a report has. The redactor is told of none but the hosts' domain.
const SECRETS: &[(&str, &str)] = &[
    ("login03", "login"),
    ("bob_smith", "smith"),
    ("secretproj", "secretproj"),
    ("hsa_secretproj", "secretproj"),
    ("cuKestrel", "kestrel"),
    ("falcon2.acme.com", "falcon"),
    ("acme.com", "acme"),
    ("10.1.2.3", "10.1.2.3"),
    ("fd12:3456::7", "fd12:3456"),
    ("müllerin", "llerin"),
];

/// A path in a report's JSON, and the text to put there. `{}` stands for a secret.
const PLACES: &[(&str, &str)] = &[
    ("later", "see {}"),
    ("later_object/{}", "yes"),
    ("tool/version", "0.1.0-{}"),
    ("host/labels/{}", "{}"),
    ("host/properties/host.kernel", "6.8.0-45-{}"),
    ("host/properties/host.os", "Ubuntu 24.04 ({})"),
    ("host/properties/host.cpu_model", "Xeon {}"),
    ("host/properties/host.env.CUDA_VISIBLE_DEVICES", "{}"),
    (
        "host/properties/host.env.OCL_ICD_VENDORS",
        "/home/{}/vendors",
    ),
    ("host/properties/host.env.RUSTICL_ENABLE", "iris,{}"),
    ("host/properties/host.device_node.kfd.group", "{}"),
    ("sources/0/driver", "nvidia_{}"),
    ("sources/0/library", "/opt/{}/lib-{}.so.1"),
    ("sources/0/detail", "connect to {} returned 255"),
    ("sources/0/output", "{}: no answer"),
    ("devices/0/name", "NVIDIA H100 {}"),
    ("devices/0/properties/nvml.name", "NVIDIA H100 {}"),
    ("devices/0/properties/nvml.vbios_version", "96.00.99-{}"),
    ("devices/0/properties/nvml.compute_mode", "{}"),
    ("devices/0/properties/nvml.imported.leased_to_{}", "{}"),
    ("devices/0/properties/opencl@{}.name", "NVIDIA H100"),
    ("devices/0/readings/later.note", "{}"),
];

fn set(report: &mut Json, path: &str, value: Json) {
    let mut place = report;
    for step in path.split('/') {
        place = match step.parse::<usize>() {
            Ok(index) => &mut place[index],
            Err(_) => &mut place[step],
        };
    }
    *place = value;
}

/// Values by their paths.
type Edit = Vec<(String, Json)>;

fn any_planted_name() -> impl Strategy<Value = Edit> {
    (select(SECRETS), any::<bool>(), select(PLACES), 0..8).prop_map(
        |((secret, _), is_upper_case, (path, text), kind)| {
            let secret = if is_upper_case {
                secret.to_uppercase()
            } else {
                secret.into()
            };
            // The numbers of an address cannot both go and keep a version's order.
            let row = path
                .rsplit('/')
                .next()
                .and_then(|key| Key::parse(key).property());
            let is_version =
                row.is_some_and(|row| row.kind == Kind::Version || row.better != Better::Neither);
            let (path, text) = if is_version && secret.parse::<IpAddr>().is_ok() {
                PLACES[0]
            } else {
                (path, text)
            };
            let error = json!({"call": secret, "code": 255, "name": secret});
            let (path, value) = match kind {
                0 => ("sources/0/error", error),
                1 => (
                    "devices/0/unavailable/nvml.fan_speed",
                    json!({"reason": secret, "detail": secret, "error": error}),
                ),
                2 => (
                    "devices/0/properties/opencl.extensions",
                    json!(["cl_khr_fp64", format!("cl_{secret}")]),
                ),
                _ => (path, text.replace("{}", &secret).into()),
            };
            vec![(path.replace("{}", &secret), value)]
        },
    )
}

fn any_fault() -> impl Strategy<Value = Edit> {
    let one = |path: &str, value: Json| vec![(path.to_string(), value)];
    let failure = |detail: &str| {
        [
            one("sources/0/status", json!("failed")),
            one("sources/0/detail", json!(detail)),
        ]
        .concat()
    };
    select(vec![
        failure("nvmlDeviceGetHandleByIndex_v2 returned 15 (NVML_ERROR_GPU_IS_LOST) on falcon7"),
        failure("cuInit returned 803 (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)"),
        failure("/home/smith/x: Permission denied (os error 13)"),
        one("sources/0/status", json!("timed_out")),
        one(
            "sources/0/properties/cuda.skipped_stubs",
            json!(["/home/smith/stubs/libcuda.so"]),
        ),
        one(
            "sources/0/properties/nvml.driver_version",
            json!("535.54.03"),
        ),
        one(
            "host/labels",
            json!({"partition": "gpu", "gpu": "h100", "state": "lost", "driver": "580"}),
        ),
        one("host/properties/host.kernel", json!("5.15.0-91-acme")),
        one("host/properties/host.kernel", json!("6.8.0-45-acme7")),
        one("host/properties/host.env.CUDA_VISIBLE_DEVICES", json!("")),
        one(
            "host/properties/host.env.CUDA_VISIBLE_DEVICES",
            json!("GPU-11111111,3"),
        ),
        one("devices/0/properties/pci.driver", json!("vfio-pci")),
        one(
            "devices/0/properties/nvml.vbios_version",
            json!("96.00.1A.00.01"),
        ),
        one("devices/0/properties/nvml.ecc_mode.current", json!(false)),
        one(
            "devices/0/properties/nvml.compute_mode",
            json!("prohibited"),
        ),
        one(
            "devices/0/properties/nvml.enforced_power_limit",
            json!(400_000),
        ),
        one(
            "devices/0/readings/nvml.total_ecc_errors.uncorrected.volatile",
            json!(3),
        ),
    ])
}

/// Like nodes, each with a few edits of its own.
fn any_fleet() -> impl Strategy<Value = Vec<Report>> {
    let edits = prop::collection::vec(prop_oneof![any_fault(), any_planted_name()], 0..5);
    let base = select(vec![Some("h100"), Some("h200"), None, None]);
    (base, prop::collection::vec(edits, 2..7)).prop_map(|(base, nodes)| {
        let mut reports = Vec::new();
        for (number, edits) in nodes.into_iter().enumerate() {
            let mut report = base.map_or_else(|| small_report(&number.to_string()), example);
            report["host"]["name"] = json!(format!("falcon{number}.acme.com"));
            for (path, value) in edits.concat() {
                set(&mut report, &path, value);
            }
            reports.extend(read::reports(report.to_string().as_bytes()).unwrap());
        }
        reports
    })
}

/// What must not depend on names.
#[derive(Debug, PartialEq)]
struct Conclusions {
    findings: Vec<Vec<(FindingId, Severity, Vec<String>)>>,
    /// From the first report to each. A key may be renamed, so only its source is given.
    changes: Vec<Vec<String>>,
    outlier_count: usize,
    passed: bool,
}

fn conclusions(reports: Vec<Report>) -> Conclusions {
    let rules = Rules::default();
    let mut checker = Checker::new(&rules);
    let mut nodes = Vec::new();
    for report in reports {
        let node = Node::new(Location::new("reports"), report);
        nodes.push(Arc::new(CheckedNode::new(node, &mut checker)));
    }
    let (mut findings, mut changes) = (Vec::new(), Vec::new());
    for checked in &nodes {
        let found = checked.findings.iter();
        findings.push(
            found
                .map(|found| (found.id, found.severity, found.devices.clone()))
                .collect(),
        );
        let (before, after) = (
            Selection::whole(&nodes[0].node),
            Selection::whole(&checked.node),
        );
        let describe = |LocatedDifference {
                            difference,
                            devices,
                        }| {
            format!(
                "{:?} {:?} {devices:?}",
                difference.key.source(),
                difference.impact
            )
        };
        let differences = Comparer::new(0.01).changes(&before, &after);
        changes.push(differences.into_iter().map(describe).sorted().collect());
    }
    let fleet = Fleet::new(nodes, &[], &Options::default());
    Conclusions {
        findings,
        changes,
        outlier_count: fleet.outliers.len(),
        passed: fleet.passed,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 96, max_shrink_iters: 100, ..Default::default()
    })]

    #[test]
    fn no_name_survives_and_no_conclusion_changes(reports in any_fleet()) {
        let redactor = Redactor::new(SALT, LocalNames::default());
        let mut redacted = Vec::new();
        for report in &reports {
            // Through JSON, since the reader takes errors from sentences.
            let text = serde_json::to_string(&redactor.report(report.clone())).unwrap();
            assert_hidden(&text, &SECRETS.iter().map(|(_, part)| *part).collect_vec());
            redacted.extend(read::reports(text.as_bytes()).unwrap());
        }
        prop_assert_eq!(conclusions(redacted), conclusions(reports));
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
