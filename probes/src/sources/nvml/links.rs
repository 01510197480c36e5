//! PCIe and NVLink.

use std::ffi::c_ulong;
use std::ops::RangeInclusive;

use itertools::Itertools;
use nvml_wrapper_sys::bindings::{
    nvmlEnableState_enum_NVML_FEATURE_ENABLED as ENABLED,
    nvmlGpuP2PCapsIndex_enum_NVML_P2P_CAPS_INDEX_NVLINK as OVER_NVLINK,
    nvmlIntNvLinkDeviceType_enum_NVML_NVLINK_DEVICE_TYPE_SWITCH as SWITCH,
    nvmlReturn_enum_NVML_ERROR_INVALID_ARGUMENT as INVALID_ARGUMENT,
};
use schema::keys::nvml;
use schema::{Answer, PciAddress, Unavailable};

use super::api::Gpu;
use super::identity::bus_id;
use crate::driver::status::has_code;

/// `NVML_NVLINK_MAX_LINKS` of the newest header. The bindings have an older, smaller one.
const MAX_NVLINKS: u32 = 36;

/// A GPU, as one end of the links to the others.
pub struct LinkEnd<'a> {
    pub gpu: Gpu<'a>,
    pub address: Option<PciAddress>,
    /// The GPU at the far end of each active NVLink that does not lead to a switch.
    pub nvlink_peers: Answer<Vec<PciAddress>>,
}

#[derive(Default)]
struct NvLinks {
    count: usize,
    active: Vec<u32>,
    /// Why the first link that failed to answer did so.
    failure: Option<Unavailable>,
}

pub fn record_host_link(gpu: Gpu) {
    let session = gpu.session;
    session.ask(nvml::GPU_MAX_PCIE_LINK_GENERATION, || {
        gpu.nvmlDeviceGetGpuMaxPcieLinkGeneration()
    });
    session.ask(nvml::MAX_PCIE_LINK_GENERATION, || {
        gpu.nvmlDeviceGetMaxPcieLinkGeneration()
    });
    session.ask(nvml::CURR_PCIE_LINK_GENERATION, || {
        gpu.nvmlDeviceGetCurrPcieLinkGeneration()
    });
    session.ask(nvml::MAX_PCIE_LINK_WIDTH, || {
        gpu.nvmlDeviceGetMaxPcieLinkWidth()
    });
    session.ask(nvml::CURR_PCIE_LINK_WIDTH, || {
        gpu.nvmlDeviceGetCurrPcieLinkWidth()
    });
    session.ask(nvml::PCIE_REPLAY_COUNTER, || {
        gpu.nvmlDeviceGetPcieReplayCounter()
    });
    session.ask(nvml::c2c_mode_info::IS_C2C_ENABLED, || {
        Ok(gpu.nvmlDeviceGetC2cModeInfoV()?.isC2cEnabled)
    });
    session.ask(nvml::CPU_AFFINITY, || {
        Ok(cpu_list(&gpu.nvmlDeviceGetCpuAffinity()?))
    });
}

/// Returns the GPU at the far end of each active link that does not lead to a switch.
pub fn record_nvlinks(gpu: Gpu) -> Answer<Vec<PciAddress>> {
    use nvml::nvlink::{ACTIVE_COUNT, COUNT, SWITCH_COUNT, VERSION};
    let session = gpu.session;
    let links = read_nvlinks(gpu);
    // A count that left out a link that failed to answer would be wrong.
    let active = links.failure.map_or(Ok(&links.active), Err);
    session.record_member(COUNT, &active, |_| links.count);
    session.record_member(ACTIVE_COUNT, &active, |active| active.len());
    let direct = active.and_then(|active| direct_links(gpu, active));
    session.record_member(SWITCH_COUNT, &direct, |direct| {
        links.active.len() - direct.len()
    });
    if let Some(link) = links.active.first() {
        session.ask(VERSION, || gpu.nvmlDeviceGetNvLinkVersion(*link));
    }
    let mut peers = Vec::new();
    for link in direct? {
        let pci = unless_absent(gpu.nvmlDeviceGetNvLinkRemotePciInfo_v2(link))?;
        peers.extend(pci.and_then(|pci| bus_id(&pci).parse::<PciAddress>().ok()));
    }
    Ok(peers)
}

/// Those of the links that are not known to lead to a switch.
fn direct_links(gpu: Gpu, links: &[u32]) -> Answer<Vec<u32>> {
    let mut direct = Vec::new();
    for &link in links {
        if unless_absent(gpu.nvmlDeviceGetNvLinkRemoteDeviceType(link))? != Some(SWITCH) {
            direct.push(link);
        }
    }
    Ok(direct)
}

/// Tells a query that the driver or the link lacks from one that failed.
fn unless_absent<T>(answer: Answer<T>) -> Answer<Option<T>> {
    match answer {
        Err(why) if why.reason.is_absence() => Ok(None),
        answer => answer.map(Some),
    }
}

fn read_nvlinks(gpu: Gpu) -> NvLinks {
    let mut links = NvLinks::default();
    for link in 0..MAX_NVLINKS {
        match gpu.nvmlDeviceGetNvLinkState(link) {
            Ok(state) => {
                links.count += 1;
                if state == ENABLED {
                    links.active.push(link);
                }
            }
            // The number is past the last that the driver knows.
            Err(why) if has_code(&why, INVALID_ARGUMENT) => break,
            Err(why) if why.reason.is_absence() => {}
            Err(why) => links.failure = links.failure.or(Some(why)),
        }
    }
    links
}

pub fn describe_link(from: &LinkEnd, to: &LinkEnd) {
    let session = from.gpu.session;
    let leads_there = |peer: &&PciAddress| Some(**peer) == to.address;
    session.record_member(nvml::NVLINK_COUNT, &from.nvlink_peers, |peers| {
        peers.iter().filter(leads_there).count()
    });
    session.ask(nvml::TOPOLOGY_COMMON_ANCESTOR, || {
        from.gpu.nvmlDeviceGetTopologyCommonAncestor(&to.gpu)
    });
    session.ask(nvml::p2p_status::NVLINK, || {
        from.gpu.nvmlDeviceGetP2PStatus(&to.gpu, OVER_NVLINK)
    });
}

/// A CPU mask as the kernel lists one: `0-15,32-47`.
fn cpu_list(mask: &[c_ulong]) -> String {
    let bits = c_ulong::BITS as usize;
    let mut ranges: Vec<RangeInclusive<usize>> = Vec::new();
    for cpu in (0..mask.len() * bits).filter(|cpu| mask[cpu / bits] >> (cpu % bits) & 1 == 1) {
        match ranges.last_mut() {
            Some(range) if range.end() + 1 == cpu => *range = *range.start()..=cpu,
            _ => ranges.push(cpu..=cpu),
        }
    }
    let spell = |range: RangeInclusive<usize>| match range.into_inner() {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    ranges.into_iter().map(spell).join(",")
}
