//! OpenCL, on PoCL and on a fake driver.

use std::process::Command;

use itertools::Itertools;
use schema::catalogue::{Column, Kind};
use schema::keys::opencl;
use schema::{DriverError, Reason, SourceId, Status};

use crate::support::fakes::{Script, key_of, rows};
use crate::support::machine::Machine;
use crate::support::opencl::{IDS, OpenCl};
use crate::support::{Run, Scratch, assert_has, assert_valid, root, run};

fn gpu(extensions: &str) -> Script {
    Script::platform("Fake", "Fake GPU", 0x1234, extensions)
}

#[test]
fn every_value_on_pocl_agrees_with_clinfo() {
    let arguments = [
        "tools/crosscheck",
        "--only",
        "clinfo",
        "--gpucaps",
        env!("CARGO_BIN_EXE_gpucaps"),
    ];
    let output = Run::of(Command::new("python3").args(arguments).current_dir(root()))
        .exits(0)
        .stdout;
    let checked: usize = output.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(checked > 100, "{output}");
}

#[test]
fn two_collections_of_this_machine_are_valid_and_do_not_differ() {
    let scratch = Scratch::new();
    let report = run(["collect"]).exits(0);
    assert_valid(&report.json());
    assert_has(&report.stdout, &["Portable Computing Language"]);
    assert_has(
        &run([
            "diff",
            &scratch.write("first.json", &report.stdout),
            "local",
        ])
        .exits(0)
        .stdout,
        &["No differences"],
    );
}

#[test]
fn every_number_in_the_khronos_headers_arrives_under_its_own_key() {
    let all = rows(SourceId::Opencl)
        .filter(|property| property.id().is_some())
        .collect_vec();
    let known = all
        .iter()
        .filter_map(|property| Some((*property, *IDS.get(&property.constant()?)?)))
        .collect_vec();
    assert!(
        known.len() > 180,
        "the headers name only {} queries",
        known.len()
    );
    for (property, id) in &known {
        assert_eq!(property.id().map(i64::from), Some(*id), "{}", property.key);
    }

    let is_number = |kind| matches!(kind, Kind::Int | Kind::Bool | Kind::Hex | Kind::Enum(_));
    let numbers = known
        .into_iter()
        .filter(|(property, _)| is_number(property.kind))
        .collect_vec();
    let extensions = all
        .iter()
        .filter_map(|property| property.column(Column::Needs))
        .join(" ");
    let script = gpu(&extensions).text("CL_PLATFORM_EXTENSIONS", &extensions);
    let script = script.each(&numbers, |script, (property, id)| {
        script.ulong(&property.constant().unwrap(), *id as u64)
    });
    let collected = Machine::new().opencl("fake", script).collect();
    for (property, id) in numbers {
        assert_eq!(
            collected.report.devices[0].get(key_of(property)),
            Some(&property.kind.decode(id.into())),
            "{}",
            property.key
        );
    }
}

#[test]
fn a_missing_value_says_what_it_needs() {
    let script = gpu("cl_khr_device_uuid")
        .text("CL_DEVICE_VERSION", "OpenCL 1.2 old")
        .ulong("CL_DEVICE_HALF_FP_CONFIG", 1)
        .uint("CL_DEVICE_LUID_VALID_KHR", 0)
        .bytes("*", "CL_DEVICE_LUID_KHR", b"garbage!");
    let collected = Machine::new().opencl("fake", script).collect();
    let why = |key| collected.why(0, key).clone();
    assert_eq!(
        why(opencl::HALF_FP_CONFIG),
        Reason::NeedsExtension.because("cl_khr_fp16")
    );
    assert_eq!(
        why(opencl::MAX_NUM_SUB_GROUPS),
        Reason::NeedsVersion.because("2.1")
    );
    assert_eq!(why(opencl::LUID_KHR).reason, Reason::Unsupported);
    let error = DriverError::new(Some("clGetDeviceInfo"), -30, Some("CL_INVALID_VALUE"));
    assert_eq!(
        why(opencl::MAX_COMPUTE_UNITS),
        Reason::Unsupported.because_of(error)
    );
}

