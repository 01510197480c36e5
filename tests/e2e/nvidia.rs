//! CUDA and NVML, on fake drivers.

use itertools::Itertools;
use schema::{ErrorCause, Key, SourceId, Status, Value, keys};

use crate::support::fakes::{Script, constants, key_of, rows};
use crate::support::machine::Machine;
use crate::support::nvidia::{self, address, bus, cuda, nvml, uuid};
use crate::support::{assert_has, run};

#[test]
fn every_cuda_attribute_in_the_header_arrives_under_its_own_key() {
    let mut ids = constants("cuda.h", r"CU_DEVICE_ATTRIBUTE_\w+");
    let end = ids.remove("CU_DEVICE_ATTRIBUTE_MAX").unwrap();
    let script = cuda([0]).each(1..end + 2, |script, id| {
        script.all(format!("attribute:{id}"), 1000 + id)
    });
    let collected = Machine::new().cuda(script).collect();
    let device = &collected.report.devices[0];
    let attributes = rows(SourceId::Cuda)
        .filter(|property| property.id().is_some())
        .collect_vec();
    for property in &attributes {
        let expected = property
            .kind
            .decode((1000 + ids[&property.constant().unwrap()]).into());
        assert_eq!(
            device.get(key_of(property)),
            Some(&expected),
            "{}",
            property.key
        );
    }
    assert_eq!(attributes.len(), ids.values().unique().count());
    assert_eq!(
        device.get(Key::parse(&format!("cuda.attribute_{}", end + 1))),
        Some(&Value::from(1001 + end))
    );
}

