//! A weak or missing link.

use schema::Key;

use crate::findings::{FindingId, Severity};

#[derive(Clone, Debug, PartialEq)]
pub struct Oddity {
    pub fault: Fault,
    pub severity: Severity,
    /// The GPUs to look at. None if it is the fabric as a whole.
    pub gpus: Vec<usize>,
    /// The finding that reports it.
    pub finding: Option<FindingId>,
    /// The rows that show it, the best first.
    pub keys: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// The GPU has stopped answering, or no driver holds it.
    Lost,
    /// It is on the bus, and the APIs that see the others do not see it.
    Unseen,
    /// In lanes.
    NarrowPcie(Shortfall),
    /// In generations.
    SlowPcie(Shortfall),
    /// Against what the board is wired for, or else against the other GPUs of its model.
    FewerLinks(Shortfall),
    /// The driver says that a link or the fabric is not well.
    Unhealthy,
    Between(PairFault, Vec<[usize; 2]>),
    /// A fabric that should be one is in parts. The oddity's GPUs are those that are joined to no other.
    Split(Split),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The parts that have several GPUs.
    pub islands: Vec<Vec<usize>>,
    /// False if the report is silent on whether some two parts are joined.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    pub actual: u64,
    pub expected: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PairFault {
    /// Both are in one fabric, and it does not join them.
    OverPcie,
    /// In a mesh, their traffic goes through a third GPU.
    Relayed,
    /// In a mesh, their link carries less than the others.
    Weaker,
    /// The first cannot address the second's memory, though the second can address the first's.
    OneWayAccess,
    NoAccess,
}

impl Oddity {
    pub(super) fn note(fault: Fault, gpus: Vec<usize>, keys: &[Key]) -> Self {
        Self {
            fault,
            severity: Severity::Note,
            gpus,
            finding: None,
            keys: keys.to_vec(),
        }
    }
}
