//! Why an API does not see a GPU.

use itertools::Itertools;
use schema::{DeviceKind, Source, Status, Value};

use super::{Finding, Severity};
use crate::common::architecture::kfd_target;
use crate::{DeviceView, Node};

/// Each API, whose GPUs it serves, and the variables that can hide them from it.
const APIS: &[(&str, &str, &[&str])] = &[
    ("cuda", "NVIDIA", &["CUDA_VISIBLE_DEVICES"]),
    ("nvml", "NVIDIA", &[]),
    ("hsa", "AMD", &["ROCR_VISIBLE_DEVICES"]),
    (
        "hip",
        "AMD",
        &[
            "ROCR_VISIBLE_DEVICES",
            "HIP_VISIBLE_DEVICES",
            "CUDA_VISIBLE_DEVICES",
            "GPU_DEVICE_ORDINAL",
        ],
    ),
    ("level_zero", "Intel", &["ZE_AFFINITY_MASK"]),
];

/// The vendors' OpenCL drivers, by a part of the library's name.
const OPENCL_DRIVERS: &[(&str, &str)] =
    &[("nvidia", "NVIDIA"), ("amdocl", "AMD"), ("igdrcl", "Intel")];

pub fn of(node: &Node) -> Vec<Finding> {
    let gpus = node.gpus();
    let mut findings = gpus
        .iter()
        .filter_map(|gpu| kernel_driver(*gpu))
        .collect_vec();
    for source in &node.report.sources {
        let (vendor, masks) = APIS
            .iter()
            .find(|api| api.0 == source.name)
            .map(|api| (api.1, api.2))
            .unzip();
        let served = gpus
            .iter()
            .copied()
            .filter(|gpu| vendor.is_some() && gpu.vendor() == vendor)
            .collect_vec();
        // With no inventory, a GPU may be there that nothing shows.
        let is_needed = vendor.is_none()
            || !served.is_empty()
            || !node
                .sources("pci")
                .any(|pci| matches!(pci.status, Status::Ok | Status::NoDevices));
        let causes = causes(node, source);
        if causes.is_empty() && source.status.is_fault() {
            findings.push(failure(source, is_needed));
        } else if causes.is_empty() && vendor.is_some() {
            findings.extend(unseen(node, source, &served, masks.unwrap_or_default()));
        }
        findings.extend(
            causes
                .into_iter()
                .map(|cause| cause.only(Severity::Note, !is_needed)),
        );
        findings.extend(source.truncated.then(|| {
            Finding::new(
                "source.truncated",
                source.imported_from.as_ref().unwrap_or(&source.name),
            )
        }));
    }
    findings.extend(unregistered(node, &gpus));
    findings.extend(
        node.devices()
            .flat_map(|device| [duplicate(device), overridden(device), fabric(device)])
            .flatten(),
    );
    findings
}

fn kernel_driver(gpu: DeviceView) -> Option<Finding> {
    let finding = match gpu.device().get("pci.driver")?.as_text()? {
        // A server can well leave a processor's own graphics without a driver.
        "none" => Finding::new("driver.not_bound", "pci.driver is none").only(
            Severity::Warning,
            !matches!(gpu.vendor(), Some("NVIDIA" | "AMD")),
        ),
        driver @ ("vfio-pci" | "pci-stub") => {
            Finding::new("driver.other", format!("pci.driver is {driver}"))
                .only(Severity::Note, true)
        }
        driver @ ("nouveau" | "nova" | "NovaCore" | "radeon") => {
            Finding::new("driver.other", format!("pci.driver is {driver}"))
        }
        _ => return None,
    };
    Some(finding.on(gpu).about(["pci.driver"]))
}

