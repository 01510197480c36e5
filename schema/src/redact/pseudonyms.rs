//! Pseudonyms, from a keyed hash. Without the salt, a guess at a name cannot be checked.

use std::hash::Hasher;
use std::net::IpAddr;

use siphasher::sip::SipHasher13;

use crate::hardware_id;

/// No digit, which would change the order of versions, and no letter that passes for a hex digit.
const LETTERS: &[u8; 16] = b"ghjklmnpqrstvwxz";
const LENGTH: usize = 12;

pub struct Pseudonyms {
    keyed: SipHasher13,
}

impl Pseudonyms {
    pub fn new(salt: [u8; 16]) -> Self {
        Self {
            keyed: SipHasher13::new_with_key(&salt),
        }
    }

    /// "label-mzhvgrsjtxlp". With 48 bits, two of 100,000 hosts share one in 1 run of 50,000.
    pub fn of(&self, kind: &str, text: &str) -> String {
        let hash = self.keyed.hash(text.as_bytes());
        let mut pseudonym = String::with_capacity(kind.len() + 1 + LENGTH);
        pseudonym.push_str(kind);
        pseudonym.push('-');
        for place in 0..LENGTH {
            pseudonym.push(LETTERS[(hash >> (4 * place)) as usize % 16].into());
        }
        pseudonym
    }

    pub fn label_name(&self, name: &str) -> String {
        self.of("label", name)
    }

    /// For a word that may name anything. If it is a host's short name, it has the letters of that host's pseudonym.
    pub fn word(&self, word: &str) -> String {
        self.of("name", &word.to_lowercase())
    }

    /// As `word`, but each spelling gives the letters a case of their own. Values are compared both exactly and
    /// without regard to case.
    pub fn exact_word(&self, word: &str) -> String {
        let pseudonym = self.word(word);
        if !word.contains(char::is_uppercase) {
            return pseudonym;
        }
        let (kind, letters) = pseudonym.split_at(pseudonym.len() - LENGTH);
        let capitals = self.keyed.hash(word.as_bytes()) | 1;
        let mut spelling = kind.to_string();
        for (place, letter) in letters.chars().enumerate() {
            let is_capital = capitals >> place & 1 == 1;
            spelling.push(if is_capital {
                letter.to_ascii_uppercase()
            } else {
                letter
            });
        }
        spelling
    }

    /// The domain gets a pseudonym of its own, so that a short name still matches the full one.
    pub fn host(&self, name: &str) -> String {
        let name = name.to_lowercase();
        match name.split_once('.') {
            Some((short, domain)) if name.parse::<IpAddr>().is_err() => {
                format!("{}.{}", self.of("host", short), self.of("domain", domain))
            }
            _ => self.of("host", &name),
        }
    }

    /// Each digit is moved by a hash of those before it, so the start of an id gives the start of its pseudonym.
    ///
    /// Case, dashes and leading zeros do not enter the hash, since drivers differ in them.
    pub fn id(&self, id: &str) -> String {
        // Early drivers name a MIG slice by its GPU and two indices: "MIG-GPU-<uuid>/1/0".
        if id.starts_with("MIG-GPU-")
            && let Some((gpu, indices)) = id.split_once('/')
            && indices.split('/').all(|index| index.parse::<u8>().is_ok())
        {
            return format!("{}/{indices}", self.id(gpu));
        }
        let (prefix, digits) = hardware_id::split_prefix(id);
        // A placeholder identifies nothing, and must stay one, or it would join devices.
        let is_only = |allowed: &str| digits.chars().all(|character| allowed.contains(character));
        if is_only("0X-") || is_only("fF-") {
            return id.into();
        }
        let significant = digits.trim_start_matches(['0', '-']);
        let mut pseudonym = String::with_capacity(id.len());
        pseudonym.push_str(prefix);
        pseudonym.push_str(&digits[..digits.len() - significant.len()]);
        let mut hasher = self.keyed;
        for (position, character) in significant.chars().enumerate() {
            if let Some(digit) = character.to_digit(36) {
                pseudonym.push(moved(digit, hasher.finish(), position == 0));
                hasher.write_u8(digit as u8);
            } else if character.is_ascii() {
                pseudonym.push(character);
            } else {
                pseudonym.push('?');
            }
        }
        pseudonym
    }
}

/// Rotates a hex digit among the hex digits, and any other letter among the others. A first digit never becomes 0.
fn moved(digit: u32, hash: u64, is_first: bool) -> char {
    let range = match digit {
        16.. => 16..36,
        1.. if is_first => 1..16,
        _ => 0..16,
    };
    let size = range.end - range.start;
    let shift = (hash % u64::from(size)) as u32;
    let moved = range.start + (digit - range.start + shift) % size;
    char::from_digit(moved, 36).unwrap_or('?')
}
