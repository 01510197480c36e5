//! Data types, features, links, power and software.

use itertools::Itertools;
use schema::Value;

use super::{Rows, architecture};

/// Turing chips TU116 and TU117 have compute capability 7.5 and no tensor cores.
const TURING_WITHOUT_TENSOR_CORES: &[&str] = &[
    "GTX 16", "MX450", "MX550", " T400", " T500", " T550", " T600", " T1000", " T1200", " T2000",
];

/// The extensions that Intel's systolic array brings.
const SYSTOLIC_EXTENSIONS: [&str; 3] = [
    "cl_intel_subgroup_matrix_multiply_accumulate",
    "cl_intel_subgroup_split_matrix_multiply_accumulate",
    "cl_intel_bfloat16_conversions",
];

pub(super) fn fill(rows: &mut Rows) {
    scalar_types(rows);
    matrix_types(rows);
    software(rows);
    rows.row("device.cooperative_launch").fallbacks().keys(&[
        "cuda.cooperative_launch",
        "hip.cooperative_launch",
        "hip.properties.cooperative_launch",
    ]);
    // OpenCL 2 required them, 1 lacked them, and 3 made them optional.
    let by_version = rows
        .text("device.opencl_version")
        .filter(|version| !version.starts_with('3'))
        .map(|version| version.starts_with('2'));
    rows.row("device.non_uniform_work_groups")
        .keys(&["opencl.non_uniform_work_group_support"])
        .fallbacks()
        .value("device.opencl_version", by_version);
    rows.row("device.max_image_2d_width").fallbacks().keys(&[
        "cuda.maximum_texture2d_width",
        "hip.max_texture2d_width",
        "level_zero.image_properties.max_image_dims2d",
        "opencl.image2d_max_width",
    ]);
    links(rows);
    rows.row("device.power_limit").keys(&[
        "nvml.enforced_power_limit",
        "drm.power1_cap",
        "drm.power1_max",
    ]);
}

fn scalar_types(rows: &mut Rows) {
    let capability = rows
        .text("device.compute_capability")
        .and_then(|version| version.parse::<f64>().ok());
    let is_gcn_or_later = rows.get("arch.simd_lanes").map(|_| true);
    let has_doubles = rows
        .get("opencl.double_fp_config")
        .and_then(Value::as_names)
        .map(|config| !config.is_empty());
    let in_level_zero = |flag| rows.has("level_zero.module_properties.flags", flag);
    let (ze_fp64, ze_fp16) = (in_level_zero("fp64"), in_level_zero("fp16"));
    let (cl_fp64, cl_fp16) = (
        rows.has("opencl.extensions", "cl_khr_fp64"),
        rows.has("opencl.extensions", "cl_khr_fp16"),
    );
    let in_hip = rows.has("hip.properties.arch", "doubles");
    rows.row("device.fp64")
        .fallbacks()
        .value(
            "device.compute_capability is 1.3 or later",
            capability.map(|capability| capability >= 1.3),
        )
        .value("hip.properties.arch has doubles", in_hip)
        .value("every AMD target has it", is_gcn_or_later)
        .value("level_zero.module_properties.flags has fp64", ze_fp64)
        .value("opencl.double_fp_config is not empty", has_doubles)
        .value("opencl.extensions has cl_khr_fp64", cl_fp64);
    // NVIDIA's OpenCL leaves out cl_khr_fp16 whatever the GPU has.
    let cl_fp16 = cl_fp16.filter(|_| !rows.is("NVIDIA"));
    rows.row("device.fp16")
        .fallbacks()
        .value(
            "device.compute_capability is 5.3 or later",
            capability.map(|capability| capability >= 5.3),
        )
        .value("every listed AMD target has it", is_gcn_or_later)
        .value("level_zero.module_properties.flags has fp16", ze_fp16)
        .value("opencl.extensions has cl_khr_fp16", cl_fp16);
}

