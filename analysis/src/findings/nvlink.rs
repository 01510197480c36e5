//! NVLinks that are down.

use foldhash::HashSet;
use schema::keys::device;
use schema::keys::nvml::{self, mig_mode, nvlink};
use schema::{Device, SourceId};

use super::finding::Finding;
use super::id::{FindingId, Severity};
use crate::derived::DeviceSpec;
use crate::node::NodeType;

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
        if let Some(finding) = links_down(gpu, switched_models.contains(&gpu.name)) {
            findings.push(finding.on(&installed.id));
        }
        findings.extend(fabric(installed.spec()).map(|finding| finding.on(&installed.id)));
    }
    findings
}

/// A card with no bridge has every link down, and one with fewer bridges than it could take has some down.
fn links_down(gpu: &Device, is_switched: bool) -> Option<Finding> {
    let (active, ports) = (
        gpu.integer(nvlink::ACTIVE_COUNT)?,
        gpu.integer(nvlink::COUNT)?,
    );
    // MIG turns NVLink off.
    let uses_nvlink = (active > 0 || is_switched) && gpu.flag(mig_mode::CURRENT) != Some(true);
    if active >= ports || !uses_nvlink {
        return None;
    }
    let finding = Finding::new(FindingId::NvlinkDown, format!("{active} of {ports} are up"))
        .about([nvlink::ACTIVE_COUNT, nvlink::COUNT, device::PEER_LINKS]);
    Some(finding.at_most_if(!is_switched, Severity::Warning))
}

fn fabric(spec: &DeviceSpec) -> Option<Finding> {
    let (state, status) = (nvml::gpu_fabric_info::STATE, nvml::gpu_fabric_info::STATUS);
    let key = match spec.device.text(state)? {
        "not_started" | "in_progress" => state,
        "completed" if spec.device.integer(status) > Some(0) => status,
        _ => return None,
    };
    let finding = Finding::of_value(FindingId::FabricManager, key, spec.raw(key)?);
    // Where CUDA works all the same, only the links are lost.
    Some(finding.at_most_if(spec.is_seen_by(SourceId::Cuda), Severity::Warning))
}
