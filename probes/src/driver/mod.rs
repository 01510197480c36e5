//! What the probes share for talking to a driver: through its library, or through the kernel's files.

pub mod device_nodes;
pub mod functions;
pub mod library;
pub mod status;
pub mod sysfs;
pub mod version;
pub mod wire;
pub mod ze_loader;
