//! The text form: finds each GPU's lines, and tells whether any are missing.

use std::cmp::Ordering;

use itertools::Itertools;
use schema::PciAddress;
use schema::join::Listing;

use super::command::AskedFor;
use super::line::{Line, is_table_row};
use super::log::Log;
use super::outline::{Field, MIG_DEVICE, PROCESSES};
use super::placement::{Place, Placement};
use super::unread::UnreadLine;
use crate::error::ReadError;
use crate::import::importer::Importer;
use crate::import::paste::{is_elision, plain_field};
use crate::limits::MAX_DEVICES;

pub const IMPORTER: Importer = Importer {
    tool: "nvidia-smi -q",
    is_first_line: |line| line.starts_with(TITLE),
    is_own_line: |line| {
        let has_field = |name: &str| {
            let after_name = line.strip_prefix(name).map(str::trim_start);
            after_name.is_some_and(|rest| rest.starts_with(':'))
        };
        has_field("Attached GPUs") || has_field("Product Brand") || gpu_heading(line).is_some()
    },
    read,
};

const TITLE: &str = "==============NVSMI LOG";
const PRODUCT_NAME: &str = "Product Name";
/// The first line under each GPU's heading in `nvidia-smi vgpu -q`.
const ACTIVE_VGPUS: &str = "Active vGPUs";

/// The lines of one GPU.
#[derive(Default)]
struct Block<'a> {
    bus_id: Option<&'a str>,
    /// Lines that are indented less than this are the shell's or someone's remarks.
    least_indent: Option<usize>,
    placement: Placement<'a>,
    last_field: Option<Field>,
    unread: Vec<UnreadLine<'a>>,
    is_of_vgpus: bool,
}

impl<'a> Block<'a> {
    fn add(&mut self, whole: &'a str, line: Line<'a>) {
        let field = self.placement.add(line);
        self.last_field = field.or(self.last_field);
        // Where a line break is lost, the next line looks like a remark on this one.
        let may_be_two_lines = whole.matches(" : ").count() > 1
            || (field.is_some_and(Field::is_section) && !line.value.is_empty());
        if field.is_none() || may_be_two_lines {
            self.add_unread(whole);
        }
    }

    fn add_unread(&mut self, text: &'a str) {
        let after = self.last_field;
        self.unread.push(UnreadLine { text, after });
    }

    fn may_hide_fault(&self, branch: u32) -> bool {
        let mut unread = self.unread.iter();
        unread.any(|line| line.may_hide_fault(&self.placement, branch))
    }
}

/// The text as far as it has been read.
#[derive(Default)]
struct Blocks<'a> {
    blocks: Vec<Block<'a>>,
    /// Lines of a GPU have followed a mark for lines that were left out.
    has_elision: bool,
    is_after_elision: bool,
    /// There is a heading for each attached GPU, so no line starts one.
    has_every_heading: bool,
    /// The last line of a GPU is followed by an empty one, as the tool prints it.
    is_after_empty_line: bool,
}

fn read(text: &str) -> Result<Vec<Listing>, ReadError> {
    // What stands before the title is the shell's, or other commands'.
    let (before, text) = text.split_at(text.find(TITLE).unwrap_or(0));
    let mut log = Log::new();
    let mut found = find_blocks(text, &mut log)?;
    if !found.blocks.is_empty() && found.blocks.iter().all(|block| block.is_of_vgpus) {
        return Err(ReadError::WrongChoice {
            what: "the list from nvidia-smi vgpu -q",
            command: "nvidia-smi -q -x",
        });
    }
    found.blocks.retain(|block| !block.is_of_vgpus);
    let branch = log.driver_branch().unwrap_or(0);
    for block in &mut found.blocks {
        block.placement.doubt_lines_before_gaps(branch);
        record(block, &mut log);
    }
    let has_its_gpus = match log
        .attached()
        .map(|count| count.cmp(&(found.blocks.len() as u64)))
    {
        None | Some(Ordering::Equal) => true,
        Some(Ordering::Greater) => match AskedFor::in_text(before) {
            AskedFor::EveryGpu => false,
            AskedFor::ChosenGpus => true,
            AskedFor::Unknown => found.is_one_whole_gpu(branch),
        },
        Some(Ordering::Less) => false,
    };
    Ok(vec![
        log.into_listing(!has_its_gpus || !found.are_whole(branch)),
    ])
}

