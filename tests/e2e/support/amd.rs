//! Machines with MI300Xs, on any release of HIP.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use schema::SourceId;
use schema::catalogue::Column;

use super::fakes::{Layout, Script, constants, names, number, rows, words};
use super::machine::Machine;
use super::{Run, Scratch, root};

const HIP_HEADER: &str = "hip/hip_runtime_api.h";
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
            .all("link_type", HSA_IDS["HSA_AMD_LINK_INFO_TYPE_XGMI"])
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

pub static HSA_IDS: LazyLock<BTreeMap<String, i64>> = LazyLock::new(|| {
    let pattern = r"HSA_(AMD_)?(AGENT|SYSTEM|ISA|CACHE|MEMORY_POOL|LINK)_INFO_\w+|HSA_DEVICE_TYPE_\w+|HSA_AMD_SEGMENT_\w+|HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_\w+";
    super::fakes::evaluate("hsa/hsa_ext_amd.h", names("hsa/hsa_ext_amd.h", pattern))
});

/// Sets an attribute of an agent, or of its pool, cache or instruction set with this number.
pub fn hsa_set(
    script: Script,
    agent: impl Display,
    object: usize,
    constant: &str,
    value: &[u8],
) -> Script {
    let kinds = [
        ("POOL_INFO", format!("pool:{object}")),
        ("CACHE_INFO", format!("cache:{object}")),
        ("ISA_INFO", format!("isa:{object}")),
        ("SYSTEM_INFO", "system".into()),
    ];
    let kind = kinds
        .into_iter()
        .find(|(part, _)| constant.contains(part))
        .map_or("agent".into(), |(_, kind)| kind);
    script.on(
        agent,
        format!("{kind}:{}", HSA_IDS[constant]),
        hex::encode(value),
    )
}

pub fn location(gpu: usize) -> u32 {
    (0x13 + 0x10 * gpu as u32) << 8
}

pub fn address(gpu: usize) -> String {
    schema::PciAddress::from_location(Some(0), location(gpu)).to_string()
}

/// A CPU agent, and then an MI300X at each location.
pub fn hsa(locations: &[u32]) -> Script {
    let id = |name: &str| words([HSA_IDS[name] as u32]);
    let every_agent = [
        (0, "HSA_AGENT_INFO_NAME", b"gfx942".to_vec()),
        (0, "HSA_AGENT_INFO_VENDOR_NAME", b"AMD".to_vec()),
        (
            0,
            "HSA_AMD_AGENT_INFO_PRODUCT_NAME",
            b"AMD Instinct MI300X".to_vec(),
        ),
        (0, "HSA_AGENT_INFO_DEVICE", id("HSA_DEVICE_TYPE_GPU")),
        (0, "HSA_AGENT_INFO_PROFILE", words([0])),
        (0, "HSA_AGENT_INFO_VERSION_MAJOR", vec![1, 0]),
        (0, "HSA_AGENT_INFO_VERSION_MINOR", vec![1, 0]),
        (0, "HSA_AMD_AGENT_INFO_DOMAIN", words([0])),
        (0, "HSA_AMD_AGENT_INFO_UUID", b"GPU-XX".to_vec()),
        (0, "HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT", words([304])),
        (0, "HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES", words([32])),
        (0, "HSA_AGENT_INFO_WAVEFRONT_SIZE", words([64])),
        (
            0,
            "HSA_AGENT_INFO_CACHE_SIZE",
            words([32 << 10, 4 << 20, 256 << 20, 0]),
        ),
        (
            0,
            "HSA_AMD_MEMORY_POOL_INFO_SEGMENT",
            id("HSA_AMD_SEGMENT_GROUP"),
        ),
        (0, "HSA_AMD_MEMORY_POOL_INFO_SIZE", number(65_536)),
        (
            1,
            "HSA_AMD_MEMORY_POOL_INFO_SEGMENT",
            id("HSA_AMD_SEGMENT_GLOBAL"),
        ),
        (
            1,
            "HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS",
            id("HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED"),
        ),
        (1, "HSA_AMD_MEMORY_POOL_INFO_SIZE", number(MEMORY)),
        (0, "HSA_CACHE_INFO_LEVEL", vec![2]),
        (
            0,
            "HSA_ISA_INFO_NAME",
            b"amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-".to_vec(),
        ),
        (
            1,
            "HSA_ISA_INFO_NAME",
            b"amdgcn-amd-amdhsa--gfx9-4-generic".to_vec(),
        ),
    ];
    let cpu = [
        ("HSA_AGENT_INFO_DEVICE", id("HSA_DEVICE_TYPE_CPU")),
        ("HSA_AMD_AGENT_INFO_PRODUCT_NAME", b"EPYC".to_vec()),
        ("HSA_AGENT_INFO_NAME", b"EPYC".to_vec()),
    ];
    let script = Script::default()
        .all("count", locations.len() + 1)
        .all("pools", 2)
        .all("caches", 1)
        .all("isas", 2)
        .on(0, "isas", 0);
    script
        .each(every_agent, |script, (object, constant, value)| {
            hsa_set(script, "*", object, constant, &value)
        })
        .each(cpu, |script, (constant, value)| {
            hsa_set(script, 0, 0, constant, &value)
        })
        .each(
            (0..).zip([&0].into_iter().chain(locations)),
            |script, (agent, location)| {
                let script = hsa_set(
                    script,
                    agent,
                    0,
                    "HSA_AMD_AGENT_INFO_BDFID",
                    &words([*location]),
                );
                hsa_set(script, agent, 0, "HSA_AGENT_INFO_NODE", &words([agent]))
            },
        )
}

