//! Values that cannot be right: by themselves, beside another source's, or for their architecture.

use itertools::Itertools;
use schema::catalogue::{self, Unit};
use schema::{DeviceKind, Reason, Status, Value};

use super::{Finding, is_imported, quote};
use crate::common::{Fact, architecture, plausible};
use crate::{DeviceView, units};

/// Sources count memory with and without their own reserves.
const MEMORY_SPREAD: f64 = 0.1;

/// What every working source gives for every GPU.
const BASICS: &[&str] = &[
    "cuda.total_mem",
    "cuda.multiprocessor_count",
    "cuda.compute_capability_major",
    "cuda.warp_size",
    "hip.properties.total_global_mem",
    "hsa.compute_unit_count",
    "opencl.max_compute_units",
    "opencl.global_mem_size",
];

pub fn of(device: DeviceView) -> Vec<Finding> {
    if device.kind() != DeviceKind::Gpu {
        return Vec::new();
    }
    let doubts = &device.facts().doubts;
    let impossible = doubts
        .impossible
        .iter()
        .filter_map(|key| device.properties.get_key_value(key))
        .collect_vec();
    let shifted = doubts.shifted.map(|api| {
        impossible
            .iter()
            .filter(|(key, _)| plausible::is_attribute(key, api))
            .collect_vec()
    });
    let findings = match shifted {
        Some(values) => {
            // The warp size is the clearest sign, since everyone knows what it should be.
            let examples = values
                .iter()
                .sorted_by_key(|(key, _)| !key.ends_with("warp_size"))
                .take(5)
                .map(|(key, value)| format!("{key} is {value}"));
            let evidence = format!(
                "{} values are impossible: {}",
                values.len(),
                examples.format(", ")
            );
            vec![
                Finding::new("value.shifted_ids", evidence)
                    .about(values.iter().map(|(key, _)| key)),
            ]
        }
        None => {
            let implausible = impossible.iter().map(|(key, value)| {
                Finding::new("value.implausible", quote(key, value)).about([key])
            });
            // One wrong value is told once, not again by each thing that it contradicts.
            let is_new = |finding: &Finding| {
                !finding
                    .keys
                    .iter()
                    .any(|key| impossible.iter().any(|(wrong, _)| *wrong == key))
            };
            let contradictions = disagreements(device)
                .chain(mismatches(device))
                .chain(inner_contradictions(device))
                .filter(is_new);
            implausible
                .chain(contradictions)
                .chain(missing(device))
                .chain(misleading(device))
                .chain(unknown_architecture(device))
                .collect()
        }
    };
    findings
        .into_iter()
        .map(|finding| finding.on(device))
        .collect()
}

fn disagreements(device: DeviceView<'_>) -> impl Iterator<Item = Finding> {
    device
        .facts()
        .known
        .iter()
        .filter(|(row, _)| row.starts_with("device."))
        .filter_map(|(row, facts)| {
            let spread = if *row == "device.memory" {
                MEMORY_SPREAD
            } else {
                0.0
            };
            let agree = |a: &Fact, b: &Fact| {
                a.agrees_with(b)
                    || a.value
                        .as_f64()
                        .zip(b.value.as_f64())
                        .is_some_and(|(a, b)| (a - b).abs() <= spread * a.max(b))
            };
            let mut witnesses = facts.iter().filter(|fact| !fact.is_fallback);
            let first = witnesses.next()?;
            let other = witnesses.find(|fact| !agree(first, fact))?;
            let says =
                |fact: &Fact| format!("{} by {}", units::of_key(row, &fact.value), fact.origin);
            let keys = [*row]
                .into_iter()
                .chain(first.inputs())
                .chain(other.inputs());
            Some(
                Finding::new(
                    "sources.disagree",
                    format!("{row} is {}, but {}", says(first), says(other)),
                )
                .about(keys),
            )
        })
}

fn mismatches(device: DeviceView<'_>) -> impl Iterator<Item = Finding> {
    // These depend on the board, the mode or the driver as well as on the architecture.
    const VARYING: &[&str] = &[
        "arch.fp32_to_fp64_ratio",
        "arch.gpu_overlap",
        "arch.concurrent_kernels",
        "arch.can_map_host_memory",
        "arch.stream_priorities_supported",
    ];
    let target = device
        .text("device.architecture")
        .filter(|target| architecture::find(target).is_some());
    let is_overridden = device
        .node
        .get("host.env.HSA_OVERRIDE_GFX_VERSION")
        .is_some();
    let traits = catalogue::of_source("arch").filter(move |property| {
        target.is_some() && !is_overridden && !VARYING.contains(&property.key)
    });
    let pairs = traits.flat_map(|property| {
        property
            .column("live")
            .into_iter()
            .flat_map(|keys| keys.split(' '))
            .map(move |key| (property.key, key))
    });
    pairs.filter_map(move |(name, key)| {
        let (expected, live) = (
            device.fact(name).filter(|fact| fact.repeats().is_none())?,
            device.raw(key)?,
        );
        let factor = catalogue::find(key)?.unit.base().1;
        let agrees = match (expected.value.as_f64(), live.as_f64()) {
            // Drivers give zero for a limit that is newer than they are, and imports may be rounded.
            (Some(expected), Some(live)) => {
                live == 0.0
                    || (live * factor - expected).abs()
                        <= device.precision.get(key).map_or(0.0, |step| step * factor)
            }
            _ => expected.value == *live,
        };
        let evidence = || {
            format!(
                "{}, but {} has {}",
                quote(key, live),
                target.unwrap_or_default(),
                units::of_key(name, &expected.value)
            )
        };
        (!agrees).then(|| Finding::new("arch.mismatch", evidence()).about([key, name]))
    })
}