#[test]
fn every_nvml_number_arrives_under_its_own_key() {
    let header = constants(
        "nvml.h",
        r"NVML_(CLOCK_(GRAPHICS|SM|MEM|VIDEO)|TEMPERATURE_THRESHOLD_S\w+|PAGE_RETIREMENT_CAUSE_\w+)",
    );
    let keys = "
        MaxClockInfo:NVML_CLOCK_GRAPHICS max_clock_info.graphics   MaxClockInfo:NVML_CLOCK_SM max_clock_info.sm
        MaxClockInfo:NVML_CLOCK_MEM max_clock_info.mem             MaxClockInfo:NVML_CLOCK_VIDEO max_clock_info.video
        ClockInfo:NVML_CLOCK_SM clock_info.sm                      ClockInfo:NVML_CLOCK_MEM clock_info.mem
        ApplicationsClock:NVML_CLOCK_GRAPHICS applications_clock.graphics
        DefaultApplicationsClock:NVML_CLOCK_MEM default_applications_clock.mem
        MaxCustomerBoostClock:NVML_CLOCK_GRAPHICS max_customer_boost_clock.graphics
        TemperatureThreshold:NVML_TEMPERATURE_THRESHOLD_SHUTDOWN temperature_threshold.shutdown
        TemperatureThreshold:NVML_TEMPERATURE_THRESHOLD_SLOWDOWN temperature_threshold.slowdown
        RetiredPages:NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR retired_pages.double_bit_ecc_error
        RetiredPages:NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS retired_pages.multiple_single_bit_ecc_errors
        TotalEccErrors:0 total_ecc_errors.corrected.volatile       TotalEccErrors:1 total_ecc_errors.corrected.aggregate
        TotalEccErrors:2 total_ecc_errors.uncorrected.volatile     TotalEccErrors:3 total_ecc_errors.uncorrected.aggregate
        RemappedRows:0 remapped_rows.corr_rows                     RemappedRows:1 remapped_rows.unc_rows
        RemappedRows:2 remapped_rows.is_pending                    RemappedRows:3 remapped_rows.failure_occurred
        RemappedRows:4 remapped_rows.corr_inactive_rows            RemappedRows:5 remapped_rows.unc_inactive_rows
        UtilizationRates:0 utilization_rates.gpu                   UtilizationRates:1 utilization_rates.memory
        UnrepairableMemoryFlag_v1:0 unrepairable_memory            Temperature:0 temperature
        EccMode:0 ecc_mode.current  EccMode:1 ecc_mode.pending     MigMode:0 mig_mode.current  MigMode:1 mig_mode.pending
        RepairStatus:0 repair_status.channel_repair_pending        RepairStatus:1 repair_status.tpc_repair_pending
        MemoryInfo_v2:0 memory_info.total  MemoryInfo_v2:1 memory_info.reserved  MemoryInfo_v2:2 memory_info.used
        PowerManagementLimitConstraints:0 power_management_limit_constraints.min_limit
        PowerManagementLimitConstraints:1 power_management_limit_constraints.max_limit
        PowerManagementLimit power_management_limit                EnforcedPowerLimit enforced_power_limit
        PowerManagementDefaultLimit power_management_default_limit PowerUsage power_usage
        MaxPcieLinkGeneration max_pcie_link_generation             GpuMaxPcieLinkGeneration gpu_max_pcie_link_generation
        CurrPcieLinkGeneration curr_pcie_link_generation           MaxPcieLinkWidth max_pcie_link_width
        CurrPcieLinkWidth curr_pcie_link_width                     PcieReplayCounter pcie_replay_counter
        PlatformInfo:0 platform_info.slot_number  PlatformInfo:1 platform_info.tray_index  PlatformInfo:2 platform_info.host_id
        SramEccErrorStatus:0 sram_ecc_error_status.threshold_exceeded  BAR1MemoryInfo:0 bar1_memory_info.bar1_total
        NumGpuCores num_gpu_cores  MemoryBusWidth memory_bus_width  ModuleId module_id  MinorNumber minor_number";
    let pairs = keys
        .split_whitespace()
        .tuples::<(_, _)>()
        .zip(100..)
        .collect_vec();
    let script = nvml([0])
        .all("chassis", "1821")
        .each(&pairs, |script, ((function, _), value)| {
            let name = function
                .split(':')
                .map(|part| header.get(part).map_or(part.into(), i64::to_string))
                .join(":");
            script.all(format!("nvmlDeviceGet{name}"), value)
        });
    let collected = Machine::new().nvml(script).collect();
    for ((_, key), value) in pairs {
        assert_eq!(
            collected.each(&format!("nvml.{key}")),
            [value.to_string()],
            "{key}"
        );
    }
    collected.assert_values(
        0,
        "
        nvml.architecture = hopper
        nvml.brand = nvidia
        nvml.inforom_version.ecc = 7.16
        nvml.pdi = 0xf000000000000100
        nvml.cpu_affinity = 0-3,8-11,64
        nvml.gpu_recovery_action = none
        nvml.current_clocks_event_reasons = gpu_idle",
    );
}

#[test]
fn one_gpu_that_four_sources_see_is_one_device() {
    let collected = nvidia::machine(1).collect();
    assert_eq!(collected.outline(), ["gpu0 cuda nvml opencl pci"]);
    assert_eq!(collected.stderr, "");
    let device = &collected.report.devices[0];
    assert_eq!(device.name, "NVIDIA H100 80GB HBM3");
    assert_eq!(
        device.properties.get(keys::cuda::TOTAL_MEM),
        Some(&85_017_493_504_u64.into())
    );
    assert_eq!(
        device.identity.get(keys::pci::ADDRESS),
        Some(&address(0).into())
    );
    assert_eq!(
        device.readings.get(keys::nvml::TEMPERATURE),
        Some(&31.into())
    );
    collected.assert_values(0, "cuda.locality_domain_count = (unsupported)");
    assert_eq!(collected.get("nvml.driver_version"), ["580.178.04"]);
}

#[test]
fn like_gpus_have_identical_blocks_and_fold_into_one_column() {
    let collected = nvidia::machine(8).collect();
    assert!(
        collected
            .report
            .devices
            .iter()
            .map(|device| (&device.properties, &device.unavailable))
            .all_equal()
    );
    assert_has(
        &run(["show", &collected.path]).exits(0).stdout,
        &["8× NVIDIA H100 80GB HBM3", "gpu0–gpu7"],
    );
    assert_has(
        &run(["show", &collected.path, "--filter", "serial"]).stdout,
        &["gpu0: 1650000000000", "gpu7: 1650000000007"],
    );
}

