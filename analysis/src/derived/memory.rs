//! Memory, caches and shared memory.

use super::Rows;

pub const KFD_BANKS: [&str; 2] = [
    "kfd.mem_bank.vram_public.size_in_bytes",
    "kfd.mem_bank.vram_private.size_in_bytes",
];
const MIB: f64 = 1024.0 * 1024.0;

pub(super) fn fill(rows: &mut Rows) {
    size(rows);
    bandwidth(rows);
    caches(rows);
    shared(rows);
    rows.row("device.managed_memory").keys(&[
        "cuda.managed_memory",
        "hip.managed_memory",
        "hip.properties.managed_memory",
    ]);
    // AMD's runtimes say no on GPUs whose ECC is always on.
    let (has_ecc, is_amd) = (
        rows.has("level_zero.properties.flags", "ecc"),
        rows.is("AMD"),
    );
    let kernel_says = rows
        .integer("kfd.capability")
        .map(|bits| bits >> 20 & 1 == 1)
        .filter(|enabled| *enabled);
    rows.row("device.ecc_enabled")
        .keys(&["nvml.ecc_mode.current", "cuda.ecc_enabled"])
        .fallbacks()
        .value("bit 20 of kfd.capability", kernel_says)
        .value("level_zero.properties.flags has ecc", has_ecc)
        .keys_if(!is_amd, &["opencl.error_correction_support"]);
}

fn size(rows: &mut Rows) {
    let is_integrated = rows.flag("device.integrated");
    // On an APU, Mesa and DRM give only what the firmware set aside. Only discrete boards name their memory's maker.
    let is_discrete = is_integrated.map_or(
        rows.get("drm.mem_info_vram_vendor").is_some(),
        |integrated| !integrated,
    );
    let opencl_is_whole =
        !(rows.is("AMD") && rows.has_third_party_opencl() && is_integrated == Some(true));
    let own_opencl = rows.is("NVIDIA") && !rows.has_third_party_opencl();
    let is_slice = rows.device.parent.is_some()
        && rows
            .get("nvml.memory_info.reserved")
            .is_none_or(|reserved| reserved.as_u64() == Some(0));
    let row = rows.row("device.memory").keys(&["cuda.total_mem"]);
    // Each API draws its own line through the memory that an integrated GPU shares.
    (if is_discrete { row } else { row.fallbacks() })
        .keys(&[
            "hip.properties.total_global_mem",
            "hsa.pool.global_coarse.size",
        ])
        .sum(&KFD_BANKS)
        .keys_if(own_opencl, &["opencl.global_mem_size"])
        .formula(
            "{} − {}",
            ["nvml.memory_info.total", "nvml.memory_info.reserved"],
            |[total, reserved]| total - reserved,
        )
        .within("nvml.memory_info.total −", MIB)
        .fallbacks()
        .keys_if(is_slice, &["nvml.memory_info.total"])
        .keys(&["level_zero.memory_properties.total_size"])
        .keys_if(opencl_is_whole && !own_opencl, &["opencl.global_mem_size"]);
    rows.row("device.memory_installed")
        .keys_if(is_integrated != Some(true), &["nvml.memory_info.total"])
        .keys_if(is_discrete, &["drm.mem_info_vram_total"]);
}

fn bandwidth(rows: &mut Rows) {
    rows.row("device.memory_bus_width")
        .keys(&["cuda.global_memory_bus_width"])
        .fallbacks()
        .keys(&[
            "nvml.memory_bus_width",
            "hip.memory_bus_width",
            "hip.properties.memory_bus_width",
        ])
        .keys(&[
            "kfd.mem_bank.vram_public.width",
            "kfd.mem_bank.vram_private.width",
        ]);
    rows.row("device.memory_clock")
        .fallbacks()
        .keys(&[
            "cuda.memory_clock_rate",
            "nvml.max_clock_info.mem",
            "hip.memory_clock_rate",
            "hip.properties.memory_clock_rate",
        ])
        .keys(&[
            "kfd.mem_bank.vram_public.mem_clk_max",
            "kfd.mem_bank.vram_private.mem_clk_max",
        ]);

    // NVIDIA scales the clock so that data moves twice a cycle, except on integrated GPUs. A partition reports the
    // whole bus, and a lone partition of CDNA 3 can be told only by its few dies.
    let is_whole = rows.device.parent.is_none() && rows.flag("device.integrated") != Some(true);
    let has_every_die =
        rows.text("arch.family") != Some("CDNA3") || rows.amount("device.dies") >= Some(4.0);
    let [clock, width] = ["device.memory_clock", "device.memory_bus_width"];
    let (is_nvidia, has_inputs) = (
        rows.is("NVIDIA"),
        rows.get(clock).is_some() && rows.get(width).is_some(),
    );
    let row = rows
        .row("device.memory_bandwidth")
        .formula_if(
            is_whole && is_nvidia,
            "2 × {} × {} ÷ 8",
            [clock, width],
            |[clock, width]| 2.0 * clock * width / 8.0,
        )
        .formula_if(
            is_whole && has_every_die,
            "{} × {} × {} ÷ 8",
            ["arch.memory_transfers_per_clock", clock, width],
            |[a, b, c]| a * b * c / 8.0,
        );
    if has_inputs {
        row.or_unknown("the data rate per clock, or this part's share of the bus, is not known");
    }
}

