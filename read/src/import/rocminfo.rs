//! ROCm's rocminfo.

use std::sync::LazyLock;

use super::sheet::{Labels, Sheet};
use super::{Format, current, indent, values, view};
use crate::catalogue::{self, Unit};
use crate::join::View;
use crate::{ReadError, Value};

pub const FORMAT: Format = Format {
    tool: "rocminfo",
    is_start: |line| line == "HSA System Attributes",
    is_sign: |line| {
        line == "HSA Agents" || numbered(line, "Agent ") || line.starts_with("Max Queue Number:")
    },
    read,
};

static LABELS: LazyLock<Labels> =
    LazyLock::new(|| Labels::parse(include_str!("../../imports/rocminfo.tsv")));

fn numbered(line: &str, word: &str) -> bool {
    line.strip_prefix(word)
        .is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Where in an agent the lines are.
#[derive(Default)]
struct Place<'a> {
    /// "pool/" or "isa/", which their labels start with in the table.
    object: &'a str,
    /// The heading of the x, y and z that follow.
    axes: &'a str,
    roles: Vec<String>,
    caches: [u64; 4],
}

fn read(text: &str) -> Result<Vec<View>, ReadError> {
    let blank = || Sheet::new("hsa", &LABELS);
    let (mut agents, mut system, mut place, mut has_ended) =
        (Vec::new(), blank(), Place::default(), false);
    for whole_line in text.lines() {
        let line = whole_line.trim();
        match line
            .split_once(':')
            .map(|(label, value)| (label, value.trim_start_matches(':').trim()))
        {
            _ if numbered(line, "Agent ") => {
                agents.push(blank());
                (place, has_ended) = (Place::default(), false);
            }
            _ if numbered(line, "Pool ") => place.object = "pool/",
            _ if numbered(line, "ISA ") => place.object = "isa/",
            _ if line.starts_with("*** Done") => has_ended = true,
            _ if let Some((axis @ ("x" | "y" | "z"), size)) = line.split_once(' ') => {
                let label = if place.axes.is_empty() {
                    axis.into()
                } else {
                    format!("{}{}", place.object, place.axes)
                };
                agents
                    .last_mut()
                    .into_iter()
                    .for_each(|agent| agent.put(&label, size));
            }
            Some((label, value))
                if LABELS
                    .get(label)
                    .is_some_and(|key| key.starts_with("system.")) =>
            {
                system.put(label, value)
            }
            Some((label, value))
                if LABELS.get(label).is_some()
                    || (!agents.is_empty() && !has_ended && indent(whole_line) > 0)
                    || !place.object.is_empty()
                        && LABELS.get(&format!("{}{label}", place.object)).is_some() =>
            {
                place.put(current(&mut agents, blank), label, value);
            }
            _ => {}
        }
    }
    for position in 0..agents.len().min(crate::MAX_DEVICES) {
        let index = agents[..position]
            .iter()
            .filter(|earlier| earlier.get("device") == agents[position].get("device"))
            .count();
        agents[position].set("index", index);
    }
    // An excerpt that ends with a whole agent has lost nothing but the last line.
    let truncated = !has_ended
        && !text
            .trim_end()
            .rsplit('\n')
            .take(3)
            .any(|line| line.contains("FBarrier Max Size") && text.ends_with('\n'));
    Ok(vec![view("hsa", agents, Some(system), truncated)])
}

impl<'a> Place<'a> {
    fn put(&mut self, agent: &mut Sheet, label: &'a str, value: &str) {
        let level = label
            .strip_prefix('L')
            .and_then(|level| level.parse::<usize>().ok())
            .filter(|level| (1..=4).contains(level));
        match (self.object, label) {
            _ if label.ends_with("Dimension") => return self.axes = label,
            (_, "ISA Info") => self.object = "",
            ("", _) if let Some(level) = level => {
                // A CPU's cache is printed in bytes, though it is called KB as well.
                let factor = if agent.get("device") == Some(&"cpu".into()) {
                    1
                } else {
                    1024
                };
                let size = values::numbers(value, false)
                    .first()
                    .and_then(|size| size.convert(Unit::Count)?.0.as_u64());
                self.caches[level - 1] = size.unwrap_or(0).saturating_mul(factor);
                agent.piecewise.insert("hsa.cache_size".into());
                return agent.set("cache_size", Value::numbers(self.caches));
            }
            ("pool/", "Segment") => {
                let (segment, flags) = value
                    .split_once("; FLAGS:")
                    .map_or((value, None), |(segment, flags)| {
                        (segment, Some(flags.trim()))
                    });
                let bits = flags
                    .zip(catalogue::find("hsa.pool.*.global_flags"))
                    .and_then(|(flags, property)| values::convert(property, flags));
                self.take_role(
                    agent,
                    catalogue::hsa_pool_role(
                        &segment.to_lowercase(),
                        bits.as_ref().map(|(bits, _)| bits),
                    ),
                );
                flags
                    .into_iter()
                    .for_each(|flags| agent.put("pool/Flags", flags));
                return agent.put("pool/Segment", segment);
            }
            ("isa/", "Name") => self.take_role(agent, catalogue::hsa_isa_role(value).into()),
            _ => {}
        }
        // "49152(0xc000) KB" has its unit after the repeat in hex.
        let value = match value
            .split_once("(0x")
            .and_then(|(number, rest)| Some((number, rest.split_once(')')?.1)))
        {
            Some((number, unit)) => format!("{number}{unit}"),
            None => value.into(),
        };
        agent.put(&format!("{}{label}", self.object), &value);
    }

    fn take_role(&mut self, agent: &mut Sheet, role: String) {
        let earlier = self
            .roles
            .iter()
            .filter(|earlier| **earlier == role)
            .count();
        agent.role = catalogue::numbered_role(&role, earlier);
        self.roles.truncate(64);
        self.roles.push(role);
    }
}