/// Pairs of which the first cannot exceed the second.
fn inner_contradictions(device: DeviceView<'_>) -> impl Iterator<Item = Finding> {
    const AT_MOST: &[[&str; 2]] = &[
        [
            "cuda.max_threads_per_block",
            "cuda.max_threads_per_multiprocessor",
        ],
        [
            "cuda.max_shared_memory_per_block_optin",
            "cuda.max_shared_memory_per_multiprocessor",
        ],
        ["cuda.max_persisting_l2_cache_size", "cuda.l2_cache_size"],
        ["nvml.memory_info.reserved", "nvml.memory_info.total"],
        ["nvml.curr_pcie_link_width", "nvml.max_pcie_link_width"],
    ];
    AT_MOST.iter().filter_map(move |[part, whole]| {
        let (small, large) = (device.raw(part)?, device.raw(whole)?);
        let evidence = || format!("{}, but {}", quote(part, small), quote(whole, large));
        (small.as_f64()? > large.as_f64().filter(|large| *large > 0.0)?)
            .then(|| Finding::new("value.implausible", evidence()).about([part, whole]))
    })
}

fn missing(device: DeviceView<'_>) -> impl Iterator<Item = Finding> {
    let is_expected = |key: &str| {
        let name = catalogue::source_of(key);
        device.is_seen_by(name)
            && !is_imported(device.node, name)
            && device
                .node
                .sources(name)
                .all(|source| source.status == Status::Ok)
    };
    let absent = BASICS
        .iter()
        .filter(|key| device.raw(key).is_none() && is_expected(key))
        .collect_vec();
    let absent = (!absent.is_empty()).then(|| {
        Finding::new(
            "value.missing",
            format!("no value for {}", absent.iter().format(", ")),
        )
        .about(absent)
    });

    let failed = device.device().unavailable.iter().filter(|(_, why)| {
        [Reason::Error, Reason::Malformed, Reason::Inconsistent].contains(&why.reason)
    });
    // sysfs files fail in many harmless ways, as when a GPU is asleep.
    let failed = failed.filter(|(key, _)| !["drm", "pci"].contains(&catalogue::source_of(key)));
    let failed = failed
        .filter(|(key, why)| !(key.starts_with("measured.") && why.reason == Reason::Inconsistent));
    let by_cause = failed.into_group_map_by(|(_, why)| match &why.detail {
        detail if detail.contains("GPU_IS_LOST") || detail.contains("GPU is lost") => "gpu.lost",
        detail if detail.contains("CORRUPTED_INFOROM") => "inforom.corrupt",
        _ => "value.unreadable",
    });
    let failures = by_cause
        .into_iter()
        .sorted_by_key(|(id, _)| *id)
        .map(|(id, keys)| {
            let more = if keys.len() > 1 {
                format!(", and {} more", keys.len() - 1)
            } else {
                String::new()
            };
            Finding::new(id, format!("{} ({}){more}", keys[0].0, keys[0].1))
                .about(keys.iter().map(|(key, _)| key))
        });
    absent.into_iter().chain(failures)
}

fn misleading(device: DeviceView<'_>) -> impl Iterator<Item = Finding> {
    let first = move |keys: &[&'static str], is_off: &dyn Fn(f64) -> bool| {
        keys.iter().find_map(|key| {
            Some((
                *key,
                device
                    .raw(key)
                    .filter(|value| value.as_f64().is_some_and(is_off))?,
            ))
        })
    };
    let per_unit = device
        .number("device.shared_memory_per_unit")
        .unwrap_or(256.0 * 1024.0);
    let summed = first(
        &[
            "hip.shared_mem_per_multiprocessor",
            "hip.max_shared_memory_per_multiprocessor",
            "hip.properties.shared_mem_per_multiprocessor",
            "hip.properties.max_shared_memory_per_multi_processor",
        ],
        &|bytes| bytes > 2.0 * per_unit,
    );
    let summed = summed.map(|(key, value)| {
        (
            key,
            "device.shared_memory_per_unit",
            format!("{}, which is the whole device's", quote(key, value)),
        )
    });

    let has_dies = device.number("device.dies").map_or(
        matches!(device.text("arch.family"), Some("CDNA3" | "CDNA4")),
        |dies| dies > 1.0,
    );
    let one_die = first(
        &[
            "hip.l2_cache_size",
            "hip.properties.l2_cache_size",
            "kfd.cache.l2_data.size",
        ],
        &|bytes| has_dies && bytes > 0.0,
    );
    let one_die = one_die.map(|(key, value)| (key, quote(key, value)));
    let by_hsa = || {
        Some((
            "hsa.cache_size",
            format!(
                "level 2 of hsa.cache_size is {}",
                units::human(
                    &Value::Number(device.raw("hsa.cache_size")?.as_numbers()?.get(1)?.clone()),
                    Unit::Bytes
                )
            ),
        ))
    };
    let one_die = one_die
        .or_else(|| by_hsa().filter(|_| has_dies))
        .map(|(key, quoted)| {
            (
                key,
                "device.l2_cache",
                format!("{quoted}, which is one die's"),
            )
        });
    summed
        .into_iter()
        .chain(one_die)
        .map(|(key, row, evidence)| Finding::new("value.misleading", evidence).about([key, row]))
}

fn unknown_architecture(device: DeviceView) -> Option<Finding> {
    let target = device
        .text("device.architecture")
        .filter(|target| architecture::find(target).is_none())?;
    Some(Finding::new("arch.unknown", format!("it is {target}")).about(["device.architecture"]))
}
