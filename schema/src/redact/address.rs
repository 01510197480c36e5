//! Finds the addresses of networks, each part of which would pass for a number, and those of PCI.

use std::net::{Ipv4Addr, Ipv6Addr};

/// The most characters in an IPv6 address.
const MAX_LENGTH: usize = 45;

/// The IPv4 address that starts at a position, with dots or with dashes as in "ip-10-1-2-3".
pub fn ipv4_at(text: &str, start: usize) -> Option<(&str, Ipv4Addr)> {
    let rest = &text[start..];
    let separator = rest.bytes().take(4).find(|byte| !byte.is_ascii_digit())?;
    let continues_number =
        matches!(text.as_bytes()[..start], [.., b'0'..=b'9', last] if last == separator);
    if !b".-".contains(&separator) || continues_number {
        return None;
    }
    let run = leading(rest, |byte| byte.is_ascii_digit() || byte == separator);
    let run = run.trim_end_matches(char::from(separator));
    if run.bytes().filter(|byte| *byte == separator).count() != 3 {
        return None;
    }
    Some((run, run.replace('-', ".").parse().ok()?))
}

/// The IPv6 or MAC address that a text starts with.
pub fn leading_colon_address(text: &str) -> Option<&str> {
    let run = leading(text, |byte| byte.is_ascii_hexdigit() || byte == b':');
    let colons = run.bytes().filter(|byte| *byte == b':').count();
    let is_address = colons >= 5 || (run.contains("::") && run.parse::<Ipv6Addr>().is_ok());
    is_address.then_some(run)
}

/// The PCI address that a text starts with, or the "pci0000:18" of a root. In a virtual machine a domain can be any
/// hex digits.
pub fn leading_pci_address(text: &str) -> Option<&str> {
    let address = text.strip_prefix("pci").unwrap_or(text);
    let run = leading(address, |byte| {
        byte.is_ascii_hexdigit() || matches!(byte, b':' | b'.')
    });
    let (domain, after_domain) = run.split_once(':')?;
    let has_form = match after_domain.as_bytes() {
        [_, _] => address.len() < text.len(),
        [_, _, b':', _, _, b'.', _] => true,
        _ => false,
    };
    let (found, after) = text.split_at(text.len() - address.len() + run.len());
    let is_domain = (4..=8).contains(&domain.len()) && !domain.contains('.');
    (has_form && is_domain && !after.starts_with(char::is_alphanumeric)).then_some(found)
}

fn leading(text: &str, is_part: impl Fn(u8) -> bool) -> &str {
    let bytes = text.bytes().take(MAX_LENGTH);
    &text[..bytes.take_while(|byte| is_part(*byte)).count()]
}
