//! One line of the text form, without what a reader or a pager put around it.

use super::log::Log;
use super::outline::Field;
use crate::import::importer::indent;
use crate::import::paste::plain_field;

/// The marks that have letters: the prompt of `more`, and HTML's emphasis.
const LETTERED_MARKS: [&str; 8] = [
    "More-", "b>", "i>", "u>", "em>", "strong>", "mark>", "code>",
];

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// `None` if the paste has lost its indentation, or a mark stands in it.
    pub indent: Option<usize>,
    pub name: &'a str,
    /// Empty for a heading.
    pub value: &'a str,
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str, is_indented: bool) -> Self {
        Self::behind_mark(text)
            .unwrap_or_else(|| Self::split(text, is_indented.then(|| indent(text))))
    }

    fn split(text: &'a str, indent: Option<usize>) -> Self {
        let (name, value) = text.split_once(':').unwrap_or((text, ""));
        Self {
            indent,
            name: plain_field(name),
            value: plain_field(value),
        }
    }

    /// One of the tool's lines after a mark such as `-->`. Unlike a remark, it has a space before its colon.
    fn behind_mark(text: &'a str) -> Option<Self> {
        let rest = without_mark(text);
        let (name, _) = rest.split_once(':')?;
        if rest.len() == text.trim_start().len() || !name.ends_with(' ') {
            return None;
        }
        let line = Self::split(rest, None);
        (!Field::named(line.name).is_empty() || Log::is_of_system(line.name)).then_some(line)
    }

    pub fn can_be_under(&self, heading_indent: Option<usize>) -> bool {
        let indents = self.indent.zip(heading_indent);
        indents.is_none_or(|(own, heading)| own > heading)
    }
}

fn without_mark(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|character: char| !character.is_alphabetic());
        match LETTERED_MARKS
            .iter()
            .find_map(|mark| text.strip_prefix(mark))
        {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// A row of the plain table, which has names such as "Processes:" too.
pub fn is_table_row(text: &str) -> bool {
    text.starts_with('|') && !text.contains(" : ")
}