pub fn with_hsa(machine: Machine, script: Script) -> Machine {
    machine
        .library("hsa", "lib/libhsa-runtime64.so.1", &[], script)
        .file("dev/kfd", "")
}

pub const KFD: &str = "sys/devices/virtual/kfd/kfd/topology/nodes";

/// KFD's topology: a CPU node, and then a GPU at each location, all joined by XGMI.
pub fn kfd(machine: Machine, locations: &[u32]) -> Machine {
    let machine = machine.asking("kfd").file(
        &format!("{KFD}/0/properties"),
        "cpu_cores_count 96\nsimd_count 0\n",
    );
    (1..).zip(locations).fold(machine, |machine, (node, location)| {
        let shape = "cpu_cores_count 0\nsimd_count 1216\nsimd_per_cu 4\nnum_xcc 8\nlds_size_in_kb 64\ncapability 746037888\nnew_key 7";
        let identity = format!("vendor_id 4098\ndevice_id 29857\ndomain 0\nlocation_id {location}\nunique_id {}", u64::MAX - u64::from(location >> 8));
        let machine = machine
            .file(&format!("{KFD}/{node}/properties"), format!("{shape}\n{identity}\ngfx_target_version 90402\n"))
            .file(&format!("{KFD}/{node}/mem_banks/0/properties"), format!("heap_type 1\nsize_in_bytes {MEMORY}\n"));
        (0..=locations.len()).filter(|other| *other != node).fold(machine, |machine, other| {
            let link = format!("type {}\nnode_to {other}\nweight 15\nflags 1\n", if other == 0 { 2 } else { 11 });
            machine.file(&format!("{KFD}/{node}/io_links/{other}/properties"), link)
        })
    })
}

/// The bus and DRM, with this many GPUs.
pub fn bus(count: usize) -> Machine {
    (0..count).fold(Machine::new().asking("drm"), |machine, gpu| {
        let path = format!("pci0000:{0:x}0/0000:{0:x}0:01.0/{1}", gpu + 1, address(gpu));
        let files = format!("class=0x120000, vendor=0x1002, device=0x74a1, driver=amdgpu, numa_node={}, vbios_version=113-M3000100-102", gpu / 4);
        machine
            .pci(&path, &files)
            .file(&format!("sys/devices/{path}/uevent"), format!("DRIVER=amdgpu\nPCI_ID=1002:74A1\nPCI_SLOT_NAME={}\n", address(gpu)))
            .symlink(&format!("sys/class/drm/card{gpu}/device"), &format!("sys/devices/{path}"))
    })
}

/// GPUs that all five sources see.
pub fn machine(count: usize) -> Machine {
    let (locations, addresses) = (
        (0..count).map(location).collect_vec(),
        (0..count).map(address).collect_vec(),
    );
    let hip = Hip::later(60_443_484);
    hip.install(
        with_hsa(kfd(bus(count), &locations), hsa(&locations)),
        hip.mi300x(&addresses),
    )
}
