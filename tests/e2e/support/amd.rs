//! Machines with MI300Xs, on fake runtimes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::LazyLock;

use itertools::Itertools;

use super::fakes::{Script, names, number, words};
use super::hip::{Hip, MEMORY};
use super::machine::Machine;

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
