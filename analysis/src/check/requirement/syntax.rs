//! Cuts a requirement into its key, operator and operands. Nothing of the text is dropped.

use schema::Key;
use schema::keys::node;

#[derive(Clone, Debug)]
pub struct Expression {
    pub key: Key,
    pub operator: Operator,
    /// The items between the commas, without their quotes. There is at least one.
    pub operands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    AtLeast,
    AtMost,
    Above,
    Below,
    Equal,
    Unequal,
    In,
    Has,
    Lacks,
}

/// Longer spellings come before their starts.
const SPELLINGS: [(&str, Operator); 13] = [
    (">=", Operator::AtLeast),
    ("≥", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("≤", Operator::AtMost),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("==", Operator::Equal),
    ("=", Operator::Equal),
    ("!=", Operator::Unequal),
    ("≠", Operator::Unequal),
    ("in ", Operator::In),
    ("has ", Operator::Has),
    ("lacks ", Operator::Lacks),
];

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

impl Operator {
    pub fn needs_order(self) -> bool {
        matches!(
            self,
            Self::AtLeast | Self::AtMost | Self::Above | Self::Below
        )
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_of_key = |character: char| character.is_alphanumeric() || "._@-".contains(character);
        let (name, rest) = text.split_at(
            text.find(|character| !is_of_key(character))
                .unwrap_or(text.len()),
        );
        let key = match name {
            "count" | "device.count" | "gpu_count" => node::GPU_COUNT,
            _ => Key::parse(name),
        };
        let rest = Vec::from_iter(rest.split_whitespace()).join(" ");
        // A key by itself must be true.
        let rest = if rest.is_empty() { "== true" } else { &rest };
        for (spelling, operator) in SPELLINGS {
            if let Some(operands) = rest
                .strip_prefix(spelling)
                .filter(|operands| !name.is_empty() && !operands.is_empty())
            {
                return Ok(Self {
                    key,
                    operator,
                    operands: parse_operands(operands)?,
                });
            }
        }
        Err("expected a key, then one of >= <= > < == != in has lacks, and a value".into())
    }
}

fn parse_operands(text: &str) -> Result<Vec<String>, String> {
    let mut operands = Vec::new();
    let mut rest = text.trim();
    loop {
        let (operand, after) = match rest.strip_prefix(QUOTES) {
            Some(quoted) => quoted.split_once(QUOTES).ok_or("a quote is not closed")?,
            None => {
                let (operand, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
                (check_unquoted(operand.trim())?, after)
            }
        };
        operands.push(operand.to_string());
        match after.trim() {
            "" => return Ok(operands),
            more => {
                rest = more
                    .strip_prefix(',')
                    .ok_or_else(|| second_condition(more))?
                    .trim()
            }
        }
    }
}

/// Such text would be taken as a part of the value, and `!=` and `lacks` would then always pass.
fn check_unquoted(operand: &str) -> Result<&str, String> {
    if operand.is_empty() {
        return Err("a value is missing beside a comma".into());
    }
    let is_conjunction =
        |word: &str| ["and", "or", "in", "has", "lacks"].contains(&&*word.to_lowercase());
    let has_second_condition = operand.contains(['<', '>', '=', '≥', '≤', '&', '|', ';', '#'])
        || operand.split(' ').skip(1).any(is_conjunction);
    if has_second_condition {
        Err(second_condition(operand))
    } else if operand.starts_with(['[', '{', '(']) || operand.contains(QUOTES) {
        Err(format!(
            "\"{operand}\" has a stray bracket or quote: write a list as a, b"
        ))
    } else {
        Ok(operand)
    }
}

fn second_condition(text: &str) -> String {
    format!(
        "\"{text}\" is more than a value. Give each condition as a requirement of its own, or put the value in quotes"
    )
}
