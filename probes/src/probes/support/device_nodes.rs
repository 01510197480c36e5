//! Evidence on why an API could not start: whether its device nodes exist and can be opened.

use std::fs::OpenOptions;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use itertools::Itertools;

use super::sysroot::{entries, file_name};
use crate::collect::Session;

/// Device nodes under `/dev`. A name that ends in `#` stands for all that go on with a number.
pub const NVIDIA: &[&str] = &["nvidiactl", "nvidia-uvm", "nvidia#"];
pub const AMD: &[&str] = &["kfd", "dri/renderD#"];
pub const RENDER: &[&str] = &["dri/renderD#"];

/// Opening a node can start a GPU, which takes seconds, so this is only for after a failure.
pub fn record(session: &Session, nodes: &[&str]) {
    session.turn_to_system();
    let groups = session.sysroot().read("etc/group").unwrap_or_default();
    for path in nodes
        .iter()
        .flat_map(|node| expand(session.sysroot().join("dev").join(node)))
    {
        let set = |member, value: String| {
            session.record_key(
                format!("host.device_node.{}.{member}", file_name(&path)),
                Ok(value.into()),
            );
        };
        session.calling(format_args!("opening {}", session.sysroot().show(&path)));
        let opened = OpenOptions::new().read(true).write(true).open(&path);
        set(
            "open",
            opened.map_or_else(|error| error.to_string(), |_| "ok".into()),
        );
        if let Ok(metadata) = path.metadata() {
            let id = metadata.gid().to_string();
            let mut rows = groups
                .lines()
                .filter_map(|line| line.split(':').next_tuple());
            // Groups from 1000 on are often named after a user.
            let name = rows
                .find(|(_, _, number)| *number == id && metadata.gid() < 1000)
                .map(|row| row.0);
            set("mode", format!("{:04o}", metadata.mode() & 0o7777));
            set("group", name.unwrap_or(&id).into());
        }
    }
}

fn expand(pattern: PathBuf) -> Vec<PathBuf> {
    let (Some(stem), Some(folder)) = (file_name(&pattern).strip_suffix('#'), pattern.parent())
    else {
        return vec![pattern];
    };
    let is_numbered = |path: &PathBuf| {
        file_name(path)
            .strip_prefix(stem)
            .is_some_and(|rest| rest.parse::<u32>().is_ok())
    };
    entries(folder).into_iter().filter(is_numbered).collect()
}
