//! Drivers to a report.