fn matrix_types(rows: &mut Rows) {
    if rows.is("Intel") {
        return intel_matrix_types(rows);
    }
    let name = &rows.device.name;
    let is_cut_down = rows.text("device.architecture") == Some("sm_75")
        && TURING_WITHOUT_TENSOR_CORES
            .iter()
            .any(|model| name.contains(model));
    let is_cdna3 = rows.text("arch.family") == Some("CDNA3");
    let common_name = |name: &String| match name.as_str() {
        "xf32" => "tf32".to_string(),
        "fp8" | "bf8" if is_cdna3 => "fp8_fnuz".into(),
        "bf8" => "fp8".into(),
        _ => name.clone(),
    };
    let types = rows
        .get("arch.matrix_types")
        .and_then(Value::as_names)
        .map(|types| {
            types
                .iter()
                .filter(|_| !is_cut_down)
                .map(common_name)
                .collect_vec()
        });
    let origin = if is_cut_down {
        "device.name, a Turing without tensor cores"
    } else {
        "arch.matrix_types"
    };
    rows.row("device.systolic").value(
        "device.matrix_types is not empty",
        types.as_ref().map(|types| !types.is_empty()),
    );
    rows.row("device.matrix_types")
        .value(origin, types.map(Value::names));
}

fn intel_matrix_types(rows: &mut Rows) {
    let has_dpas = rows.has("opencl.feature_capabilities_intel", "dpas");
    // Meteor Lake (12.70 and 12.71) and the 12.61 variant of Ponte Vecchio have no systolic array.
    let by_release = architecture::ip_version(rows.device).and_then(|(_, version)| match version {
        [12, 61 | 70 | 71, _] => Some(false),
        [12, 55..=57 | 60 | 74, _] => Some(true),
        _ => None,
    });
    rows.row("device.systolic")
        .fallbacks()
        .value("opencl.feature_capabilities_intel has dpas", has_dpas)
        .keys(&["arch.systolic"])
        .value("the release in the IP version", by_release);
    let systolic = rows.flag("device.systolic");
    let has_tf32 = rows.has(
        "opencl.extensions",
        "cl_intel_subgroup_matrix_multiply_accumulate_tf32",
    ) == Some(true);
    let types = systolic.map(|systolic| {
        ["bf16", "fp16", "int8", "int4"]
            .into_iter()
            .chain(has_tf32.then_some("tf32"))
            .filter(move |_| systolic)
    });
    rows.row("device.matrix_types").value(
        "device.systolic and opencl.extensions",
        types.map(Value::names),
    );

    let names = |key| rows.get(key).and_then(Value::as_names).cloned();
    let Some((listed, mut implied)) =
        names("opencl.extensions").zip(names("arch.implied_extensions"))
    else {
        return;
    };
    // Splitting a matrix across two threads exists on Xe-HP and Xe-HPG only.
    let can_split = matches!(rows.text("device.architecture"), Some("xe_hp" | "xe_hpg"));
    let brought = SYSTOLIC_EXTENSIONS
        .iter()
        .filter(|name| systolic == Some(true) && (can_split || !name.contains("split")));
    implied.extend(brought.map(|name| name.to_string()));
    let origin = "opencl.extensions, arch.implied_extensions and device.systolic";
    rows.row("device.effective_extensions")
        .value(origin, Some(Value::names(listed.union(&implied))));
    rows.row("device.implied_extensions")
        .value(origin, Some(Value::names(implied.difference(&listed))));
}

