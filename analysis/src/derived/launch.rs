//! The limits of a block and of a grid.

use schema::keys::level_zero::compute_properties as level_zero;
use schema::keys::{arch, cuda, device, hip, hsa, opencl};

use super::rows::{Rows, worded};
use super::traits::has_listed_amd_target;

/// AMD's OpenCL stops at 256 unless a kernel asks for more, but LLVM allows this many on every AMD target.
const AMD_MAX_THREADS_PER_BLOCK: u32 = 1024;

pub fn fill(rows: &mut Rows) {
    threads_per_block(rows);
    block_dimensions(rows);
    grid_dimensions(rows);
    rows.row(device::COOPERATIVE_LAUNCH).fallbacks().keys(&[
        cuda::COOPERATIVE_LAUNCH,
        hip::COOPERATIVE_LAUNCH,
        hip::properties::COOPERATIVE_LAUNCH,
    ]);
}

fn threads_per_block(rows: &mut Rows) {
    let is_amd_target = has_listed_amd_target(rows);
    let mut row = rows.row(device::MAX_THREADS_PER_BLOCK);
    row.keys(&[
        cuda::MAX_THREADS_PER_BLOCK,
        hip::MAX_THREADS_PER_BLOCK,
        hip::properties::MAX_THREADS_PER_BLOCK,
        hsa::WORKGROUP_MAX_SIZE,
        level_zero::MAX_TOTAL_GROUP_SIZE,
    ])
    .fallbacks()
    .keys(&[
        opencl::MAX_WORK_GROUP_SIZE_AMD,
        opencl::MAX_WORK_GROUP_SIZE,
        arch::MAX_THREADS_PER_BLOCK,
    ]);
    if is_amd_target {
        let origin = worded(
            "{}, since every AMD target has this limit",
            &[device::ARCHITECTURE],
        );
        row.value(origin, Some(AMD_MAX_THREADS_PER_BLOCK));
    }
}

fn block_dimensions(rows: &mut Rows) {
    let runs_hsa_kernels = rows.amount(hsa::WORKGROUP_MAX_SIZE).is_some();
    rows.row(device::MAX_BLOCK_DIMS)
        .fallbacks()
        .list(&[
            cuda::MAX_BLOCK_DIM_X,
            cuda::MAX_BLOCK_DIM_Y,
            cuda::MAX_BLOCK_DIM_Z,
        ])
        .keys(&[hip::properties::MAX_THREADS_DIM])
        .list(&[
            level_zero::MAX_GROUP_SIZE_X,
            level_zero::MAX_GROUP_SIZE_Y,
            level_zero::MAX_GROUP_SIZE_Z,
        ])
        .keys(&[opencl::MAX_WORK_ITEM_SIZES])
        .list(&[
            arch::MAX_BLOCK_DIM_X,
            arch::MAX_BLOCK_DIM_Y,
            arch::MAX_BLOCK_DIM_Z,
        ])
        .keys_if(runs_hsa_kernels, &[hsa::WORKGROUP_MAX_DIM]);
}

/// HSA is left out, since it limits a grid's threads and not its blocks.
fn grid_dimensions(rows: &mut Rows) {
    rows.row(device::MAX_GRID_DIMS)
        .fallbacks()
        .list(&[
            cuda::MAX_GRID_DIM_X,
            cuda::MAX_GRID_DIM_Y,
            cuda::MAX_GRID_DIM_Z,
        ])
        .keys(&[hip::properties::MAX_GRID_SIZE])
        .list(&[
            level_zero::MAX_GROUP_COUNT_X,
            level_zero::MAX_GROUP_COUNT_Y,
            level_zero::MAX_GROUP_COUNT_Z,
        ])
        .list(&[
            arch::MAX_GRID_DIM_X,
            arch::MAX_GRID_DIM_Y,
            arch::MAX_GRID_DIM_Z,
        ]);
}
