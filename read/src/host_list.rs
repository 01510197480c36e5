//! The folded lists in which srun and clush name several hosts: `n[3-5,7],gpu1`.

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
    let hosts = schema::host_list::expand(list, MAX_HOSTS).ok()?;
    let is_valid = !hosts.is_empty() && hosts.iter().all(|host| is_host_name(host));
    is_valid.then_some(hosts)
}
