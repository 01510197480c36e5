//! Measures any device that CUDA does not see, through the OpenCL loader.

use std::ptr::null_mut;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel as ClKernel};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE,
};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_mem_flags};
use schema::Reason;

use super::backend::{
    Backend, CHAINS, Direction, Error, Kernel, Launch, Limits, Result, STEPS_PER_ROUND,
    VECTORS_PER_THREAD, WORD_BYTES,
};
use crate::protocol::Failure;
use crate::session::Session;
use crate::sources;

/// OpenCL cannot tell how much memory is free. A GPU that is in use is skipped, and this is far below a quarter of an
/// idle one.
const SHARE_OF_MEMORY: u64 = 8;
/// Past every cache of a CPU, which is slow to read more.
const CPU_BYTES: u64 = 512 << 20;

pub struct OpenCl {
    limits: Limits,
    program: Program,
    queue: CommandQueue,
    data: Buffer<u32>,
    output: Buffer<u32>,
    pinned: &'static mut [u32],
}

impl From<ClError> for Error {
    fn from(ClError(code): ClError) -> Self {
        let error = sources::opencl::api::driver_error(None, code);
        Self(Reason::Error.because_of(error))
    }
}

/// Counts the driver's devices as the probe did. The loader's list would not do, since it may sort the platforms.
pub fn find_device(session: &Session, number: u32) -> std::result::Result<Device, Failure> {
    // The loader must have met the driver before it is given one of the driver's handles.
    session.doing("starting the OpenCL loader");
    if let Err(error) = opencl3::platform::get_platforms() {
        let Error(why) = error.into();
        return Err(Failure::failed(format!("the OpenCL loader: {}", why.detail)).caused_by(&why));
    }
    let mut devices = Vec::new();
    for platform in sources::opencl::start(session)? {
        devices.extend(platform.devices()?);
    }
    match devices.get(number as usize) {
        Some(device) => Ok(device.to_opencl3()),
        None => Err(Failure::failed("the device is gone")),
    }
}

impl OpenCl {
    pub fn open(device: Device) -> Result<Self> {
        let context = Context::from_device(&device)?;
        let program = build_kernels(&context)?;
        let limits = read_limits(device, &program)?;
        let sizes = limits.sizes()?;
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
        Ok(Self {
            pinned: allocate_pinned(&context, &queue, sizes.pinned)?,
            data: allocate(&context, CL_MEM_READ_WRITE, sizes.data)?,
            output: allocate(&context, CL_MEM_READ_WRITE, sizes.output)?,
            limits,
            program,
            queue,
        })
    }
}

fn build_kernels(context: &Context) -> Result<Program> {
    let options = format!(
        "-DVECTORS_PER_THREAD={VECTORS_PER_THREAD} -DCHAINS={CHAINS} -DSTEPS_PER_ROUND={STEPS_PER_ROUND}"
    );
    Program::create_and_build_from_source(context, include_str!("kernels.cl"), &options)
        .map_err(|log| Error::new(format!("the kernels did not build: {log:.300}")))
}

fn read_limits(device: Device, program: &Program) -> Result<Limits> {
    let share = device.global_mem_size()? / SHARE_OF_MEMORY;
    let mut spare_bytes = share.min(device.max_mem_alloc_size()?);
    if device.dev_type()? & CL_DEVICE_TYPE_CPU != 0 {
        spare_bytes = spare_bytes.min(CPU_BYTES);
    }
    // Some drivers keep a little of a kernel's local memory for themselves.
    let kernel = ClKernel::create(program, Kernel::ProveLimits.into())?;
    let reserved = kernel.get_local_mem_size(device.id())?.next_multiple_of(16);
    Ok(Limits {
        compute_units: device.max_compute_units()?,
        threads: device.max_work_group_size()? as u32,
        shared_bytes: device.local_mem_size()?.saturating_sub(reserved) as u32,
        has_fp64: device.extensions()?.contains("cl_khr_fp64"),
        spare_bytes: spare_bytes as usize,
    })
}

