use itertools::Itertools;
use schema::keys::nvml::gpu_fabric_info::{self as fabric, health_mask};
use schema::keys::nvml::{self, grid_license, reset_status, total_ecc_errors::uncorrected};
use schema::{Device, ErrorCause, Key, Location, Reason, Report, Status, Value};

use crate::reader::Reader;

pub const TEXT: &str = include_str!("../../../../tests/fixtures/captures/h100/nvidia-smi-q.txt");
pub const XML: &str = include_str!("../../../../tests/fixtures/captures/h100/nvidia-smi.xml");

/// The one report in a text, even if it is cut off.
pub fn try_import(text: &str) -> Option<Report> {
    let loaded = Reader::default().read(&Location::new("test"), text.as_bytes());
    let (reports, _) = loaded.map(|loaded| loaded.report).into_parts();
    reports.into_iter().at_most_one().ok().unwrap()
}

#[track_caller]
pub fn import(text: &str) -> Report {
    try_import(text).unwrap()
}

/// The output for one of `attached` GPUs, with these lines between its name and its end.
fn log(attached: u32, lines: &str) -> String {
    format!(
        "==============NVSMI LOG==============\n\nDriver Version : 580.95.05\nAttached GPUs : {attached}\n\
         GPU 00000000:01:00.0\n    Product Name : NVIDIA H100\n{lines}\n    Processes : None\n\n"
    )
}

/// The GPU whose output has one line, at a path such as `Fabric/State`.
fn gpu_with(path: &str, value: &str) -> Device {
    let lines = path.split('/').zip(1..);
    let mut lines = lines.map(|(name, depth)| "    ".repeat(depth) + name);
    import(&log(1, &format!("{} : {value}", lines.join("\n"))))
        .devices
        .remove(0)
}

fn causes(gpu: &Device) -> Vec<(&'static str, Option<ErrorCause>)> {
    let errors = gpu.unavailable.iter();
    errors.map(|(key, why)| (key.name(), why.cause())).collect()
}

#[test]
fn each_status_line_has_its_key() {
    let rows = "
        GPU Reset Status/Reset Required: Yes: reset_status.reset_required: true
        GPU Reset Status/Drain and Reset Recommended: No: reset_status.drain_and_reset_recommended: false
        GPU Recovery Action: Drain and Reset: gpu_recovery_action: drain_and_reset
        GPU Recovery Action: Reset: gpu_recovery_action: gpu_reset
        ECC Errors/Unrepairable Memory: Yes: unrepairable_memory: true
        Remapped Rows/Inactive Uncorrectable Error: 2: remapped_rows.unc_inactive_rows: 2
        Temperature/Gpu: 62 C: temperature: 62
        Utilization/Gpu: 97 %: utilization_rates.gpu: 97
        PCI/GPU Link Info/PCIe Generation/Host Max: 4: host_max_pcie_link_generation: 4
        Product Brand: NVIDIA Virtual Compute Server: brand: nvidia_vcs
        Fabric/Status: Success: gpu_fabric_info.status: 0
        Fabric/Status: NVML_ERROR_UNKNOWN: gpu_fabric_info.status: 999
        Fabric/Status: Not Supported: gpu_fabric_info.status: 3
        Fabric/Status: Insufficient Resources: gpu_fabric_info.status: 23
        Fabric/Health/Summary: Unhealthy: gpu_fabric_info.health_summary: unhealthy
        Fabric/Health/Summary: Limited Capacity: gpu_fabric_info.health_summary: limited_capacity
        Fabric/Health/Bandwidth: Degraded: gpu_fabric_info.health_mask.degraded_bw: true
        Fabric/Health/Bandwidth: Full: gpu_fabric_info.health_mask.degraded_bw: false
        Fabric/Health/Route Recovery in progress: True: gpu_fabric_info.health_mask.route_recovery: true
        Fabric/Health/Incorrect Configuration: No Partition: gpu_fabric_info.health_mask.incorrect_configuration: no_partition";
    for row in rows.trim().lines() {
        let (path, text, key, value) = row.trim().split(": ").collect_tuple().unwrap();
        let expected = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
        let gpu = gpu_with(path, text);
        let key = Key::parse(&format!("nvml.{key}"));
        assert_eq!(gpu.get(key), Some(&expected), "{row}");
    }
}