#[test]
fn names_stay_with_their_gpu_when_cuda_reorders_and_masks() {
    let machine = bus(3)
        .nvml(nvml(0..3).on(2, "nvmlDeviceGetName", "Fast"))
        .cuda(cuda([2, 0]).on(0, "name", "Fast"));
    let collected = machine
        .variable("CUDA_VISIBLE_DEVICES", "2,0")
        .variable("SECRET_TOKEN", "hunter2")
        .collect();
    assert_eq!(collected.each("cuda.index"), ["1", "-", "0"]);
    assert_eq!(collected.each("nvml.index"), ["0", "1", "2"]);
    assert_eq!(collected.report.devices[2].name, "Fast");
    assert_eq!(collected.get("host.env.CUDA_VISIBLE_DEVICES"), ["2,0"]);
    assert!(
        !std::fs::read_to_string(&collected.path)
            .unwrap()
            .contains("hunter2")
    );
}

#[test]
fn the_real_driver_wins_over_a_stub_under_either_name() {
    let stub = |code| Script::default().fault("*", code);
    let collected = Machine::new()
        .library("cuda", "stubs/libcuda.so", &[], stub(34))
        .library("cuda", "stubs/libcuda.so.1", &[], stub(34))
        .library("nvml", "stubs/libnvidia-ml.so.1", &[], stub(9))
        .cuda(cuda([0]))
        .nvml(nvml([0]))
        .collect();
    assert_eq!(collected.outline(), ["gpu0 cuda nvml"]);
    assert!(
        collected
            .source("cuda")
            .library
            .as_ref()
            .unwrap()
            .ends_with("lib/libcuda.so.1")
    );
    assert!(collected.get("cuda.skipped_stubs")[0].ends_with("stubs/libcuda.so.1"));
}

#[test]
fn an_old_driver_loses_single_values() {
    let old = ["-DOLD_DRIVER"];
    let script = cuda([0]).each(107..=147, |script, id| {
        script.all(format!("attribute:{id}"), "")
    });
    let machine = Machine::new().library("cuda", "lib/libcuda.so.1", &old, script);
    let collected = machine
        .library("nvml", "lib/libnvidia-ml.so.1", &old, nvml([0]))
        .collect();
    assert_eq!(collected.outline(), ["gpu0 cuda nvml"]);
    assert_eq!(collected.each("cuda.uuid"), [format!("GPU-{}", uuid(0))]);
    collected.assert_values(
        0,
        "
        cuda.warp_size = 32
        cuda.cluster_launch = (unsupported)
        nvml.memory_info.total = 85520809984
        nvml.memory_info.reserved = (needs version)
        nvml.memory_info.used = -
        nvml.memory_info.used_with_reserved = 503316480
        nvml.compute_running_processes = 0
        nvml.temperature = 31
        nvml.remapped_rows.unc_rows = 0
        nvml.remapped_rows.unc_inactive_rows = (needs version)
        nvml.unrepairable_memory = (needs version)
        nvml.gsp_firmware_version = (needs version)
        nvml.current_clocks_event_reasons = gpu_idle",
    );
}

#[test]
fn slots_that_are_denied_are_not_taken_for_empty() {
    let in_mig_mode = || {
        nvml([0])
            .on(0, "nvmlDeviceGetMigMode:0", 1)
            .on(0, "nvmlDeviceGetMigMode:1", 1)
            .on(0, "nvmlDeviceGetMaxMigDeviceCount", 7)
    };
    let verdict = |script| {
        let collected = bus(1).nvml(script).collect();
        crate::support::run(["check", &collected.path]).stdout
    };
    assert!(verdict(in_mig_mode()).contains("mig.no_instance"));
    let denied = verdict(in_mig_mode().fault("nvmlDeviceGetMigDeviceHandleByIndex", 4));
    assert!(
        denied.contains("passed") && !denied.contains("mig.no_instance"),
        "{denied}"
    );
}

