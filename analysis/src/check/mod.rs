//! The verdict on one machine: by its own report, by the user's requirements, and against a baseline.

mod baseline;
mod history;
mod requirement;
mod rules;
mod silent;
mod summary;
mod verdict;

pub(crate) use baseline::finding_id;
pub use history::DiffVerdict;
pub(crate) use history::new_errors;
pub use requirement::{Requirement, RequirementError};
pub use rules::{Rules, Scope, Waiver};
pub use silent::Silence;
pub(crate) use silent::{ReportedNames, hosts_of};
pub use summary::{ListedDevice, Summary};
pub use verdict::{Check, Checker};
