//! The memory of a GPU or a MIG slice, and who is using it.

use schema::Reason::NeedsVersion;
use schema::keys::nvml;
use schema::keys::nvml::memory_info::{FREE, RESERVED, TOTAL, USED, USED_WITH_RESERVED};

use super::api::Gpu;

pub fn record_usage(gpu: Gpu) {
    let session = gpu.session;
    let memory = gpu.nvmlDeviceGetMemoryInfo_v2();
    session.record_member(RESERVED, &memory, |memory| memory.reserved);
    if memory.as_ref().is_err_and(|why| why.reason == NeedsVersion) {
        // The first version of the call counts the reserve as used, so its figure has a key of its own.
        let memory = gpu.nvmlDeviceGetMemoryInfo();
        session.record_member(TOTAL, &memory, |memory| memory.total);
        session.record_member(FREE, &memory, |memory| memory.free);
        session.record_member(USED_WITH_RESERVED, &memory, |memory| memory.used);
    } else {
        session.record_member(TOTAL, &memory, |memory| memory.total);
        session.record_member(FREE, &memory, |memory| memory.free);
        session.record_member(USED, &memory, |memory| memory.used);
    }
    session.ask(nvml::COMPUTE_RUNNING_PROCESSES, || {
        gpu.count_compute_processes()
    });
}

pub fn record_capabilities(gpu: Gpu) {
    let session = gpu.session;
    session.ask(nvml::MEMORY_BUS_WIDTH, || gpu.nvmlDeviceGetMemoryBusWidth());
    session.ask(nvml::bar1_memory_info::BAR1_TOTAL, || {
        Ok(gpu.nvmlDeviceGetBAR1MemoryInfo()?.bar1Total)
    });
    let ecc = gpu.nvmlDeviceGetEccMode();
    session.record_member(nvml::ecc_mode::CURRENT, &ecc, |ecc| ecc.current);
    session.record_member(nvml::ecc_mode::PENDING, &ecc, |ecc| ecc.pending);
    session.ask(nvml::DEFAULT_ECC_MODE, || gpu.nvmlDeviceGetDefaultEccMode());
    session.ask(nvml::dram_encryption_mode::CURRENT, || {
        gpu.current_dram_encryption_mode()
    });
    session.ask(nvml::ADDRESSING_MODE, || {
        Ok(gpu.nvmlDeviceGetAddressingMode()?.value)
    });
}
