//! The folded lists in which srun and clush name several hosts: `n[3-5,7],gpu1`.

use nodeset::NodeSet;

use crate::label::is_host_name;

/// Slurm refuses a range of more hosts than this.
pub const MAX_HOSTS: usize = 64 * 1024;

/// Whether a word is written as a host or a list of hosts is.
pub fn is_host_list(word: &str) -> bool {
    let has_step_outside_range = word.contains('/') && !word.contains('[');
    !has_step_outside_range && is_host_name(&word.replace(['[', ']', ',', '/'], "-"))
}

/// `None` if the list is malformed or names too many.
pub fn expand(list: &str) -> Option<Vec<String>> {
    let mut hosts = Vec::new();
    for item in items(list) {
        if hosts.len().checked_add(host_count(item)?)? > MAX_HOSTS {
            return None;
        }
        if is_host_name(item) {
            hosts.push(item.into());
        } else {
            hosts.extend(item.parse::<NodeSet>().ok()?.iter());
        }
    }
    let is_valid = !hosts.is_empty() && hosts.iter().all(|host| is_host_name(host));
    is_valid.then_some(hosts)
}

/// The parts between the outer commas. The parser takes quadratic time over many at once.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut is_in_brackets = false;
    let is_separator = move |character: char| {
        is_in_brackets = character == '[' || (is_in_brackets && character != ']');
        !is_in_brackets && character == ','
    };
    list.split(is_separator).filter(|item| !item.is_empty())
}

/// An upper bound, known before parsing: the parser writes every range out, and panics on a step of 0.
fn host_count(item: &str) -> Option<usize> {
    let mut count: usize = 1;
    for after_bracket in item.split('[').skip(1) {
        let (ranges, _) = after_bracket.split_once(']')?;
        let mut numbers: usize = 0;
        for range in ranges.split(',') {
            let (bounds, step) = range.split_once('/').unwrap_or((range, "1"));
            step.parse::<std::num::NonZeroU32>().ok()?;
            let (first, last) = bounds.split_once('-').unwrap_or((bounds, bounds));
            let span = last
                .parse::<usize>()
                .ok()?
                .checked_sub(first.parse().ok()?)?;
            numbers = numbers.checked_add(span)?.checked_add(1)?;
        }
        count = count.checked_mul(numbers)?;
    }
    Some(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_its_hosts() {
        assert_eq!(
            expand("n[08-10],zeus,r[1-3/2]x").unwrap(),
            ["n08", "n09", "n10", "zeus", "r1x", "r3x"]
        );
        assert_eq!(expand("n[1-65536]").unwrap().len(), MAX_HOSTS);
    }

    #[test]
    fn a_malformed_or_huge_list_gives_none() {
        for list in [
            "n[1-5/0]",
            "n[5-1]",
            "n[1-",
            "n[]",
            "n[0-65536]",
            "n[1-300]x[1-300]",
            "n[1-4000000000]",
        ] {
            assert_eq!(expand(list), None, "{list}");
        }
    }
}
