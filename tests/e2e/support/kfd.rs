//! The files that AMD's kernel driver would serve for a machine. The boards' figures are typical, and not measured.

use itertools::Itertools;

use super::machine::Machine;

pub const TOPOLOGY: &str = "sys/devices/virtual/kfd/kfd/topology";

const PCIE: u32 = 2;
const XGMI: u32 = 11;

/// The runtimes do not start on a CPU that has none.
const CPU_CACHE: [(&str, &str); 6] = [
    ("level", "1"),
    ("type", "Data\n"),
    ("size", "32K"),
    ("coherency_line_size", "64"),
    ("shared_cpu_list", "0"),
    ("shared_cpu_map", "1"),
];

#[derive(Clone, Copy)]
pub struct Board {
    pub name: &'static str,
    pub target: &'static str,
    pub device_id: u32,
    /// libdrm's `AMDGPU_FAMILY_*`.
    pub family: u32,
    pub is_apu: bool,
    pub dies: u32,
    pub units_per_die: u32,
    pub memory: u64,
    /// The level and the KiB of each data cache.
    pub caches: &'static [(u32, u32)],
    /// The lines of the node's `properties` that all such boards share.
    properties: &'static str,
    memory_bus: &'static str,
    simds_per_unit: u32,
    arrays_per_die: u32,
    /// How many of them XGMI joins.
    hive_size: usize,
}

pub const MI210: Board = Board {
    name: "AMD Instinct MI210",
    target: "gfx90a",
    device_id: 0x740f,
    family: 141,
    is_apu: false,
    dies: 1,
    units_per_die: 104,
    memory: 68_702_699_520,
    caches: &[(1, 16), (2, 8192)],
    properties: "gfx_target_version 90010, wave_front_size 64, max_waves_per_simd 8, simd_arrays_per_engine 1, \
        cu_per_simd_array 14, max_engine_clk_fcompute 1700, capability 746037888, fw_version 92, num_sdma_xgmi_engines 3",
    memory_bus: "width 4096, mem_clk_max 1600",
    simds_per_unit: 4,
    arrays_per_die: 8,
    hive_size: 4,
};

pub const MI300X: Board = Board {
    name: "AMD Instinct MI300X",
    target: "gfx942",
    device_id: 0x74a1,
    dies: 8,
    units_per_die: 38,
    memory: 206_141_652_992,
    caches: &[(1, 32), (2, 4096), (3, 262_144)],
    properties: "gfx_target_version 90402, wave_front_size 64, max_waves_per_simd 8, simd_arrays_per_engine 1, \
        cu_per_simd_array 10, max_engine_clk_fcompute 2100, capability 746037888, fw_version 177, num_sdma_xgmi_engines 14",
    memory_bus: "width 8192, mem_clk_max 1300",
    arrays_per_die: 4,
    hive_size: 8,
    ..MI210
};

pub const RX_6800_XT: Board = Board {
    name: "AMD Radeon RX 6800 XT",
    target: "gfx1030",
    device_id: 0x73bf,
    family: 143,
    is_apu: false,
    dies: 1,
    units_per_die: 72,
    memory: 17_163_091_968,
    caches: &[(1, 16), (2, 4096), (3, 131_072)],
    properties: "gfx_target_version 100300, wave_front_size 32, max_waves_per_simd 16, simd_arrays_per_engine 2, \
        cu_per_simd_array 10, max_engine_clk_fcompute 2575, capability 675521152, fw_version 118, num_sdma_xgmi_engines 0",
    memory_bus: "width 256, mem_clk_max 1000",
    simds_per_unit: 2,
    arrays_per_die: 8,
    hive_size: 1,
};

pub const RADEON_680M: Board = Board {
    name: "AMD Radeon 680M",
    target: "gfx1035",
    device_id: 0x1681,
    family: 146,
    is_apu: true,
    units_per_die: 12,
    memory: 8 << 30,
    caches: &[(1, 16), (2, 2048)],
    properties: "gfx_target_version 100305, wave_front_size 32, max_waves_per_simd 16, simd_arrays_per_engine 2, \
        cu_per_simd_array 6, max_engine_clk_fcompute 2200, capability 675521152, fw_version 116, num_sdma_xgmi_engines 0",
    memory_bus: "width 128, mem_clk_max 2400",
    arrays_per_die: 2,
    ..RX_6800_XT
};

/// Like boards on one CPU.
#[derive(Clone, Copy)]
pub struct Node {
    pub board: Board,
    pub gpus: usize,
    /// Of each GPU. One is the whole.
    pub partitions: usize,
}

/// A GPU or a partition, which is one node of KFD's topology.
#[derive(Clone, Copy, PartialEq)]
struct Agent {
    number: usize,
    gpu: usize,
    partition: usize,
}

