//! Repeats a timing, and sums up the samples.

use std::time::{Duration, Instant};

use schema::Value;

use super::backend::{Error, Result};

const MIN_SAMPLES: usize = 3;
const MAX_SAMPLES: usize = 15;
/// A slow device gives fewer samples.
const MAX_DURATION: Duration = Duration::from_millis(600);

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    /// The interquartile range, in per cent of the median.
    pub spread: f64,
}

impl Summary {
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Self {
        let mut samples = Vec::from_iter(samples);
        samples.sort_by(f64::total_cmp);
        let quartile = |number: usize| samples[samples.len() * number / 4];
        Self {
            median: quartile(2),
            spread: 100.0 * (quartile(3) - quartile(1)) / quartile(2),
        }
    }

    /// Of the rates at which an amount of work was done in these times.
    pub fn of_rates(amount: f64, times: Vec<f64>) -> Self {
        Self::of(times.into_iter().map(|seconds| amount / seconds))
    }
}

/// The times of a piece of work, after it has warmed the device up. It runs at least once for that.
pub fn sample(warm_up: Duration, mut work: impl FnMut() -> Result<f64>) -> Result<Vec<f64>> {
    let mut timed = || match work()? {
        seconds if seconds > 0.0 => Ok(seconds),
        _ => Err(Error::new("the device's events gave no time")),
    };
    let started = Instant::now();
    timed()?;
    while started.elapsed() < warm_up {
        timed()?;
    }
    let mut times = Vec::new();
    while times.len() < MIN_SAMPLES
        || (times.len() < MAX_SAMPLES && started.elapsed() < MAX_DURATION)
    {
        times.push(timed()?);
    }
    Ok(times)
}

/// Keeps so many significant digits, since further ones would be noise.
pub fn rounded(amount: f64, digits: usize) -> Value {
    let decimals = digits - 1;
    let rounded = format!("{amount:.decimals$e}").parse().ok();
    rounded.and_then(Value::float).unwrap_or(0.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stray_sample_moves_neither_figure() {
        let summary = Summary::of([100.0, 99.0, 101.0, 100.0, 5.0, 100.0, 100.0]);
        assert_eq!((summary.median, summary.spread), (100.0, 1.0));
    }
}
