//! The ids in the catalogue are those that cudarc and opencl-sys declare.
//!
//! Rust cannot list a crate's constants, and a feature hides the newest, so their source is read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use schema::{Key, SourceId, parse_unsigned};

fn source_folder(package: &str) -> PathBuf {
    let arguments = ["metadata", "--format-version=1", "--locked"];
    let output = Command::new(env!("CARGO"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages.find(|found| found["name"] == package).unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src")
}

/// The number of each constant and each enum's variant in these files of a package.
fn declarations(package: &str, files: &[&str]) -> BTreeMap<String, u64> {
    let declaration = Regex::new(r"(?-u)\b(C[LU]_\w+)(?::\s+\w+)?\s+=\s+(\w+)[,;]").unwrap();
    let folder = source_folder(package);
    let mut numbers = BTreeMap::new();
    for file in files {
        let code = std::fs::read_to_string(folder.join(file)).unwrap();
        for found in declaration.captures_iter(&code) {
            if let Some(number) = parse_unsigned(&found[2]) {
                numbers.insert(found[1].to_string(), number);
            }
        }
    }
    numbers
}

/// Checks the id of each row whose constant is declared, and returns the keys of the others.
fn check_ids(source: SourceId, declared: &BTreeMap<String, u64>) -> BTreeSet<&'static str> {
    let mut undeclared = BTreeSet::new();
    for property in Key::of_source(source).filter_map(Key::property) {
        let Some(id) = property.id() else {
            continue;
        };
        match declared.get(&property.constant().unwrap()) {
            Some(number) => assert_eq!(u64::from(id), *number, "{}", property.key),
            None => _ = undeclared.insert(property.key),
        }
    }
    undeclared
}

#[test]
fn cuda_attributes_have_cudarcs_ids() {
    let declared = declarations("cudarc", &["driver/sys/mod.rs"]);
    // cudarc lacks two of these, and has the other under an older name. The end-to-end tests check them in cuda.h.
    let undeclared = [
        "cuda.tensor_map_large_tensor_min_size",
        "cuda.virtual_memory_management_supported",
        "cuda.vulkan_cig_streams_supported",
    ];
    assert_eq!(check_ids(SourceId::Cuda, &declared), undeclared.into());
}

#[test]
fn opencl_queries_have_the_ids_of_opencl_sys() {
    let declared = declarations("opencl-sys", &["cl.rs", "cl_ext.rs"]);
    let undeclared = [
        "opencl.attribute_async_engine_count_nv",
        "opencl.core_temperature_altera",
        "opencl.double_fp_atomic_capabilities_ext",
        "opencl.half_fp_atomic_capabilities_ext",
        "opencl.max_atomic_counters_ext",
        "opencl.max_real_time_compute_queues_amd",
        "opencl.max_real_time_compute_units_amd",
        "opencl.num_p2p_devices_amd",
        "opencl.pci_domain_id_nv",
        "opencl.platform_max_keys_amd",
        "opencl.single_fp_atomic_capabilities_ext",
    ];
    assert_eq!(check_ids(SourceId::Opencl, &declared), undeclared.into());
}
