//! Throttling and XGMI links from amdgpu's `gpu_metrics`, whose layouts are in the kernel's `kgd_pp_interface.h`.
//!
//! Formats 2 and 3 are those of APUs, which have no links and share their limits with the CPU. Before 1.3, and in
//! 1.4 and 1.5, the throttlers' bits differ from chip to chip or are always zero.

use std::path::Path;
use std::time::Duration;

use schema::Value;
use schema::keys::drm::gpu_metrics;

use crate::driver::sysfs;
use crate::session::Session;

/// The firmware adds to a residency about once a millisecond.
const TIME_BETWEEN_READINGS: Duration = Duration::from_millis(10);

/// A link that is neither reads as all ones, since it is disabled or not wired.
const LINK_INACTIVE: u64 = 0;
const LINK_ACTIVE: u64 = 1;

/// `AMDGPU_METRICS_ATTR_ID_XGMI_LINK_STATUS`
const LINK_STATUS_ATTRIBUTE: u64 = 31;

/// The time for which a thermal limit has been in force. That of the power limit always grows under load.
struct Residency {
    name: &'static str,
    /// From `accumulation_counter`, in the fixed layouts.
    offset: usize,
    /// Its `AMDGPU_METRICS_ATTR_ID`, in the layout of 1.9.
    attribute: u64,
}

#[rustfmt::skip]
const RESIDENCIES: [Residency; 4] = [
    Residency { name: "prochot", offset: 4, attribute: 10 },
    Residency { name: "socket_thm", offset: 12, attribute: 12 },
    Residency { name: "vr_thm", offset: 16, attribute: 13 },
    Residency { name: "hbm_thm", offset: 20, attribute: 14 },
];

#[derive(Debug, Default, PartialEq)]
struct Metrics {
    throttle_status: Option<u64>,
    /// In the order of `RESIDENCIES`.
    residencies: [Option<u64>; RESIDENCIES.len()],
    link_states: Vec<u64>,
}

pub fn record(session: &Session, device: &Path) {
    let read = || parse(&sysfs::read_bytes(session, &device.join("gpu_metrics")).ok()?);
    let Some(metrics) = read() else {
        return;
    };
    if let Some(status) = metrics.throttle_status {
        session.set(gpu_metrics::INDEP_THROTTLE_STATUS, status);
    }
    if !metrics.link_states.is_empty() {
        for (key, state) in [
            (gpu_metrics::XGMI_LINKS_UP, LINK_ACTIVE),
            (gpu_metrics::XGMI_LINKS_DOWN, LINK_INACTIVE),
        ] {
            let links = metrics.link_states.iter().filter(|own| **own == state);
            session.set(key, links.count());
        }
    }
    match metrics.residencies.into_iter().max().flatten() {
        None => {}
        Some(0) => session.set(
            gpu_metrics::GROWING_RESIDENCIES,
            growing(&metrics, &metrics),
        ),
        Some(_) => {
            std::thread::sleep(TIME_BETWEEN_READINGS);
            if let Some(later) = read() {
                session.set(gpu_metrics::GROWING_RESIDENCIES, growing(&metrics, &later));
            }
        }
    }
}

fn growing(earlier: &Metrics, later: &Metrics) -> Value {
    let mut names = Vec::new();
    for (index, residency) in RESIDENCIES.iter().enumerate() {
        if let Some(before) = earlier.residencies[index]
            && later.residencies[index] > Some(before)
        {
            names.push(residency.name);
        }
    }
    Value::names(names)
}

/// The header is a 16-bit size, and a byte each for the format and its revision.
fn parse(table: &[u8]) -> Option<Metrics> {
    match table.get(2..4)? {
        [1, 3] => Some(Metrics {
            throttle_status: member(table, 112, 8),
            ..Metrics::default()
        }),
        [1, 6] => Some(with_residencies(table, 32)),
        [1, 7 | 8] => Some(Metrics {
            link_states: members(table.get(264..280)?, 2),
            ..with_residencies(table, 40)
        }),
        [1, 9] => parse_attributes(table),
        _ => None,
    }
}

fn with_residencies(table: &[u8], accumulation_counter: usize) -> Metrics {
    Metrics {
        residencies: RESIDENCIES
            .map(|residency| member(table, accumulation_counter + residency.offset, 4)),
        ..Metrics::default()
    }
}

