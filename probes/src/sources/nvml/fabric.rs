//! The GPU's place in an NVLink fabric, and its health there.

use nvml_wrapper_sys::bindings::NVML_GPU_FABRIC_STATE_COMPLETED;
use schema::keys::nvml::gpu_fabric_info::health_mask::*;
use schema::keys::nvml::gpu_fabric_info::{CLIQUE_ID, CLUSTER_UUID, HEALTH_SUMMARY, STATE, STATUS};
use schema::{Answer, Key};
use uuid::Uuid;

use super::api::{FabricInfoVersion, Gpu};
use crate::driver::status::or_older;
use crate::session::Session;

/// In the state, the summary and each part of the mask, this says that the driver does not know.
const NOT_SUPPORTED: u32 = 0;
/// In a part of the mask that is a flag. False is 2.
const TRUE: u32 = 1;
/// `NVML_GPU_FABRIC_CLIQUE_TYPE_UNICAST_POINTER`, the only kind of clique that older calls know.
const UNICAST_POINTER: u8 = 0;

/// The flags of the health mask, each two bits wide, with their `NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_*`.
const FLAGS: [(Key, u32); 5] = [
    (DEGRADED_BW, 0),
    (ROUTE_RECOVERY, 2),
    (ROUTE_UNHEALTHY, 4),
    (ACCESS_TIMEOUT_RECOVERY, 6),
    (PARTITION_ASSIGNED, 12),
];
/// Its enums, with their shift and their `…_WIDTH_*`, which is a mask.
const ENUMS: [(Key, u32, u32); 3] = [
    (INCORRECT_CONFIGURATION, 8, 0xf),
    (GFM_STATE, 14, 0x3),
    (ACCESS_CAPACITY, 18, 0x7),
];

/// What any version of the call gives.
struct Fabric {
    state: u8,
    status: u32,
    cluster_uuid: [u8; 16],
    clique_id: Option<u32>,
    health_mask: u32,
    health_summary: u8,
}

pub fn record(gpu: Gpu) {
    let session = gpu.session;
    let fabric = or_older(version_4(gpu), || {
        or_older(version_3_or_2(gpu), || version_1(gpu))
    });
    session.record_member(STATE, &fabric, |fabric| fabric.state);
    let Ok(fabric) = fabric else { return };
    // These members mean nothing until registration has completed.
    if u32::from(fabric.state) == NVML_GPU_FABRIC_STATE_COMPLETED {
        session.set(STATUS, fabric.status);
        if let Some(id) = fabric.clique_id {
            session.set(CLIQUE_ID, id);
        }
        let cluster = Uuid::from_bytes(fabric.cluster_uuid);
        session.set(CLUSTER_UUID, cluster.to_string());
    }
    if u32::from(fabric.state) != NOT_SUPPORTED {
        record_health(session, &fabric);
    }
}

fn record_health(session: &Session, fabric: &Fabric) {
    if u32::from(fabric.health_summary) != NOT_SUPPORTED {
        session.set(HEALTH_SUMMARY, fabric.health_summary);
    }
    let part = |shift, mask| {
        Some(fabric.health_mask >> shift & mask).filter(|part| *part != NOT_SUPPORTED)
    };
    for (key, shift) in FLAGS {
        if let Some(flag) = part(shift, 0x3) {
            session.set(key, flag == TRUE);
        }
    }
    for (key, shift, mask) in ENUMS {
        if let Some(number) = part(shift, mask) {
            session.set(key, number);
        }
    }
}

fn version_4(gpu: Gpu) -> Answer<Fabric> {
    let info = gpu.nvmlDeviceGetGpuFabricInfo_v4()?;
    let mut cliques = info.cliques.iter().take(info.clique_count as usize);
    let clique = cliques.find(|clique| clique.kind == UNICAST_POINTER);
    Ok(Fabric {
        state: info.state,
        status: info.status,
        cluster_uuid: info.cluster_uuid,
        clique_id: clique.map(|clique| clique.id),
        health_mask: info.health_mask,
        health_summary: info.health_summary,
    })
}

fn version_3_or_2(gpu: Gpu) -> Answer<Fabric> {
    let info = or_older(
        gpu.nvmlDeviceGetGpuFabricInfoV(FabricInfoVersion::V3),
        || gpu.nvmlDeviceGetGpuFabricInfoV(FabricInfoVersion::V2),
    )?;
    Ok(Fabric {
        state: info.state,
        status: info.status,
        cluster_uuid: info.clusterUuid,
        clique_id: Some(info.cliqueId),
        health_mask: info.healthMask,
        health_summary: info.healthSummary,
    })
}

fn version_1(gpu: Gpu) -> Answer<Fabric> {
    let info = gpu.nvmlDeviceGetGpuFabricInfo()?;
    Ok(Fabric {
        state: info.state,
        status: info.status,
        cluster_uuid: info.clusterUuid,
        clique_id: Some(info.cliqueId),
        health_mask: 0,
        health_summary: 0,
    })
}
