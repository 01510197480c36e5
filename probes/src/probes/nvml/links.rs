//! PCIe, NVLink and the fabric.

use std::ffi::c_ulong;

use itertools::Itertools;
use nvml_wrapper_sys::bindings::*;
use schema::{PciAddress, Value};

use super::Gpu;
use super::api::{call, get};
use super::gpu::bus_id;
use crate::probes::support::returned;

/// `NVML_NVLINK_MAX_LINKS` of the newest header. The bindings have an older, smaller one.
const MAX_NVLINKS: u32 = 36;

/// A GPU's own address, and the address at the far end of each of its active NVLinks.
pub struct Ports {
    address: Option<PciAddress>,
    remotes: Vec<PciAddress>,
}

impl Gpu<'_> {
    pub fn pcie(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        session.ask("gpu_max_pcie_link_generation", || {
            get!(nvml, nvmlDeviceGetGpuMaxPcieLinkGeneration(handle))
        });
        session.ask("max_pcie_link_generation", || {
            get!(nvml, nvmlDeviceGetMaxPcieLinkGeneration(handle))
        });
        session.ask("curr_pcie_link_generation", || {
            get!(nvml, nvmlDeviceGetCurrPcieLinkGeneration(handle))
        });
        session.ask("max_pcie_link_width", || {
            get!(nvml, nvmlDeviceGetMaxPcieLinkWidth(handle))
        });
        session.ask("curr_pcie_link_width", || {
            get!(nvml, nvmlDeviceGetCurrPcieLinkWidth(handle))
        });
        session.ask("pcie_replay_counter", || {
            get!(nvml, nvmlDeviceGetPcieReplayCounter(handle))
        });
        session.ask("c2c_mode_info.is_c2c_enabled", || {
            Ok(get!(nvml, nvmlDeviceGetC2cModeInfoV(handle))?.isC2cEnabled)
        });
        session.ask("cpu_affinity", || {
            let mut words: [c_ulong; 128] = [0; _];
            call!(
                nvml,
                nvmlDeviceGetCpuAffinity(handle, words.len() as u32, words.as_mut_ptr())
            )?;
            Ok(cpu_list(&words))
        });
    }

    pub fn nvlinks(&self, address: Option<PciAddress>) -> Ports {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        let fabric = get!(nvml, nvmlDeviceGetGpuFabricInfo(handle));
        // The other members mean nothing until registration has completed.
        let registered = fabric
            .as_ref()
            .is_ok_and(|fabric| u32::from(fabric.state) == NVML_GPU_FABRIC_STATE_COMPLETED);
        let members: &[super::Member<nvmlGpuFabricInfo_t>] = &[
            ("state", |fabric| fabric.state.into()),
            ("status", |fabric| fabric.status.into()),
            ("clique_id", |fabric| fabric.cliqueId.into()),
            ("cluster_uuid", |fabric| {
                uuid::Uuid::from_bytes(fabric.clusterUuid)
                    .to_string()
                    .into()
            }),
        ];
        self.members(
            "gpu_fabric_info",
            fabric,
            if registered { members } else { &members[..1] },
        );

        let states =
            (0..MAX_NVLINKS).map(|link| (link, get!(nvml, nvmlDeviceGetNvLinkState(handle, link))));
        let states = states
            .take_while(|(_, state)| !returned(state, "NVML_ERROR_INVALID_ARGUMENT"))
            .collect_vec();
        // A count that left out a port that failed to answer would be wrong.
        let failure = states
            .iter()
            .find_map(|(_, state)| state.clone().err().filter(|why| !why.reason.is_absence()));
        let active = states
            .iter()
            .filter(|(_, state)| *state == Ok(1))
            .map(|(link, _)| *link)
            .collect_vec();
        let to_switch = |link: &&u32| {
            get!(nvml, nvmlDeviceGetNvLinkRemoteDeviceType(handle, **link))
                == Ok(nvmlIntNvLinkDeviceType_enum_NVML_NVLINK_DEVICE_TYPE_SWITCH)
        };
        let (switched, direct): (Vec<u32>, Vec<u32>) = active.iter().partition(to_switch);
        let counts = [
            states.iter().filter(|(_, state)| state.is_ok()).count(),
            active.len(),
            switched.len(),
        ];
        self.members(
            "nvlink",
            failure.map_or(Ok(counts), Err),
            &[
                ("count", |counts| counts[0].into()),
                ("active_count", |counts| counts[1].into()),
                ("switch_count", |counts| counts[2].into()),
            ],
        );
        if let Some(link) = active.first() {
            session.ask("nvlink.version", || {
                get!(nvml, nvmlDeviceGetNvLinkVersion(handle, *link))
            });
        }
        let remote = |link| {
            bus_id(&get!(nvml, nvmlDeviceGetNvLinkRemotePciInfo_v2(handle, link)).ok()?)
                .parse()
                .ok()
        };
        Ports {
            address,
            remotes: direct.into_iter().filter_map(remote).collect(),
        }
    }

    pub fn describe_link(&self, ports: &Ports, far: &Self, far_ports: &Ports) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        session.set(
            "nvlink_count",
            ports
                .remotes
                .iter()
                .filter(|remote| Some(**remote) == far_ports.address)
                .count(),
        );
        session.ask("topology_common_ancestor", || {
            get!(
                nvml,
                nvmlDeviceGetTopologyCommonAncestor(handle, far.handle)
            )
        });
        session.ask("p2p_status.nvlink", || {
            let over_nvlink = nvmlGpuP2PCapsIndex_enum_NVML_P2P_CAPS_INDEX_NVLINK;
            get!(
                nvml,
                nvmlDeviceGetP2PStatus(handle, far.handle, over_nvlink)
            )
        });
    }
}

/// A CPU mask as the kernel lists one: `0-15,32-47`.
fn cpu_list(words: &[c_ulong]) -> Value {
    let bits = c_ulong::BITS as usize;
    let cpus = (0..words.len() * bits).filter(|cpu| words[cpu / bits] >> (cpu % bits) & 1 == 1);
    let runs = cpus.map(|cpu| (cpu, cpu)).coalesce(|a, b| {
        if a.1 + 1 == b.0 {
            Ok((a.0, b.1))
        } else {
            Err((a, b))
        }
    });
    runs.map(|(first, last)| {
        if first == last {
            first.to_string()
        } else {
            format!("{first}-{last}")
        }
    })
    .join(",")
    .into()
}
