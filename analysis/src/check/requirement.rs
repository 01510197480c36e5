//! Requirements such as `device.memory >= 79 GiB`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use schema::Value;
use schema::catalogue::{self, Kind, Unit};
use wildmatch::WildMatch;

use super::Finding;
use crate::{DeviceView, Node, Selection, keys, units};

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Requirement {
    text: String,
    key: String,
    operator: Operator,
    operand: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    /// Holds if the value is ordered against the operand in one of these ways.
    Ordered(&'static [Ordering]),
    Equal,
    Unequal,
    In,
    Has,
    Lacks,
}

/// Longer spellings come before their starts.
const OPERATORS: &[(&str, Operator)] = &[
    (
        ">=",
        Operator::Ordered(&[Ordering::Greater, Ordering::Equal]),
    ),
    (
        "≥",
        Operator::Ordered(&[Ordering::Greater, Ordering::Equal]),
    ),
    ("<=", Operator::Ordered(&[Ordering::Less, Ordering::Equal])),
    ("≤", Operator::Ordered(&[Ordering::Less, Ordering::Equal])),
    (">", Operator::Ordered(&[Ordering::Greater])),
    ("<", Operator::Ordered(&[Ordering::Less])),
    ("==", Operator::Equal),
    ("=", Operator::Equal),
    ("!=", Operator::Unequal),
    ("in ", Operator::In),
    ("has ", Operator::Has),
    ("lacks ", Operator::Lacks),
];

#[derive(Debug, thiserror::Error)]
#[error("cannot read the requirement \"{text}\": {problem}")]
pub struct RequirementError {
    text: String,
    problem: String,
}

impl FromStr for Requirement {
    type Err = RequirementError;

    fn from_str(text: &str) -> Result<Self, RequirementError> {
        let text = text.trim();
        let fail = |problem: String| RequirementError {
            text: text.into(),
            problem,
        };
        let (key, rest) = text.split_at(
            text.find(|c: char| !(c.is_alphanumeric() || "._@-".contains(c)))
                .unwrap_or(text.len()),
        );
        // A key by itself must be true.
        let rest = Some(rest.split_whitespace().join(" "))
            .filter(|rest| !rest.is_empty())
            .unwrap_or("== true".into());
        let parsed = OPERATORS.iter().find_map(|(spelling, operator)| {
            Some((*operator, rest.strip_prefix(spelling)?.trim()))
        });
        let (operator, operand) = parsed
            .filter(|(_, operand)| !key.is_empty() && !operand.is_empty())
            .ok_or_else(|| {
                fail("expected a key, then one of >= <= > < == != in has lacks, and a value".into())
            })?;
        let key = if ["count", "device.count", "gpu_count"].contains(&key) {
            "node.gpu_count"
        } else {
            key
        };
        let requirement = Self {
            text: text.into(),
            key: key.into(),
            operator,
            operand: operand.into(),
        };
        requirement.check_operand().map_err(fail)?;
        Ok(requirement)
    }
}

impl TryFrom<String> for Requirement {
    type Error = RequirementError;

    fn try_from(text: String) -> Result<Self, RequirementError> {
        text.parse()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Requirement {
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.holds(value, 0.0) == Ok(true)
    }

    /// Refuses a misspelt key. One that the catalogue lacks will do if a report has it.
    pub fn check_key<'a>(
        &self,
        nodes: impl IntoIterator<Item = &'a Node>,
    ) -> Result<(), RequirementError> {
        keys::check(&self.key, nodes).map_err(|error| RequirementError {
            text: self.text.clone(),
            problem: error.to_string(),
        })
    }

    /// A finding for each way in which the selection falls short. Missing data never passes.
    pub fn unmet(&self, selection: &Selection) -> Vec<Finding> {
        let finding = |found: String| {
            Finding::new("requirement.unmet", format!("{self}: {found}")).about([&self.key])
        };
        let judge = |value: Option<&Value>, step, why: Option<String>| match value {
            Some(value) if self.holds(value, step) == Ok(true) => None,
            Some(value) => Some(finding(format!("it is {}", self.describe(value)))),
            None => Some(finding(why.unwrap_or("it was not collected".into()))),
        };
        if keys::is_of_machine(&self.key) {
            return judge(selection.node.get(&self.key), 0.0, None)
                .into_iter()
                .collect();
        }
        let devices = self.subjects(selection);
        if devices.is_empty() {
            return vec![finding("there is no device".into())];
        }
        let of_device = |device: DeviceView| {
            let step = device
                .fact(&self.key)
                .map(|fact| fact.step)
                .or(device.precision.get(&self.key).copied())
                .unwrap_or(0.0);
            let why = device
                .unavailable
                .get(&self.key)
                .or(device.facts().missing.get(&*self.key))
                .map(|why| format!("it has no value ({why})"));
            Some(judge(device.get(&self.key), step, why)?.on(device))
        };
        devices.into_iter().filter_map(of_device).collect()
    }

    /// A whole machine is judged by its physical GPUs, or by a GPU's parts where only they have the key.
    fn subjects<'a>(&self, selection: &Selection<'a>) -> Vec<DeviceView<'a>> {
        let gpus = selection.node.gpus();
        if !selection.is_whole || gpus.is_empty() {
            return selection.devices.clone();
        }
        let judged = |gpu: DeviceView<'a>| {
            let parts = gpu
                .parts()
                .filter(|part| gpu.get(&self.key).is_none() && part.get(&self.key).is_some())
                .collect_vec();
            if parts.is_empty() { vec![gpu] } else { parts }
        };
        gpus.into_iter().flat_map(judged).collect()
    }

    /// Names no more of a long set than matters.
    fn describe(&self, value: &Value) -> String {
        match value.as_names() {
            Some(names) if names.len() > 8 => format!(
                "{} {} it",
                units::count(names.len(), "name"),
                if self.operator == Operator::Lacks {
                    "with"
                } else {
                    "without"
                }
            ),
            _ => units::of_key(&self.key, value),
        }
    }

    /// Tries the operand on a value of the key's type, so that a mistake shows before any report is read.
    fn check_operand(&self) -> Result<(), String> {
        let sample = match catalogue::find(&self.key).map(|property| property.kind) {
            None => return Ok(()),
            Some(Kind::Bool) => true.into(),
            Some(Kind::Int | Kind::Float) => 1.into(),
            Some(Kind::Numbers) => Value::numbers(self.items().map(|_| 1)),
            Some(Kind::Names | Kind::Flags(_) | Kind::Enums(_)) => Value::names([""]),
            Some(_) if self.key == "device.architecture" => "sm_1".into(),
            Some(_) => "1".into(),
        };
        self.holds(&sample, 0.0).map(drop)
    }

    fn items(&self) -> impl Iterator<Item = &str> {
        self.operand.split(',').map(unquoted)
    }

    fn holds(&self, value: &Value, step: f64) -> Result<bool, String> {
        let equal = |operand: &str| {
            Ok::<_, String>(self.order(value, operand, step, false)? == Some(Ordering::Equal))
        };
        let member = |item: &str| match value {
            Value::Names(names) => Ok(names
                .iter()
                .any(|name| WildMatch::new_case_insensitive(item).matches(name))),
            Value::Numbers(numbers) => self
                .amount(item)
                .map(|wanted| numbers.iter().any(|number| number.as_f64() == Some(wanted))),
            Value::Text(text) => {
                Ok(WildMatch::new_case_insensitive(&format!("*{item}*")).matches(text))
            }
            _ => Err("has and lacks are for sets, lists and text".to_string()),
        };
        match self.operator {
            Operator::Equal => equal(unquoted(&self.operand)),
            Operator::Unequal => equal(unquoted(&self.operand)).map(|equal| !equal),
            Operator::In => self
                .items()
                .map(equal)
                .fold_ok(false, |any, equal| any | equal),
            Operator::Has => self.items().map(member).fold_ok(true, |all, has| all & has),
            Operator::Lacks => self
                .items()
                .map(member)
                .fold_ok(true, |all, has| all & !has),
            Operator::Ordered(accepted) => Ok(self
                .order(value, unquoted(&self.operand), step, true)?
                .is_some_and(|order| accepted.contains(&order))),
        }
    }

    /// How a value stands to an operand. `None` is unequal, and in no order.
    fn order(
        &self,
        value: &Value,
        operand: &str,
        step: f64,
        needs_order: bool,
    ) -> Result<Option<Ordering>, String> {
        let kind = catalogue::find(&self.key).map(|property| property.kind);
        let same = |equal: bool| Ok(equal.then_some(Ordering::Equal));
        match value {
            Value::Number(number) => {
                let (given, wanted) = (number.as_f64().unwrap_or(f64::NAN), self.amount(operand)?);
                // Rounding excuses a miss of equality, but never lets a value that may be too low pass a bound.
                if !needs_order && (given - wanted).abs() <= step {
                    same(true)
                } else {
                    Ok(given.partial_cmp(&wanted))
                }
            }
            Value::Numbers(_) => {
                let wanted: Vec<_> = self
                    .items()
                    .map(|item| self.amount(item).map(|amount| amount as i64))
                    .try_collect()?;
                Ok(crate::compare::order(
                    Kind::Numbers,
                    value,
                    &Value::numbers(wanted),
                ))
            }
            Value::Text(text) if !needs_order && operand.contains('*') => {
                same(WildMatch::new_case_insensitive(operand).matches(text))
            }
            Value::Text(text) if kind == Some(Kind::Version) && needs_order => {
                match units::compare_versions(operand, operand) {
                    Some(_) => Ok(units::compare_versions(text, operand)),
                    None => Err(format!("\"{operand}\" is not a version")),
                }
            }
            // Firmware versions have hex digits, so only plain numbers are equal by their value.
            Value::Text(text)
                if kind == Some(Kind::Version)
                    && !format!("{text}{operand}").contains(char::is_alphabetic) =>
            {
                Ok(units::compare_versions(text, operand))
            }
            Value::Text(text)
                if needs_order
                    && self.key == "device.architecture"
                    && operand.starts_with("sm_") =>
            {
                Ok(units::compare_versions(text, operand).filter(|_| text.starts_with("sm_")))
            }
            _ if needs_order => Err(format!("{} has no order: use ==, != or in", self.key)),
            Value::Text(_) if kind == Some(Kind::Hex) => {
                same(value.as_u64().is_some() && value.as_u64() == Value::from(operand).as_u64())
            }
            Value::Text(text) => same(text.eq_ignore_ascii_case(operand)),
            Value::Names(names) => same(self.items().sorted().eq(names)),
            Value::Bool(flag) => match operand.to_lowercase().as_str() {
                "true" | "yes" | "1" => same(*flag),
                "false" | "no" | "0" => same(!flag),
                _ => Err(format!("{} is true or false", self.key)),
            },
        }
    }

    /// An operand in the key's own unit.
    fn amount(&self, operand: &str) -> Result<f64, String> {
        // CUDA packs 12.4 as 12040, and every packed version would pass a bound of 12.4.
        if ["cuda.driver_version", "nvml.cuda_driver_version"].contains(&&*self.key)
            && operand.parse().is_ok_and(|number: f64| number < 1000.0)
        {
            let (major, minor) = operand.split_once('.').unwrap_or((operand, "0"));
            return Ok(
                units::parse(major, Unit::None)? * 1000.0 + units::parse(minor, Unit::None)? * 10.0
            );
        }
        units::parse(
            operand,
            catalogue::find(&self.key).map_or(Unit::None, |property| property.unit),
        )
    }
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\'', '“', '”'])
}
