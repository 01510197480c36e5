use std::io::{self, Read};

use schema::{Location, Problem};

use crate::{Loaded, Reader, Splitter};

pub const H100: &str = include_str!("../../../examples/h100.json");
pub const DEVICE_QUERY: &str =
    include_str!("../../../tests/fixtures/captures/h100/deviceQuery.txt");
pub const NVIDIA_SMI: &str = include_str!("../../../tests/fixtures/captures/h100/nvidia-smi-q.txt");
pub const H200_NVIDIA_SMI: &str =
    include_str!("../../../tests/fixtures/captures/h200/nvidia-smi-q.txt");

/// A small report on one line, without the line's end.
pub fn line(host: &str) -> String {
    format!(
        r#"{{"schema_version":1,"tool":{{"name":"gpucaps","version":"0.1.0"}},"host":{{"name":"{host}"}},"devices":[]}}"#
    )
}

pub fn prefixed(prefix: &str, text: &str) -> String {
    text.lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

/// Gives a few bytes at a time, as a slow pipe does.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(61);
        self.0.read(&mut buffer[..length])
    }
}

/// Reads the file `file.txt`. Piece by piece, each with a fresh reader, must give the same as all at once.
#[track_caller]
pub fn load(bytes: impl AsRef<[u8]>) -> Loaded {
    let location = crate::locate(&["file.txt".into()]).remove(0);
    let whole = Reader::default().read(&location, bytes.as_ref());
    let mut in_pieces = Loaded::default();
    for piece in Splitter::new(location, Trickle(bytes.as_ref())) {
        in_pieces.append(Reader::default().read_piece(piece));
    }
    assert!(whole == in_pieces);
    whole
}

/// A line for each report and problem, with its label and host, and `-` for what it lacks.
pub fn summary(loaded: Loaded) -> Vec<String> {
    let place = |location: &Location| {
        let [label, host] =
            [&location.label, &location.host].map(|name| name.as_deref().unwrap_or("-"));
        format!("{label}/{host}")
    };
    let (reports, problems) = loaded.into_parts();
    let mut lines = Vec::new();
    for loaded in reports {
        let name = loaded.report.host.name.as_deref().unwrap_or("-");
        lines.push(format!("{} report of {name}", place(&loaded.location)));
    }
    for problem in problems.iter() {
        let what = match problem {
            Problem::Unreadable { cause, .. } => format!("unreadable: {cause}"),
            Problem::CutOff { .. } => "cut off".into(),
            Problem::Message { text, .. } => format!("says {text}"),
        };
        lines.push(format!("{} {what}", place(problem.location())));
    }
    lines
}
