//! The `device.*` rows that rest on a device's identity, readings or links, and so differ between like devices.

use itertools::Itertools;
use schema::keys::{device, drm, hsa, kfd};
use schema::{Device, DeviceKind, Key, Link, Reason, Report, SourceId, Value};

use super::derivation::{Derivation, DerivedRows, Origin};
use super::gfx_override::kfd_target;
use super::rows::worded;

/// The rows of each device. `parents` and `default` are positions in the report's devices.
pub fn derive_placement(
    report: &Report,
    kinds: &[DeviceKind],
    parents: &[Option<usize>],
    default: Option<usize>,
) -> Vec<DerivedRows> {
    let links_to = report
        .links
        .iter()
        .into_group_map_by(|link| link.to.as_str());
    let mut all_rows = Vec::new();
    for (index, device) in report.devices.iter().enumerate() {
        let mut rows = DerivedRows::default();
        if kinds[index] == DeviceKind::Gpu {
            let origin = worded("the first device of the vendor's API", &[]);
            add(
                &mut rows,
                device::IS_DEFAULT,
                origin,
                default == Some(index),
            );
        }
        if device.is_seen_by(SourceId::Hsa) || device.is_seen_by(SourceId::Kfd) {
            let incoming = links_to
                .get(device.id.as_str())
                .map_or(&[][..], Vec::as_slice);
            hsa_path(&mut rows, device, kinds[index]);
            display(&mut rows, &report.devices[parents[index].unwrap_or(index)]);
            peers(&mut rows, device, kinds[index], incoming);
        }
        all_rows.push(rows);
    }
    all_rows
}

fn add(rows: &mut DerivedRows, key: Key, origin: Origin, value: impl Into<Value>) {
    let mut derivations = rows.known.remove(key).unwrap_or_default();
    derivations.push(Derivation {
        value: value.into(),
        origin,
        step: 0.0,
        is_fallback: false,
    });
    rows.known.insert(key, derivations);
}

fn hsa_path(rows: &mut DerivedRows, device: &Device, kind: DeviceKind) {
    let (agent, node, inputs) =
        if let (Some(name), Some(node)) = (device.get(hsa::NAME), device.get(hsa::NODE)) {
            (name.to_string(), node, [hsa::NAME, hsa::NODE])
        } else if let (Some(target), Some(node)) = (kfd_target(device), device.get(kfd::NODE)) {
            (target, node, [kfd::GFX_TARGET_VERSION, kfd::NODE])
        } else {
            return;
        };
    let origin = worded("{} and {}", &inputs);
    let prefix = if kind == DeviceKind::Cpu {
        "cpu"
    } else {
        &agent
    };
    add(
        rows,
        device::HSA_PATH,
        origin.clone(),
        format!("{prefix}{node}"),
    );
    add(
        rows,
        device::DESCRIPTION,
        origin,
        format!("{}: HSA agent {agent} on node {node}", device.name),
    );
}

fn display(rows: &mut DerivedRows, physical: &Device) {
    match physical.integer(drm::CONNECTED_DISPLAYS) {
        Some(count) => add(
            rows,
            device::HAS_DISPLAY,
            worded("{} is not 0", &[drm::CONNECTED_DISPLAYS]),
            count > 0,
        ),
        None => {
            let why = Reason::Unsupported.because("HSA has no such query, and DRM was not read");
            rows.missing.insert(device::HAS_DISPLAY, why);
        }
    }
}

/// Who can reach the device's memory. KFD comes second, since it only knows that there is a link.
fn peers(rows: &mut DerivedRows, device: &Device, kind: DeviceKind, incoming: &[&Link]) {
    let mut add_peers = |key: Key, allows: fn(&Value) -> bool| {
        let allowed = incoming
            .iter()
            .filter(|link| link.properties.get(key).is_some_and(allows));
        let peers = Value::names(allowed.map(|link| &link.from));
        add(
            rows,
            device::PEERS,
            worded("{} of the links to it", &[key]),
            peers,
        );
    };
    if kind == DeviceKind::Gpu && device.is_seen_by(SourceId::Hsa) {
        add_peers(hsa::ACCESS, |access| {
            access.as_text() != Some("never_allowed")
        });
    }
    if device.is_seen_by(SourceId::Kfd) {
        add_peers(kfd::link::FLAGS, |flags| !flags.has("no_peer_to_peer_dma"));
    }
}