fn links(rows: &mut Rows) {
    // Behind a card's own switch, the GPU's port says nothing of the slot.
    let port_is_real = rows.is("NVIDIA")
        || (rows.get("pci.path").is_some()
            && rows.flag("pci.has_own_switch") != Some(true)
            && !rows.is("Intel"));
    let generation = |[rate]: [f64; 1]| if rate < 8.0 { rate / 2.5 } else { rate.log2() };
    let is_integrated = rows.flag("device.integrated") == Some(true);
    rows.row("device.pcie_generation")
        .fallbacks()
        .keys(&["nvml.gpu_max_pcie_link_generation"])
        .formula_if(
            port_is_real && !is_integrated,
            "the generation of {}",
            ["pci.max_link_speed"],
            generation,
        )
        .keys(&["level_zero.pci_properties.max_speed.gen_version"]);
    rows.row("device.pcie_width").fallbacks().keys_if(
        !is_integrated,
        &["pci.narrowest_link.width", "nvml.curr_pcie_link_width"],
    );

    /// KFD's cost of one XGMI hop.
    const DIRECT: u64 = 15;
    let device = rows.device;
    let is_direct = |link: &&schema::Link| {
        link.properties.get("kfd.link.type") == Some(&"xgmi".into())
            && link
                .properties
                .get("kfd.link.weight")
                .and_then(Value::as_u64)
                == Some(DIRECT)
    };
    let own = device.family().map(|part| &part.device().id).collect_vec();
    let peers = (device.parent.is_none() && device.family().any(|part| part.is_seen_by("kfd")))
        .then(|| {
            let ends = device
                .node
                .report
                .links
                .iter()
                .filter(|link| own.contains(&&link.from) && !own.contains(&&link.to))
                .filter(is_direct);
            ends.filter_map(|link| device.node.devices().find(|other| other.id == link.to))
                .map(|peer| peer.whole().index)
                .unique()
                .count()
        });
    let nvlinks = rows.integer("nvml.nvlink.active_count");
    rows.row("device.peer_links")
        .value("nvml.nvlink.active_count", nvlinks)
        .value("the links whose kfd.link.type is xgmi", peers);
}

fn software(rows: &mut Rows) {
    let is_nvidia = rows.is("NVIDIA");
    let own_opencl = is_nvidia && !rows.has_third_party_opencl();
    let amdgpu = rows
        .device
        .node
        .get("host.amdgpu_module_version")
        .filter(|_| rows.is("AMD"))
        .cloned();
    let packed = rows.integer("level_zero.driver_properties.driver_version");
    rows.row("device.driver_version")
        .keys(&["nvml.driver_version"])
        .fallbacks()
        .keys_if(own_opencl, &["opencl.driver_version"])
        .value("host.amdgpu_module_version", amdgpu)
        .keys_if(!is_nvidia, &["opencl.driver_version"])
        .value(
            "level_zero.driver_properties.driver_version",
            packed.map(|packed| {
                format!(
                    "{}.{}.{}",
                    packed >> 24,
                    packed >> 16 & 0xff,
                    packed & 0xffff
                )
            }),
        );

    let cuda = |key| {
        rows.integer(key)
            .map(|version| format!("{}.{}", version / 1000, version % 1000 / 10))
    };
    let (by_cuda, by_nvml) = (
        cuda("cuda.driver_version"),
        cuda("nvml.cuda_driver_version"),
    );
    rows.row("device.cuda_version")
        .fallbacks()
        .value("cuda.driver_version", by_cuda)
        .value("nvml.cuda_driver_version", by_nvml);
    let hip = rows
        .integer("hip.runtime_version")
        .filter(|version| *version >= 40_000_000);
    let hip = hip.map(|version| {
        format!(
            "{}.{}.{}",
            version / 10_000_000,
            version / 100_000 % 100,
            version % 100_000
        )
    });
    rows.row("device.hip_version")
        .value("hip.runtime_version", hip);
    let opencl = rows
        .text("opencl.version")
        .and_then(|version| version.strip_prefix("OpenCL ")?.split(' ').next())
        .map(String::from);
    rows.row("device.opencl_version")
        .value("the number in opencl.version", opencl);
    rows.row("device.vbios_version")
        .keys(&["nvml.vbios_version", "drm.vbios_version"]);
}
