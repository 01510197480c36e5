//! What the page can show under its header.

mod compare;
mod fleet;
mod fleet_props;
mod machine;
mod reports;

pub use compare::CompareScreen;
pub use fleet::FleetScreen;
pub use machine::MachineScreen;
pub use reports::{ReportsScreen, file_pickers};