#[test]
fn text_and_xml_give_the_same_status() {
    let xml = XML
        .replace("<unrepairable_memory>No", "<unrepairable_memory>Yes")
        .replace("<route_unhealthy>N/A", "<route_unhealthy>True")
        .replace(
            "<ibmnpu>",
            "<gpu_reset_status><reset_required>Yes</reset_required></gpu_reset_status>\
             <vgpu_software_licensed_product><license_status>Unlicensed</license_status>\
             </vgpu_software_licensed_product><ibmnpu>",
        );
    let gpu = &import(&xml).devices[0];
    for (key, value) in [
        (nvml::UNREPAIRABLE_MEMORY, true),
        (health_mask::ROUTE_UNHEALTHY, true),
        (reset_status::RESET_REQUIRED, true),
        (grid_license::IS_LICENSED, false),
    ] {
        assert_eq!(gpu.flag(key), Some(value), "{key}");
    }
    let keys = |text| {
        let gpu = import(text).devices.remove(0);
        let listed = gpu.values().filter_map(|(key, _)| key.listed());
        Vec::from_iter(listed.filter(|key| *key != nvml::SUPPORTED_MEMORY_CLOCKS))
    };
    assert_eq!(keys(TEXT), keys(XML));
}

#[test]
fn a_licence_is_read_and_its_product_is_not_the_gpus_name() {
    for (status, is_licensed, is_restricted) in [
        ("Licensed (Expiry: 2027-3-19 7:29:4 GMT)", true, None),
        ("Unlicensed", false, None),
        ("Unlicensed (Unrestricted)", false, Some(false)),
        ("Unlicensed (Restricted)", false, Some(true)),
    ] {
        let lines = format!(
            "    vGPU Software Licensed Product\n        Product Name : vWS\n        License Status : {status}"
        );
        let report = import(&log(1, &lines));
        let [gpu] = &report.devices[..] else { panic!() };
        assert_eq!(gpu.name, "NVIDIA H100");
        assert_eq!(gpu.text(grid_license::PRODUCT_NAME), Some("vWS"));
        assert_eq!(gpu.flag(grid_license::IS_LICENSED), Some(is_licensed));
        assert_eq!(gpu.flag(grid_license::IS_RESTRICTED), is_restricted);
    }
}

#[test]
fn a_fabric_that_is_being_joined_has_no_status_yet() {
    let lines =
        "    Fabric\n        State : In Progress\n        Status : Success\n        CliqueId : 0";
    let gpu = &import(&log(1, lines)).devices[0];
    assert_eq!(gpu.text(fabric::STATE), Some("in_progress"));
    assert_eq!(gpu.get(fabric::STATUS), None);
    assert_eq!(gpu.get(fabric::CLIQUE_ID), None);
}

#[test]
fn an_error_keeps_its_cause_on_any_line() {
    use ErrorCause::*;
    let lines = [
        ("Fan Speed", "nvml.fan_speed"),
        ("PCI/Device Id", "nvml.pci_info.pci_device_id"),
        (
            "Clocks Event Reasons/Idle",
            nvml::CURRENT_CLOCKS_EVENT_REASONS.name(),
        ),
        (
            "ECC Errors/Volatile/DRAM Uncorrectable",
            uncorrected::VOLATILE.name(),
        ),
        ("Remapped Rows", "nvml.imported.remapped_rows"),
        ("Later Section/Line", "nvml.imported.later_section_line"),
    ];
    let errors = [
        ("GPU requires reset", ResetRequired),
        ("[GPU is lost]", GpuLost),
        ("Unknown Error", Unexplained),
        ("ERR!", Unexplained),
        ("System is not in ready state", NotReady),
        ("Insufficient External Power", InsufficientPower),
        ("Corrupted infoROM", CorruptInforom),
        ("Insufficient Permissions", Permission),
    ];
    for ((path, key), (message, cause)) in lines.into_iter().cartesian_product(errors) {
        assert_eq!(causes(&gpu_with(path, message)), [(key, Some(cause))]);
    }
}

