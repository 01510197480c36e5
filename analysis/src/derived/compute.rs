//! Compute units, their limits, and the theoretical rates that follow.

use super::Rows;

pub(super) fn fill(rows: &mut Rows) {
    units(rows);
    threads(rows);
    launch_limits(rows);
    peaks(rows);
}

/// Whether HIP and AMD's OpenCL count pairs of compute units, as they do on RDNA unless told not to. `None` if
/// the architecture is unknown.
fn counts_pairs(rows: &Rows) -> Option<bool> {
    let generation = rows.text("device.architecture").and_then(|target| {
        let number = target.strip_prefix("gfx")?;
        number
            .get(..number.len().checked_sub(2)?)?
            .parse::<u64>()
            .ok()
    });
    let generation = generation
        .or(rows.integer("hip.properties.major"))
        .or(rows.integer("opencl.gfxip_major_amd"))?;
    let is_turned_off = rows.device.node.get("host.env.GPU_ENABLE_WGP_MODE") == Some(&"0".into());
    Some(generation >= 10 && !is_turned_off)
}

fn units(rows: &mut Rows) {
    let (amd, intel, own_opencl) = (
        rows.is("AMD"),
        rows.is("Intel"),
        !rows.has_third_party_opencl(),
    );
    rows.row("device.eu_count")
        .keys_if(intel, &["level_zero.eu_count.num_total_eus"])
        .keys_if(intel && own_opencl, &["opencl.max_compute_units"]);

    let pairs = counts_pairs(rows).filter(|_| amd);
    let in_cus = |count: f64| {
        if pairs == Some(true) {
            2.0 * count
        } else {
            count
        }
    };
    let origin = if pairs == Some(true) {
        "2 × {}, which counts pairs"
    } else {
        "{}"
    };
    // Before gfx9, AMD's OpenCL names a chip and no target. Those have no pairs.
    let opencl_is_plain = !intel && (!amd || !own_opencl || pairs.is_none());
    let xe_cores = |[eus, each]: [f64; 2]| (eus / each).ceil();
    rows.row("device.compute_units")
        .keys(&[
            "cuda.multiprocessor_count",
            "nvml.attributes.multiprocessor_count",
            "hsa.compute_unit_count",
        ])
        .formula(
            "{} ÷ {}",
            ["kfd.simd_count", "kfd.simd_per_cu"],
            |[simds, each]| simds / each,
        )
        .formula_if(
            pairs.is_some(),
            origin,
            ["hip.multiprocessor_count"],
            |[count]| in_cus(count),
        )
        .formula_if(
            pairs.is_some(),
            origin,
            ["hip.properties.multi_processor_count"],
            |[count]| in_cus(count),
        )
        .formula_if(
            pairs.is_some() && own_opencl,
            origin,
            ["opencl.max_compute_units"],
            |[count]| in_cus(count),
        )
        .keys_if(opencl_is_plain && own_opencl, &["opencl.max_compute_units"])
        .fallbacks()
        .keys_if(
            opencl_is_plain && !own_opencl,
            &["opencl.max_compute_units"],
        )
        .formula(
            "{} ÷ {}",
            ["nvml.num_gpu_cores", "arch.fp32_lanes_per_sm"],
            |[cores, each]| cores / each,
        )
        .formula(
            "{} ÷ {}",
            ["device.eu_count", "arch.eus_per_work_group"],
            xe_cores,
        )
        .formula(
            "{} ÷ {}",
            [
                "device.eu_count",
                "level_zero.properties.num_eus_per_subslice",
            ],
            xe_cores,
        )
        .formula(
            "{} ÷ {}",
            ["device.eu_count", "opencl.num_eus_per_sub_slice_intel"],
            xe_cores,
        );

    // Each die of CDNA 3 and 4 has four shader engines.
    let has_xccs = matches!(rows.text("arch.family"), Some("CDNA3" | "CDNA4"));
    rows.row("device.dies")
        .keys(&[
            "kfd.num_xcc",
            "hsa.num_xcc",
            "hip.number_of_xccs",
            "drm.tile_count",
        ])
        .fallbacks()
        .formula_if(
            has_xccs,
            "{} ÷ 4",
            ["hsa.num_shader_engines"],
            |[engines]| engines / 4.0,
        );

    // NVML's maximum can be far above any clock that the GPU sustains.
    rows.row("device.clock")
        .keys(&[
            "cuda.clock_rate",
            "hip.clock_rate",
            "hip.properties.clock_rate",
        ])
        .fallbacks()
        .keys(&[
            "hsa.max_clock_frequency",
            "kfd.max_engine_clk_fcompute",
            "level_zero.properties.core_clock_rate",
        ])
        .keys(&["opencl.max_clock_frequency", "drm.rp0_freq"]);
}

