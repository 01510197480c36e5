//! The releases of HIP, as their headers describe them, and a fake of each.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use schema::SourceId;
use schema::catalogue::Column;

use super::fakes::{Layout, Script, constants, number, rows, words};
use super::machine::Machine;
use super::{Run, Scratch, root};

const HIP_HEADER: &str = "hip/hip_runtime_api.h";
/// Of an MI300X.
pub const MEMORY: u64 = 206_141_652_992;

/// A release of HIP, as its own header describes it.
#[derive(Default)]
pub struct Hip {
    pub version: u32,
    pub ids: BTreeMap<String, i64>,
    /// The struct of HIP 6 and later.
    pub r0600: Option<Layout>,
    /// That struct in C, with the types that it needs.
    pub r0600_declaration: String,
}

pub static R0000: LazyLock<Layout> = LazyLock::new(|| {
    let members = rows(SourceId::Hip).filter(|property| property.column(Column::R0000).is_some());
    Layout::of(
        HIP_HEADER,
        "hipDeviceProp_t",
        members.filter_map(|property| property.column(Column::Constant)),
    )
});

static XGMI: LazyLock<i64> = LazyLock::new(|| {
    let name = "HSA_AMD_LINK_INFO_TYPE_XGMI";
    constants("hsa/hsa_ext_amd.h", name)[name]
});

impl Hip {
    /// No package has HIP 4's header. Its attributes are numbered from 0 in the fixture's order.
    pub fn four() -> Self {
        let names =
            std::fs::read_to_string(root().join("tests/fixtures/hip-4-attributes.txt")).unwrap();
        Self {
            version: 40_421_401,
            ids: names.lines().map(String::from).zip(0..).collect(),
            ..Self::default()
        }
    }

    /// The distribution's header.
    pub fn five() -> Self {
        let version = constants(HIP_HEADER, "HIP_VERSION")["HIP_VERSION"] as u32;
        Self {
            version,
            ids: constants(HIP_HEADER, r"hipDeviceAttribute[A-Z]\w+"),
            ..Self::default()
        }
    }

    /// A later release, from the bindings that `cubecl-hip-sys` generated from its header.
    pub fn later(version: u32) -> Self {
        static FOLDER: LazyLock<String> = LazyLock::new(|| {
            let metadata = Run::of(Command::new(env!("CARGO")).args([
                "metadata",
                "--format-version=1",
                "--locked",
            ]))
            .exits(0)
            .json();
            let package = metadata["packages"]
                .as_array()
                .unwrap()
                .iter()
                .find(|package| package["name"] == "cubecl-hip-sys")
                .unwrap();
            package["manifest_path"]
                .as_str()
                .unwrap()
                .replace("Cargo.toml", "src/bindings")
        });
        let bindings =
            std::fs::read_to_string(format!("{}/bindings_{}.rs", *FOLDER, version % 100_000))
                .unwrap();
        let ids = Regex::new(
            r"pub const hipDeviceAttribute_t_(\w+):\s+hipDeviceAttribute_t\s+=\s+(\d+);",
        )
        .unwrap();
        let ids = ids
            .captures_iter(&bindings)
            .map(|found| (found[1].to_string(), found[2].parse().unwrap()))
            .collect();

        // The struct is turned back into C, for the compiler to lay out.
        let body = bindings
            .split_once("pub struct hipDeviceProp_tR0600 {")
            .unwrap()
            .1
            .split_once("\n}")
            .unwrap()
            .0;
        let fields =
            Regex::new(r"pub (\w+): (\*mut )?\[?(?:::std::os::raw::c_)?(\w+)(?:; (\d+)usize)?")
                .unwrap();
        let fields = fields.captures_iter(body).collect_vec();
        let declarations = fields.iter().map(|field| {
            let (star, length) = (
                field.get(2).map_or("", |_| "*"),
                field.get(4).map_or("1", |length| length.as_str()),
            );
            format!("{} {star}{}[{length}];", &field[3], &field[1])
        });
        let types = "typedef size_t usize; typedef unsigned uint, hipDeviceArch_t; typedef char hipUUID[16];";
        let r0600_declaration = format!(
            "{types} struct properties {{ {} }};",
            declarations.format(" ")
        );
        let scratch = Scratch::new();
        let header = scratch.write("r0600.h", &r0600_declaration);
        Self {
            version,
            ids,
            r0600: Some(Layout::of(
                &header,
                "struct properties",
                fields.iter().map(|field| &field[1]),
            )),
            r0600_declaration,
        }
    }

