//! The tree of lines that the text form has for a GPU. It tells where a line belongs when a paste does not show it.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::import::field_name::normalize;
use crate::import::importer::indent;

pub const MIG_DEVICE: &str = "MIG Device";
pub const PROCESSES: &str = "Processes";

static OUTLINE: LazyLock<Outline> =
    LazyLock::new(|| Outline::parse(include_str!("../../../imports/nvidia-smi-outline.txt")));

/// A line of the outline. Fields compare in the order in which they are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field(usize);

struct Row {
    name: &'static str,
    section: Option<Field>,
    /// The first driver branch that always prints the line in its section. `None` if any may leave it out.
    printed_since: Option<u32>,
}

#[derive(Default)]
struct Outline {
    rows: Vec<Row>,
    by_name: HashMap<String, Vec<Field>>,
}

impl Outline {
    fn parse(text: &'static str) -> Self {
        let mut outline = Self::default();
        let mut sections: Vec<Field> = Vec::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let field = Field(outline.rows.len());
            let (names, since) = line.trim().split_once('\t').unwrap_or((line.trim(), "0"));
            for name in names.split('|') {
                let namesakes = outline.by_name.entry(normalize(name)).or_default();
                namesakes.push(field);
            }
            sections.truncate(indent(line) / 4);
            outline.rows.push(Row {
                name: names.split('|').next().unwrap_or(names),
                section: sections.last().copied(),
                printed_since: since.parse().ok(),
            });
            sections.push(field);
        }
        outline
    }
}

impl Field {
    /// The fields that are printed under this name. "Current" is in eight sections.
    pub fn named(name: &str) -> &'static [Self] {
        let fields = OUTLINE.by_name.get(&normalize(name));
        fields.map_or(&[], Vec::as_slice)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..OUTLINE.rows.len()).map(Self)
    }

    fn row(self) -> &'static Row {
        &OUTLINE.rows[self.0]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn section(self) -> Option<Self> {
        self.row().section
    }

    /// The field, and then each section around it.
    pub fn and_sections(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |field| field.section())
    }

    /// The names from the outermost section down.
    pub fn path(self) -> Vec<&'static str> {
        let mut path = Vec::from_iter(self.and_sections().map(Self::name));
        path.reverse();
        path
    }

    pub fn outermost(self) -> Self {
        self.and_sections().last().unwrap_or(self)
    }

    pub fn is_section(self) -> bool {
        let next = OUTLINE.rows.get(self.0 + 1);
        next.is_some_and(|next| next.section == Some(self))
    }

    /// The lines of this section, at any depth.
    pub fn members(self) -> impl Iterator<Item = Self> {
        let later = Self::all().skip(self.0 + 1);
        later.take_while(move |field| self.contains(*field))
    }

    /// Whether a driver of this branch prints the line wherever it prints the line's section.
    pub fn is_always_printed(self, branch: u32) -> bool {
        let since = self.row().printed_since;
        since.is_some_and(|since| since <= branch)
    }

    pub fn contains(self, other: Self) -> bool {
        other.and_sections().any(|section| section == self)
    }

    /// Whether a driver of this branch can print `next` as the very next line that the outline has.
    pub fn can_precede(self, next: Self, branch: u32) -> bool {
        if next.contains(self) {
            // The section starts again, as for each MIG slice.
            return next.name() == MIG_DEVICE && self.can_end_section(branch);
        }
        let mut between = (self.0 + 1..next.0).map(Self);
        self < next
            && next.section().is_none_or(|section| section.contains(self))
            && !between.any(|field| field.must_follow(self, branch))
    }

    /// Whether the outermost section around this field can end with it.
    pub fn can_end_section(self, branch: u32) -> bool {
        let later = (self.0 + 1..OUTLINE.rows.len()).map(Self);
        let mut rest = later.take_while(|field| field.section().is_some());
        !rest.any(|field| field.must_follow(self, branch))
    }

    /// Whether this field is always printed once the earlier one has been.
    fn must_follow(self, earlier: Self, branch: u32) -> bool {
        self.is_always_printed(branch)
            && self
                .section()
                .is_none_or(|section| section.contains(earlier))
    }
}