/// Gives the log the lines of the whole system, and returns those of each GPU.
fn find_blocks<'a>(text: &'a str, log: &mut Log) -> Result<Blocks<'a>, ReadError> {
    let is_indented = is_indented(text);
    let headings = text.lines().filter_map(gpu_heading).count() as u64;
    let mut found = Blocks::default();
    for whole in text.lines().filter(|line| !is_table_row(line)) {
        let line = Line::parse(whole, is_indented);
        if found.blocks.len() > MAX_DEVICES {
            return Err(ReadError::TooManyDevices);
        } else if let Some(bus_id) = gpu_heading(whole) {
            found.begin_gpu(Some(bus_id), line.indent.map(|indent| indent + 1));
        } else if Log::is_of_system(line.name) {
            log.add_to_system(line.name, line.value);
            found.has_every_heading = log.attached().is_some_and(|count| count <= headings);
        } else if !(found.has_every_heading && found.is_past_gpu()) {
            found.add(whole, line);
        }
    }
    Ok(found)
}

/// The address in `GPU 00000000:18:00.0`.
fn gpu_heading(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '*', '`']);
    let address = plain_field(line.strip_prefix("GPU ")?);
    address.parse::<PciAddress>().is_ok().then_some(address)
}

/// Whether the sections' lines are indented further than their headings. Chats and web pages make all alike.
fn is_indented(text: &str) -> bool {
    let lines = text.lines().map(|line| Line::parse(line, true));
    let known = lines.filter(|line| !Field::named(line.name).is_empty());
    let below_headings = known
        .tuple_windows()
        .filter(|(heading, _)| heading.value.is_empty());
    let (deeper, others): (Vec<_>, Vec<_>) = below_headings
        .map(|(heading, line)| line.indent > heading.indent)
        .partition(|is_deeper| *is_deeper);
    deeper.len() > others.len()
}

impl<'a> Blocks<'a> {
    fn begin_gpu(&mut self, bus_id: Option<&'a str>, least_indent: Option<usize>) {
        self.has_elision |= self.is_after_elision;
        self.is_after_empty_line = false;
        self.blocks.push(Block {
            bus_id,
            least_indent,
            ..Block::default()
        });
    }

    /// Whether the last GPU has had its processes, which come last, and the empty line after them.
    fn is_past_gpu(&self) -> bool {
        let last = self.blocks.last();
        self.is_after_empty_line && last.is_some_and(|gpu| gpu.placement.has(PROCESSES))
    }

    fn add(&mut self, whole: &'a str, line: Line<'a>) {
        let fields = Field::named(line.name);
        let is_known = !fields.is_empty();
        // Other tools, and prose, have lines such as "Name: …" too.
        let is_of_gpu = fields.iter().any(|field| field.section().is_none());
        if self.blocks.is_empty() && is_of_gpu && !self.has_every_heading {
            self.begin_gpu(None, line.indent);
        }
        let is_past_gpu = self.is_past_gpu();
        let Some(block) = self.blocks.last_mut() else {
            return;
        };
        let is_inside = line.indent >= block.least_indent && !is_past_gpu;
        if whole.trim().is_empty() {
            self.is_after_empty_line = true;
        } else if line.name == ACTIVE_VGPUS {
            block.is_of_vgpus = true;
        } else if block.is_of_vgpus {
            // These lines have a GPU's field names, and are of its guests.
        } else if !is_known && line.value.is_empty() && is_elision(whole.trim()) {
            self.is_after_elision = true;
            block.placement.close_sections();
        } else if is_known || (is_inside && is_field_name(line.name)) {
            self.has_elision |= self.is_after_elision;
            self.is_after_empty_line = false;
            if !self.has_every_heading && block.placement.is_of_next_gpu(&line) {
                let least_indent = block.least_indent;
                self.begin_gpu(None, least_indent);
            }
            if let Some(block) = self.blocks.last_mut() {
                block.add(whole, line);
            }
        } else if !is_past_gpu {
            block.add_unread(whole);
        }
    }

