//! ROCm's rocminfo.

use std::collections::HashMap;
use std::sync::LazyLock;

use schema::hsa::{isa_name, numbered, pool_name};
use schema::join::Listing;
use schema::keys::hsa;
use schema::{Key, SourceId, Value};

use super::builder::DeviceBuilder;
use super::device_list::DeviceList;
use super::importer::{Importer, indent};
use super::table::{self, Table};
use super::{numbers, values};
use crate::error::ReadError;

pub const IMPORTER: Importer = Importer {
    tool: "rocminfo",
    is_first_line: |line| line == "HSA System Attributes",
    is_own_line: |line| {
        line == "HSA Agents" || is_heading(line, "Agent ") || line.starts_with("Max Queue Number:")
    },
    read,
};

static AGENT: LazyLock<Table> = LazyLock::new(|| Table::new(SourceId::Hsa, &table::ROCMINFO));
static SYSTEM: LazyLock<Table> =
    LazyLock::new(|| Table::new(SourceId::Hsa, &table::ROCMINFO_SYSTEM));

/// Whether a line is a word and a number, such as "Agent 2".
fn is_heading(line: &str, word: &str) -> bool {
    line.strip_prefix(word)
        .is_some_and(|number| number.parse::<u32>().is_ok())
}

/// What the lines of an agent are about.
#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Agent,
    Pool,
    Isa,
}

impl Section {
    /// A field name as the table has it. Pools and instruction sets reuse the agent's field names.
    fn qualify(self, field_name: &str) -> String {
        match self {
            Self::Agent => field_name.into(),
            Self::Pool => format!("pool/{field_name}"),
            Self::Isa => format!("isa/{field_name}"),
        }
    }
}

/// What the earlier lines of an agent mean for the next.
#[derive(Default)]
struct AgentState<'a> {
    section: Section,
    /// The field name that the x, y and z below it belong to.
    dimensions_field_name: Option<&'a str>,
    /// How many pools and instruction sets have had each name.
    name_counts: HashMap<String, usize>,
    cache_sizes: [u64; 4],
}

struct Parser<'a> {
    agents: DeviceList,
    system: DeviceBuilder,
    state: AgentState<'a>,
    has_ended: bool,
}

fn read(text: &str) -> Result<Vec<Listing>, ReadError> {
    let mut parser = Parser {
        agents: DeviceList::new(&AGENT),
        system: DeviceBuilder::new(&SYSTEM),
        state: AgentState::default(),
        has_ended: false,
    };
    for line in text.lines() {
        parser.add_line(line.trim(), indent(line) > 0);
    }
    restore_gpu_type(&mut parser.agents);
    number_within_types(&mut parser.agents);
    let truncated = !parser.has_ended && !ends_with_whole_agent(text);
    let mut listing = parser.agents.into_listing(truncated);
    listing.source.properties = parser.system.to_values();
    Ok(vec![listing])
}

/// Whether a name is a target such as "amdgcn-amd-amdhsa--gfx942" or, in early releases, "AMD:AMDGPU:8:0:3".
fn is_isa_target(name: &str) -> bool {
    name.contains("-amdhsa") || name.contains(":AMDGPU:")
}

/// A paste may lack an agent's "Device Type" line. Only a GPU has an AMDGCN instruction set.
fn restore_gpu_type(agents: &mut DeviceList) {
    let is_amdgcn = |(key, value): (Key, &Value)| {
        let name = value.as_text().unwrap_or("");
        hsa::isa::NAME.matches(key) && name.starts_with("amdgcn-")
    };
    for agent in &mut agents.devices {
        if !agent.has(hsa::DEVICE) && agent.values().any(is_amdgcn) {
            agent.set(hsa::DEVICE, "gpu");
        }
    }
}

/// CPUs and GPUs are each counted from 0.
fn number_within_types(agents: &mut DeviceList) {
    let mut counts: HashMap<Option<Value>, usize> = HashMap::new();
    for agent in &mut agents.devices {
        let count = counts.entry(agent.get(hsa::DEVICE).cloned()).or_default();
        agent.set(hsa::INDEX, *count);
        *count += 1;
    }
}

/// An excerpt that ends with a GPU's last line has lost nothing but "*** Done ***".
fn ends_with_whole_agent(text: &str) -> bool {
    let mut last_lines = text.trim_end().rsplit('\n').take(3);
    text.ends_with('\n') && last_lines.any(|line| line.contains("FBarrier Max Size"))
}

impl<'a> Parser<'a> {
    fn add_line(&mut self, line: &'a str, is_indented: bool) {
        if is_heading(line, "Agent ") {
            self.begin_agent();
        } else if is_heading(line, "Pool ") {
            self.state.section = Section::Pool;
        } else if is_heading(line, "ISA ") {
            self.state.section = Section::Isa;
        } else if line.starts_with("*** Done") {
            self.has_ended = true;
        } else if let Some((axis @ ("x" | "y" | "z"), size)) = line.split_once(' ') {
            self.add_dimension(axis, size);
        } else if let Some((field_name, value)) = line.split_once(':') {
            // Some field names end in two colons.
            self.add_value(
                field_name,
                value.trim_start_matches(':').trim(),
                is_indented,
            );
        }
    }

