//! A weak or missing link, in words.

use analysis::units;
use analysis::wiring::{Fault, Oddity, PairFault, Shortfall, Split, Wiring};
use itertools::Itertools;
use schema::order::Order;

use super::{MAX_NAMED, names};

pub fn oddity(wiring: &Wiring, oddity: &Oddity) -> String {
    let title = oddity
        .finding
        .map_or("Fewer links are up than on other GPUs of its model", |id| {
            id.title()
        });
    let text = match &oddity.fault {
        Fault::Between(fault, pairs) => return between(wiring, *fault, pairs),
        Fault::Split(parts) => return split(wiring, parts, &oddity.gpus),
        Fault::NarrowPcie(Shortfall { actual, expected }) => {
            format!("{title} (x{actual} of x{expected}).")
        }
        Fault::SlowPcie(Shortfall { actual, expected }) => {
            format!("{title} (generation {actual} of {expected}).")
        }
        Fault::FewerLinks(Shortfall { actual, expected }) => {
            format!("{title} ({actual} of {expected} are up).")
        }
        Fault::Lost | Fault::Unseen | Fault::Unhealthy => format!("{title}."),
    };
    if oddity.gpus.is_empty() {
        text
    } else {
        format!("{}: {text}", names(wiring, &oddity.gpus))
    }
}

fn split(wiring: &Wiring, split: &Split, cut_off: &[usize]) -> String {
    let joined = if split.is_certain {
        "joined"
    } else {
        "known to be joined"
    };
    let mut sentences = Vec::new();
    if let [others @ .., last] = &split.islands[..]
        && !others.is_empty()
    {
        let others = others.iter().map(|gpus| names(wiring, gpus)).join(", ");
        let last = names(wiring, last);
        sentences.push(format!(
            "{others} and {last} are not {joined} to each other."
        ));
    }
    if !cut_off.is_empty() {
        let (is, its) = if cut_off.len() == 1 {
            ("is", "its")
        } else {
            ("are", "their")
        };
        let gpus = names(wiring, cut_off);
        sentences.push(format!(
            "{gpus} {is} not {joined} to any other GPU, though {its} links are up."
        ));
    }
    if split.is_certain {
        sentences.push("Traffic that the fabric does not carry falls back to PCIe.".into());
    }
    sentences.join(" ")
}

fn between(wiring: &Wiring, fault: PairFault, pairs: &[[usize; 2]]) -> String {
    let (joint, text) = match fault {
        PairFault::OverPcie => (
            "and",
            "The fabric does not join them, so they fall back to PCIe.",
        ),
        PairFault::Relayed => (
            "and",
            "They have no direct link, so their traffic crosses another GPU.",
        ),
        PairFault::Weaker => (
            "and",
            "Their link carries less than the others of the mesh.",
        ),
        PairFault::OneWayAccess => ("to", "Peer access is refused in this direction only."),
        PairFault::NoAccess => ("and", "Peer access is refused."),
    };
    let mut gpus = pairs.concat();
    gpus.order_by(Ord::cmp);
    gpus.dedup();
    let count = gpus.len();
    if pairs.len() > MAX_NAMED && joint == "and" && pairs.len() == count * (count - 1) / 2 {
        return format!("Each two of {}: {text}", names(wiring, &gpus));
    }
    let (mut named, mut left) = (Vec::new(), pairs.len());
    for [from, to] in grouped(pairs).iter().take(MAX_NAMED) {
        named.push(format!(
            "{} {joint} {}",
            names(wiring, from),
            names(wiring, to)
        ));
        left -= from.len() * to.len();
    }
    if left > 0 {
        named.push(units::count(left, "more pair"));
    }
    format!("{}: {text}", named.join(", "))
}

/// Pairs that are too many to name, as sets in which each GPU of the first is paired with each of the second.
fn grouped(pairs: &[[usize; 2]]) -> Vec<[Vec<usize>; 2]> {
    if pairs.len() <= MAX_NAMED {
        return pairs.iter().map(|ends| ends.map(|gpu| vec![gpu])).collect();
    }
    let mut groups: Vec<[Vec<usize>; 2]> = Vec::new();
    for run in pairs.chunk_by(|a, b| a[0] == b[0]) {
        let partners = run.iter().map(|ends| ends[1]).collect_vec();
        match groups.iter_mut().find(|[_, to]| *to == partners) {
            Some([from, _]) => from.push(run[0][0]),
            None => groups.push([vec![run[0][0]], partners]),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use analysis::wiring::Gpu;

    use super::*;

    fn eight_gpus() -> Wiring {
        let gpu = |number| Gpu {
            id: format!("gpu{number}"),
            ..Gpu::default()
        };
        Wiring {
            gpus: (0..8).map(gpu).collect(),
            ..Wiring::default()
        }
    }

    #[test]
    fn a_split_is_described_whole() {
        let parts = |is_certain| Split {
            islands: vec![vec![0, 1, 2, 3], vec![4, 5, 7]],
            is_certain,
        };
        assert_eq!(
            split(&eight_gpus(), &parts(true), &[6]),
            "gpu[0-3] and gpu[4-5,7] are not joined to each other. \
             gpu6 is not joined to any other GPU, though its links are up. \
             Traffic that the fabric does not carry falls back to PCIe."
        );
        assert_eq!(
            split(&eight_gpus(), &parts(false), &[]),
            "gpu[0-3] and gpu[4-5,7] are not known to be joined to each other."
        );
    }

    #[test]
    fn many_pairs_are_named_as_sets() {
        let across = (0..4)
            .cartesian_product(4..8)
            .map(<[usize; 2]>::from)
            .collect_vec();
        let all = (0..8)
            .tuple_combinations::<(_, _)>()
            .map(<[usize; 2]>::from)
            .collect_vec();
        for (pairs, expected) in [
            (across, "gpu[0-3] and gpu[4-7]"),
            (all, "Each two of gpu[0-7]"),
        ] {
            assert_eq!(
                between(&eight_gpus(), PairFault::NoAccess, &pairs),
                format!("{expected}: Peer access is refused.")
            );
        }
    }
}
