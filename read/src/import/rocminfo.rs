//! ROCm's rocminfo.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use schema::hsa::{isa_name, numbered, pool_name};
use schema::join::Listing;
use schema::keys::hsa;
use schema::{Key, SourceId, Value};

use super::builder::DeviceBuilder;
use super::device_list::DeviceList;
use super::importer::{Importer, indent};
use super::paste::{is_elision, plain_line};
use super::rocminfo_errors::{failure, is_failure_line};
use super::table::{self, Table};
use super::{numbers, values};
use crate::error::ReadError;

pub const IMPORTER: Importer = Importer {
    tool: "rocminfo",
    is_first_line: |line| line == "HSA System Attributes",
    is_own_line: |line| {
        line == "HSA Agents"
            || heading(line, "Agent ").is_some()
            || line.starts_with("Max Queue Number:")
            || is_failure_line(line)
    },
    read,
};

static AGENT: LazyLock<Table> = LazyLock::new(|| Table::new(SourceId::Hsa, &table::ROCMINFO));
static SYSTEM: LazyLock<Table> =
    LazyLock::new(|| Table::new(SourceId::Hsa, &table::ROCMINFO_SYSTEM));

/// The number in a line such as "Agent 2".
fn heading(line: &str, word: &str) -> Option<u32> {
    line.strip_prefix(word)?.parse().ok()
}

/// The number in an agent's heading, counted from 0.
fn agent_number(line: &str) -> Option<u32> {
    Some(heading(line.trim(), "Agent ")?.saturating_sub(1))
}

/// What the lines of an agent are about.
#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Agent,
    Pool,
    Isa,
    /// Lines were left out, and with them perhaps a heading.
    Unknown,
}

impl Section {
    /// A field name as the table has it. Pools and instruction sets reuse the agent's field names.
    fn qualify(self, field_name: &str) -> String {
        match self {
            Self::Agent | Self::Unknown => field_name.into(),
            Self::Pool => format!("pool/{field_name}"),
            Self::Isa => format!("isa/{field_name}"),
        }
    }
}

/// What the earlier lines of an agent mean for the next.
#[derive(Default)]
struct AgentState {
    section: Section,
    /// The field name that the x, y and z below it belong to.
    dimensions_field_name: Option<String>,
    /// How many pools and instruction sets have had each name.
    name_counts: HashMap<String, usize>,
    /// The number in the last pool's heading, and how many pools were read.
    pool_number: u32,
    pools_read: u32,
    cache_sizes: [u64; 4],
}

struct Parser {
    agents: DeviceList,
    system: DeviceBuilder,
    state: AgentState,
    /// The numbers of all agents' headings in the text.
    agent_numbers: HashSet<u32>,
    has_ended: bool,
}

