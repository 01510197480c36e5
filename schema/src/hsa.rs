//! How HSA's pools, instruction sets and caches are named in keys. The probe and rocminfo's importer share this.

use crate::value::Value;

/// The name of a memory pool in keys, from its segment and its global flags.
pub fn pool_name(segment: &str, flags: Option<&Value>) -> String {
    const SUFFIXES: [(&str, &str); 4] = [
        ("kernarg_init", "_kernarg"),
        ("coarse_grained", "_coarse"),
        ("extended_scope_fine_grained", "_extended_fine"),
        ("fine_grained", "_fine"),
    ];
    for (flag, suffix) in SUFFIXES {
        if flags.is_some_and(|flags| flags.has(flag)) {
            return format!("{segment}{suffix}");
        }
    }
    segment.into()
}

/// The name of an instruction set in keys: the chip's own, or one for its whole family.
pub fn isa_name(target: &str) -> &'static str {
    if target.contains("generic") {
        "generic"
    } else {
        "native"
    }
}

/// Numbers a name from its second use on, given how many objects had it before.
pub fn numbered(name: &str, earlier: usize) -> String {
    if earlier == 0 {
        name.into()
    } else {
        format!("{name}_{}", earlier + 1)
    }
}
