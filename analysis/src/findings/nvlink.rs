//! NVLinks that are down, and GPUs that have not joined their fabric.

use schema::keys::nvml::{self, gpu_fabric_info, nvlink};
use schema::keys::{device, health};
use schema::{Device, KnownError, SourceId};

use super::finding::Finding;
use super::id::{FindingId, Severity};
use crate::derived::DeviceSpec;
use crate::derived::health::{NvlinkState, Nvlinks, SwitchedModels};
use crate::node::NodeType;

/// `NVML_SUCCESS`, and `NVML_ERROR_NOT_SUPPORTED`, which a vGPU host gives.
const HEALTHY_STATUSES: [u64; 2] = [0, 3];

pub fn findings(node: &NodeType) -> Vec<Finding> {
    let devices = node.inventory.devices.iter();
    let switched = SwitchedModels::among(devices.map(|installed| &installed.spec().device));
    let mut findings = Vec::new();
    for installed in &node.inventory.devices {
        let gpu = &installed.spec().device;
        let found = [links_down(gpu, &switched), fabric(installed.spec())];
        findings.extend(
            found
                .into_iter()
                .flatten()
                .map(|finding| finding.on(&installed.id)),
        );
    }
    findings
}

fn links_down(gpu: &Device, switched: &SwitchedModels) -> Option<Finding> {
    let Nvlinks { up, wired, state } = Nvlinks::of(gpu, switched)?;
    let severity = match state {
        NvlinkState::AllUp => return None,
        NvlinkState::DownToSwitch => Severity::Error,
        NvlinkState::DownToPeers => Severity::Warning,
        NvlinkState::DownInGuest => Severity::Note,
    };
    let finding = Finding::new(FindingId::NvlinkDown, format!("{up} of {wired} are up")).about([
        nvlink::ACTIVE_COUNT,
        nvlink::COUNT,
        device::PEER_LINKS,
        health::LINK_STATE,
    ]);
    Some(finding.at_most(severity))
}

fn fabric(spec: &DeviceSpec) -> Option<Finding> {
    let state = gpu_fabric_info::STATE;
    let finding = match spec.device.text(state)? {
        "not_started" | "in_progress" => {
            Finding::of_value(FindingId::FabricManager, state, spec.raw(state)?)
        }
        "completed" => refusal(&spec.device)?,
        _ => return None,
    };
    // Without persistence mode the first program wakes the GPU, which then joins its fabric anew.
    let may_be_joining = spec.device.text(state) == Some("in_progress")
        && spec.device.flag(nvml::PERSISTENCE_MODE) == Some(false);
    // Where CUDA works all the same, only the links are lost.
    let cuda_works = spec.is_seen_by(SourceId::Cuda);
    Some(
        finding
            .at_most_if(cuda_works || may_be_joining, Severity::Warning)
            .at_most_if(cuda_works && may_be_joining, Severity::Note),
    )
}

/// The status of a completed registration is one of NVML's result codes.
fn refusal(gpu: &Device) -> Option<Finding> {
    let key = gpu_fabric_info::STATUS;
    let code = gpu
        .integer(key)
        .filter(|code| !HEALTHY_STATUSES.contains(code))?;
    let mut finding = Finding::of_value(FindingId::FabricRefused, key, gpu.get(key)?);
    if let Some(known) = KnownError::find(SourceId::Nvml, code.cast_signed()) {
        finding.evidence += &format!(" ({})", known.message.unwrap_or(known.name));
    }
    Some(finding)
}