#[test]
fn mig_slices_sit_under_their_gpu_even_when_its_memory_is_denied() {
    let gpu =
        nvml([0])
            .on(0, "nvmlDeviceGetMigMode:0", 1)
            .on(0, "nvmlDeviceGetMaxMigDeviceCount", 7);
    let nvml =
        gpu.fault_on(0, "nvmlDeviceGetMemoryInfo_v2", 4)
            .each([100, 102, 105], |script, slice| {
                let script = script.on(slice, "slice", 1).on(
                    slice,
                    "nvmlDeviceGetName",
                    "NVIDIA H100 80GB HBM3 MIG 1g.10gb",
                );
                script
                    .on(slice, "nvmlDeviceGetUUID", format!("MIG-{}", uuid(slice)))
                    .on(slice, "nvmlDeviceGetMemoryInfo_v2:0", 10_u64 << 30)
            });
    let cuda = cuda([0])
        .all("uuid", uuid(102).simple())
        .all("parent_uuid", uuid(0).simple());
    let collected = bus(1).nvml(nvml).cuda(cuda).collect();
    assert_eq!(
        collected.outline(),
        [
            "gpu0 nvml pci",
            "gpu0.0 nvml",
            "gpu0.1 cuda nvml",
            "gpu0.2 nvml"
        ]
    );
    assert_eq!(
        collected.each("nvml.memory_info.total"),
        ["(denied)", "10737418240", "10737418240", "10737418240"]
    );
    assert_eq!(collected.get("node.gpu_count"), ["1"]);
    collected.assert_source("nvml", Status::Ok, &[]);
}

#[test]
fn each_version_of_the_fabric_call_gives_what_it_knows() {
    let header = constants("nvml.h", r"NVML_GPU_FABRIC_HEALTH_MASK_[A-Z]+_\w+");
    let part = |name: &str, value: &str| {
        header[&format!("NVML_GPU_FABRIC_HEALTH_MASK_{name}_{value}")]
            << header[&format!("NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_{name}")]
    };
    let parts = [
        ("DEGRADED_BW", "TRUE"),
        ("ROUTE_RECOVERY", "FALSE"),
        ("ROUTE_UNHEALTHY", "TRUE"),
        ("INCORRECT_CONFIGURATION", "FABRIC_OUT_OF_SYNC"),
        ("PARTITION_ASSIGNED", "FALSE"),
        ("GFM_STATE", "DISCONNECTED"),
        ("ACCESS_CAPACITY", "LIMITED"),
    ];
    let mask: i64 = parts.iter().map(|(name, value)| part(name, value)).sum();
    // GPU 0 has version 4 of the call, and each of the others one version less.
    let script = nvml(0..4)
        .each(
            [3, 23, 7, mask, 2].into_iter().enumerate(),
            |script, (member, value)| {
                script.all(format!("nvmlDeviceGetGpuFabricInfo:{member}"), value)
            },
        )
        .each(1..4, |script, gpu| {
            script.fault_on(gpu, "nvmlDeviceGetGpuFabricInfo_v4", 13)
        })
        .on(2, "fabric_v2", 1)
        .fault_on(3, "nvmlDeviceGetGpuFabricInfoV", 13);
    let collected = Machine::new().nvml(script).collect();
    let each = |key: &str| collected.each(&format!("nvml.gpu_fabric_info.{key}"));
    assert_eq!(each("status"), ["23"; 4]);
    assert_eq!(each("clique_id"), ["7"; 4]);
    assert_eq!(each("health_summary"), ["unhealthy", "unhealthy", "-", "-"]);
    let values = [
        "true",
        "false",
        "true",
        "fabric_out_of_sync",
        "false",
        "disconnected",
        "limited",
    ];
    for ((name, _), value) in parts.into_iter().zip(values) {
        let key = format!("health_mask.{}", name.to_lowercase());
        assert_eq!(each(&key), [value, value, value, "-"], "{key}");
    }
    assert_eq!(each("health_mask.access_timeout_recovery"), ["-"; 4]);
}

