//! Groups of like nodes, and the ones that are worse than their peers or than a baseline.

mod changes;
mod coverage;
mod departure;
mod distribution;
mod groups;
mod member;
mod peers;
mod readings;
#[cfg(test)]
mod tests;
mod verdict;

pub use changes::FleetChanges;
pub use coverage::{Coverage, FleetNode, Freshness};
pub use departure::{DepartingValue, Departure};
pub use distribution::{Bar, distribution, keys_of};
pub use groups::{Hardware, ModelCount};
pub use member::Member;
pub use verdict::{Fleet, FleetFinding, Group, Majority, Options};
