//! The measurements, and the checks of every kernel's output.

use anyhow::{Result, ensure};
use itertools::Itertools;
use schema::{Answer, Reason, Value};

use super::{Backend, Direction, Kernel, Launch, Limits, Sizes};
use crate::collect::Session;

/// These three are also in the kernels. Each thread of `sum_words` reads so many vectors of four words.
pub const VECTORS_PER_THREAD: u32 = 64;
pub const CHAINS: u32 = 8;
pub const STEPS_PER_ROUND: u32 = 32;

const THREADS: u32 = 256;
/// Many times any cache, and a millisecond of the fastest memory.
const MAX_DATA_BYTES: usize = 4 << 30;
const MAX_PINNED_BYTES: usize = 64 << 20;
/// A sample this long hides the cost of launching, and the resolution of the events.
const SAMPLE_SECONDS: f64 = 0.008;
/// Clocks take a while to rise from idle.
const WARM_UP_SECONDS: f64 = 0.1;
const SAMPLES: usize = 15;
/// A slow device gives fewer samples.
const MAX_SECONDS: f64 = 0.6;

#[derive(Debug, thiserror::Error)]
#[error("the device computed a wrong result")]
struct WrongResult;

impl Limits {
    fn block(&self) -> u32 {
        THREADS.min(self.threads.max(1))
    }

    /// Enough blocks to fill every compute unit of any device twice.
    fn full_grid(&self) -> u32 {
        16 * self.compute_units
    }

    pub fn sizes(&self) -> Result<Sizes> {
        let per_block = (4 * VECTORS_PER_THREAD * self.block()) as usize;
        let output = ((self.full_grid() * self.block()).max(self.threads) as usize)
            .max(MAX_DATA_BYTES.min(self.spare_bytes) / 16 / VECTORS_PER_THREAD as usize);
        let data = (self.spare_bytes / 4)
            .saturating_sub(output)
            .min(MAX_DATA_BYTES / 4)
            / per_block
            * per_block;
        ensure!(data > 0, "too little memory is free");
        Ok(Sizes {
            data,
            output,
            pinned: data.min(MAX_PINNED_BYTES / 4),
        })
    }
}

pub fn run(session: &Session, backend: &mut dyn Backend, limits: &Limits) {
    let rate = |name: &str, measure: &mut dyn FnMut() -> Result<Vec<f64>>| {
        session.calling(format_args!("measuring {name}"));
        let summary = answer(measure()).map(median_and_spread);
        session.record(name, summary.clone().map(|(median, _)| rounded(median, 4)));
        summary
            .into_iter()
            .for_each(|(_, spread)| session.set(&format!("{name}_spread"), rounded(spread, 2)));
    };
    rate("memory_bandwidth", &mut || bandwidth(backend, limits));
    rate("fp32_flops", &mut || {
        flops(backend, limits, Kernel::ChainFp32)
    });
    if limits.has_fp64 {
        rate("fp64_flops", &mut || {
            flops(backend, limits, Kernel::ChainFp64)
        });
    } else {
        session.record::<bool>(
            "fp64_flops",
            Err(Reason::Unsupported.because("the device has no FP64")),
        );
    }
    rate("host_to_device_bandwidth", &mut || {
        transfer(backend, Direction::ToDevice)
    });
    rate("device_to_host_bandwidth", &mut || {
        transfer(backend, Direction::ToHost)
    });
    rate("launch_latency", &mut || latency(backend));
    session.calling("launching at the limits");
    prove_claims(session, backend, limits);
}

fn answer<T>(result: Result<T>) -> Answer<T> {
    result.map_err(|error| {
        if error.is::<WrongResult>() {
            Reason::Inconsistent
        } else {
            Reason::Error
        }
        .because(format!("{error:#}"))
    })
}

/// The times of a piece of work, after it has warmed the device up.
fn sample(warm_up: f64, mut work: impl FnMut() -> Result<f64>) -> Result<Vec<f64>> {
    let mut timed = || {
        work().and_then(|seconds| {
            (seconds > 0.0)
                .then_some(seconds)
                .ok_or(anyhow::anyhow!("the device's events gave no time"))
        })
    };
    let started = std::time::Instant::now();
    while timed().map(|_| started.elapsed().as_secs_f64() < warm_up)? {}
    let mut times = Vec::new();
    while times.len() < 3
        || (times.len() < SAMPLES && started.elapsed().as_secs_f64() < MAX_SECONDS)
    {
        times.push(timed()?);
    }
    Ok(times)
}

