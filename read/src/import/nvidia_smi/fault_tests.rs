//! Whatever is done to the line of a fault, the fault is read or the output counts as damaged.

use itertools::Itertools;
use schema::keys::nvml::{self, remapped_rows, total_ecc_errors::uncorrected};
use schema::{ErrorCause, Key, Report, Status, Value};

use super::tests::{TEXT, XML, import};
use crate::import::paste_tests::{folded, word_wrapped, wrapped};

struct Fault {
    name: &'static str,
    printed: &'static str,
    key: Key,
    value: Value,
}

fn faults() -> [Fault; 4] {
    let fault = |name, printed, key, value| Fault {
        name,
        printed,
        key,
        value,
    };
    let overheating = Value::names(["gpu_idle", "hw_thermal_slowdown"]);
    [
        fault(
            "DRAM Uncorrectable",
            "12",
            uncorrected::VOLATILE,
            12_u64.into(),
        ),
        fault(
            "Remapping Failure Occurred",
            "Yes",
            remapped_rows::FAILURE_OCCURRED,
            true.into(),
        ),
        fault(
            "GPU Recovery Action",
            "Reset",
            nvml::GPU_RECOVERY_ACTION,
            "gpu_reset".into(),
        ),
        fault(
            "HW Thermal Slowdown",
            "Active",
            nvml::CURRENT_CLOCKS_EVENT_REASONS,
            overheating,
        ),
    ]
}

/// The text with the first line of this name changed.
fn with_line(text: &str, name: &str, change: impl Fn(&str) -> String) -> String {
    let mut lines = text.lines();
    let line = lines
        .find(|line| line.trim_start().starts_with(name))
        .unwrap();
    text.replacen(line, &change(line), 1)
}

fn with_value(text: &str, name: &str, value: &str) -> String {
    with_line(text, name, |line| {
        format!("{}: {value}", line.split_once(':').unwrap().0)
    })
}

impl Fault {
    fn text(&self) -> String {
        with_value(&with_value(TEXT, "Idle", "Active"), self.name, self.printed)
    }

    fn is_in(&self, report: &Report) -> bool {
        report.devices[0].get(self.key) == Some(&self.value)
    }
}

fn is_damaged(report: &Report) -> bool {
    report.sources[0].truncated
}

#[test]
fn a_marked_line_is_read() {
    let marks = [
        "-->",
        ">>>",
        "=>",
        "*",
        "+",
        "!",
        "|",
        "→",
        "(1)",
        "**",
        "<b>",
        "--More--(45%)",
    ];
    for (fault, mark) in faults().iter().cartesian_product(marks) {
        let changes: [fn(&str, &str) -> String; 4] = [
            |mark, line| format!("{mark}{line}"),
            |mark, line| format!("{mark}{}", &line[3..]),
            |mark, line| format!("{mark} {}**", line.trim_start()),
            |mark, line| format!("    {mark}{}</b>", line.trim_start()),
        ];
        for change in changes {
            let report = import(&with_line(&fault.text(), fault.name, |line| {
                change(mark, line)
            }));
            assert!(
                fault.is_in(&report) && !is_damaged(&report),
                "{}",
                change(mark, fault.name)
            );
        }
    }
}

#[test]
fn a_line_of_health_that_cannot_be_read_is_damage() {
    let changes: [fn(&str) -> String; 7] = [
        |line| format!("HERE {line}"),
        |line| format!("        See {}", line.trim_start()),
        |line| format!("[ 12.5] NVRM: Xid 48{line}"),
        |line| line.replace(':', "="),
        |line| line.replace(':', "=").split(' ').dedup().join(" "),
        |line| line.replace(": ", ":\n"),
        |line| line.replace(": ", ": now at "),
    ];
    for (fault, change) in faults().iter().cartesian_product(changes) {
        let report = import(&with_line(&fault.text(), fault.name, change));
        assert!(
            fault.is_in(&report) || is_damaged(&report),
            "{}",
            change(&format!("{} : {}", fault.name, fault.printed))
        );
    }
    assert!(is_damaged(&import(&with_value(
        TEXT,
        "DRAM Uncorrectable",
        "0 -> 2"
    ))));
    assert!(is_damaged(&import(
        &TEXT.replace("Remapping Failure", "Remaping Failure")
    )));
}

#[test]
fn a_fault_that_is_joined_to_the_line_before_it_is_damage() {
    for fault in faults() {
        let text = fault.text();
        let start = text[..text.find(fault.name).unwrap()].rfind('\n').unwrap();
        let joined = [&text[..start], &text[start + 1..]].concat();
        assert!(is_damaged(&import(&joined)), "{}", fault.name);
    }
}

#[test]
fn no_width_of_wrapping_loses_a_fault() {
    let faults = faults();
    let add = |text: String, fault: &Fault| with_value(&text, fault.name, fault.printed);
    let text = faults.iter().fold(faults[0].text(), add);
    for (width, wrap) in (24..72).cartesian_product([wrapped, folded, word_wrapped]) {
        let report = import(&text.lines().map(|line| wrap(line, width) + "\n").join(""));
        let has_every_fault = faults.iter().all(|fault| fault.is_in(&report));
        assert!(has_every_fault || is_damaged(&report), "at {width}");
    }
}