fn allocate(context: &Context, flags: cl_mem_flags, words: usize) -> Result<Buffer<u32>> {
    // SAFETY: the buffer has no host pointer.
    Ok(unsafe { Buffer::create(context, flags, words, null_mut()) }?)
}

/// The memory stays mapped for as long as the process lives.
fn allocate_pinned(
    context: &Context,
    queue: &CommandQueue,
    words: usize,
) -> Result<&'static mut [u32]> {
    let buffer = allocate(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, words)?;
    let buffer = Box::leak(Box::new(buffer));
    let access = CL_MAP_READ | CL_MAP_WRITE;
    let bytes = WORD_BYTES * words;
    let mut mapped = null_mut();
    // SAFETY: the call blocks, and the range is the buffer's.
    unsafe { queue.enqueue_map_buffer(buffer, CL_BLOCKING, access, 0, bytes, &mut mapped, &[]) }?;
    // SAFETY: the mapping covers its buffer, which is never released or unmapped.
    unsafe { zeroed_slice(mapped.cast(), words) }
}

/// # Safety
/// Unless it is null or misaligned, `start` must lead to so many words that nothing else uses or frees.
unsafe fn zeroed_slice(start: *mut u32, words: usize) -> Result<&'static mut [u32]> {
    if start.is_null() || !start.is_aligned() {
        return Err(Error::new("the driver gave a bad address for a buffer"));
    }
    // SAFETY: the caller vouches for the memory, and it is initialised before the slice is made.
    unsafe {
        start.write_bytes(0, words);
        Ok(std::slice::from_raw_parts_mut(start, words))
    }
}

fn seconds(first: &Event, last: &Event) -> Result<f64> {
    last.wait()?;
    let start = first.profiling_command_start()?;
    let end = last.profiling_command_end()?;
    Ok(end.saturating_sub(start) as f64 / 1e9)
}

impl Backend for OpenCl {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn launch(&mut self, launch: Launch, times: u32) -> Result<f64> {
        launch.check(self.limits.sizes()?)?;
        let kernel = ClKernel::create(&self.program, launch.kernel.into())?;
        let threads = launch.threads as usize;
        let mut events = Vec::new();
        for _ in 0..times {
            // SAFETY: these are every kernel's arguments, and the launch has been checked against the buffers.
            let event = unsafe {
                ExecuteKernel::new(&kernel)
                    .set_arg(&self.data)
                    .set_arg(&self.output)
                    .set_arg(&launch.number)
                    .set_arg_local_buffer(WORD_BYTES.max(launch.shared_bytes as usize))
                    .set_global_work_size(launch.blocks as usize * threads)
                    .set_local_work_size(threads)
                    .enqueue_nd_range(&self.queue)
            };
            events.push(event?);
        }
        seconds(&events[0], &events[events.len() - 1])
    }

    fn output(&mut self, words: usize) -> Result<Vec<u32>> {
        let mut output = vec![0; words];
        let queue = &self.queue;
        // SAFETY: the call blocks, and the driver checks the size.
        unsafe { queue.enqueue_read_buffer(&self.output, CL_BLOCKING, 0, &mut output, &[]) }?;
        Ok(output)
    }

    fn transfer(&mut self, direction: Direction) -> Result<f64> {
        let Self {
            queue,
            data,
            pinned,
            ..
        } = self;
        // SAFETY: the calls block, and the driver checks the size.
        let event = unsafe {
            match direction {
                Direction::ToDevice => {
                    queue.enqueue_write_buffer(data, CL_BLOCKING, 0, pinned, &[])
                }
                Direction::ToHost => queue.enqueue_read_buffer(data, CL_BLOCKING, 0, pinned, &[]),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_is_checked_and_zeroed() {
        let start = vec![7_u32; 4].leak().as_mut_ptr();
        // SAFETY: only the last pointer passes the checks, and its memory is leaked.
        unsafe {
            assert!(zeroed_slice(null_mut(), 4).is_err());
            assert!(zeroed_slice(start.byte_add(1), 2).is_err());
            assert_eq!(zeroed_slice(start, 4).ok().as_deref(), Some(&[0; 4][..]));
        }
    }
}