#[test]
fn margins_rollovers_spare_rows_and_the_modules_limit_are_read() {
    let ids = constants(
        "nvml.h",
        r"NVML_FI_DEV_\w*(SLOWDOWN_TLIMIT|ROLLOVER_COUNTER|POWER_\w+_LIMIT)",
    );
    let field = |name| {
        format!(
            "nvmlDeviceGetFieldValues:{}",
            ids[&format!("NVML_FI_DEV_{name}")]
        )
    };
    let script = nvml([0])
        .all("nvmlDeviceGetMarginTemperature:0", -5)
        .all("nvmlDeviceGetRowRemapperHistogram:0", 12)
        .all(
            field("TEMPERATURE_SLOWDOWN_TLIMIT"),
            (-2_i32).cast_unsigned(),
        )
        .all(field("PCIE_REPLAY_ROLLOVER_COUNTER"), 7)
        .all(field("POWER_CURRENT_LIMIT"), 900_000)
        .all(field("POWER_DEFAULT_LIMIT"), 1_000_000);
    let collected = Machine::new().nvml(script).collect();
    for (key, expected) in [
        ("nvml.margin_temperature", "-5"),
        ("nvml.slowdown_margin_temperature", "-2"),
        ("nvml.row_remapper_histogram.none", "12"),
        ("nvml.pcie_replay_rollover_counter", "7"),
        ("nvml.module_power.current_limit", "900000"),
        ("nvml.module_power.default_limit", "1000000"),
    ] {
        assert_eq!(collected.each(key), [expected], "{key}");
    }
}

#[test]
fn an_older_driver_is_asked_for_its_reset_status_and_inactive_rows_as_fields() {
    let ids = constants(
        "nvml.h",
        r"NVML_FI_DEV_\w*(RESET_STATUS|RECOVERY_ACTION|INACTIVE)",
    );
    let field = |name| {
        format!(
            "nvmlDeviceGetFieldValues:{}",
            ids[&format!("NVML_FI_DEV_{name}")]
        )
    };
    let script = nvml(0..2)
        .on(1, field("GET_GPU_RECOVERY_ACTION"), -1)
        .fault_on(1, "nvmlDeviceGetRemappedRows_v2", 13)
        .all(field("REMAPPED_ROWS_COR_INACTIVE"), 4)
        .all(field("REMAPPED_ROWS_UNC_INACTIVE"), 5)
        .all(field("RESET_STATUS"), 1)
        .all(field("DRAIN_AND_RESET_STATUS"), 0);
    let collected = Machine::new().nvml(script).collect();
    assert_eq!(
        collected.each("nvml.remapped_rows.corr_inactive_rows"),
        ["0", "4"]
    );
    assert_eq!(
        collected.each("nvml.remapped_rows.unc_inactive_rows"),
        ["0", "5"]
    );
    assert_eq!(
        collected.each("nvml.reset_status.reset_required"),
        ["-", "true"]
    );
    assert_eq!(
        collected.each("nvml.reset_status.drain_and_reset_recommended"),
        ["-", "false"]
    );
}

#[test]
fn only_an_enabled_vgpu_product_needs_a_licence() {
    const CALL: &str = "nvmlDeviceGetGridLicensableFeatures_v4";
    let script = nvml(0..3)
        .all("nvmlDeviceGetVirtualizationMode", 2)
        .all(format!("{CALL}:0"), 1)
        .each(1..3, |script, gpu| script.on(gpu, format!("{CALL}:1"), 1))
        .on(2, format!("{CALL}:2"), 1);
    let collected = Machine::new().nvml(script).collect();
    assert_eq!(
        collected.each("nvml.grid_license.is_licensed"),
        ["-", "false", "true"]
    );
    assert_eq!(
        collected.each("nvml.grid_license.product_name")[1],
        "NVIDIA Virtual Compute Server"
    );
}

#[test]
fn a_gpu_that_cannot_be_opened_keeps_its_cause() {
    let script = nvml(0..2).fault_on(1, "nvmlDeviceGetHandleByIndex_v2", 8);
    let collected = Machine::new().nvml(script).collect();
    let cause = Some(ErrorCause::InsufficientPower);
    assert_eq!(collected.source("nvml").cause(), cause);
    let errors = &collected.report.devices[1].unavailable;
    assert_eq!(errors.get(keys::nvml::UUID).unwrap().cause(), cause);
}
