//! Whether a kernel launches on a device, and how much of a compute unit it fills.

use serde::Serialize;

use crate::DeviceView;

/// What one block of a kernel needs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Kernel {
    pub threads: u64,
    /// 32-bit registers for each thread, where NVIDIA's compiler built the kernel. 0 sets no limit.
    pub nvidia_registers: u64,
    /// VGPRs for each thread, accumulation ones included, where AMD's did.
    pub amd_registers: u64,
    pub amd_scalar_registers: u64,
    /// Static and dynamic shared memory together, in bytes.
    pub shared: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Resource {
    Threads,
    Registers,
    #[strum(to_string = "scalar registers")]
    ScalarRegisters,
    #[strum(to_string = "shared memory")]
    SharedMemory,
    Blocks,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Fit {
    /// `None` where too little is known of the device.
    pub launches: Option<bool>,
    /// What a block runs on: an SM, a CU, or on RDNA a WGP of two CUs.
    pub unit: Option<&'static str>,
    pub blocks_per_unit: Option<u64>,
    /// The share of the unit's warps that are resident, from 0 to 1.
    pub occupancy: Option<f64>,
    pub limited_by: Vec<Resource>,
    /// Why it does not launch, or what it needs in order to.
    pub note: Option<String>,
}

/// How many blocks each resource has room for.
struct Room {
    unit: &'static str,
    warps_per_block: u64,
    max_warps: u64,
    blocks: Vec<(Resource, u64)>,
}

impl Kernel {
    pub fn fit(&self, device: DeviceView) -> Fit {
        if let Some((resource, note)) = self.refusal(device) {
            return Fit {
                launches: Some(false),
                blocks_per_unit: Some(0),
                occupancy: Some(0.0),
                limited_by: vec![resource],
                note: Some(note),
                unit: None,
            };
        }
        let Some(room) = self.on_nvidia(device).or_else(|| self.on_amd(device)) else {
            return Fit {
                note: Some("the architecture's allocation rules are not known".into()),
                ..Fit::default()
            };
        };
        let blocks = room
            .blocks
            .iter()
            .map(|(_, blocks)| *blocks)
            .min()
            .unwrap_or(0);
        let needs_opt_in = limit(device, "device.shared_memory_per_block_default")
            .is_some_and(|default| self.shared > default);
        Fit {
            launches: Some(blocks > 0),
            unit: Some(room.unit),
            blocks_per_unit: Some(blocks),
            occupancy: Some((blocks * room.warps_per_block) as f64 / room.max_warps as f64),
            limited_by: room
                .blocks
                .iter()
                .filter(|(_, room)| *room == blocks)
                .map(|(resource, _)| *resource)
                .collect(),
            note: match blocks {
                0 => Some("one block needs more than a compute unit has".into()),
                _ => {
                    needs_opt_in.then(|| "the kernel must opt in to this much shared memory".into())
                }
            },
        }
    }

    /// The first limit on a single block that the kernel passes.
    fn refusal(&self, device: DeviceView) -> Option<(Resource, String)> {
        let is_amd = device.vendor() == Some("AMD");
        let limits = [
            (
                Resource::Threads,
                self.threads,
                "device.max_threads_per_block",
                "threads",
            ),
            (
                Resource::SharedMemory,
                self.shared,
                "device.shared_memory_per_block",
                "bytes of shared memory",
            ),
            (
                Resource::Registers,
                if is_amd {
                    self.amd_registers
                } else {
                    self.nvidia_registers
                },
                "device.max_registers_per_thread",
                "registers",
            ),
            (
                Resource::ScalarRegisters,
                self.amd_scalar_registers,
                "arch.max_sgprs_per_wave",
                "scalar registers",
            ),
        ];
        limits
            .into_iter()
            .find_map(|(resource, wanted, key, what)| {
                let allowed = limit(device, key).filter(|allowed| wanted > *allowed)?;
                Some((
                    resource,
                    format!("{wanted} {what} wanted, {allowed} allowed"),
                ))
            })
    }

    /// By the rules of NVIDIA's `cuda_occupancy.h`, with the largest shared memory carve-out.
    fn on_nvidia(&self, device: DeviceView) -> Option<Room> {
        let get = |name: &str| limit(device, &format!("arch.{name}"));
        let warp = get("warp_size")?;
        let (warps_per_block, max_warps) = (
            self.threads.div_ceil(warp).max(1),
            get("max_warps_per_multiprocessor")?,
        );
        let mut blocks = vec![
            (Resource::Threads, max_warps / warps_per_block),
            (Resource::Blocks, get("max_blocks_per_multiprocessor")?),
        ];
        if self.nvidia_registers > 0 {
            // Each sub-partition has its own share of the registers, and a block is checked as if spread over all.
            let (per_warp, partitions) = (
                (self.nvidia_registers * warp)
                    .next_multiple_of(get("register_allocation_unit_per_warp")?),
                get("sub_partitions_per_sm")?,
            );
            // 6.0 has two, but refuses what would not launch on the rest of its family, which has four.
            let fits = per_warp * warps_per_block.next_multiple_of(partitions.max(4))
                <= get("max_registers_per_block")?;
            let warps =
                get("max_registers_per_multiprocessor")? / partitions / per_warp * partitions;
            blocks.push((
                Resource::Registers,
                if fits { warps / warps_per_block } else { 0 },
            ));
        }
        let shared = (self.shared + get("reserved_shared_memory_per_block").unwrap_or(0))
            .next_multiple_of(get("shared_memory_allocation_unit_bytes")?);
        blocks.extend(
            get("max_shared_memory_per_multiprocessor")?
                .checked_div(shared)
                .map(|blocks| (Resource::SharedMemory, blocks)),
        );
        Some(Room {
            unit: "SM",
            warps_per_block,
            max_warps,
            blocks,
        })
    }

    /// By the rules of LLVM's AMDGPU back end, for the native wavefront size and RDNA's default WGP mode.
    fn on_amd(&self, device: DeviceView) -> Option<Room> {
        /// A block of several waves needs a barrier, of which each compute unit has this many.
        const BARRIERS_PER_CU: u64 = 16;
        let get = |name: &str| limit(device, &format!("arch.{name}"));
        let cus = get("cus_per_wgp").unwrap_or(1);
        let (simds, per_simd) = (cus * get("simds_per_cu")?, get("max_waves_per_simd")?);
        let waves_per_block = self.threads.div_ceil(get("native_wavefront_size")?).max(1);
        let blocks_of = |waves_per_simd: u64| waves_per_simd * simds / waves_per_block;
        let mut blocks = vec![(Resource::Threads, blocks_of(per_simd))];
        blocks.extend((waves_per_block > 1).then_some((Resource::Blocks, BARRIERS_PER_CU * cus)));
        let by_vgprs = get("vgprs_per_simd_lane")?.checked_div(
            self.amd_registers
                .next_multiple_of(get("vgpr_allocation_unit")?),
        );
        blocks.extend(by_vgprs.map(|waves| (Resource::Registers, blocks_of(waves))));
        let by_sgprs =
            get("sgprs_per_simd").and_then(|file| file.checked_div(self.amd_scalar_registers));
        blocks.extend(by_sgprs.map(|waves| (Resource::ScalarRegisters, blocks_of(waves))));
        let by_lds = (cus * get("lds_per_cu_bytes")?).checked_div(
            self.shared
                .next_multiple_of(get("lds_allocation_unit_bytes")?),
        );
        blocks.extend(by_lds.map(|blocks| (Resource::SharedMemory, blocks)));
        Some(Room {
            unit: if cus > 1 { "WGP" } else { "CU" },
            warps_per_block: waves_per_block,
            max_warps: per_simd * simds,
            blocks,
        })
    }
}

fn limit(device: DeviceView, key: &str) -> Option<u64> {
    device
        .get(key)?
        .as_u64()
        .filter(|limit| (1..1 << 32).contains(limit))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Resource::*;
    use super::*;
    use crate::{Node, architecture};

    fn fit(target: &str, threads: u64, registers: u64, shared: u64) -> Fit {
        let kernel = Kernel {
            threads,
            nvidia_registers: registers,
            amd_registers: registers,
            shared,
            amd_scalar_registers: 0,
        };
        kernel.fit(Node::new("", architecture::find(target).unwrap().to_report()).device(0))
    }

    #[test]
    fn the_scarcest_resource_sets_the_limit() {
        for (target, threads, registers, shared, blocks, limit) in [
            ("sm_90", 256, 16, 0, 8, Threads),
            ("sm_90", 256, 65, 0, 3, Registers),
            ("sm_90", 32, 16, 0, 32, Blocks),
            ("sm_90", 128, 32, 66_560, 3, SharedMemory),
            ("sm_90", 1024, 72, 0, 0, Registers),
            ("gfx942", 256, 129, 0, 3, Registers),
            ("gfx942", 256, 32, 66_560, 0, SharedMemory),
            ("gfx950", 256, 32, 66_560, 2, SharedMemory),
            ("gfx1100", 256, 97, 0, 6, Registers),
        ] {
            let fit = fit(target, threads, registers, shared);
            assert_eq!(
                (fit.blocks_per_unit, fit.launches, &fit.limited_by[..]),
                (Some(blocks), Some(blocks > 0), &[limit][..]),
                "{target}"
            );
        }
    }

    #[test]
    fn an_architecture_without_rules_can_still_refuse() {
        assert_eq!(fit("xe2", 256, 0, 1024).launches, None);
        assert_eq!(fit("xe2", 256, 0, 200_000).launches, Some(false));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn needing_more_never_fits_more(
            target in prop::sample::select(architecture::all().iter().map(|row| row.target).collect::<Vec<_>>()),
            needs in (1..1100_u64, 1..300_u64, 0..250_000_u64),
            more in (0..64_u64, 0..16_u64, 0..9000_u64),
        ) {
            let small = fit(target, needs.0, needs.1, needs.2);
            let large = fit(target, needs.0 + more.0, needs.1 + more.1, needs.2 + more.2);
            prop_assert!(large.blocks_per_unit.unwrap_or(0) <= small.blocks_per_unit.unwrap_or(0));
            prop_assert!(small.occupancy <= Some(1.0));
        }
    }
}