    /// As much of a later release's header as `tests/simulators/hip_values.c` needs. No package has the real one.
    pub fn header(&self) -> String {
        let ids = self.ids.iter().map(|(name, id)| format!("{name} = {id}"));
        format!(
            "#include <stddef.h>
            {}
            typedef struct properties hipDeviceProp_t;
            typedef enum {{ {} }} hipDeviceAttribute_t;
            enum {{ hipSuccess }};
            #define hipGetDeviceProperties hipGetDevicePropertiesR0600
            int hipGetDeviceCount(int *);
            int hipGetDeviceProperties(hipDeviceProp_t *, int);
            int hipDeviceGetAttribute(int *, hipDeviceAttribute_t, int);",
            self.r0600_declaration,
            ids.format(", ")
        )
    }

    /// Gives a device these attributes and struct members, by their names in the header.
    pub fn script(
        &self,
        script: Script,
        device: impl Display,
        attributes: &[(&str, u64)],
        members: &[(&str, Vec<u8>)],
    ) -> Script {
        let pointers = ["HdpMemFlushCntl", "HdpRegFlushCntl"]
            .map(|name| self.ids[&format!("hipDeviceAttribute{name}")]);
        let known = attributes
            .iter()
            .filter_map(|(name, value)| Some((self.ids.get(*name)?, value)));
        let layouts = [("r0000", Some(&*R0000)), ("r0600", self.r0600.as_ref())];
        script
            .all("version", self.version)
            .each(known, |script, (id, value)| {
                script.on(&device, format!("attribute:{id}"), value)
            })
            .each(pointers, |script, id| {
                script.all(format!("attribute:{id}"), "pointer")
            })
            .each(layouts, |script, (name, layout)| {
                script.on(
                    &device,
                    name,
                    layout.map_or(String::new(), |layout| layout.pack(members.iter().cloned())),
                )
            })
    }

    /// MI300Xs at these addresses.
    pub fn mi300x(&self, addresses: &[String]) -> Script {
        let twins = [
            ("MultiprocessorCount", "multiProcessorCount", 304),
            ("WarpSize", "warpSize", 64),
            ("MaxThreadsPerBlock", "maxThreadsPerBlock", 1024),
            (
                "MaxThreadsPerMultiProcessor",
                "maxThreadsPerMultiProcessor",
                2048,
            ),
            ("ClockRate", "clockRate", 2_100_000),
            ("MemoryClockRate", "memoryClockRate", 1_300_000),
            ("MemoryBusWidth", "memoryBusWidth", 8192),
            ("L2CacheSize", "l2CacheSize", 4 << 20),
            ("MaxSharedMemoryPerBlock", "sharedMemPerBlock", 65_536),
            (
                "SharedMemPerMultiprocessor",
                "sharedMemPerMultiprocessor",
                19_922_944,
            ),
            ("ComputeCapabilityMajor", "major", 9),
            ("ComputeCapabilityMinor", "minor", 4),
            ("CooperativeLaunch", "cooperativeLaunch", 1),
            ("ManagedMemory", "managedMemory", 1),
            ("ConcurrentKernels", "concurrentKernels", 1),
        ];
        let names = twins.map(|(attribute, ..)| format!("hipDeviceAttribute{attribute}"));
        let mut attributes = names
            .iter()
            .zip(twins)
            .map(|(name, (.., value))| (name.as_str(), value))
            .collect_vec();
        attributes.push(("hipDeviceAttributeTotalGlobalMem", i32::MAX as u64));
        let mut members = twins
            .map(|(_, member, value)| (member, number(value)))
            .to_vec();
        members.extend([
            ("name", "AMD Instinct MI300X".into()),
            ("gcnArchName", "gfx942:sramecc+:xnack-".into()),
            ("totalGlobalMem", number(MEMORY)),
            ("maxThreadsDim", words([1024; 3])),
            ("maxGridSize", words([i32::MAX as u32, 65_535, 65_535])),
            ("arch", number(0x97ff)),
        ]);
        let script = self
            .script(Script::default(), "*", &attributes, &members)
            .all("count", addresses.len());
        script
            .all("link_type", *XGMI)
            .each(addresses.iter().enumerate(), |script, (index, address)| {
                script.on(index, "address", address)
            })
    }

    pub fn install(&self, machine: Machine, script: Script) -> Machine {
        let soname = format!("lib/libamdhip64.so.{}", (self.version / 10_000_000).max(4));
        machine.library(
            "hip",
            &soname,
            if self.r0600.is_some() {
                &["-DR0600"]
            } else {
                &[]
            },
            script,
        )
    }
}