#[test]
fn a_sum_with_a_failed_term_has_no_value() {
    let gpu = &import(&TEXT.replacen("SEC-DED                 : 0", "SEC-DED : GPU is lost", 1))
        .devices[0];
    assert_eq!(gpu.get(uncorrected::VOLATILE), None);
    assert_eq!(gpu.integer(uncorrected::AGGREGATE), Some(0));
}

#[test]
fn an_unknown_word_on_a_line_of_health_is_no_silence() {
    for (path, key) in [
        ("GPU Recovery Action", nvml::GPU_RECOVERY_ACTION),
        ("Fabric/Health/Summary", fabric::HEALTH_SUMMARY),
        ("Fabric/Status", fabric::STATUS),
    ] {
        let gpu = gpu_with(path, "Call Support");
        let why = gpu.unavailable.get(key).unwrap();
        assert_eq!(why, &Reason::Malformed.because("Call Support"));
    }
}

#[test]
fn a_deprecation_is_no_value() {
    let banner = "DRIVER version : Deprecated, see \"KMD version\" instead\n";
    let text = log(1, "    VBIOS Version : Deprecated")
        .replace("580.95.05", "610.62 [Deprecated; use KMD Version]");
    let report = import(&format!("{banner}{text}"));
    let version = report.sources[0].properties.get(nvml::DRIVER_VERSION);
    assert_eq!(version, Some(&"610.62".into()));
    assert_eq!(report.devices[0].get(nvml::VBIOS_VERSION), None);
}

#[test]
fn a_failed_run_keeps_its_cause() {
    use ErrorCause::*;
    for (line, cause) in [
        ("Failed to initialize NVML: Unknown Error", Unexplained),
        (
            "Failed to initialize NVML: GPU access blocked by the operating system",
            BlockedByOs,
        ),
        (
            "NVIDIA-SMI has failed because it couldn't communicate with it.",
            DriverNotLoaded,
        ),
        (
            "NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.",
            MissingFile,
        ),
        (
            "Unable to determine the PCI bus id for the target device: GPU is lost",
            GpuLost,
        ),
        ("No devices were found", NoDevice),
    ] {
        let source = &import(line).sources[0];
        assert_eq!(
            (source.status, source.cause()),
            (Status::Failed, Some(cause))
        );
        assert_eq!(source.detail.as_deref(), Some(line));
    }
}

#[test]
fn a_gpu_that_cannot_be_opened_is_listed() {
    for (gpu, bus_id, index) in [
        ("GPU 0000:04:00.0", Some("0000:04:00.0"), None),
        ("GPU0000:04:00.0", Some("0000:04:00.0"), None),
        ("GPU1: 0000:04:00.0", Some("0000:04:00.0"), Some(1)),
        ("GPU1", None, Some(1)),
    ] {
        let line =
            format!("Unable to determine the device handle for {gpu}: GPU is lost.  Reboot\n");
        for (text, count) in [
            (line.repeat(2), 1),
            (line.clone() + &log(2, ""), 2),
            (line + XML, 2),
        ] {
            let report = import(&text);
            assert_eq!(report.sources[0].cause(), Some(ErrorCause::GpuLost));
            assert_eq!(report.devices.len(), count);
            let lost = report
                .devices
                .iter()
                .find(|gpu| gpu.get(nvml::NAME).is_none())
                .unwrap();
            assert_eq!(lost.text(nvml::pci_info::BUS_ID), bus_id);
            assert_eq!(lost.integer(nvml::INDEX), index);
            assert_eq!(causes(lost), [("nvml.uuid", Some(ErrorCause::GpuLost))]);
        }
    }
}

#[test]
fn the_inforom_warning_goes_to_its_gpu() {
    let report = import(&format!(
        "{TEXT}WARNING: infoROM is corrupted at gpu 0000:00:06.0\n"
    ));
    let [gpu] = &report.devices[..] else { panic!() };
    assert_eq!(
        causes(gpu),
        [("nvml.inforom_is_valid", Some(ErrorCause::CorruptInforom))]
    );
}