fn per_second(amount: f64, times: Vec<f64>) -> Vec<f64> {
    times.into_iter().map(|seconds| amount / seconds).collect()
}

/// The spread is the interquartile range, in per cent of the median.
fn median_and_spread(mut samples: Vec<f64>) -> (f64, f64) {
    samples.sort_by(f64::total_cmp);
    let quartile = |number: usize| samples[samples.len() * number / 4];
    (
        quartile(2),
        100.0 * (quartile(3) - quartile(1)) / quartile(2),
    )
}

/// Further digits would be noise.
fn rounded(amount: f64, digits: usize) -> Value {
    format!("{amount:.0$e}", digits - 1)
        .parse()
        .ok()
        .and_then(Value::float)
        .unwrap_or(0.into())
}

fn check_output(
    backend: &mut dyn Backend,
    words: u32,
    expected: impl Fn(u32) -> u32,
) -> Result<()> {
    ensure!(
        backend
            .output(words as usize)?
            .into_iter()
            .eq((0..words).map(expected)),
        WrongResult
    );
    Ok(())
}

fn bandwidth(backend: &mut dyn Backend, limits: &Limits) -> Result<Vec<f64>> {
    let (words, threads) = (limits.sizes()?.data as u32, limits.block());
    let per_block = 4 * VECTORS_PER_THREAD * threads;
    let launch = Launch {
        kernel: Kernel::SumWords,
        blocks: words / per_block,
        threads,
        shared_bytes: 0,
        number: 0,
    };
    backend.launch(
        Launch {
            kernel: Kernel::FillWords,
            blocks: words / threads,
            ..launch
        },
        1,
    )?;
    let repeats = (SAMPLE_SECONDS / backend.launch(launch, 1)?)
        .ceil()
        .min(100.0);
    let times = sample(WARM_UP_SECONDS, || backend.launch(launch, repeats as u32))?;
    // Each word holds its index, so a thread's sum is that of an arithmetic series.
    let (count, strides) = (
        4 * VECTORS_PER_THREAD,
        8 * threads * VECTORS_PER_THREAD * (VECTORS_PER_THREAD - 1),
    );
    let first_word = |thread: u32| thread / threads * per_block + thread % threads * 4;
    check_output(backend, launch.blocks * threads, |thread| {
        first_word(thread)
            .wrapping_mul(count)
            .wrapping_add(strides + 6 * VECTORS_PER_THREAD)
    })?;
    Ok(per_second(4.0 * f64::from(words) * repeats, times))
}

fn flops(backend: &mut dyn Backend, limits: &Limits, kernel: Kernel) -> Result<Vec<f64>> {
    /// A chain counts up by one, which a 32-bit float does exactly up to 2^24.
    const MAX_ROUNDS: u32 = (1 << 23) / STEPS_PER_ROUND;
    let mut launch = Launch {
        kernel,
        blocks: limits.full_grid(),
        threads: limits.block(),
        shared_bytes: 0,
        number: 1,
    };
    // The first launch may include compiling.
    backend.launch(launch, 1)?;
    while launch.number < MAX_ROUNDS && backend.launch(launch, 1)? < SAMPLE_SECONDS {
        launch.number *= 2;
    }
    let times = sample(WARM_UP_SECONDS, || backend.launch(launch, 1))?;
    let (threads, steps) = (
        launch.blocks * launch.threads,
        launch.number * STEPS_PER_ROUND,
    );
    check_output(backend, threads, |thread| {
        (0..CHAINS)
            .map(|chain| thread % launch.threads + chain + steps)
            .sum()
    })?;
    Ok(per_second(
        2.0 * f64::from(threads) * f64::from(steps * CHAINS),
        times,
    ))
}

