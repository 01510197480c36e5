//! The XML form.

use itertools::Itertools;
use quick_xml::events::{BytesStart, Event};
use schema::PciAddress;
use schema::join::Listing;

use super::command::AskedFor;
use super::log::Log;
use crate::error::ReadError;
use crate::import::importer::Importer;
use crate::import::paste::{is_elision, plain_field};
use crate::limits::MAX_DEPTH;

pub const IMPORTER: Importer = Importer {
    tool: "nvidia-smi -q -x",
    is_first_line: |line| line.contains(ROOT_TAG),
    is_own_line: |line| line.contains(ROOT_TAG) || line.starts_with("<gpu id="),
    read,
};

const ROOT_TAG: &str = "<nvidia_smi_log>";

/// The document as far as it has been read.
struct Document {
    log: Log,
    /// The open elements.
    path: Vec<String>,
    /// The text since the last tag.
    value: String,
    /// Something stands for elements that were left out.
    has_elision: bool,
}

/// Entities are never fetched or expanded, except for XML's own five.
fn read(text: &str) -> Result<Vec<Listing>, ReadError> {
    let start = text.find("<nvidia_smi_log").or(text.find("<gpu "));
    let start = start.unwrap_or(0);
    let mut reader = quick_xml::Reader::from_str(&text[start..]);
    reader.config_mut().allow_unmatched_ends = true;
    let mut document = Document {
        log: Log::new(),
        path: Vec::new(),
        value: String::new(),
        has_elision: false,
    };
    let mut is_closed = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) if document.path.len() > MAX_DEPTH => {
                return Err(ReadError::TooDeep);
            }
            Ok(Event::Start(element)) => {
                document.open(&element);
                is_closed = false;
            }
            Ok(Event::Text(text)) => document.value.push_str(&text),
            Ok(Event::Comment(text)) => document.has_elision |= is_elision(text.trim()),
            Ok(Event::GeneralRef(name)) => {
                let character = quick_xml::escape::resolve_xml_entity(&name);
                document.value.push_str(character.unwrap_or(""));
            }
            Ok(Event::End(element)) => {
                document.close();
                is_closed = document.path.is_empty();
                if element.name().as_ref() == "nvidia_smi_log" {
                    break;
                }
            }
            // A tag that never closes is where the text was cut.
            Ok(Event::Eof) | Err(quick_xml::Error::Syntax(_)) => break,
            Ok(_) => {}
            Err(error) => {
                let offset = start + reader.error_position() as usize;
                return Err(malformed(text, offset, &error));
            }
        }
    }
    let truncated = !is_closed || document.has_elision || lacks_gpus(&document.log, &text[..start]);
    Ok(vec![document.log.into_listing(truncated)])
}

/// `-i` leaves the count of attached GPUs as it is. Where no command tells, a few are taken to be chosen so, while most
/// of them are what is left when one has failed or was deleted.
fn lacks_gpus(log: &Log, before: &str) -> bool {
    let listed = u64::from(log.gpu_count());
    let Some(attached) = log.attached().filter(|attached| *attached != listed) else {
        return false;
    };
    match AskedFor::in_text(before) {
        _ if listed == 0 || listed > attached => true,
        AskedFor::EveryGpu => true,
        AskedFor::ChosenGpus => false,
        AskedFor::Unknown => 2 * listed > attached,
    }
}

impl Document {
    fn open(&mut self, element: &BytesStart) {
        self.has_elision |= self.value.lines().map(str::trim).any(is_elision);
        self.value.clear();
        let name = element.name().as_ref().to_string();
        if name == "gpu" {
            let id = element.try_get_attribute("id").ok().flatten();
            let id = id.as_ref().map(|id| id.value.as_ref());
            let is_address = |id: &&str| id.parse::<PciAddress>().is_ok();
            self.log.begin_gpu(id.filter(is_address));
        } else if name == "mig_device" {
            self.log.begin_slice();
        }
        self.path.push(name);
    }

    fn close(&mut self) {
        let path = self.path.iter().map(String::as_str).collect_vec();
        let below = |name| Some(&path[path.iter().rposition(|own| *own == name)? + 1..]);
        let value = plain_field(&self.value);
        // A process's name can hold anything.
        if is_elision(value) && below("process_info").is_none() {
            self.has_elision = true;
        } else if let Some(path) = below("mig_device") {
            self.log.add_to_slice(path, value);
        } else if let Some(path) = below("gpu") {
            self.log.add(path, value);
        } else if let Some(name) = path.last().filter(|name| Log::is_of_system(name)) {
            self.log.add_to_system(name, value);
        }
        self.path.pop();
        self.value.clear();
    }
}

fn malformed(text: &str, offset: usize, error: &quick_xml::Error) -> ReadError {
    let line_ends = text.bytes().take(offset).filter(|byte| *byte == b'\n');
    ReadError::Malformed {
        tool: IMPORTER.tool,
        line: line_ends.count() + 1,
        cause: error.to_string(),
    }
}
