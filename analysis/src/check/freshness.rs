//! Whether a report is recent enough to vouch for its host.

use jiff::{SignedDuration, Timestamp};
use schema::Time;

/// Collecting on a whole cluster takes minutes. A report this much older than another is left from an earlier time.
pub const STALE_AFTER: SignedDuration = SignedDuration::from_hours(6);

/// Clocks that are set at all are closer than this.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freshness {
    Current,
    Stale,
    /// Its clock is wrong, so it may be of any age.
    FutureDated,
}

/// The freshness of each of a fleet's reports, given when they were collected.
///
/// They are held against the newest, however few are as new: a collection that reached one node leaves all the other
/// files as they were. Another tool's output has no time, and is taken as it is.
pub fn freshness(times: &[Option<&Time>], now: Option<Timestamp>) -> Vec<Freshness> {
    let instants = times.iter().filter_map(|time| (*time)?.instant());
    let is_ahead =
        |instant: Timestamp| now.is_some_and(|now| instant.duration_since(now) > CLOCK_SKEW);
    // If every report is ahead of this machine's clock, it is that clock which is wrong.
    let is_own_clock_wrong = instants.clone().count() > 1 && instants.clone().all(is_ahead);
    let is_future = |instant: Timestamp| is_ahead(instant) && !is_own_clock_wrong;
    let mut newest = instants.filter(|instant| !is_future(*instant)).max();
    // A clock that is a little fast must not age the other reports.
    if let Some(now) = now.filter(|_| !is_own_clock_wrong) {
        newest = newest.map(|newest| newest.min(now));
    }
    let is_old = |instant: Timestamp| {
        newest.is_some_and(|newest| newest.duration_since(instant) > STALE_AFTER)
    };

    let judge = |time: &Option<&Time>| match time.map(Time::instant) {
        None => Freshness::Current,
        Some(Some(instant)) if is_future(instant) => Freshness::FutureDated,
        Some(Some(instant)) if !is_old(instant) => Freshness::Current,
        Some(_) => Freshness::Stale,
    };
    times.iter().map(judge).collect()
}