fn threads(rows: &mut Rows) {
    rows.row("device.warp_size")
        .keys(&[
            "cuda.warp_size",
            "opencl.warp_size_nv",
            "hsa.wavefront_size",
            "kfd.wave_front_size",
            "hip.warp_size",
            "hip.properties.warp_size",
        ])
        .fallbacks()
        .keys(&[
            "opencl.wavefront_width_amd",
            "arch.warp_size",
            "arch.native_wavefront_size",
        ]);
    rows.row("device.sub_group_sizes")
        .fallbacks()
        .keys(&[
            "level_zero.compute_properties.sub_group_sizes",
            "opencl.sub_group_sizes_intel",
            "arch.subgroup_sizes",
            "arch.wavefront_sizes",
        ])
        .list(&["device.warp_size"]);

    // HIP's figure is for a pair of compute units where it counts pairs.
    let product = |[a, b]: [f64; 2]| a * b;
    rows.row("device.max_threads_per_unit")
        .keys(&["cuda.max_threads_per_multiprocessor"])
        .fallbacks()
        .formula(
            "{} × {}",
            ["hsa.max_waves_per_cu", "device.warp_size"],
            product,
        )
        .formula(
            "{} × {} × {}",
            [
                "kfd.max_waves_per_simd",
                "kfd.simd_per_cu",
                "device.warp_size",
            ],
            |[a, b, c]| a * b * c,
        )
        .keys(&["arch.max_threads_per_multiprocessor"])
        .formula(
            "{} × {}",
            ["arch.max_waves_per_cu", "arch.native_wavefront_size"],
            product,
        );
    rows.row("device.hardware_threads")
        .fallbacks()
        .formula(
            "{} × {} ÷ {}",
            [
                "device.compute_units",
                "device.max_threads_per_unit",
                "device.warp_size",
            ],
            |[a, b, c]| a * b / c,
        )
        .formula(
            "{} × {}",
            [
                "device.eu_count",
                "level_zero.properties.num_threads_per_eu",
            ],
            product,
        )
        .formula(
            "{} × {}",
            ["device.eu_count", "opencl.num_threads_per_eu_intel"],
            product,
        )
        .formula(
            "{} × {}",
            ["device.eu_count", "arch.threads_per_eu"],
            product,
        );
    rows.row("device.hardware_threads_large_grf").formula(
        "{} × {}",
        ["device.eu_count", "arch.threads_per_eu_large_grf"],
        product,
    );

    // HIP counts the registers of one SIMD, or gives zero.
    rows.row("device.registers_per_unit")
        .keys(&["cuda.max_registers_per_multiprocessor"])
        .fallbacks()
        .keys(&["arch.max_registers_per_multiprocessor"])
        .formula("{} ÷ 4 bytes", ["arch.vgpr_file_per_cu_kib"], |[bytes]| {
            bytes / 4.0
        });
    rows.row("device.max_registers_per_thread")
        .keys(&["arch.max_registers_per_thread", "arch.max_vgprs_per_wave"]);
}