#[test]
fn missing_gpus_are_a_cut_unless_they_were_not_asked_for() {
    let one_of_four = TEXT.replacen(": 1\n", ": 4\n", 1);
    let (start, end) = (
        one_of_four.find("    Fan Speed"),
        one_of_four.find("    Retired Pages"),
    );
    let start_and_end = [&one_of_four[..start.unwrap()], &one_of_four[end.unwrap()..]].concat();
    let cut = one_of_four.trim_end().to_string() + "\n";
    for (text, truncated) in [
        (one_of_four.clone(), false),
        (format!("$ nvidia-smi -q -i 2\n{cut}"), false),
        (format!("$ nvidia-smi -q | grep -i -A99 log\n{cut}"), true),
        (format!("{one_of_four}[...]\n"), true),
        (
            format!(
                "{}GPU 0000:02:00.0\n    Product Name : B\n    Processes : None\n",
                log(1, "")
            ),
            true,
        ),
        (start_and_end, true),
        (cut, true),
    ] {
        let report = import(&text);
        assert_eq!(report.sources[0].truncated, truncated, "{text}");
        assert_eq!(report.devices[0].get(nvml::INDEX), None);
    }
}

#[test]
fn chosen_sections_are_whole_unless_one_is_cut() {
    let section = |from, to| &TEXT[TEXT.find(from).unwrap()..TEXT.find(to).unwrap()];
    let with_two = |first: &str, second: &str| {
        import(&format!(
            "Attached GPUs : 2\nGPU 0000:01:00.0\n{first}\nGPU 0000:02:00.0\n{second}"
        ))
    };
    let ecc = section("    ECC Mode", "    Retired Pages");
    let power = section("    GPU Power Readings", "    GPU Memory Power").to_string()
        + "    Power Samples\n        Max : 90.00 W\n        Min : 60.00 W\n";
    assert!(!with_two(ecc, ecc).sources[0].truncated);
    assert!(!with_two(&power, &power).sources[0].truncated);
    for end in ["    ECC Errors", "        Aggregate\n"] {
        assert!(with_two(ecc, section("    ECC Mode", end)).sources[0].truncated);
    }
}

#[test]
fn what_grep_leaves_is_never_given_to_one_gpu() {
    let lines = |count| {
        format!(
            "    Product Brand : Tesla\n        Correctable Error : {count}\n        Pending : Yes\n            DRAM Uncorrectable : 3\n"
        )
    };
    let report = import(&(lines(1) + &lines(2)));
    assert!(report.sources[0].truncated);
    let counts = report.devices.iter().map(|gpu| {
        (
            gpu.integer(nvml::remapped_rows::CORR_ROWS),
            gpu.get(uncorrected::VOLATILE),
        )
    });
    assert_eq!(counts.collect_vec(), [(Some(1), None), (Some(2), None)]);
}

#[test]
fn positions_without_a_chassis_are_placeholders() {
    for (serial, slot) in [("", None), ("1821", Some(0))] {
        let lines = format!(
            "    Platform Info\n        Chassis Serial Number : {serial}\n        Slot Number : 0"
        );
        let gpu = &import(&log(1, &lines)).devices[0];
        assert_eq!(gpu.integer(nvml::platform_info::SLOT_NUMBER), slot);
    }
}

#[test]
fn a_hosts_vgpus_are_not_its_gpus() {
    let guests = "GPU 00000000:00:06.0\n    Active vGPUs : 1\n    vGPU ID : 7\n        VM Name : secret\n        \
                  FB Memory Usage\n            Total : 2048 MiB\n";
    assert_eq!(import(&format!("{TEXT}{guests}")), import(TEXT));
    assert_eq!(try_import(guests), None);
}

#[test]
fn what_stands_around_the_output_is_not_read() {
    let others = "...\n    Product Name: PowerEdge\n    Serial Number: 12\n    Memory: 3 M\n";
    assert_eq!(import(&format!("{others}{TEXT}{others}")), import(TEXT));
}
