//! Finds the section that each line of one GPU belongs to, though indentation, headings or other lines may be missing.
//!
//! A name such as "Total" means nothing without its section. Where that is in doubt the line is not read.

use std::collections::HashSet;

use itertools::Itertools;

use super::line::Line;
use super::outline::{Field, MIG_DEVICE, PROCESSES};

#[derive(Clone)]
pub enum Place<'a> {
    Known(Field),
    /// The outline lacks the line. These are the sections around it.
    Unknown(Vec<&'a str>),
    /// The line can be of several sections.
    InDoubt,
}

impl Place<'_> {
    fn field(&self) -> Option<Field> {
        match self {
            Self::Known(field) => Some(*field),
            _ => None,
        }
    }
}

/// The lines of one GPU.
#[derive(Default)]
pub struct Placement<'a> {
    pub lines: Vec<(Line<'a>, Place<'a>)>,
    /// A line came without the heading of its section.
    pub lacks_heading: bool,
    /// The known lines around the last one, outermost first, each with its indentation.
    open: Vec<(Field, Option<usize>)>,
    /// A heading that the outline lacks, while lines can be under it. It may as well be someone's remark.
    unknown_heading: Option<Line<'a>>,
    seen: HashSet<Field>,
}

impl<'a> Placement<'a> {
    /// The line's field, if the outline has it there.
    pub fn add(&mut self, line: Line<'a>) -> Option<Field> {
        let fields = Field::named(line.name);
        let place = match self.in_open_section(&line, fields) {
            Some(field) => self.open(field, &line),
            None if fields.is_empty() || self.is_under_unknown_heading(&line) => self.unknown(line),
            None => self.outside_its_section(&line, fields),
        };
        let field = place.field();
        self.lines.push((line, place));
        field
    }

    /// Whether the line repeats one that a GPU has only once.
    pub fn is_of_next_gpu(&self, line: &Line) -> bool {
        let fields = Field::named(line.name);
        told_by_name(fields).is_some_and(|field| self.seen.contains(&field))
            && !self.is_under_unknown_heading(line)
            && self.in_open_section(line, fields).is_none()
    }

    fn is_under_unknown_heading(&self, line: &Line) -> bool {
        self.unknown_heading
            .is_some_and(|heading| line.can_be_under(heading.indent))
    }

    /// After lines were left out, the last heading says nothing of the lines that follow.
    pub fn close_sections(&mut self) {
        self.open.clear();
        self.unknown_heading = None;
    }

    /// The field that the innermost open section still lacks, or else one of the GPU itself.
    fn in_open_section(&self, line: &Line, fields: &[Field]) -> Option<Field> {
        let around = self.open.iter().rev();
        let around = around.filter(|(_, indent)| line.can_be_under(*indent));
        let is_indented_under_unknown =
            self.is_under_unknown_heading(line) && line.indent.is_some();
        let of_gpu = (!is_indented_under_unknown).then_some(None);
        let mut sections = around.map(|(section, _)| Some(*section)).chain(of_gpu);
        sections.find_map(|section| {
            let is_next = |field: &Field| field.section() == section && !self.seen.contains(field);
            fields.iter().copied().find(is_next)
        })
    }

    fn open(&mut self, field: Field, line: &Line) -> Place<'a> {
        let depth = field.and_sections().count() - 1;
        self.open.truncate(depth);
        self.open.push((field, line.indent));
        self.unknown_heading = None;
        // There are any number of slices and of processes.
        if field.name() == MIG_DEVICE {
            self.seen.retain(|seen| seen.outermost() != field);
        } else if field
            .section()
            .is_none_or(|section| section.name() != PROCESSES)
        {
            self.seen.insert(field);
        }
        Place::Known(field)
    }

    fn unknown(&mut self, line: Line<'a>) -> Place<'a> {
        self.unknown_heading
            .take_if(|heading| !line.can_be_under(heading.indent));
        let deepest_indent = self.unknown_heading.map_or(line.indent, |own| own.indent);
        let around = self.open.iter().filter(|(field, indent)| match indent {
            Some(_) => *indent < deepest_indent,
            None => field.section().is_none(),
        });
        let sections = around.filter(|(field, _)| field.is_section());
        let sections = sections.map(|(field, _)| field.name());
        let place = Place::Unknown(
            sections
                .chain(self.unknown_heading.map(|heading| heading.name))
                .collect(),
        );
        if line.value.is_empty() && (self.unknown_heading.is_none() || line.indent.is_none()) {
            self.unknown_heading = Some(line);
        }
        place
    }

    fn outside_its_section(&mut self, line: &Line, fields: &[Field]) -> Place<'a> {
        self.lacks_heading = true;
        self.close_sections();
        let Some(field) = told_by_name(fields).filter(|field| !self.seen.contains(field)) else {
            return Place::InDoubt;
        };
        self.open = field.and_sections().map(|own| (own, None)).collect();
        self.open.reverse();
        self.open(field, line)
    }

    /// Where lines are missing without a mark, the lines before the gap may be the end of a later section: with
    /// "Volatile" left and "Aggregate" gone, lifetime counts stand under the wrong heading. Such lines are put in doubt.
    pub fn doubt_lines_before_gaps(&mut self, branch: u32) {
        let is_known = |(_, place): &&mut (Line, Place)| !matches!(place, Place::Unknown(_));
        // What the line after this one is, or may be.
        let mut next: Vec<Field> = Vec::new();
        for (line, place) in self.lines.iter_mut().filter(is_known).rev() {
            let leads_on = |field: &Field| next.iter().any(|next| field.can_precede(*next, branch));
            let namesakes = Field::named(line.name);
            let fitting = || namesakes.iter().copied().filter(leads_on).collect_vec();
            next = match *place {
                Place::Known(field) if namesakes.len() == 1 || leads_on(&field) => vec![field],
                Place::Known(field) if field.outermost().name() == PROCESSES => vec![field],
                Place::Known(field) if fitting().is_empty() => vec![field],
                Place::Known(_) => {
                    *place = Place::InDoubt;
                    fitting()
                }
                _ => namesakes.to_vec(),
            };
        }
    }

    pub fn known(&self) -> impl Iterator<Item = Field> {
        self.lines.iter().filter_map(|(_, place)| place.field())
    }

    pub fn has_field(&self, field: Field) -> bool {
        self.seen.contains(&field)
    }

    /// Whether the GPU has had this line, outside any section.
    pub fn has(&self, name: &str) -> bool {
        let mut fields = Field::named(name).iter();
        fields.any(|field| field.section().is_none() && self.seen.contains(field))
    }
}

/// The field that a name stands for without a heading. A slice's lines need the one that parts it from the slice before.
fn told_by_name(fields: &[Field]) -> Option<Field> {
    let field = match fields {
        [only] => Some(*only),
        _ => fields.iter().copied().find(|own| own.section().is_none()),
    };
    field.filter(|field| field.outermost().name() != MIG_DEVICE)
}