fn read(text: &str) -> Result<Vec<Listing>, ReadError> {
    let mut parser = Parser {
        agents: DeviceList::new(&AGENT),
        system: DeviceBuilder::new(&SYSTEM),
        state: AgentState::default(),
        agent_numbers: text.lines().filter_map(agent_number).collect(),
        has_ended: false,
    };
    for line in text.lines().map(plain_line) {
        parser.add_line(line.trim(), indent(&line) > 0);
    }
    let failure = failure(text);
    let has_only_false_alarm = text.lines().any(|line| is_failure_line(line.trim()));
    if failure.is_none() && parser.agents.is_empty() && has_only_false_alarm {
        return Ok(Vec::new());
    }
    parser.agents.settle_excerpt();
    restore_gpu_type(&mut parser.agents);
    number_within_types(&mut parser.agents);
    let is_cut_off = !parser.has_ended && !ends_with_whole_agent(text) && failure.is_none();
    let mut listing = parser.agents.into_listing(is_cut_off);
    listing.source.properties = parser.system.to_values();
    if let Some(failure) = failure {
        failure.record(&mut listing.source);
    }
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

fn is_cpu(agent: &DeviceBuilder) -> bool {
    agent.get(hsa::DEVICE).and_then(Value::as_text) == Some("cpu")
}

/// Instruction sets reuse some of an agent's field names. They have a "Name" too, which `is_isa_target` tells apart.
fn only_an_agent_has(field_name: &str) -> bool {
    let an_isa_has_it = field_name != "Name" && AGENT.has(&Section::Isa.qualify(field_name));
    AGENT.key(field_name).is_some() && !an_isa_has_it
}

impl Parser {
    fn add_line(&mut self, line: &str, is_indented: bool) {
        if line == "HSA Agents" {
            // Bug reports often start with the names alone, from `rocminfo | grep Name`.
            self.agents = DeviceList::new(&AGENT);
        } else if let Some(number) = agent_number(line) {
            self.agents.begin_numbered(number);
            self.state = AgentState::default();
            self.has_ended = false;
        } else if self.has_ended {
            // What follows is the shell's, or a person's.
        } else if let Some(number) = heading(line, "Pool ") {
            self.begin_pool(number);
        } else if heading(line, "ISA ").is_some() || line == "ISA Info:" {
            self.state.enter(Section::Isa);
            self.forget_instance();
        } else if line.starts_with("*** Done") {
            self.has_ended = true;
        } else if is_elision(line) {
            self.elide();
        } else if line.starts_with("amdgcn-") {
            // The name was wrapped onto a line of its own.
            self.add_value("Name", line, is_indented);
        } else if line == "Name:" && self.state.section == Section::Isa {
            // Its value is on the next line.
        } else if let Some(("x" | "y" | "z", size)) = line.split_once(' ') {
            self.add_dimension(size);
        } else if let Some((field_name, value)) = line.split_once(':') {
            // Some field names end in two colons.
            let value = value.trim_start_matches(':').trim();
            self.add_value(field_name, value, is_indented);
        }
    }

    fn elide(&mut self) {
        let next_number = self.agents.last_number.map(|last| last.saturating_add(1));
        let is_same_agent = next_number.is_some_and(|next| self.agent_numbers.contains(&next));
        self.agents.elide(is_same_agent);
        if !is_same_agent {
            self.state = AgentState::default();
        }
        self.state.enter(Section::Unknown);
        self.forget_instance();
    }

    /// Lines of a pool or an instruction set are dropped until one gives it its name.
    fn forget_instance(&mut self) {
        if !self.agents.is_empty() {
            self.agents.current().instance.clear();
        }
    }

    fn begin_pool(&mut self, number: u32) {
        if number <= self.state.pool_number || self.state.section == Section::Isa {
            self.begin_excerpt();
        }
        self.state.enter(Section::Pool);
        self.state.pool_number = number;
        self.forget_instance();
    }

    /// For lines that cannot be the last agent's, though no heading came before them.
    fn begin_excerpt(&mut self) {
        self.agents.elide(false);
        self.state = AgentState::default();
    }

    fn add_dimension(&mut self, size: &str) {
        if let Some(field_name) = &self.state.dimensions_field_name {
            self.state.add_line(self.agents.current(), field_name, size);
        }
    }

    fn add_value(&mut self, field_name: &str, value: &str, is_indented: bool) {
        if SYSTEM.has(field_name) {
            return self.system.add_line(field_name, value);
        }
        let is_of_isa = field_name == "Name" && is_isa_target(value);
        if is_of_isa {
            self.begin_isa(value);
        } else if self.is_of_next_agent(field_name) {
            self.begin_excerpt();
        }
        // An agent has one name, which comes first, and one type.
        let is_other_agent = match AGENT.key(field_name) {
            Some(hsa::NAME) => !is_of_isa,
            Some(hsa::DEVICE) => self.agents.last().is_some_and(|last| last.has(hsa::DEVICE)),
            _ => false,
        };
        if is_other_agent {
            self.agents.keep_excerpt();
        }
        // After a gap, the first field that only an agent has tells where the text goes on.
        if self.state.section == Section::Unknown && only_an_agent_has(field_name) {
            self.state.enter(Section::Agent);
        }
        let is_known = AGENT.has(field_name) || AGENT.has(&self.state.section.qualify(field_name));
        if is_known || (is_indented && !self.agents.is_empty()) {
            self.state
                .add_value(self.agents.current(), field_name, value);
        }
    }

    /// An instruction set names its GPU's target, which tells whose the lines since a gap are.
    fn begin_isa(&mut self, name: &str) {
        if !self.agents.is_empty() && is_cpu(self.agents.current()) {
            self.begin_excerpt();
        }
        self.state.enter(Section::Isa);
        let (Some(last), Some(excerpt)) = (self.agents.last(), self.agents.excerpt()) else {
            return;
        };
        let own_name = last.get(hsa::NAME).and_then(Value::as_text);
        let target = name
            .split_once("--")
            .and_then(|(_, target)| target.split(':').next());
        let is_chips_target = target.is_some_and(|target| !target.contains("generic"));
        let nodes = last.get(hsa::NODE).zip(excerpt.get(hsa::DRIVER_NODE_ID));
        let is_other_node = nodes.is_some_and(|(own, other)| own != other);
        if is_cpu(last)
            || is_other_node
            || self.agents.excerpt_repeats()
            || (is_chips_target && own_name.is_some() && own_name != target)
        {
            self.agents.keep_excerpt();
        } else if is_chips_target && own_name == target {
            self.agents.merge_excerpt();
        }
    }

    /// People leave out lines, and with them an agent's heading. Its own fields come once, and before its pools.
    fn is_of_next_agent(&mut self, field_name: &str) -> bool {
        if self.agents.is_empty() || AGENT.key(field_name).is_none() {
            return false;
        }
        match self.state.section {
            Section::Isa | Section::Unknown if !only_an_agent_has(field_name) => false,
            Section::Isa | Section::Pool => true,
            Section::Agent | Section::Unknown => self.agents.current().is_repeated(field_name),
        }
    }
}

impl AgentState {
    fn enter(&mut self, section: Section) {
        self.section = section;
        self.dimensions_field_name = None;
    }

    fn add_value(&mut self, agent: &mut DeviceBuilder, field_name: &str, value: &str) {
        /// It is copied for each line below it.
        const MAX_FIELD_NAME_BYTES: usize = 100;
        if field_name.ends_with("Dimension") && field_name.len() <= MAX_FIELD_NAME_BYTES {
            self.dimensions_field_name = Some(field_name.into());
            return;
        }
        match (self.section, field_name) {
            (Section::Agent, "L1") => return self.set_cache_size(agent, 0, value),
            (Section::Agent, "L2") => return self.set_cache_size(agent, 1, value),
            (Section::Agent, "L3") => return self.set_cache_size(agent, 2, value),
            (Section::Agent, "L4") => return self.set_cache_size(agent, 3, value),
            (Section::Pool, "Segment") => return self.name_pool(agent, value),
            // Every figure of a pool is in KB. One without its unit is the start of a broken line.
            (Section::Pool, _) if value.starts_with(char::is_numeric) && !value.contains("KB") => {
                return;
            }
            (Section::Isa, "Name") => self.begin_instance(agent, isa_name(value).into()),
            _ => {}
        }
        self.add_line(agent, field_name, &without_hex(value));
    }

    /// Adds a line, unless it is not known which part of the agent it is about.
    fn add_line(&self, agent: &mut DeviceBuilder, field_name: &str, value: &str) {
        let is_placed = match self.section {
            Section::Agent => true,
            Section::Pool | Section::Isa => !agent.instance.is_empty(),
            Section::Unknown => false,
        };
        if is_placed {
            agent.add_line(&self.section.qualify(field_name), value);
        }
    }

    fn set_cache_size(&mut self, agent: &mut DeviceBuilder, position: usize, value: &str) {
        let size = numbers::first_unsigned(value).unwrap_or(0);
        self.cache_sizes[position] = size.saturating_mul(1024);
        agent.set_accumulated(hsa::CACHE_SIZE, Value::numbers(self.cache_sizes));
    }

    /// From "GLOBAL; FLAGS: COARSE GRAINED" or "GROUP".
    fn name_pool(&mut self, agent: &mut DeviceBuilder, value: &str) {
        let (segment, flags) = match value.split_once("; FLAGS:") {
            Some((segment, flags)) => (segment, Some(flags.trim())),
            None => (value, None),
        };
        self.pools_read = self.pools_read.saturating_add(1);
        // Global pools with the same flags are told apart by their order, which is lost with an earlier one.
        if flags.is_some() && self.pools_read != self.pool_number {
            return agent.instance.clear();
        }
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
