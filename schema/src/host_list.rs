//! The folded lists in which Slurm and ClusterShell name hosts: `n[3-5,7],gpu1`.

use nodeset::{NodeSet, NodeSetParseError};

/// Whether a scheduler could know a node by this name.
pub fn is_host_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
}

/// The hosts of a list, or why it is malformed or names more than `limit`.
pub fn expand(list: &str, limit: usize) -> Result<Vec<String>, String> {
    let mut hosts = Vec::new();
    for item in items(list) {
        let malformed =
            |cause: &str| format!("\"{item}\" is not a host list such as node[001-500]: {cause}");
        if hosts
            .len()
            .saturating_add(host_count(item).map_err(malformed)?)
            > limit
        {
            return Err(format!("it names more than the limit of {limit} hosts"));
        }
        if is_host_name(item) {
            hosts.push(item.into());
            continue;
        }
        let set: NodeSet = item
            .parse()
            .map_err(|error: NodeSetParseError| malformed(&error.to_string()))?;
        for host in set.iter() {
            if !is_host_name(&host) {
                return Err(malformed(&format!("no host can be named \"{host}\"")));
            }
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// The parts of a list between its outer commas and spaces. The parser takes quadratic time over many at once.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut is_in_brackets = false;
    let is_separator = move |character: char| {
        is_in_brackets = character == '[' || (is_in_brackets && character != ']');
        !is_in_brackets && (character == ',' || character.is_whitespace())
    };
    list.split(is_separator).filter(|item| !item.is_empty())
}

/// An upper bound, known before parsing: the parser writes every range out, and panics on a step of 0.
fn host_count(item: &str) -> Result<usize, &'static str> {
    // The parser would take the "(null)" that Slurm prints for no hosts as a host in parentheses.
    if item.contains(['(', ')']) {
        return Err("it has parentheses");
    }
    let number = |digits: &str| {
        digits
            .parse::<usize>()
            .map_err(|_| "a range is not made of numbers")
    };
    let mut count: usize = 1;
    for after_bracket in item.split('[').skip(1) {
        let (ranges, _) = after_bracket
            .split_once(']')
            .ok_or("a bracket is not closed")?;
        let mut numbers: usize = 0;
        for range in ranges.split(',').map(str::trim) {
            let (bounds, step) = range.split_once('/').unwrap_or((range, "1"));
            if number(step)? == 0 {
                return Err("a step cannot be 0");
            }
            let (first, last) = bounds.split_once('-').unwrap_or((bounds, bounds));
            let span = number(last)?
                .checked_sub(number(first)?)
                .ok_or("a range runs backwards")?;
            numbers = numbers.saturating_add(span).saturating_add(1);
        }
        count = count.saturating_mul(numbers);
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_its_hosts() {
        assert_eq!(
            expand("n[08-10],zeus r[1-3/2]x", 9).unwrap(),
            ["n08", "n09", "n10", "zeus", "r1x", "r3x"]
        );
        assert_eq!(expand("n[1-100]", 100).unwrap().len(), 100);
    }

    #[test]
    fn a_malformed_or_huge_list_is_refused() {
        for list in [
            "n[1-5/0]",
            "n[5-1]",
            "n[1-",
            "n[]",
            "(null)",
            "sinfo: error",
            "n[0-100]",
            "n[1-30]x[1-30]",
            "n[1-4000000000]",
        ] {
            assert!(expand(list, 100).is_err(), "{list}");
        }
    }
}
