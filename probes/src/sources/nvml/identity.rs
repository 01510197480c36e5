//! Which GPU this is: its address, product, board and firmware.

use nvml_wrapper_sys::bindings::*;
use schema::keys::nvml;
use schema::{PciAddress, Reason};

use super::api::Gpu;
use super::call::member_text;
use crate::driver::wire;

pub fn bus_id(pci: &nvmlPciInfo_t) -> String {
    member_text(&pci.busId)
}

pub fn record_pci_info(gpu: Gpu) -> Option<PciAddress> {
    use nvml::pci_info::{BUS_ID, PCI_DEVICE_ID, PCI_SUB_SYSTEM_ID};
    let session = gpu.session;
    let pci = gpu.nvmlDeviceGetPciInfo_v3();
    session.record_member(BUS_ID, &pci, bus_id);
    session.record_member(PCI_DEVICE_ID, &pci, |pci| pci.pciDeviceId);
    session.record_member(PCI_SUB_SYSTEM_ID, &pci, |pci| pci.pciSubSystemId);
    bus_id(&pci.ok()?).parse().ok()
}

pub fn record_uuid_and_name(gpu: Gpu) {
    gpu.session.ask(nvml::UUID, || gpu.nvmlDeviceGetUUID());
    gpu.session.ask(nvml::NAME, || gpu.nvmlDeviceGetName());
}

pub fn record_product(gpu: Gpu) {
    use nvml::cuda_compute_capability::{MAJOR, MINOR};
    let session = gpu.session;
    session.ask(nvml::BRAND, || gpu.nvmlDeviceGetBrand());
    session.ask(nvml::ARCHITECTURE, || gpu.nvmlDeviceGetArchitecture());
    let capability = gpu.nvmlDeviceGetCudaComputeCapability();
    session.record_member(MAJOR, &capability, |capability| capability.major);
    session.record_member(MINOR, &capability, |capability| capability.minor);
    session.ask(nvml::NUM_GPU_CORES, || gpu.nvmlDeviceGetNumGpuCores());
}

pub fn record_board(gpu: Gpu) {
    let session = gpu.session;
    session.ask(nvml::SERIAL, || gpu.nvmlDeviceGetSerial());
    session.ask(nvml::PDI, || Ok(gpu.nvmlDeviceGetPdi()?.value));
    session.ask(nvml::BOARD_PART_NUMBER, || {
        gpu.nvmlDeviceGetBoardPartNumber()
    });
    session.ask(nvml::BOARD_ID, || gpu.nvmlDeviceGetBoardId());
    session.ask(nvml::MULTI_GPU_BOARD, || {
        Ok(gpu.nvmlDeviceGetMultiGpuBoard()? != 0)
    });
    session.ask(nvml::MINOR_NUMBER, || gpu.nvmlDeviceGetMinorNumber());
    session.ask(nvml::MODULE_ID, || gpu.nvmlDeviceGetModuleId());
}

pub fn record_chassis(gpu: Gpu) {
    use nvml::platform_info::{CHASSIS_SERIAL_NUMBER, HOST_ID, SLOT_NUMBER, TRAY_INDEX};
    let session = gpu.session;
    let info = match gpu.nvmlDeviceGetPlatformInfo() {
        // Outside a rack-scale system the call succeeds too, with made-up positions.
        Ok(info) if info.chassisSerialNumber[0] == 0 => {
            Err(Reason::Unsupported.because("there is no chassis"))
        }
        answer => answer,
    };
    session.record_member(CHASSIS_SERIAL_NUMBER, &info, |info| {
        wire::text(&info.chassisSerialNumber).unwrap_or_default()
    });
    session.record_member(SLOT_NUMBER, &info, |info| info.slotNumber);
    session.record_member(TRAY_INDEX, &info, |info| info.trayIndex);
    session.record_member(HOST_ID, &info, |info| info.hostId);
}

pub fn record_firmware(gpu: Gpu) {
    use nvml::inforom_version::{ECC, OEM, POWER};
    let session = gpu.session;
    session.ask(nvml::VBIOS_VERSION, || gpu.nvmlDeviceGetVbiosVersion());
    session.ask(nvml::GSP_FIRMWARE_VERSION, || {
        gpu.nvmlDeviceGetGspFirmwareVersion()
    });
    session.ask(nvml::gsp_firmware_mode::IS_ENABLED, || {
        Ok(gpu.nvmlDeviceGetGspFirmwareMode()?.is_enabled)
    });
    session.ask(nvml::INFOROM_IMAGE_VERSION, || {
        gpu.nvmlDeviceGetInforomImageVersion()
    });
    for (key, object) in [
        (OEM, nvmlInforomObject_enum_NVML_INFOROM_OEM),
        (ECC, nvmlInforomObject_enum_NVML_INFOROM_ECC),
        (POWER, nvmlInforomObject_enum_NVML_INFOROM_POWER),
    ] {
        session.ask(key, || gpu.nvmlDeviceGetInforomVersion(object));
    }
}