/// The known reasons for a source's trouble.
fn causes(node: &Node, source: &Source) -> Vec<Finding> {
    let detail = source.detail.as_deref().unwrap_or("");
    let mentions = |names: &[&str]| names.iter().any(|name| detail.contains(name));
    let mut causes = Vec::new();

    let key = format!("{}.skipped_stubs", source.name);
    if let Some(stubs) = source.properties.get(&key) {
        causes.push(
            Finding::new("driver.stub_library", format!("programs load {stubs}"))
                .about([key])
                .only(Severity::Warning, source.status == Status::Ok),
        );
    } else if mentions(&["STUB_LIBRARY"]) {
        causes.push(Finding::new("driver.stub_library", detail));
    }

    let module = node
        .get("host.nvidia_module_version")
        .and_then(Value::as_text);
    let library = source
        .library
        .as_deref()
        .and_then(|path| Some(path.rsplit_once(".so.")?.1))
        .filter(|version| version.contains('.'));
    // A CUDA library that is newer than the module is how forward compatibility works, so it counts only if it fails.
    let must_match = source.name == "nvml" || (source.name == "cuda" && source.status.is_fault());
    let differs = must_match
        && module
            .zip(library)
            .is_some_and(|(module, library)| module != library);
    if differs
        || mentions(&[
            "LIB_RM_VERSION_MISMATCH",
            "SYSTEM_DRIVER_MISMATCH",
            "COMPAT_NOT_SUPPORTED",
            "library version mismatch",
            "returned 803",
            "returned 804",
        ])
    {
        let facts = [
            source
                .library
                .as_ref()
                .map(|path| format!("the library is {path}")),
            module.map(|version| format!("the module is {version}")),
            source.detail.clone(),
        ];
        causes.push(
            Finding::new(
                "driver.version_mismatch",
                facts.into_iter().flatten().join("; "),
            )
            .about(["host.nvidia_module_version"]),
        );
    }
    causes.extend(
        mentions(&["SYSTEM_NOT_READY", "returned 802"])
            .then(|| Finding::new("fabric.manager", detail)),
    );
    causes.extend(mentions(&["GPU_IS_LOST"]).then(|| Finding::new("gpu.lost", detail)));

    let of_node = |name: &str, member: &str| {
        source
            .properties
            .get(&format!("host.device_node.{name}.{member}"))
            .map_or("unknown".into(), Value::to_string)
    };
    let nodes = source
        .properties
        .keys()
        .filter_map(|key| key.strip_prefix("host.device_node.")?.strip_suffix(".open"))
        .collect_vec();
    let is_denied = |name: &&&str| {
        ["Permission denied", "not permitted", "EACCES", "EPERM"]
            .iter()
            .any(|error| of_node(name, "open").contains(error))
    };
    // A scheduler denies the nodes of the GPUs that a job was not given, so one open node of a kind clears the rest.
    let kind = |name: &str| {
        name.trim_end_matches(|character: char| character.is_ascii_digit())
            .to_string()
    };
    let mut denied = nodes.iter().filter(is_denied).filter(|name| {
        !nodes
            .iter()
            .any(|other| kind(other) == kind(name) && of_node(other, "open") == "ok")
    });
    if let Some(name) = denied.next() {
        let [error, mode, group] = ["open", "mode", "group"].map(|member| of_node(name, member));
        causes.push(Finding::new(
            "driver.permission",
            format!("{name}: {error}; its mode is {mode} and its group {group}"),
        ));
    } else if mentions(&["Permission denied", "Insufficient Permissions"]) {
        causes.push(Finding::new("driver.permission", detail));
    } else if source.name == "cuda"
        && mentions(&["CUDA_ERROR_UNKNOWN"])
        && nodes.contains(&"nvidia-uvm")
        && of_node("nvidia-uvm", "open") != "ok"
    {
        causes.push(Finding::new(
            "driver.uvm",
            format!(
                "{detail}; /dev/nvidia-uvm: {}",
                of_node("nvidia-uvm", "open")
            ),
        ));
    }
    causes
}

fn failure(source: &Source, is_needed: bool) -> Finding {
    let printed = source
        .output
        .as_deref()
        .and_then(|output| output.lines().next_back())
        .map(|line| format!("it printed: {line}"));
    let facts = [source.detail.clone(), printed]
        .into_iter()
        .flatten()
        .join("; ");
    let is_plain = source.status == Status::Failed;
    // Loaders pass over an OpenCL driver that returns an error, and so programs do not notice it.
    Finding::new(
        "source.failed",
        format!(
            "{} {}: {facts}",
            source.title(),
            source.status.to_string().replace('_', " ")
        ),
    )
    .only(
        Severity::Warning,
        is_plain && ["opencl", "kfd"].contains(&&*source.name),
    )
    .only(Severity::Note, is_plain && !is_needed)
}

