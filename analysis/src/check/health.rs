//! Signs of failing or hobbled hardware.

use itertools::Itertools;
use schema::Value;

use super::{Finding, Severity, quote};
use crate::DeviceView;

/// Readings that are a finding when they are true or above zero.
const ALARMS: &[(&str, &str)] = &[
    (
        "nvml.total_ecc_errors.uncorrected.volatile",
        "ecc.uncorrected",
    ),
    ("nvml.remapped_rows.is_pending", "memory.repair_pending"),
    ("nvml.retired_pages_pending_status", "memory.repair_pending"),
    (
        "nvml.repair_status.channel_repair_pending",
        "memory.repair_pending",
    ),
    (
        "nvml.repair_status.tpc_repair_pending",
        "memory.repair_pending",
    ),
    (
        "nvml.remapped_rows.failure_occurred",
        "memory.repair_failed",
    ),
    (
        "nvml.sram_ecc_error_status.threshold_exceeded",
        "memory.repair_failed",
    ),
];
const LIFETIME_ERRORS: &str = "nvml.total_ecc_errors.uncorrected.aggregate";

pub fn of(device: DeviceView) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Old reports may hold a reading among their properties, so the alarms are looked up in every block.
    let raised = |key: &str| {
        device
            .device()
            .get(key)
            .filter(|value| value.as_bool().unwrap_or(value.as_f64() > Some(0.0)))
    };
    let ras = device
        .readings
        .keys()
        .filter(|key| key.starts_with("drm.ras.") && key.ends_with(".ue"))
        .map(|key| (key.as_str(), "ecc.uncorrected"));
    for (key, id) in ALARMS.iter().copied().chain(ras) {
        findings.extend(raised(key).map(|value| Finding::new(id, quote(key, value)).about([key])));
    }
    if let Some(count) = raised(LIFETIME_ERRORS).filter(|_| raised(ALARMS[0].0).is_none()) {
        let evidence = format!(
            "{}, all before the driver was last loaded",
            quote(LIFETIME_ERRORS, count)
        );
        findings.push(
            Finding::new("ecc.uncorrected", evidence)
                .about([LIFETIME_ERRORS])
                .only(Severity::Warning, true),
        );
    }
    let key = "nvml.gpu_recovery_action";
    let action = device
        .device()
        .get(key)
        .filter(|action| action.as_text() != Some("none"));
    findings
        .extend(action.map(|action| Finding::new("gpu.recovery", quote(key, action)).about([key])));
    let key = "nvml.current_clocks_event_reasons";
    let slowdowns = device
        .device()
        .get(key)
        .and_then(Value::as_names)
        .into_iter()
        .flatten()
        .filter(|reason| reason.starts_with("hw_"))
        .join(", ");
    findings.extend(
        (!slowdowns.is_empty())
            .then(|| Finding::new("gpu.slowdown", format!("{key} has {slowdowns}")).about([key])),
    );

    findings.extend(
        pending_modes(device)
            .chain(narrow_link(device))
            .chain(links_down(device))
            .chain(lowered_power(device)),
    );
    findings
        .into_iter()
        .map(|finding| finding.on(device))
        .collect()
}

/// The first pair of keys whose first number is above zero and below the second.
fn shortfall<'k>(device: DeviceView, pairs: &[[&'k str; 2]]) -> Option<(String, [&'k str; 2])> {
    pairs.iter().find_map(|[actual, possible]| {
        let (has, could) = (device.device().get(actual)?, device.device().get(possible)?);
        (0.0 < has.as_f64()? && has.as_f64()? < 0.99 * could.as_f64()?).then(|| {
            (
                format!("{}, and {}", quote(actual, has), quote(possible, could)),
                [*actual, *possible],
            )
        })
    })
}

fn pending_modes(device: DeviceView<'_>) -> impl Iterator<Item = Finding> {
    [
        ["nvml.ecc_mode.current", "nvml.ecc_mode.pending"],
        ["nvml.mig_mode.current", "nvml.mig_mode.pending"],
    ]
    .into_iter()
    .filter_map(move |keys| {
        let (now, next) = (device.device().get(keys[0])?, device.device().get(keys[1])?);
        (now != next).then(|| {
            Finding::new(
                "mode.pending",
                format!("{}, and {}", quote(keys[0], now), quote(keys[1], next)),
            )
            .about(keys)
        })
    })
}

/// Speed is no evidence, since an idle link slows down.
fn narrow_link(device: DeviceView) -> Option<Finding> {
    let own_port = ["pci.current_link_width", "pci.max_link_width"];
    let pairs = [
        ["nvml.curr_pcie_link_width", "nvml.max_pcie_link_width"],
        ["pci.narrowest_link.width", "pci.narrowest_link.max_width"],
        ["pci.narrowest_link.width", "nvml.max_pcie_link_width"],
        own_port,
    ];
    let (evidence, keys) = shortfall(device, &pairs)?;
    Some(
        Finding::new("pcie.narrow", evidence)
            .about(keys)
            .about(["device.pcie_width"]),
    )
}

/// A card with no bridge has every link down, and one with fewer bridges than it could take has some down.
fn links_down(device: DeviceView) -> Option<Finding> {
    let keys = ["nvml.nvlink.active_count", "nvml.nvlink.count"];
    let count = |device: DeviceView, key| device.device().get(key).and_then(Value::as_u64);
    let (active, ports) = (count(device, keys[0])?, count(device, keys[1])?);
    if active >= ports {
        return None;
    }
    let is_switched = device.node.devices().any(|other| {
        other.name == device.name && count(other, "nvml.nvlink.switch_count") > Some(0)
    });
    // MIG turns NVLink off.
    let is_in_use = (active > 0 || is_switched)
        && device.device().get("nvml.mig_mode.current") != Some(&Value::Bool(true));
    is_in_use.then(|| {
        Finding::new("nvlink.down", format!("{active} of {ports} are up"))
            .about(keys)
            .about(["device.peer_links"])
            .only(Severity::Warning, !is_switched)
    })
}

fn lowered_power(device: DeviceView) -> Option<Finding> {
    let default = "nvml.power_management_default_limit";
    let pairs = [
        ["nvml.enforced_power_limit", default],
        ["nvml.power_management_limit", default],
        ["drm.power1_cap", "drm.power1_cap_default"],
    ];
    let (evidence, keys) = shortfall(device, &pairs)?;
    Some(
        Finding::new("power.limit_lowered", evidence)
            .about(keys)
            .about(["device.power_limit"]),
    )
}
