//! Measures any device but NVIDIA's, through the OpenCL loader.

use std::ptr::null_mut;

use anyhow::{Context as _, Result, anyhow};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device};
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE,
};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::suite::{CHAINS, STEPS_PER_ROUND, VECTORS_PER_THREAD};
use super::{Backend, Direction, Launch, Limits};

/// OpenCL cannot tell how much memory is free. A GPU that is in use is skipped, and this is far below a quarter of an
/// idle one.
const SHARE_OF_MEMORY: u64 = 8;
/// Past every cache of a CPU, which is slow to read more.
const CPU_BYTES: u64 = 512 << 20;

pub struct OpenCl {
    program: Program,
    queue: CommandQueue,
    data: Buffer<u32>,
    output: Buffer<u32>,
    /// Mapped for as long as the process lives.
    pinned: &'static mut [u32],
}

impl OpenCl {
    pub fn open(platform: &str, index: usize) -> Result<(Self, Limits)> {
        let platforms = opencl3::platform::get_platforms().context("the OpenCL loader")?;
        let platform = platforms
            .iter()
            .find(|found| {
                found
                    .name()
                    .is_ok_and(|name| name.trim() == platform.trim())
            })
            .context("the loader does not offer the platform")?;
        let device = Device::new(
            *platform
                .get_devices(CL_DEVICE_TYPE_ALL)?
                .get(index)
                .context("the device is gone")?,
        );
        let context = Context::from_device(&device)?;
        let options = format!(
            "-DVECTORS_PER_THREAD={VECTORS_PER_THREAD} -DCHAINS={CHAINS} -DSTEPS_PER_ROUND={STEPS_PER_ROUND}"
        );
        let program =
            Program::create_and_build_from_source(&context, include_str!("kernels.cl"), &options)
                .map_err(|log| anyhow!("the kernels did not build: {log:.300}"))?;

        let most = if device.dev_type()? & CL_DEVICE_TYPE_CPU == 0 {
            device.max_mem_alloc_size()?
        } else {
            CPU_BYTES.min(device.max_mem_alloc_size()?)
        };
        // Some drivers keep a little of a kernel's local memory for themselves.
        let reserved = Kernel::create(&program, "prove_limits")?
            .get_local_mem_size(device.id())?
            .next_multiple_of(16);
        let limits = Limits {
            compute_units: device.max_compute_units()?,
            threads: device.max_work_group_size()? as u32,
            shared_bytes: device.local_mem_size()?.saturating_sub(reserved) as u32,
            has_fp64: device.extensions()?.contains("cl_khr_fp64"),
            spare_bytes: most.min(device.global_mem_size()? / SHARE_OF_MEMORY) as usize,
        };
        let (sizes, queue) = (
            limits.sizes()?,
            CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?,
        );
        // SAFETY: no buffer has a host pointer. The mapping covers its buffer, which is never released or unmapped.
        unsafe {
            let buffer = |flags, words| {
                Buffer::<u32>::create(&context, CL_MEM_READ_WRITE | flags, words, null_mut())
            };
            let (staging, mut mapped) = (
                Box::leak(Box::new(buffer(CL_MEM_ALLOC_HOST_PTR, sizes.pinned)?)),
                null_mut(),
            );
            queue.enqueue_map_buffer(
                staging,
                CL_BLOCKING,
                CL_MAP_READ | CL_MAP_WRITE,
                0,
                4 * sizes.pinned,
                &mut mapped,
                &[],
            )?;
            let pinned = std::slice::from_raw_parts_mut(mapped.cast(), sizes.pinned);
            Ok((
                Self {
                    data: buffer(0, sizes.data)?,
                    output: buffer(0, sizes.output)?,
                    program,
                    queue,
                    pinned,
                },
                limits,
            ))
        }
    }
}

fn seconds(first: &Event, last: &Event) -> Result<f64> {
    last.wait()?;
    Ok(last
        .profiling_command_end()?
        .saturating_sub(first.profiling_command_start()?) as f64
        / 1e9)
}

impl Backend for OpenCl {
    fn launch(&mut self, launch: Launch, times: u32) -> Result<f64> {
        let (kernel, threads) = (
            Kernel::create(&self.program, launch.kernel.into())?,
            launch.threads as usize,
        );
        // SAFETY: these are every kernel's arguments, and the suite sizes its launches by the buffers.
        let enqueue = |_| unsafe {
            let mut call = ExecuteKernel::new(&kernel);
            call.set_arg(&self.data)
                .set_arg(&self.output)
                .set_arg(&launch.number)
                .set_arg_local_buffer(launch.shared_bytes.max(4) as usize);
            call.set_global_work_size(launch.blocks as usize * threads)
                .set_local_work_size(threads)
                .enqueue_nd_range(&self.queue)
        };
        let events: Vec<_> = (0..times).map(enqueue).collect::<Result<_, _>>()?;
        seconds(&events[0], &events[events.len() - 1])
    }

    fn output(&mut self, words: usize) -> Result<Vec<u32>> {
        let mut output = vec![0; words];
        // SAFETY: the call blocks, and the driver checks the size.
        unsafe {
            self.queue
                .enqueue_read_buffer(&self.output, CL_BLOCKING, 0, &mut output, &[])
        }?;
        Ok(output)
    }

    fn transfer(&mut self, direction: Direction) -> Result<f64> {
        // SAFETY: the calls block, and the driver checks the size.
        let event = unsafe {
            match direction {
                Direction::ToDevice => self.queue.enqueue_write_buffer(
                    &mut self.data,
                    CL_BLOCKING,
                    0,
                    self.pinned,
                    &[],
                ),
                Direction::ToHost => {
                    self.queue
                        .enqueue_read_buffer(&self.data, CL_BLOCKING, 0, self.pinned, &[])
                }
            }
        }?;
        seconds(&event, &event)
    }

    fn pinned(&mut self) -> Result<&mut [u32]> {
        Ok(self.pinned)
    }

    fn architecture(&self) -> Option<String> {
        None
    }
}
