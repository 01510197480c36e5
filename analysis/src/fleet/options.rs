//! What the user asks of a fleet.

use jiff::Timestamp;

use crate::check::Rules;
use crate::hosts::HostSet;
use crate::keys::KeyPatterns;
use crate::node::Node;

#[derive(Default)]
pub struct Options {
    pub expected: HostSet,
    /// Stands in for the peers, in the group of its hardware.
    pub baseline: Option<Node>,
    /// Accepts differences, and never a finding.
    pub ignore: KeyPatterns,
    /// Groups by this label as well.
    pub by: Option<String>,
    pub rules: Rules,
    /// Shows reports that are dated in the future.
    pub now: Option<Timestamp>,
}
