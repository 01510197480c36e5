//! NVLinks that are down, and GPUs that have not joined their fabric.

use foldhash::HashSet;
use schema::keys::nvml::{self, gpu_fabric_info, nvlink};
use schema::keys::{device, health};
use schema::{Device, SourceId};

use super::board::is_in_guest;
use super::finding::Finding;
use super::id::{FindingId, Severity};
use crate::derived::DeviceSpec;
use crate::derived::health::Nvlinks;
use crate::node::NodeType;

/// `NVML_SUCCESS`, and `NVML_ERROR_NOT_SUPPORTED`, which a vGPU host gives.
const HEALTHY_STATUSES: [u64; 2] = [0, 3];

pub fn findings(node: &NodeType) -> Vec<Finding> {
    // A GPU whose links are all down shows no NVSwitch, so the others of its model tell that it should.
    let mut switched_models = HashSet::default();
    for installed in &node.inventory.devices {
        let gpu = &installed.spec().device;
        if gpu.integer(nvlink::SWITCH_COUNT) > Some(0) {
            switched_models.insert(&gpu.name);
        }
    }
    let mut findings = Vec::new();
    for installed in &node.inventory.devices {
        let gpu = &installed.spec().device;
        let found = [
            links_down(gpu, switched_models.contains(&gpu.name)),
            fabric(installed.spec()),
        ];
        findings.extend(
            found
                .into_iter()
                .flatten()
                .map(|finding| finding.on(&installed.id)),
        );
    }
    findings
}

/// A card with no bridge has every link down, and one with fewer bridges than it could take has some down. So has a
/// GPU whose neighbours belong to another virtual machine.
fn links_down(gpu: &Device, is_switched: bool) -> Option<Finding> {
    let Nvlinks { up, wired } = Nvlinks::of(gpu)?;
    if up >= wired || (up == 0 && !is_switched) {
        return None;
    }
    let finding = Finding::new(FindingId::NvlinkDown, format!("{up} of {wired} are up")).about([
        nvlink::ACTIVE_COUNT,
        nvlink::COUNT,
        device::PEER_LINKS,
        health::LINK_STATE,
    ]);
    Some(match (is_switched, is_in_guest(gpu)) {
        (true, _) => finding,
        (false, false) => finding.at_most(Severity::Warning),
        (false, true) => finding.at_most(Severity::Note),
    })
}

fn fabric(spec: &DeviceSpec) -> Option<Finding> {
    let (state, status) = (gpu_fabric_info::STATE, gpu_fabric_info::STATUS);
    let key = match spec.device.text(state)? {
        "not_started" | "in_progress" => state,
        "completed" if !HEALTHY_STATUSES.contains(&spec.device.integer(status)?) => status,
        _ => return None,
    };
    // Without persistence mode the first program wakes the GPU, which then joins its fabric anew.
    let may_be_joining = spec.device.text(state) == Some("in_progress")
        && spec.device.flag(nvml::PERSISTENCE_MODE) == Some(false);
    // Where CUDA works all the same, only the links are lost.
    let cuda_works = spec.is_seen_by(SourceId::Cuda);
    let finding = Finding::of_value(FindingId::FabricManager, key, spec.raw(key)?);
    Some(
        finding
            .at_most_if(cuda_works || may_be_joining, Severity::Warning)
            .at_most_if(cuda_works && may_be_joining, Severity::Note),
    )
}