    fn begin_agent(&mut self) {
        self.agents.begin();
        self.state = AgentState::default();
        self.has_ended = false;
    }

    fn add_dimension(&mut self, axis: &str, size: &str) {
        if self.agents.is_empty() {
            return;
        }
        let field_name = match self.state.dimensions_field_name {
            Some(field_name) => self.state.section.qualify(field_name),
            None => axis.into(),
        };
        self.agents.current().add_line(&field_name, size);
    }

    fn add_value(&mut self, field_name: &'a str, value: &str, is_indented: bool) {
        if SYSTEM.has(field_name) {
            self.system.add_line(field_name, value);
            return;
        }
        if self.is_of_next_agent(field_name, value) {
            self.begin_agent();
        }
        let is_known = AGENT.has(field_name) || AGENT.has(&self.state.section.qualify(field_name));
        let is_within_agent = is_indented && !self.agents.is_empty() && !self.has_ended;
        if is_known || is_within_agent {
            self.state
                .add_value(self.agents.current(), field_name, value);
        }
    }

    /// People leave out lines, and with them an agent's heading. An agent has one name and one type.
    fn is_of_next_agent(&self, field_name: &str, value: &str) -> bool {
        let is_repeated = |agent: &DeviceBuilder| agent.is_repeated(field_name);
        let is_single = match AGENT.key(field_name) {
            Some(hsa::NAME) => !is_isa_target(value),
            Some(hsa::DEVICE) => true,
            _ => false,
        };
        is_single && self.agents.last().is_some_and(is_repeated)
    }
}

impl<'a> AgentState<'a> {
    fn add_value(&mut self, agent: &mut DeviceBuilder, field_name: &'a str, value: &str) {
        /// It is copied for each line below it.
        const MAX_FIELD_NAME_BYTES: usize = 100;
        if field_name.ends_with("Dimension") && field_name.len() <= MAX_FIELD_NAME_BYTES {
            self.dimensions_field_name = Some(field_name);
            return;
        }
        match (self.section, field_name) {
            (Section::Agent, "L1") => return self.set_cache_size(agent, 0, value),
            (Section::Agent, "L2") => return self.set_cache_size(agent, 1, value),
            (Section::Agent, "L3") => return self.set_cache_size(agent, 2, value),
            (Section::Agent, "L4") => return self.set_cache_size(agent, 3, value),
            (Section::Pool, "Segment") => return self.begin_pool(agent, value),
            (Section::Isa, "Name") => self.begin_instance(agent, isa_name(value).into()),
            (_, "ISA Info") => self.section = Section::Agent,
            _ => {}
        }
        agent.add_line(&self.section.qualify(field_name), &without_hex(value));
    }

    fn set_cache_size(&mut self, agent: &mut DeviceBuilder, position: usize, value: &str) {
        let size = numbers::first_unsigned(value).unwrap_or(0);
        self.cache_sizes[position] = size.saturating_mul(1024);
        agent.set_accumulated(hsa::CACHE_SIZE, Value::numbers(self.cache_sizes));
    }

    /// From "GLOBAL; FLAGS: COARSE GRAINED" or "GROUP".
    fn begin_pool(&mut self, agent: &mut DeviceBuilder, value: &str) {
        let (segment, flags) = match value.split_once("; FLAGS:") {
            Some((segment, flags)) => (segment, Some(flags.trim())),
            None => (value, None),
        };
        let flag_names = flags
            .and_then(|flags| values::convert(hsa::pool::GLOBAL_FLAGS.listed(), flags))
            .map(|converted| converted.value);
        // The name becomes one part of each of the pool's keys.
        let segment_name = format!("{:.32}", segment.to_lowercase().replace('.', "_"));
        self.begin_instance(agent, pool_name(&segment_name, flag_names.as_ref()));
        if let Some(flags) = flags {
            agent.add_line("pool/Flags", flags);
        }
        agent.add_line("pool/Segment", segment);
    }

    fn begin_instance(&mut self, agent: &mut DeviceBuilder, name: String) {
        let count = self.name_counts.entry(name.clone()).or_default();
        agent.instance = numbered(&name, *count);
        *count += 1;
    }
}

/// "49152 KB" for "49152(0xc000) KB", so that the unit follows its number.
fn without_hex(value: &str) -> String {
    if let Some((number, rest)) = value.split_once("(0x")
        && let Some((_, unit)) = rest.split_once(')')
    {
        return format!("{number}{unit}");
    }
    value.into()
}
