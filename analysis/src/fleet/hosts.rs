//! Host lists, as Slurm and ClusterShell write them: `node[017-022,101]`.

use itertools::Itertools;
use nodeset::NodeSet;

/// Far more than any cluster has.
const MAX_HOSTS: u64 = 1_000_000;

/// Names that are no host names, such as those of files, are listed as they are.
pub fn fold<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let is_host = |name: &&str| {
        let is_short = |digits: &str| digits.len() < 10;
        name.starts_with(char::is_alphanumeric)
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && name.split(|c: char| !c.is_ascii_digit()).all(is_short)
    };
    let (hosts, others): (Vec<_>, Vec<_>) = names.into_iter().sorted().dedup().partition(is_host);
    let range = |hosts: &[&str]| {
        Some(hosts.join(",").parse::<NodeSet>().ok()?.to_string())
            .filter(|list| list.parse::<NodeSet>().is_ok())
    };
    // The library writes n1 and n02 as n[1-02], which nothing reads. Names that are padded alike are safe.
    let by_padding = || {
        let alike = hosts
            .iter()
            .copied()
            .into_group_map_by(|name| name.replace(|c: char| c.is_ascii_digit(), "0"));
        alike
            .into_values()
            .sorted()
            .map(|hosts| range(&hosts).unwrap_or_else(|| hosts.join(",")))
            .join(",")
    };
    [range(&hosts).unwrap_or_else(by_padding).as_str()]
        .into_iter()
        .chain(others)
        .filter(|part| !part.is_empty())
        .join(",")
}

pub fn expand(list: &str) -> Result<Vec<String>, String> {
    let too_many = || format!("it names more than the limit of {MAX_HOSTS} hosts");
    // The parser writes every range out, so a huge one must not reach it.
    let bounds = list
        .split(['[', ']', ',', '/'])
        .filter_map(|range| range.split('-').map(str::parse::<u64>).collect_tuple());
    if bounds
        .filter_map(|(first, last)| Some(last.ok()?.saturating_sub(first.ok()?)))
        .fold(0, u64::saturating_add)
        > MAX_HOSTS
    {
        return Err(too_many());
    }
    let set: NodeSet = list
        .trim()
        .parse()
        .map_err(|error| format!("it is not a host list such as node[001-500]: {error}"))?;
    if set.len() as u64 > MAX_HOSTS {
        Err(too_many())
    } else {
        Ok(set.iter().collect())
    }
}

/// A host's name without its domain, as schedulers know it.
pub fn short(name: &str) -> &str {
    name.split_once('.')
        .filter(|(first, _)| first.parse::<u8>().is_err())
        .map_or(name, |(first, _)| first)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn padding_is_kept() {
        assert_eq!(
            fold(["node019", "node017", "node018", "node101", "my report.json"]),
            "node[017-019,101],my report.json"
        );
        assert!(expand("n[1-4000000000]").unwrap_err().contains("limit"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_folded_list_expands_to_its_hosts(names in prop::collection::btree_set("(n|gpu-|r[12]n)[0-2]{1,3}(\\.ib)?", 1..30)) {
            prop_assert_eq!(expand(&fold(names.iter().map(String::as_str))).unwrap().into_iter().collect::<std::collections::BTreeSet<_>>(), names);
        }
    }
}