/// Whichever way is timed, a pattern makes the round trip.
fn transfer(backend: &mut dyn Backend, direction: Direction) -> Result<Vec<f64>> {
    let pattern = || (0_u32..).map(|index| index.wrapping_mul(0x9e37_79b9) ^ direction as u32);
    let pinned = backend.pinned()?;
    let bytes = size_of_val(pinned) as f64;
    pinned
        .iter_mut()
        .zip(pattern())
        .for_each(|(word, value)| *word = value);
    backend.transfer(Direction::ToDevice)?;
    // An idle link runs at its lowest speed.
    let times = sample(WARM_UP_SECONDS / 4.0, || backend.transfer(direction))?;
    backend.pinned()?.fill(0);
    backend.transfer(Direction::ToHost)?;
    ensure!(
        backend
            .pinned()?
            .iter()
            .zip(pattern())
            .all(|(word, value)| *word == value),
        WrongResult
    );
    Ok(per_second(bytes, times))
}

fn latency(backend: &mut dyn Backend) -> Result<Vec<f64>> {
    const LAUNCHES: u32 = 100;
    let launch = Launch {
        kernel: Kernel::DoNothing,
        blocks: 1,
        threads: 1,
        shared_bytes: 0,
        number: 0,
    };
    Ok(sample(0.0, || backend.launch(launch, LAUNCHES))?
        .into_iter()
        .map(|seconds| seconds / f64::from(LAUNCHES))
        .collect())
}

fn prove_claims(session: &Session, backend: &mut dyn Backend, limits: &Limits) {
    // Gives the warp size, or 0 where the kernel cannot tell it.
    let mut prove = |threads: u32, shared_bytes: u32| -> Result<u32> {
        let words = shared_bytes / 4;
        backend.launch(
            Launch {
                kernel: Kernel::ProveLimits,
                blocks: 1,
                threads,
                shared_bytes,
                number: words,
            },
            1,
        )?;
        let output = backend.output(threads as usize)?;
        ensure!(
            output.iter().all_equal() && output[0] >> 8 == words,
            WrongResult
        );
        Ok(output[0] & 0xff)
    };
    // If even a small launch fails, the limits are not to blame.
    let warp_size = match prove(limits.block(), 64) {
        Ok(warp_size) => warp_size,
        failure => return session.record("warp_size", answer(failure)),
    };
    session.set(
        "launches_at_thread_limit",
        prove(limits.threads, 64).is_ok(),
    );
    session.set(
        "launches_at_shared_memory_limit",
        prove(limits.block(), limits.shared_bytes).is_ok(),
    );
    Some(warp_size)
        .filter(|size| *size > 0)
        .into_iter()
        .for_each(|size| session.set("warp_size", size));
    backend
        .architecture()
        .into_iter()
        .for_each(|target| session.set("architecture", target));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// It takes its time and writes nothing.
    struct Idle(Vec<u32>);

    impl Backend for Idle {
        fn launch(&mut self, _: Launch, _: u32) -> Result<f64> {
            Ok(0.01)
        }
        fn output(&mut self, words: usize) -> Result<Vec<u32>> {
            Ok(vec![0; words])
        }
        fn transfer(&mut self, _: Direction) -> Result<f64> {
            Ok(0.01)
        }
        fn pinned(&mut self) -> Result<&mut [u32]> {
            Ok(&mut self.0)
        }
        fn architecture(&self) -> Option<String> {
            None
        }
    }

    fn limits(spare_bytes: usize) -> Limits {
        Limits {
            compute_units: 4,
            threads: 1024,
            shared_bytes: 1024,
            has_fp64: true,
            spare_bytes,
        }
    }

    #[test]
    fn work_that_was_not_done_gives_no_figure() {
        let (idle, limits) = (&mut Idle(vec![0; 64]), &limits(1 << 24));
        for result in [
            bandwidth(idle, limits),
            flops(idle, limits, Kernel::ChainFp32),
            transfer(idle, Direction::ToHost),
        ] {
            assert_eq!(answer(result).unwrap_err().reason, Reason::Inconsistent);
        }
    }

    #[test]
    fn one_stray_sample_moves_neither_figure() {
        assert_eq!(
            median_and_spread(vec![100.0, 99.0, 101.0, 100.0, 5.0, 100.0, 100.0]),
            (100.0, 1.0)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_buffers_fit_in_the_spare_memory(bits in 10..40_u32, odd in 0..1000_usize) {
            let spare = (1 << bits) + odd;
            if let Ok(Sizes { data, output, pinned }) = limits(spare).sizes() {
                prop_assert!(4 * (data + output) <= spare && pinned <= data && output >= data / (4 * VECTORS_PER_THREAD as usize));
            }
        }
    }
}
