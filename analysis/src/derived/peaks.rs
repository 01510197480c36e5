//! The theoretical rates of arithmetic, without matrix units. A fused multiply-add counts as two operations.

use schema::keys::{arch, cuda, device, nvml};

use super::rows::{Rows, worded};

pub fn fill(rows: &mut Rows) {
    rows.row(device::FP32_LANES)
        .product(device::COMPUTE_UNITS, arch::FP32_LANES_PER_SM)
        .product_of_three(device::COMPUTE_UNITS, arch::SIMDS_PER_CU, arch::SIMD_LANES)
        .product(device::EU_COUNT, arch::FP32_LANES_PER_EU)
        .fallbacks()
        .keys(&[nvml::NUM_GPU_CORES]);
    fp32(rows);
    fp64(rows);
}

fn fp32(rows: &mut Rows) {
    let (lanes, clock) = (device::FP32_LANES, device::CLOCK);
    let is_doubled = rows
        .text(arch::FP32_DOUBLE_RATE)
        .is_some_and(|how| how != "none");
    if is_doubled {
        let origin = worded(
            "2 × {} × {}, doubled by {} in suitable code",
            &[lanes, clock, arch::FP32_DOUBLE_RATE],
        );
        let flops = rows.estimate([lanes, clock], |[lanes, clock]| 4.0 * lanes * clock);
        rows.row(device::FP32_FLOPS).estimate(origin, flops);
    } else {
        rows.row(device::FP32_FLOPS)
            .formula("2 × {} × {}", [lanes, clock], |[lanes, clock]| {
                2.0 * lanes * clock
            });
    }
}

fn fp64(rows: &mut Rows) {
    rows.row(device::FP64_FLOPS)
        .quotient(
            device::FP32_FLOPS,
            cuda::SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
        )
        .fallbacks()
        .quotient(device::FP32_FLOPS, arch::FP32_TO_FP64_RATIO);

    // Consumer boards of gfx906 run FP64 slower than the target can, so only CDNA's rate is certain.
    let is_cdna = rows
        .text(arch::FAMILY)
        .is_some_and(|family| family.starts_with("CDNA"));
    let rate = match rows.text(arch::FP64_RATE) {
        Some("full") if is_cdna => 1.0,
        Some("half") if is_cdna => 0.5,
        _ => return,
    };
    let (lanes, clock) = (device::FP32_LANES, device::CLOCK);
    let origin = worded("2 × {} × {} × {}", &[lanes, clock, arch::FP64_RATE]);
    let flops = rows.estimate([lanes, clock], |[lanes, clock]| 2.0 * lanes * clock * rate);
    rows.row(device::FP64_FLOPS)
        .fallbacks()
        .estimate(origin, flops);
}