/// After the header and a count come packed attributes: each a 64-bit description, and then its values.
fn parse_attributes(table: &[u8]) -> Option<Metrics> {
    let mut metrics = Metrics::default();
    let mut rest = table.get(8..)?;
    for _ in 0..member(table, 4, 4)? {
        let description = member(rest, 0, 8)?;
        let count = (description & 0x3ff) as usize;
        let attribute = description >> 10 & 0x3ff;
        // The types are u8, s8, u16 and so on to s64.
        let value_bytes = *[1, 2, 4, 8].get((description >> 20 & 0xf) as usize / 2)?;
        let (values, after) = rest[8..].split_at_checked(count * value_bytes)?;
        rest = after;
        if attribute == LINK_STATUS_ATTRIBUTE {
            metrics.link_states = members(values, value_bytes);
        }
        if let Some(index) = RESIDENCIES
            .iter()
            .position(|own| own.attribute == attribute)
        {
            metrics.residencies[index] = member(values, 0, value_bytes);
        }
    }
    Some(metrics)
}

/// The kernel fills a table with ones first, so that is what a member without a value holds.
fn member(table: &[u8], offset: usize, size: usize) -> Option<u64> {
    let bytes = table.get(offset..offset + size)?;
    if bytes.iter().all(|byte| *byte == 0xff) {
        return None;
    }
    let mut widened = [0; 8];
    widened[..size].copy_from_slice(bytes);
    Some(u64::from_le_bytes(widened))
}

/// Those of an array's elements that have a value.
fn members(array: &[u8], size: usize) -> Vec<u64> {
    let elements = array.chunks(size);
    elements
        .filter_map(|bytes| member(bytes, 0, size))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A table of format 1 that holds nothing but some bytes at their offsets.
    fn table(revision: u8, members: &[(usize, &[u8])]) -> Vec<u8> {
        let mut table = vec![0xff; 400];
        table[2..4].copy_from_slice(&[1, revision]);
        for (offset, bytes) in members {
            table[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
        table
    }

    fn attribute(id: u64, value_type: u64, count: u64, values: &[u8]) -> Vec<u8> {
        let description = 3 << 24 | value_type << 20 | id << 10 | count;
        [&description.to_le_bytes(), values].concat()
    }

    #[test]
    fn a_member_that_is_all_ones_has_no_value() {
        for revision in [3, 6, 7, 8] {
            assert_eq!(parse(&table(revision, &[])), Some(Metrics::default()));
        }
    }

    #[test]
    fn attributes_give_what_the_fixed_layout_does() {
        let links = [0xff, 0xff, 1, 0, 0, 0, 1, 0];
        let fixed = table(
            8,
            &[(44, &[7, 0, 0, 0]), (60, &[9, 0, 0, 0]), (264, &links)],
        );
        let attributes = [
            vec![0, 0, 1, 9, 4, 0, 0, 0],
            attribute(0, 2, 1, &[40, 0]),
            attribute(10, 6, 1, &7_u64.to_le_bytes()),
            attribute(14, 4, 1, &9_u32.to_le_bytes()),
            attribute(31, 2, 4, &links),
        ];
        let expected = Some(Metrics {
            throttle_status: None,
            residencies: [Some(7), None, None, Some(9)],
            link_states: vec![1, 0, 1],
        });
        assert_eq!(parse(&fixed), expected);
        assert_eq!(parse(&attributes.concat()), expected);
    }

    #[test]
    fn only_a_residency_that_grew_is_in_force() {
        let at = |prochot: u8, hbm: u8| {
            parse(&table(
                6,
                &[(36, &[prochot, 0, 0, 0]), (52, &[hbm, 0, 0, 0])],
            ))
            .unwrap()
        };
        assert_eq!(growing(&at(5, 5), &at(5, 6)), Value::names(["hbm_thm"]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_table_gives_more_links_than_it_has_bytes(revision in 0..12_u8, body in prop::collection::vec(any::<u8>(), 0..400)) {
            let table = [&[0, 0, 1, revision], &body[..]].concat();
            prop_assert!(parse(&table).unwrap_or_default().link_states.len() <= body.len());
        }
    }
}