    fn are_whole(&self, branch: u32) -> bool {
        let placements = || self.blocks.iter().map(|block| &block.placement);
        let has_gap = |placement: &Placement| {
            let mut places = placement.lines.iter();
            placement.lacks_heading || places.any(|(_, place)| matches!(place, Place::InDoubt))
        };
        let lacks_gpu_heading = self.blocks.iter().skip(1).any(|gpu| gpu.bus_id.is_none());
        let may_hide_fault = self.blocks.iter().any(|gpu| gpu.may_hide_fault(branch));
        if self.has_elision || lacks_gpu_heading || may_hide_fault || placements().any(has_gap) {
            return false;
        }
        if placements().any(|gpu| gpu.has(PRODUCT_NAME)) {
            return placements().all(|gpu| gpu.has(PRODUCT_NAME) && gpu.has(PROCESSES));
        }
        // With `-d` the tool prints some sections only. The name is in none of them, and nothing marks their end.
        let ends_with_section = |gpu: &Placement| match gpu.lines.last() {
            Some((line, Place::Known(field))) => {
                !line.value.is_empty()
                    && (field.section().is_none() || field.can_end_section(branch))
            }
            Some((line, _)) => !line.value.is_empty(),
            None => false,
        };
        let sections = |gpu: &Placement| gpu.known().map(Field::outermost).dedup().collect_vec();
        !self.is_after_elision
            && !self.blocks.is_empty()
            && self.blocks.iter().all(|gpu| gpu.bus_id.is_some())
            && placements().all(ends_with_section)
            && placements().map(sections).all_equal()
    }

    /// `-i` leaves the count of attached GPUs as it is. One GPU that has all its lines, and the empty one after them,
    /// is taken to be chosen so.
    fn is_one_whole_gpu(&self, branch: u32) -> bool {
        let [only] = &self.blocks[..] else {
            return false;
        };
        // Releases differ a little in their order, a section may be "N/A" as a whole, and `-d` leaves some out.
        let mut neighbours = only.placement.known().tuple_windows();
        let skips_lines = only.placement.has(PRODUCT_NAME)
            && neighbours.any(|(one, next)| {
                one < next && !one.is_section() && !one.can_precede(next, branch)
            });
        only.bus_id.is_some() && !skips_lines && self.is_after_empty_line && !self.is_after_elision
    }
}

/// The tool's names are short and have capitals, unlike most remarks.
fn is_field_name(name: &str) -> bool {
    let has_capital = name.chars().take(2).any(char::is_uppercase);
    has_capital && name.starts_with(char::is_alphabetic) && name.len() <= 64
}

fn record(block: &Block, log: &mut Log) {
    log.begin_gpu(block.bus_id);
    for (line, place) in &block.placement.lines {
        let path = match place {
            Place::Known(field) => field.path(),
            Place::Unknown(sections) => [&sections[..], &[line.name]].concat(),
            Place::InDoubt => {
                log.add_only_if_error(&[line.name], line.value);
                continue;
            }
        };
        match path[..] {
            [MIG_DEVICE] if line.value.is_empty() => log.begin_slice(),
            [MIG_DEVICE, _, ..] => log.add_to_slice(&path[1..], line.value),
            _ => log.add(&path, line.value),
        }
    }
}
