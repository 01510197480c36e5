//! Machines with H100s. CUDA's attributes are those of a real one.

use super::fakes::Script;
use super::machine::Machine;
use super::opencl::OpenCl;

pub fn address(gpu: usize) -> String {
    format!("0000:{:02x}:00.0", 0x13 + 0x10 * gpu)
}

pub fn uuid(gpu: usize) -> uuid::Uuid {
    uuid::Uuid::from_u128(0xaaaa_0000_1111_2222_3333_4444_5555_0000 + ((gpu as u128) << 96))
}

/// CUDA, listing these GPUs in this order.
pub fn cuda(gpus: impl IntoIterator<Item = usize>) -> Script {
    let capture = super::capture("h100/cuda-attributes.tsv");
    let attributes = capture
        .lines()
        .skip(1)
        .map(|line| line.split_once('\t').unwrap());
    let script = Script::default().each(attributes, |script, (id, value)| {
        script.all(format!("attribute:{id}"), value)
    });
    script.each(gpus.into_iter().enumerate(), |script, (index, gpu)| {
        script
            .all("count", index + 1)
            .on(index, "address", address(gpu))
            .on(index, "uuid", uuid(gpu).simple())
    })
}

pub fn nvml(gpus: impl IntoIterator<Item = usize>) -> Script {
    Script::default().each(gpus.into_iter().enumerate(), |script, (index, gpu)| {
        let script = script
            .all("count", index + 1)
            .on(index, "address", address(gpu));
        script
            .on(index, "nvmlDeviceGetUUID", format!("GPU-{}", uuid(gpu)))
            .on(index, "nvmlDeviceGetSerial", 1_650_000_000_000 + gpu)
    })
}

pub fn opencl(count: usize) -> Script {
    let script = Script::platform(
        "NVIDIA CUDA",
        "NVIDIA H100 80GB HBM3",
        0x10de,
        "cl_khr_fp64 cl_khr_pci_bus_info cl_khr_device_uuid",
    );
    script
        .uint("CL_DEVICE_MAX_COMPUTE_UNITS", 132)
        .ulong("CL_DEVICE_GLOBAL_MEM_SIZE", 85_017_493_504)
        .all("count", count)
        .each(0..count, |script, gpu| {
            script
                .bytes(gpu, "CL_DEVICE_UUID_KHR", uuid(gpu).as_bytes())
                .at(gpu, &address(gpu))
        })
}

/// The bus alone. GPUs sit in pairs behind a switch, two switches to a socket.
pub fn bus(count: usize) -> Machine {
    (0..count).fold(Machine::new(), |machine, gpu| {
        let base = 0x10 + 0x20 * (gpu / 2);
        let path = format!("pci0000:{base:02x}/0000:{base:02x}:01.0/0000:{:02x}:00.0/0000:{:02x}:0{}.0/{}", base + 1, base + 2, gpu % 2, address(gpu));
        let link = "max_link_width=16, current_link_width=16, max_link_speed=32.0 GT/s PCIe, current_link_speed=32.0 GT/s PCIe";
        let place = format!("numa_node={}, local_cpulist={}", gpu / 4, ["0-55", "56-111"][gpu / 4 % 2]);
        machine.pci(&path, &format!("class=0x030200, vendor=0x10de, device=0x2330, driver=nvidia, {link}, {place}"))
    })
}

/// GPUs that all four sources see. From two on, NVSwitches join them.
pub fn machine(count: usize) -> Machine {
    let nvml = nvml(0..count).all("nvlinks", if count > 1 { 18 } else { 0 });
    bus(count)
        .cuda(cuda(0..count))
        .nvml(nvml)
        .opencl("nvidia", opencl(count))
}
