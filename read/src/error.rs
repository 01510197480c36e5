//! Why an input, or a part of one, could not be read.

use std::io;

use schema::SCHEMA_VERSION;

use crate::limits::{MAX_DEPTH, MAX_DEVICES, MAX_DOCUMENT_BYTES, MAX_STREAM_BYTES};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("it is empty")]
    Empty,
    #[error("it is larger than the limit of {} MiB for one report, or {} GiB for a stream of them", MAX_DOCUMENT_BYTES >> 20, MAX_STREAM_BYTES >> 30)]
    TooLarge,
    #[error("it has more devices than the limit of {MAX_DEVICES}")]
    TooManyDevices,
    #[error("it nests deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error(
        "it is not a gpucaps report, or the output of clinfo, rocminfo, hipInfo, deviceQuery, nvidia-smi -q or CuPy: {0}"
    )]
    Unknown(String),
    #[error("it is {what}, which holds too little: run `{command}` instead")]
    WrongChoice {
        what: &'static str,
        command: &'static str,
    },
    #[error("it is truncated: the JSON stops at line {line}, column {column}")]
    Truncated { line: usize, column: usize },
    #[error(
        "it has format version {0}, newer than the version {SCHEMA_VERSION} that this gpucaps reads: upgrade gpucaps"
    )]
    Newer(u64),
    #[error("it is not a valid report: {cause} at line {line}, column {column}")]
    Invalid {
        line: usize,
        column: usize,
        cause: String,
    },
    #[error("it is damaged output of {tool}: at line {line}, {cause}")]
    Malformed {
        tool: &'static str,
        line: usize,
        cause: String,
    },
    #[error("it is only the end of a report: give `kubectl logs` the option --tail=-1")]
    EndOfReport,
    #[error("it names failed hosts in a list that is malformed or too long: {0}")]
    HostList(String),
    #[error("it is {0}: unpack it first")]
    Archive(&'static str),
    #[error("the folder holds no .json, .xml, .txt or .gz file")]
    EmptyFolder,
    #[error("it is a page of the viewer with no reports in it")]
    EmptyPage,
    #[error("the page is damaged: {0}")]
    DamagedPage(String),
    /// Only from `reports`, which also refuses cut-off output and the messages of hosts.
    #[error("{0}")]
    Incomplete(String),
    /// Reading or decompressing failed.
    #[error("{0}")]
    Io(String),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}
