//! The verdict on one machine: by its own report, by the user's requirements, and against a baseline.

mod baseline;
mod freshness;
mod history;
mod requirement;
mod rules;
mod run;
mod silent;
mod summary;
mod verdict;

pub(crate) use baseline::finding_id;
pub use baseline::validate_baseline;
pub use freshness::Freshness;
pub(crate) use freshness::{STALE_AFTER, freshness};
pub use history::DiffVerdict;
pub(crate) use history::new_errors;
pub use requirement::{Answer, Requirement, RequirementError};
pub use rules::{Rules, Scope, Waiver};
pub use run::CheckRun;
pub use silent::{ReportedNames, Silence, is_incomplete};
pub use summary::{ListedDevice, Summary};
pub use verdict::{Check, Checker};