fn launch_limits(rows: &mut Rows) {
    // AMD's OpenCL stops at 256 unless a kernel asks for more. LLVM allows 1024 on every AMD target.
    let amd_limit = rows.get("arch.simd_lanes").map(|_| 1024);
    rows.row("device.max_threads_per_block")
        .keys(&[
            "cuda.max_threads_per_block",
            "hip.max_threads_per_block",
            "hip.properties.max_threads_per_block",
            "hsa.workgroup_max_size",
        ])
        .keys(&["level_zero.compute_properties.max_total_group_size"])
        .fallbacks()
        .keys(&[
            "opencl.max_work_group_size_amd",
            "opencl.max_work_group_size",
            "arch.max_threads_per_block",
        ])
        .value("the limit of every AMD target", amd_limit);
    let group = [
        "level_zero.compute_properties.max_group_size_x",
        "level_zero.compute_properties.max_group_size_y",
        "level_zero.compute_properties.max_group_size_z",
    ];
    rows.row("device.max_block_dims")
        .fallbacks()
        .list(&[
            "cuda.max_block_dim_x",
            "cuda.max_block_dim_y",
            "cuda.max_block_dim_z",
        ])
        .keys(&["hip.properties.max_threads_dim"])
        .list(&group)
        .keys(&["opencl.max_work_item_sizes"])
        .list(&[
            "arch.max_block_dim_x",
            "arch.max_block_dim_y",
            "arch.max_block_dim_z",
        ]);
    let agent_dims = rows
        .get("hsa.workgroup_max_dim")
        .filter(|_| rows.amount("hsa.workgroup_max_size").is_some())
        .cloned();
    rows.row("device.max_block_dims")
        .fallbacks()
        .value("hsa.workgroup_max_dim", agent_dims);

    // HSA limits a grid's threads, not its blocks.
    let groups = [
        "level_zero.compute_properties.max_group_count_x",
        "level_zero.compute_properties.max_group_count_y",
        "level_zero.compute_properties.max_group_count_z",
    ];
    rows.row("device.max_grid_dims")
        .fallbacks()
        .list(&[
            "cuda.max_grid_dim_x",
            "cuda.max_grid_dim_y",
            "cuda.max_grid_dim_z",
        ])
        .keys(&["hip.properties.max_grid_size"])
        .list(&groups)
        .list(&[
            "arch.max_grid_dim_x",
            "arch.max_grid_dim_y",
            "arch.max_grid_dim_z",
        ]);
}

fn peaks(rows: &mut Rows) {
    rows.row("device.fp32_lanes")
        .formula(
            "{} × {}",
            ["device.compute_units", "arch.fp32_lanes_per_sm"],
            |[units, lanes]| units * lanes,
        )
        .formula(
            "{} × {} × {}",
            [
                "device.compute_units",
                "arch.simds_per_cu",
                "arch.simd_lanes",
            ],
            |[a, b, c]| a * b * c,
        )
        .formula(
            "{} × {}",
            ["device.eu_count", "arch.fp32_lanes_per_eu"],
            |[eus, lanes]| eus * lanes,
        )
        .fallbacks()
        .keys(&["nvml.num_gpu_cores"]);

    let inputs = ["device.fp32_lanes", "device.clock"];
    let plain = |[lanes, clock]: [f64; 2]| 2.0 * lanes * clock;
    let is_doubled = rows
        .text("arch.fp32_double_rate")
        .is_some_and(|how| how != "none");
    rows.row("device.fp32_flops")
        .formula_if(!is_doubled, "2 × {} × {}", inputs, plain)
        .formula_if(
            is_doubled,
            "2 × {} × {}, doubled by arch.fp32_double_rate in suitable code",
            inputs,
            |inputs| 2.0 * plain(inputs),
        );

    // Consumer boards of gfx906 run FP64 slower than the target can, so only CDNA's rate is certain.
    let is_cdna = rows
        .text("arch.family")
        .is_some_and(|family| family.starts_with("CDNA"));
    let rate = rows
        .text("arch.fp64_rate")
        .filter(|_| is_cdna)
        .map(|rate| if rate == "full" { 1.0 } else { 0.5 });
    let divided = |[fp32, ratio]: [f64; 2]| fp32 / ratio;
    rows.row("device.fp64_flops")
        .formula(
            "{} ÷ {}",
            [
                "device.fp32_flops",
                "cuda.single_to_double_precision_perf_ratio",
            ],
            divided,
        )
        .fallbacks()
        .formula(
            "{} ÷ {}",
            ["device.fp32_flops", "arch.fp32_to_fp64_ratio"],
            divided,
        )
        .formula_if(
            rate.is_some(),
            "2 × {} × {} × arch.fp64_rate",
            inputs,
            |inputs| plain(inputs) * rate.unwrap_or(0.0),
        );
}