fn caches(rows: &mut Rows) {
    let level = |rows: &Rows, level: usize| {
        rows.get("hsa.cache_size")?
            .as_numbers()?
            .get(level - 1)?
            .as_u64()
            .filter(|bytes| *bytes > 0)
    };
    let (second, third) = (level(rows, 2), level(rows, 3));
    // AMD's drivers give the L2 of one die.
    let is_multi_die = matches!(rows.text("arch.family"), Some("CDNA3" | "CDNA4"))
        || rows.amount("device.dies") > Some(1.0);
    let dies = if is_multi_die {
        rows.amount("device.dies")
    } else {
        Some(1.0)
    };
    let each_die = |source: &str| {
        if is_multi_die {
            format!("{source} × device.dies")
        } else {
            source.into()
        }
    };
    let in_all = |[bytes]: [f64; 1]| bytes * dies.unwrap_or(0.0);
    let second = second
        .zip(dies)
        .map(|(bytes, dies)| bytes.saturating_mul(dies as u64));
    // OpenCL's "global cache" is the L1 on NVIDIA and AMD.
    let row = rows
        .row("device.l2_cache")
        .keys(&["cuda.l2_cache_size"])
        .fallbacks()
        .value(each_die("level 2 of hsa.cache_size"), second)
        .formula(&each_die("{}"), ["kfd.cache.l2_data.size"], in_all)
        .formula(&each_die("{}"), ["hip.l2_cache_size"], in_all)
        .formula(&each_die("{}"), ["hip.properties.l2_cache_size"], in_all);
    if is_multi_die {
        row.or_unknown("the drivers give the L2 of one die, and the number of dies is not known");
    }

    // HIP does not tell of AMD's Infinity Cache, so only HSA or KFD can show that there is none.
    let (is_intel, own_opencl) = (rows.is("Intel"), !rows.has_third_party_opencl());
    let had_no_l3 = rows.text("arch.family").is_some_and(|family| {
        family.starts_with("GCN") || ["CDNA1", "CDNA2", "RDNA1"].contains(&family)
    });
    let l2_is_last = rows.is("NVIDIA")
        || had_no_l3
        || (rows.flag("arch.apu") == Some(true)
            && third.is_none()
            && rows.get("hsa.cache_size").is_some());
    rows.row("device.last_level_cache")
        .fallbacks()
        .value("level 3 of hsa.cache_size", third)
        .keys(&["kfd.cache.l3_data.size"])
        .keys_if(l2_is_last, &["device.l2_cache"])
        .keys_if(is_intel, &["level_zero.cache_properties.cache_size"])
        .keys_if(is_intel && own_opencl, &["opencl.global_mem_cache_size"]);
}

fn shared(rows: &mut Rows) {
    const WITHOUT_OPT_IN: &[&str] = &[
        "hsa.pool.group.size",
        "kfd.lds_size_in_kb",
        "hip.max_shared_memory_per_block",
        "hip.properties.shared_mem_per_block",
        "level_zero.compute_properties.max_shared_local_memory",
    ];
    const BY_ARCHITECTURE: &[&str] = &[
        "arch.max_lds_per_workgroup_bytes",
        "arch.max_slm_per_work_group_bytes",
    ];
    // NVIDIA's OpenCL gives the default, 48 KiB, whatever the GPU has. Opting in came with Volta.
    let is_nvidia = rows.is("NVIDIA");
    let major = rows
        .text("device.compute_capability")
        .and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    let has_no_opt_in = major.is_some_and(|major| major < 7);
    rows.row("device.shared_memory_per_block")
        .keys(&["cuda.max_shared_memory_per_block_optin"])
        .keys(WITHOUT_OPT_IN)
        .fallbacks()
        .keys(&["arch.max_shared_memory_per_block_optin"])
        .keys_if(has_no_opt_in, &["cuda.max_shared_memory_per_block"])
        .keys_if(!is_nvidia || has_no_opt_in, &["opencl.local_mem_size"])
        .keys(BY_ARCHITECTURE);
    rows.row("device.shared_memory_per_block_default")
        .keys(&["cuda.max_shared_memory_per_block"])
        .keys(WITHOUT_OPT_IN)
        .fallbacks()
        .keys(&["opencl.local_mem_size", "arch.max_shared_memory_per_block"])
        .keys(BY_ARCHITECTURE);
    // HIP's figures "per multiprocessor" are the whole device's in many releases.
    rows.row("device.shared_memory_per_unit")
        .keys(&["cuda.max_shared_memory_per_multiprocessor"])
        .fallbacks()
        .keys(&[
            "arch.max_shared_memory_per_multiprocessor",
            "arch.lds_per_cu_bytes",
            "arch.slm_per_subslice_bytes",
        ])
        .keys(&["opencl.local_mem_size_per_compute_unit_amd"]);
}