#[test]
fn structs_lists_and_bit_fields_are_decoded() {
    let named = [
        &0x0040_1002_u32.to_ne_bytes()[..],
        b"cl_khr_thing",
        &[0; 52],
    ]
    .concat();
    let family = [
        &[3, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0][..],
        b"ccs",
        &[0; 65],
    ]
    .concat();
    let script = gpu("cl_intel_command_queue_families cl_khr_integer_dot_product")
        .ulong("CL_DEVICE_SINGLE_FP_CONFIG", 1 | 1 << 5 | 1 << 17)
        .bytes(
            "*",
            "CL_DEVICE_MAX_WORK_ITEM_SIZES",
            &[1024_usize, 512, 64].map(usize::to_ne_bytes).concat(),
        )
        .bytes("*", "CL_DEVICE_EXTENSIONS_WITH_VERSION", &named)
        .bytes("*", "CL_DEVICE_QUEUE_FAMILY_PROPERTIES_INTEL", &family)
        .bytes(
            "*",
            "CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR",
            &[0_u32, 1, 1, 0, 0, 0].map(u32::to_ne_bytes).concat(),
        )
        .text("CL_DEVICE_BUILT_IN_KERNELS", "b;a;");
    Machine::new()
        .opencl("fake", script)
        .collect()
        .assert_values(
            0,
            "
        opencl.single_fp_config = bit_17 denorm fma
        opencl.max_work_item_sizes = 1024 512 64
        opencl.extensions_with_version = cl_khr_thing:1.1.2
        opencl.queue_family_properties_intel = ccs:count=2:properties=0x3:capabilities=0x101
        opencl.integer_dot_product_acceleration_properties_8bit_khr = mixed_signedness unsigned
        opencl.built_in_kernels = a b",
        );
}

#[test]
fn an_answer_of_a_wrong_size_costs_only_that_value() {
    let script = gpu("")
        .uint("CL_DEVICE_GLOBAL_MEM_SIZE", 7)
        .bytes("*", "CL_DEVICE_MAX_WORK_ITEM_SIZES", &[1; 12])
        .text("CL_DEVICE_VENDOR", "x")
        .all(format!("size:{}", IDS["CL_DEVICE_VENDOR"]), 1_u64 << 60)
        .text("CL_DEVICE_PROFILE", "FULL_PROFILE, and then it writes on")
        .all(format!("size:{}", IDS["CL_DEVICE_PROFILE"]), 12)
        .uint("CL_DEVICE_MAX_COMPUTE_UNITS", 24);
    Machine::new()
        .opencl("fake", script)
        .collect()
        .assert_values(
            0,
            "
        opencl.global_mem_size = (malformed)
        opencl.max_work_item_sizes = (malformed)
        opencl.vendor = (malformed)
        opencl.profile = FULL_PROFILE
        opencl.max_compute_units = 24",
        );
}

#[test]
fn an_empty_platform_is_kept_with_its_source() {
    let collected = Machine::new()
        .opencl("rusticl", gpu("").all("count", 0))
        .collect();
    collected.assert_source("opencl@rusticl", Status::NoDevices, &[]);
    assert_eq!(
        collected
            .source("opencl@rusticl")
            .properties
            .get(opencl::PLATFORM_NAME),
        Some(&"Fake".into())
    );
}

#[test]
fn drivers_are_found_as_the_loaders_find_them_and_each_starts_once() {
    let machine = Machine::new().opencl("one", gpu("")).library(
        "opencl",
        "lib/libnvidia-opencl.so.1",
        &[],
        gpu(""),
    );
    assert_eq!(
        machine.collect().get("opencl.unregistered_drivers"),
        ["libnvidia-opencl.so.1"]
    );
    let machine = machine.variable("OCL_ICD_FILENAMES", "libnvidia-opencl.so.1:libone.so");
    let collected = machine
        .file("etc/OpenCL/vendors/gone.icd", "libgone.so\r\n")
        .collect();
    let titles = collected
        .report
        .sources
        .iter()
        .filter(|source| source.name == SourceId::Opencl)
        .map(schema::Source::title);
    assert_eq!(
        titles.collect_vec(),
        ["opencl@gone", "opencl@one", "opencl@nvidia"]
    );
    collected.assert_source(
        "opencl@gone",
        Status::Failed,
        &["libgone.so: cannot open shared object file"],
    );
}

#[test]
fn two_drivers_of_one_gpu_are_one_device_and_are_paired_by_platform() {
    let driver = |platform, units| {
        Script::platform(platform, "Radeon", 0x1002, "cl_khr_pci_bus_info")
            .at(0, "0000:c1:00.0")
            .uint("CL_DEVICE_MAX_COMPUTE_UNITS", units)
    };
    let (both, mesa) = (
        Machine::new().opencl("amd", driver("AMD APP", 6)),
        Machine::new(),
    );
    let [both, mesa] =
        [both, mesa].map(|machine| machine.opencl("a_rusticl", driver("rusticl", 12)));
    let (with_both, with_mesa) = (both.collect(), mesa.collect());
    assert_eq!(with_both.outline(), ["gpu0 opencl"]);
    with_both.assert_values(
        0,
        "opencl.max_compute_units = 6\nopencl@a_rusticl.max_compute_units = 12",
    );
    let diff = run(["diff", &with_both.path, &with_mesa.path, "--format", "csv"]).stdout;
    assert_has(
        &diff,
        &["opencl.max_compute_units,Compute units,count,not_collected,6,\n"],
    );
    assert!(
        !diff.contains("opencl@a_rusticl.max_compute_units"),
        "{diff}"
    );
}
