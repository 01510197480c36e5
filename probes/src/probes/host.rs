//! The machine itself: its system, processors and memory, and the variables that change what drivers show.

use std::io::Read;

use schema::catalogue;

use super::support::sysroot::{attribute, entries, field, file_name};
use super::{Probe, Sysroot, Target};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "host",
    targets: |_| Ok(vec![Target::default()]),
    run,
};

/// Under another root, the kernel's answer would be the container's name.
pub fn host_name(sysroot: &Sysroot) -> Option<String> {
    let configured = (*sysroot != Sysroot::default())
        .then(|| sysroot.read("etc/hostname"))
        .flatten();
    let name =
        configured.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into());
    (!name.is_empty()).then_some(name)
}

fn run(session: &Session) -> Result<(), Failure> {
    let root = session.sysroot();
    let set =
        |name, value: Option<&str>| value.into_iter().for_each(|value| session.set(name, value));

    // The catalogue is the allow-list.
    for name in catalogue::of_source("host").map(|property| property.name()) {
        if let Some(value) = name.strip_prefix("env.").and_then(std::env::var_os) {
            session.set(name, &*value.to_string_lossy());
        }
    }
    let release = root
        .read("etc/os-release")
        .or_else(|| root.read("usr/lib/os-release"))
        .unwrap_or_default();
    set(
        "os",
        field(&release, "PRETTY_NAME", '=').map(|name| name.trim_matches(['"', '\''])),
    );
    if let Some(kernel) = root.read("proc/sys/kernel/osrelease") {
        session.set("wsl", kernel.to_lowercase().contains("microsoft"));
        session.set("kernel", kernel);
    }
    session.set("architecture", std::env::consts::ARCH);
    session.set("container", container(root));
    processors(session);
    let memory = root.read("proc/meminfo").unwrap_or_default();
    if let Some(kib) = field(&memory, "MemTotal", ':')
        .and_then(|total| total.strip_suffix(" kB")?.parse::<u64>().ok())
    {
        session.set("memory", kib.saturating_mul(1024));
    }

    set(
        "amdgpu_module_version",
        root.read("sys/module/amdgpu/version").as_deref(),
    );
    // "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.178.04  Release Build …"
    if let Ok(text) = attribute(session, &root.join("proc/driver/nvidia/version")) {
        let banner = text.lines().next().unwrap_or_default();
        let is_version = |word: &&str| {
            word.contains('.') && word.split('.').all(|part| part.parse::<u32>().is_ok())
        };
        set("nvidia_module_version", banner.split(' ').find(is_version));
        session.set(
            "nvidia_module_type",
            if banner.contains("Open Kernel") {
                "open"
            } else {
                "proprietary"
            },
        );
    }
    Ok(())
}

fn processors(session: &Session) {
    let root = session.sysroot();
    // The first entry is enough, and the kernel takes long over hundreds.
    let mut first = Vec::new();
    _ = std::fs::File::open(root.join("proc/cpuinfo"))
        .and_then(|file| file.take(1024).read_to_end(&mut first));
    if let Some(model) = field(&String::from_utf8_lossy(&first), "model name", ':') {
        session.set("cpu_model", model);
    }
    if let Some(count) = root
        .read("sys/devices/system/cpu/online")
        .and_then(|list| count_cpus(&list))
    {
        session.set("cpu_count", count);
    }
    let nodes = entries(&root.join("sys/devices/system/node"));
    let nodes = nodes
        .iter()
        .filter(|path| file_name(path).starts_with("node"));
    let cpu_lists: Vec<_> = nodes
        .filter_map(|node| attribute(session, &node.join("cpulist")).ok())
        .collect();
    if !cpu_lists.is_empty() {
        let without_cpus = cpu_lists.iter().filter(|list| list.is_empty()).count();
        session.set("numa_cpu_nodes", cpu_lists.len() - without_cpus);
        session.set("numa_memory_nodes", without_cpus);
    }
}

/// Counts a list such as `0-15,32`.
fn count_cpus(list: &str) -> Option<u64> {
    let length = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(u64::from(last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?) + 1)
    };
    list.split(',').map(length).sum()
}

fn container(root: &Sysroot) -> String {
    const MARKERS: &[(&str, &str)] = &[
        ("var/run/secrets/kubernetes.io", "kubernetes"),
        (".singularity.d", "apptainer"),
        ("run/.containerenv", "podman"),
        (".dockerenv", "docker"),
    ];
    let in_pod =
        *root == Sysroot::default() && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
    let marked = MARKERS
        .iter()
        .find(|(path, _)| root.join(path).exists())
        .map(|(_, kind)| *kind);
    let known = in_pod.then_some("kubernetes").or(marked).map(String::from);
    known
        .or_else(|| root.read("run/systemd/container"))
        .unwrap_or("none".into())
}
