//! Measures NVIDIA's devices through cudarc. The driver compiles the PTX, so no toolkit is needed.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::sys::{CUdevice_attribute as Attribute, CUevent_flags, CUfunction_attribute};
use cudarc::driver::{
    CudaContext, CudaModule, CudaSlice, CudaStream, DriverError, LaunchConfig, PinnedHostSlice,
    PushKernelArg,
};
use itertools::Itertools;

use super::suite::{CHAINS, STEPS_PER_ROUND, VECTORS_PER_THREAD};
use super::{Backend, Direction, Kernel, Launch, Limits};

pub struct Cuda {
    stream: Arc<CudaStream>,
    module: Arc<CudaModule>,
    data: CudaSlice<u32>,
    output: CudaSlice<u32>,
    pinned: PinnedHostSlice<u32>,
}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<(Self, Limits)> {
        let context = CudaContext::new(ordinal)?;
        // SAFETY: there is one stream, so buffers need no events of their own, which would add to each launch's time.
        unsafe { context.disable_event_tracking() };
        let claim = |attribute| context.attribute(attribute).map(|value| value as u32);
        let opt_in = claim(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let limits = Limits {
            compute_units: claim(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads: claim(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            shared_bytes: claim(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?
                .max(opt_in),
            has_fp64: true,
            spare_bytes: context.mem_get_info()?.0 / 4,
        };
        let (sizes, stream, module) = (
            limits.sizes()?,
            context.new_stream()?,
            context.load_module(ptx().into())?,
        );
        // SAFETY: the suite fills the buffer before it reads it. The default would be write-combined, and slow to read.
        let pinned = unsafe { context.alloc_pinned_with_flags(sizes.pinned, 0) }?;
        Ok((
            Self {
                data: stream.alloc_zeros(sizes.data)?,
                output: stream.alloc_zeros(sizes.output)?,
                pinned,
                module,
                stream,
            },
            limits,
        ))
    }
}

fn seconds(stream: &CudaStream, work: impl FnOnce() -> Result<(), DriverError>) -> Result<f64> {
    let now = || stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
    let start = now()?;
    work()?;
    Ok(f64::from(start.elapsed_ms(&now()?)?) / 1e3)
}

impl Backend for Cuda {
    fn launch(&mut self, launch: Launch, times: u32) -> Result<f64> {
        /// A kernel must ask for more shared memory than this.
        const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
        let function = self.module.load_function(launch.kernel.into())?;
        if launch.shared_bytes > DEFAULT_SHARED_BYTES {
            function.set_attribute(
                CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                launch.shared_bytes as i32,
            )?;
        }
        let shape = LaunchConfig {
            grid_dim: (launch.blocks, 1, 1),
            block_dim: (launch.threads, 1, 1),
            shared_mem_bytes: launch.shared_bytes,
        };
        let mut call = self.stream.launch_builder(&function);
        call.arg(&mut self.data)
            .arg(&mut self.output)
            .arg(&launch.number);
        // SAFETY: these are every kernel's arguments, and the suite sizes its launches by the buffers.
        seconds(&self.stream, || {
            (0..times).try_for_each(|_| unsafe { call.launch(shape) }.map(drop))
        })
    }

    fn output(&mut self, words: usize) -> Result<Vec<u32>> {
        Ok(self.stream.clone_dtoh(&self.output.slice(..words))?)
    }

    fn transfer(&mut self, direction: Direction) -> Result<f64> {
        let mut start = self.data.slice_mut(..self.pinned.len());
        seconds(&self.stream, || match direction {
            Direction::ToDevice => self.stream.memcpy_htod(&self.pinned, &mut start),
            Direction::ToHost => self.stream.memcpy_dtoh(&start, &mut self.pinned),
        })
    }

    fn pinned(&mut self) -> Result<&mut [u32]> {
        Ok(self.pinned.as_mut_slice()?)
    }

    fn architecture(&self) -> Option<String> {
        Some(format!(
            "sm_{}",
            self.module
                .load_function(Kernel::ProveLimits.into())
                .ok()?
                .binary_version()
                .ok()?
        ))
    }
}

/// The kernels of `kernels.cl`. Each body leaves in `%sum` what its thread puts out.
fn ptx() -> String {
    let put_out = "mad.wide.u32 %at, %thread, 4, %output; st.global.u32 [%at], %sum;";
    let load = "ld.global.nc.v4.u32 {%w0, %w1, %w2, %w3}, [%at]; mad.wide.u32 %at, %width, 16, %at;
        add.u32 %w0, %w0, %w1; add.u32 %w2, %w2, %w3; add.u32 %sum, %sum, %w0; add.u32 %sum, %sum, %w2;\n";
    let sum_words = format!(
        "mul.lo.u32 %w0, %block, {VECTORS_PER_THREAD}; mad.lo.u32 %w0, %w0, %width, %own; mad.wide.u32 %at, %w0, 16, %data; {} {put_out}",
        load.repeat(VECTORS_PER_THREAD as usize)
    );
    let chains = |real: &str| {
        let each = |line: &dyn Fn(u32) -> String| (0..CHAINS).map(line).join("\n");
        format!(
            ".reg .{real} %one, %x<{CHAINS}>; min.u32 %w0, %number, 1; cvt.rn.{real}.u32 %one, %w0; {}
            ROUND: {} sub.u32 %number, %number, 1; setp.ne.u32 %test, %number, 0; @%test bra ROUND; {} {put_out}",
            each(&|chain| format!("add.u32 %w0, %own, {chain}; cvt.rn.{real}.u32 %x{chain}, %w0;")),
            each(&|chain| format!("fma.rn.{real} %x{chain}, %x{chain}, %one, %one;")).repeat(STEPS_PER_ROUND as usize),
            each(&|chain| format!("cvt.rzi.u32.{real} %w0, %x{chain}; add.u32 %sum, %sum, %w0;")),
        )
    };
    // The warp size is counted, as the lanes that take part in a vote.
    let prove_limits = format!(
        "mov.u32 %w0, shared_words; mad.lo.u32 %w0, %number, 4, %w0; sub.u32 %w1, %width, 1; setp.eq.u32 %test, %own, %w1;
        @%test st.shared.u32 [%w0+-4], %number; bar.sync 0; ld.shared.u32 %sum, [%w0+-4];
        setp.lt.u32 %test, %own, %width; vote.sync.ballot.b32 %w1, %test, 0xffffffff; popc.b32 %w1, %w1;
        mad.lo.u32 %sum, %sum, 256, %w1; {put_out}"
    );
    let bodies = [
        (
            Kernel::FillWords,
            "mad.wide.u32 %at, %thread, 4, %data; st.global.u32 [%at], %thread;".into(),
        ),
        (Kernel::SumWords, sum_words),
        (Kernel::ChainFp32, chains("f32")),
        (Kernel::ChainFp64, chains("f64")),
        (Kernel::ProveLimits, prove_limits),
        (Kernel::DoNothing, String::new()),
    ];
    let entries = bodies.map(|(kernel, body)| {
        format!(
            ".visible .entry {}(.param .u64 data, .param .u64 output, .param .u32 number) {{
            .reg .pred %test; .reg .u64 %data, %output, %at; .reg .b32 %number, %own, %width, %block, %thread, %sum, %w<4>;
            ld.param.u64 %data, [data]; cvta.to.global.u64 %data, %data; ld.param.u64 %output, [output]; cvta.to.global.u64 %output, %output;
            ld.param.u32 %number, [number]; mov.u32 %own, %tid.x; mov.u32 %width, %ntid.x; mov.u32 %block, %ctaid.x;
            mad.lo.u32 %thread, %block, %width, %own; mov.u32 %sum, 0;
            {body} ret; }}\n",
            <&str>::from(kernel)
        )
    });
    format!(
        ".version 6.0\n.target sm_50\n.address_size 64\n.extern .shared .align 4 .b8 shared_words[];\n{}",
        entries.concat()
    )
}