pub fn unique_id(gpu: usize) -> u64 {
    0x5eed_0000_c0de_0000 + gpu as u64
}

/// As `ROCR_VISIBLE_DEVICES` takes it.
pub fn uuid(gpu: usize) -> String {
    format!("GPU-{:016x}", unique_id(gpu))
}

fn bus(gpu: usize) -> usize {
    0x13 + 0x10 * gpu
}

/// Writes a file of `name value` lines, which are given with commas between them.
fn properties(machine: Machine, folder: &str, lines: &str) -> Machine {
    let text = lines.split(", ").join("\n") + "\n";
    machine.file(&format!("{TOPOLOGY}/nodes/{folder}/properties"), text)
}

impl Node {
    pub const fn of(gpus: usize, board: Board) -> Self {
        Self {
            board,
            gpus,
            partitions: 1,
        }
    }

    pub const fn divided_into(self, partitions: usize) -> Self {
        Self { partitions, ..self }
    }

    /// A machine on which the bus, DRM and KFD show the GPUs.
    pub fn machine(&self) -> Machine {
        let mut machine = Machine::new()
            .asking("drm")
            .asking("kfd")
            .file("dev/kfd", "")
            .file(&format!("{TOPOLOGY}/generation_id"), "1\n")
            .file(
                &format!("{TOPOLOGY}/system_properties"),
                "platform_oem 0\nplatform_id 0\nplatform_rev 0\n",
            );
        machine = self.add_cpu(machine);
        for gpu in 0..self.gpus {
            machine = self.add_card(machine, gpu);
        }
        for agent in self.agents() {
            machine = self.add_agent(machine, agent);
            machine = self.add_memory(machine, agent);
            machine = self.add_links(machine, agent);
        }
        machine
    }

    fn agents(&self) -> Vec<Agent> {
        let places = itertools::iproduct!(0..self.gpus, 0..self.partitions);
        let agent = |(number, (gpu, partition))| Agent {
            number,
            gpu,
            partition,
        };
        (1..).zip(places).map(agent).collect()
    }

    fn add_cpu(&self, machine: Machine) -> Machine {
        let agents = self.agents();
        let cpuinfo = "processor\t: 0\nvendor_id\t: AuthenticAMD\nmodel name\t: Simulated CPU\napicid\t\t: 0\n";
        let mut machine = machine
            .file("proc/cpuinfo", cpuinfo)
            .file(&format!("{TOPOLOGY}/nodes/0/gpu_id"), "0\n")
            .file(&format!("{TOPOLOGY}/nodes/0/name"), "\n");
        for (name, contents) in CPU_CACHE {
            let path = format!("sys/devices/system/node/node0/cpu0/cache/index0/{name}");
            machine = machine.file(&path, contents);
        }
        let lines = format!(
            "cpu_cores_count 1, simd_count 0, mem_banks_count 1, caches_count 0, io_links_count {}, \
             p2p_links_count 0, cpu_core_id_base 0, max_engine_clk_ccompute 2450",
            agents.len()
        );
        machine = properties(machine, "0", &lines);
        let bank = "heap_type 0, size_in_bytes 68719476736, flags 0, width 64, mem_clk_max 3200";
        machine = properties(machine, "0/mem_banks/0", bank);
        for (index, agent) in agents.iter().enumerate() {
            let link = format!(
                "type {PCIE}, node_from 0, node_to {}, weight 20, max_bandwidth 32000, flags 3",
                agent.number
            );
            machine = properties(machine, &format!("0/io_links/{index}"), &link);
        }
        machine
    }

    fn add_card(&self, machine: Machine, gpu: usize) -> Machine {
        let id = self.board.device_id;
        let address = format!("0000:{:02x}:00.0", bus(gpu));
        let path = format!("pci0000:00/0000:00:{:02x}.0/{address}", gpu + 1);
        let mut files =
            format!("class=0x038000, vendor=0x1002, device={id:#x}, driver=amdgpu, numa_node=0");
        if self.board.dies > 1 {
            let mode = ["SPX", "DPX", "QPX", "CPX"][self.partitions.ilog2() as usize];
            files += &format!(", current_compute_partition={mode}, current_memory_partition=NPS1");
        }
        let uevent = format!("DRIVER=amdgpu\nPCI_ID=1002:{id:04X}\nPCI_SLOT_NAME={address}\n");
        let folder = format!("sys/devices/{path}");
        machine
            .pci(&path, &files)
            .file(&format!("{folder}/uevent"), uevent)
            .symlink(&format!("sys/class/drm/card{gpu}/device"), &folder)
    }