fn unseen(node: &Node, source: &Source, served: &[DeviceView], masks: &[&str]) -> Option<Finding> {
    if source.imported_from.is_some() || source.status == Status::Skipped {
        return None;
    }
    let has_driver = |gpu: &&DeviceView| {
        gpu.device()
            .get("pci.driver")
            .and_then(Value::as_text)
            .is_none_or(|driver| ["nvidia", "amdgpu", "i915", "xe"].contains(&driver))
    };
    // Under MIG, CUDA shows one slice and no other GPU.
    let has_mig = source.name == "cuda"
        && served
            .iter()
            .any(|gpu| gpu.device().get("nvml.mig_mode.current") == Some(&Value::Bool(true)));
    let hidden = served
        .iter()
        .filter(has_driver)
        .filter(|gpu| {
            gpu.address().is_some() && !gpu.family().any(|part| part.is_seen_by(&source.name))
        })
        .collect_vec();
    let sees_none = source.status != Status::Ok
        || !node
            .devices()
            .any(|device| device.kind() == DeviceKind::Gpu && device.is_seen_by(&source.name));
    let set = masks
        .iter()
        .filter_map(|name| Some((name, node.get(&format!("host.env.{name}"))?)))
        .collect_vec();
    let count = format!(
        "{} sees {} of {}",
        source.name,
        served.len() - hidden.len(),
        crate::units::count(served.len(), "GPU")
    );
    let in_container = node
        .get("host.container")
        .is_some_and(|kind| kind.as_text() != Some("none"));
    let finding = match source.status {
        _ if hidden.is_empty() => return None,
        // ROCm and Level Zero are optional, but NVIDIA's libraries come with its driver.
        Status::Absent if ["cuda", "nvml"].contains(&&*source.name) => Finding::new(
            "driver.library_missing",
            source.detail.as_ref().unwrap_or(&source.name),
        ),
        Status::Absent => return None,
        _ if !set.is_empty() => {
            let values = set
                .iter()
                .map(|(name, value)| format!("{name}=\"{value}\""))
                .join(" and ");
            Finding::new("visibility.mask", format!("{count} under {values}"))
                .about(set.iter().map(|(name, _)| format!("host.env.{name}")))
                .only(Severity::Note, !sees_none)
        }
        _ if has_mig => return None,
        _ => {
            let is_expected = (in_container && !sees_none)
                || node.get("kfd.denied_nodes").is_some()
                || (source.name == "level_zero" && sees_none);
            Finding::new(
                "visibility.unseen",
                [Some(count), source.detail.clone()]
                    .into_iter()
                    .flatten()
                    .join(": "),
            )
            .only(Severity::Note, is_expected)
        }
    };
    Some(
        hidden
            .into_iter()
            .fold(finding, |finding, gpu| finding.on(*gpu)),
    )
}

fn unregistered<'a>(node: &'a Node, gpus: &'a [DeviceView]) -> impl Iterator<Item = Finding> {
    let libraries = node
        .get("opencl.unregistered_drivers")
        .and_then(Value::as_names)
        .into_iter()
        .flatten();
    libraries.filter_map(|library| {
        let (_, vendor) = OPENCL_DRIVERS
            .iter()
            .find(|(part, _)| library.contains(part))?;
        let is_missed = gpus.iter().any(|gpu| {
            gpu.vendor() == Some(vendor) && !gpu.family().any(|part| part.is_seen_by("opencl"))
        });
        is_missed.then(|| {
            Finding::new(
                "opencl.unregistered",
                format!("no .icd file names {library}"),
            )
            .about(["opencl.unregistered_drivers"])
        })
    })
}

fn duplicate(device: DeviceView) -> Option<Finding> {
    let platform = device.opencl_prefixes().into_values().duplicates().next()?;
    Some(
        Finding::new(
            "opencl.duplicate",
            format!("two platforms named {platform} list it"),
        )
        .on(device),
    )
}

fn overridden(device: DeviceView) -> Option<Finding> {
    let reported = device
        .device()
        .get("hsa.name")
        .or(device.device().get("hip.properties.gcn_arch_name"))?
        .as_text()?;
    let reported = reported
        .split(':')
        .next()
        .filter(|name| name.starts_with("gfx"))?;
    let (variable, real) = (
        device.node.get("host.env.HSA_OVERRIDE_GFX_VERSION"),
        kfd_target(device),
    );
    if real
        .as_ref()
        .map_or(variable.is_none(), |real| real == reported)
    {
        return None;
    }
    let facts = [
        Some(format!("ROCm reports {reported}")),
        real.map(|real| format!("the kernel says {real}")),
        variable.map(|value| format!("HSA_OVERRIDE_GFX_VERSION={value}")),
    ];
    Some(
        Finding::new("arch.override", facts.into_iter().flatten().join("; "))
            .on(device)
            .about(["device.architecture", "hsa.name"]),
    )
}

fn fabric(device: DeviceView) -> Option<Finding> {
    let [state, status] = ["nvml.gpu_fabric_info.state", "nvml.gpu_fabric_info.status"];
    let key = match (
        device.device().get(state)?.as_text()?,
        device.device().get(status).and_then(Value::as_u64),
    ) {
        ("not_started" | "in_progress", _) => state,
        ("completed", Some(1..)) => status,
        _ => return None,
    };
    // Where CUDA works all the same, only the links are lost.
    let finding = Finding::new(
        "fabric.manager",
        super::quote(key, device.device().get(key)?),
    );
    Some(
        finding
            .on(device)
            .about([key])
            .only(Severity::Warning, device.is_seen_by("cuda")),
    )
}
