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
    assert_eq!(check_ids(SourceId::Cuda, &declared), [].into());
}

#[test]
fn opencl_queries_have_the_ids_of_opencl_sys() {
    let declared = declarations("opencl-sys", &["cl.rs", "cl_ext.rs"]);
    assert_eq!(check_ids(SourceId::Opencl, &declared), [].into());
}