    fn add_agent(&self, machine: Machine, agent: Agent) -> Machine {
        let (board, number) = (&self.board, agent.number);
        let dies = board.dies / self.partitions as u32;
        let render_node = 127 + number;
        let (direct, indirect) = self.peers(agent);
        let counts = [
            (
                "simd_count",
                dies * board.units_per_die * board.simds_per_unit,
            ),
            ("simd_per_cu", board.simds_per_unit),
            ("array_count", dies * board.arrays_per_die),
            ("num_xcc", dies),
            ("device_id", board.device_id),
            ("caches_count", board.caches.len() as u32),
            ("io_links_count", 1 + direct.len() as u32),
            ("p2p_links_count", indirect.len() as u32),
            (
                "location_id",
                (bus(agent.gpu) << 8 | agent.partition) as u32,
            ),
            ("drm_render_minor", render_node as u32),
            ("simd_id_base", first_simd(agent)),
        ];
        let lines = format!(
            "{}, {}, unique_id {}, hive_id {}, cpu_cores_count 0, mem_banks_count 1, vendor_id 4098, domain 0, \
             lds_size_in_kb 64, num_gws 64, max_slots_scratch_cu 32, num_sdma_engines 2, \
             num_sdma_queues_per_engine 8, num_cp_queues 24, sdma_fw_version 9",
            counts
                .map(|(name, value)| format!("{name} {value}"))
                .join(", "),
            board.properties,
            if board.is_apu {
                0
            } else {
                unique_id(agent.gpu)
            },
            self.hive(agent.gpu).unwrap_or(0),
        );
        let for_libdrm = format!("{} {} {}", board.family, board.is_apu, board.name);
        properties(machine, &number.to_string(), &lines)
            .file(
                &format!("{TOPOLOGY}/nodes/{number}/gpu_id"),
                format!("{}\n", 1000 + number),
            )
            .file(&format!("{TOPOLOGY}/nodes/{number}/name"), "ip discovery\n")
            .file(&format!("dev/dri/renderD{render_node}"), for_libdrm)
    }

    fn add_memory(&self, machine: Machine, agent: Agent) -> Machine {
        let size = self.board.memory / self.partitions as u64;
        let bank = format!(
            "heap_type 1, size_in_bytes {size}, flags 0, {}",
            self.board.memory_bus
        );
        let mut machine = properties(machine, &format!("{}/mem_banks/0", agent.number), &bank);
        for (index, (level, size)) in self.board.caches.iter().enumerate() {
            let cache = format!(
                "processor_id_low {}, level {level}, size {size}, cache_line_size 128, type 9, sibling_map 1,0,0,0",
                first_simd(agent)
            );
            machine = properties(machine, &format!("{}/caches/{index}", agent.number), &cache);
        }
        machine
    }

    fn hive(&self, gpu: usize) -> Option<usize> {
        (self.board.hive_size > 1).then(|| 1 + gpu / self.board.hive_size)
    }

    /// Those that XGMI joins it to, and those that it reaches through the CPU.
    fn peers(&self, agent: Agent) -> (Vec<Agent>, Vec<Agent>) {
        let hive = self.hive(agent.gpu);
        let others = self.agents().into_iter().filter(|other| *other != agent);
        others.partition(|other| hive.is_some() && self.hive(other.gpu) == hive)
    }

    fn add_links(&self, mut machine: Machine, agent: Agent) -> Machine {
        let (direct, indirect) = self.peers(agent);
        let link = |kind, to, weight, bandwidth| {
            format!(
                "type {kind}, node_from {}, node_to {to}, weight {weight}, max_bandwidth {bandwidth}, flags 1",
                agent.number
            )
        };
        // The weights are those of `kfd_fill_gpu_xgmi_link_to_gpu` in Linux.
        let by_xgmi = |other: &Agent| match self.partitions {
            1 => link(XGMI, other.number, 15, 50_000),
            _ if other.gpu == agent.gpu => link(XGMI, other.number, 13, 819_200),
            _ => link(XGMI, other.number, 41, 0),
        };
        let to_cpu = link(PCIE, 0, 20, 32_000);
        for (index, lines) in [to_cpu]
            .into_iter()
            .chain(direct.iter().map(by_xgmi))
            .enumerate()
        {
            machine = properties(
                machine,
                &format!("{}/io_links/{index}", agent.number),
                &lines,
            );
        }
        for (index, other) in indirect.iter().enumerate() {
            let lines = link(PCIE, other.number, 40, 0);
            machine = properties(
                machine,
                &format!("{}/p2p_links/{index}", agent.number),
                &lines,
            );
        }
        machine
    }
}

fn first_simd(agent: Agent) -> u32 {
    (1 << 31) + 0x1000 * agent.number as u32
}