#[test]
fn text_that_is_wrapped_before_its_colons_reads_as_the_clean_text_does() {
    let clean = import(TEXT);
    for (width, wrap) in (42..=55).cartesian_product([wrapped, folded]) {
        let report = import(&TEXT.lines().map(|line| wrap(line, width) + "\n").join(""));
        assert!(!is_damaged(&report), "at {width}");
        assert_eq!(
            report.devices[0].identity, clean.devices[0].identity,
            "at {width}"
        );
        assert_eq!(
            report.devices[0].properties, clean.devices[0].properties,
            "at {width}"
        );
    }
}

#[test]
fn a_gpu_with_no_value_is_damage() {
    let names = TEXT.lines().map(|line| line.split(" :").next().unwrap());
    assert!(is_damaged(&import(
        &names.map(|name| format!("{name}\n")).join("")
    )));
    let xml = "<nvidia_smi_log><gpu id=\"0000:01:00.0\"></gpu></nvidia_smi_log>";
    assert!(is_damaged(&import(xml)));
}

#[test]
fn a_count_is_read_beside_a_remark() {
    for printed in [
        "2 (!)",
        "2<---",
        "2, rising",
        "2 (was 0 yesterday)",
        ">>> 2 <<<",
        "2 -> bad",
    ] {
        let report = import(&with_value(TEXT, "DRAM Uncorrectable", printed));
        assert_eq!(
            report.devices[0].integer(uncorrected::VOLATILE),
            Some(2),
            "{printed}"
        );
    }
    let xml = XML.replacen("<dram_uncorrectable>0", "<dram_uncorrectable>2 (!)", 1);
    assert_eq!(
        import(&xml).devices[0].integer(uncorrected::VOLATILE),
        Some(2)
    );
}

#[test]
fn a_sum_without_device_memory_is_never_zero() {
    let report = import(&with_line(TEXT, "DRAM Uncorrectable", |_| String::new()));
    assert!(is_damaged(&report));
    assert_eq!(report.devices[0].get(uncorrected::VOLATILE), None);

    for absent in ["N/A", "18446744073709551615"] {
        let text = with_value(TEXT, "DRAM Uncorrectable", absent);
        assert_eq!(import(&text).devices[0].get(uncorrected::VOLATILE), None);
        let report = import(&with_value(&text, "SRAM Uncorrectable Parity", "3"));
        assert_eq!(report.devices[0].integer(uncorrected::VOLATILE), Some(3));
    }
}

#[test]
fn an_error_on_one_line_hides_no_fault_on_another() {
    let [errors, _, _, overheating] = faults();
    for (fault, other_line) in [
        (errors, "SRAM Uncorrectable Parity"),
        (overheating, "SW Power Cap"),
    ] {
        let report = import(&with_value(&fault.text(), other_line, "Unknown Error"));
        assert!(fault.is_in(&report), "{}", fault.name);
        let errors = report.devices[0].unavailable.iter();
        let causes = errors.map(|(_, why)| why.cause()).collect_vec();
        assert_eq!(causes, [Some(ErrorCause::Unexplained)]);
    }
    for (total, expected) in [("Unknown Error", 2), ("2", 2), ("3", 3)] {
        let report = import(&format!(
            "GPU 0000:01:00.0\n    ECC Errors\n        Volatile\n            Double Bit\n                \
             Device Memory : 2\n                Total : {total}\n"
        ));
        assert_eq!(
            report.devices[0].integer(uncorrected::VOLATILE),
            Some(expected)
        );
    }
}

#[test]
fn a_prefix_hides_no_lost_gpu() {
    let one_of_two = with_value(TEXT, "Attached GPUs", "2");
    let lost = "Unable to determine the device handle for GPU1: 0000:04:00.0: Unknown Error";
    for prefix in [
        "ERROR: ",
        "ERROR ",
        "Jan 04 12:00:01 n1 prolog[123]: ",
        "level=error msg=\"",
    ] {
        let report = import(&format!("{prefix}{lost}\n{one_of_two}"));
        assert_eq!(report.sources[0].status, Status::Failed, "{prefix}");
        assert_eq!(report.sources[0].detail.as_deref(), Some(lost));
        assert_eq!(report.devices.len(), 2);
    }
    let search = format!("$ grep 'Failed to initialize NVML' log\n{TEXT}");
    assert_eq!(import(&search).sources[0].status, Status::Ok);
}

#[test]
fn gpus_that_were_asked_for_and_are_missing_are_damage() {
    let gpu = &XML[XML.find("<gpu id").unwrap()..XML.find("</nvidia_smi_log").unwrap()];
    let xml_of = |listed: usize| {
        let gpus = (0..listed).map(|bus| gpu.replace(":00:06.0", &format!(":0{bus}:06.0")));
        let xml = XML.replace(gpu, &gpus.collect::<String>());
        xml.replace("<attached_gpus>1", "<attached_gpus>4")
    };
    let text = with_value(TEXT, "Attached GPUs", "4");
    for (command, output, expected) in [
        ("", &xml_of(1), false),
        ("", &xml_of(3), true),
        ("", &xml_of(4), false),
        ("$ nvidia-smi -q -x -i 0,1,2", &xml_of(3), false),
        ("$ nvidia-smi -q -x", &xml_of(1), true),
        ("$ nvidia-smi -q", &text, true),
        ("$ nvidia-smi -q | head -n 220", &text, true),
        ("$ nvidia-smi -q --id=2 | tee log", &text, false),
        ("$ cat nvidia-smi.txt", &text, false),
    ] {
        let report = import(&format!("{command}\n{output}"));
        assert_eq!(is_damaged(&report), expected, "{command}");
    }
}
