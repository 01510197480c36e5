//! Adds measurements to a report: one device at a time, each in a process of its own and under its own deadline.

use std::time::Instant;

use analysis::Node;
use anyhow::{Context, Result};
use itertools::Itertools;
use schema::{Device, DeviceKind, Reason, Report, Source, Status, Unavailable, Value};
use tempfile::TempDir;

use super::protocol::Job;
use super::{Options, supervisor};
use crate::probes::{self, Chosen, Target};

/// The keys that carry the reason where a device is not measured.
const HEADLINES: [&str; 3] = [
    "measured.memory_bandwidth",
    "measured.fp32_flops",
    "measured.fp64_flops",
];

/// Readings that show another process at work once they pass a level. A container may not see the process itself.
const SIGNS_OF_USE: [(&str, u64); 4] = [
    ("nvml.compute_running_processes", 0),
    ("nvml.memory_info.used", 1 << 28),
    ("drm.gpu_busy_percent", 10),
    ("drm.mem_info_vram_used", 1 << 31),
];

pub fn add_to(report: &mut Report, options: &Options) {
    let (started, mut source) = (
        Instant::now(),
        Source::new(probes::MEASURE.name, Status::NoDevices),
    );
    let node = Node::new("", report.clone());
    // A GPU that is divided is measured through its parts.
    let is_divided = |device: &analysis::DeviceView| {
        !device.is_seen_by("cuda") && device.parts().next().is_some()
    };
    for device in node
        .main_devices()
        .into_iter()
        .filter(|device| !is_divided(device))
    {
        let outcome = job(&node, &device, options)
            .and_then(|job| in_use(&device, options).map_or(Ok(job), Err));
        let own = &mut report.devices[device.index];
        match outcome {
            Ok((job, _folder)) => {
                let (view, _) = supervisor::supervise(job, Instant::now() + options.timeout);
                view.devices
                    .into_values()
                    .for_each(|measured| own.absorb(measured, |key| key));
                let detail = view
                    .source
                    .detail
                    .map(|detail| format!("{}: {}", own.id, detail.replace(" on device 0", "")));
                source.detail = [source.detail, detail]
                    .into_iter()
                    .flatten()
                    .reduce(|earlier, later| format!("{earlier}; {later}"));
                source.output = view.source.output.or(source.output);
                source.status = if source.status.is_fault() {
                    source.status
                } else {
                    view.source.status
                };
            }
            Err(why) => {
                crate::output::message(format_args!("{} is not measured: {}", own.id, why.detail));
                HEADLINES
                    .into_iter()
                    .for_each(|key| own.record(key.into(), Err(why.clone())));
            }
        }
    }
    report.sources.push(Source {
        elapsed_ms: Some(started.elapsed().as_millis() as u64),
        ..source
    });
}

/// Asks again, since the devices before this one took a while.
fn in_use(device: &Device, options: &Options) -> Option<Unavailable> {
    device
        .get("pci.address")
        .filter(|_| device.kind() != DeviceKind::Cpu)?;
    let skipped = probes::ALL
        .iter()
        .map(|probe| probe.name)
        .filter(|name| !["nvml", "drm"].contains(name))
        .collect();
    let now = super::collect(&Options {
        skipped,
        sysroot: options.sysroot.clone(),
        ..*options
    });
    // A slice has readings of its own, and its neighbours do not disturb it.
    let is_same = |other: &&Device| match device.get("nvml.uuid") {
        Some(uuid) => other.get("nvml.uuid") == Some(uuid),
        None => other.get("pci.address") == device.get("pci.address"),
    };
    let fresh = now.devices.iter().find(is_same).unwrap_or(device);
    // A desktop holds some memory, and hardly computes.
    let has_display = fresh.get("nvml.display_active") == Some(&Value::Bool(true));
    let mut signs = SIGNS_OF_USE
        .into_iter()
        .filter(|(key, _)| !(has_display && key.ends_with("memory_info.used")));
    let (key, value) = signs.find_map(|(key, level)| {
        Some((
            key,
            fresh
                .get(key)
                .filter(|value| value.as_u64() > Some(level))?,
        ))
    })?;
    Some(Reason::Busy.because(format!(
        "another process is using it ({key} is {})",
        analysis::units::of_key(key, value)
    )))
}

/// The job for a device, with the folder that leads its process to the very library that the probe chose.
fn job(node: &Node, device: &Device, options: &Options) -> Result<(Job, TempDir), Unavailable> {
    let through = |api: &str| {
        Some((
            device.get(&format!("{api}.index"))?.as_u64()? as usize,
            api == "opencl",
        ))
    };
    let (index, is_opencl) = through("cuda")
        .or(through("opencl"))
        .ok_or_else(|| Reason::Unsupported.because("neither CUDA nor OpenCL sees it"))?;
    let platform = device
        .get("opencl.platform_name")
        .filter(|_| is_opencl)
        .map(Value::to_string);
    let prepare = || -> Result<_> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().display().to_string();
        let libraries = |api| {
            node.sources(api)
                .filter(|source| source.status == Status::Ok)
                .filter_map(|source| source.library.as_deref())
        };
        let environment = if is_opencl {
            // The loader is shown only the drivers that answered, so a broken one cannot take it down.
            for (number, library) in libraries("opencl").enumerate() {
                std::fs::write(folder.path().join(format!("{number}.icd")), library)?;
            }
            [
                ("OCL_ICD_VENDORS", path),
                ("OCL_ICD_FILENAMES", libraries("opencl").join(":")),
            ]
        } else {
            // cudarc opens the first libcuda.so on the path, which is often a toolkit's stub.
            std::os::unix::fs::symlink(
                libraries("cuda").next().context("CUDA has failed")?,
                folder.path().join("libcuda.so"),
            )?;
            let search_path = std::env::var("LD_LIBRARY_PATH")
                .ok()
                .filter(|rest| !rest.is_empty())
                .map_or(path.clone(), |rest| format!("{path}:{rest}"));
            [
                ("LD_LIBRARY_PATH", search_path),
                ("CUDA_CACHE_DISABLE", "1".into()),
            ]
        };
        let target = Target {
            device: Some(Chosen { platform, index }),
            environment: environment.map(|(name, value)| (name.into(), value)).into(),
            ..Target::default()
        };
        Ok((
            Job {
                source: probes::MEASURE.name.into(),
                target,
                sysroot: probes::Sysroot(options.sysroot.clone()),
                avoid: Vec::new(),
            },
            folder,
        ))
    };
    prepare().map_err(|error| Reason::Error.because(format!("{error:#}")))
}
