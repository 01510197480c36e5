//! A result laid out for reading, in no particular medium.

#[derive(Default)]
pub struct Document(pub Vec<Block>);

pub enum Block {
    Heading(String),
    Paragraph(Text),
    /// A line, and the points that belong to it.
    Item(Text, Vec<String>),
    Grid(Grid),
}

pub struct Grid {
    /// Empty for a plain list.
    pub header: Vec<Text>,
    pub lines: Vec<Line>,
}

pub enum Line {
    Title(String),
    Cells(Vec<Text>),
}

#[derive(Clone, Default)]
pub struct Text {
    pub lines: Vec<String>,
    pub tone: Tone,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    /// A key, which Markdown sets as code.
    Key,
    Good,
    Notable,
    Bad,
}

impl Tone {
    pub fn text(self, line: impl ToString) -> Text {
        self.lines([line.to_string()])
    }

    pub fn lines(self, lines: impl IntoIterator<Item = String>) -> Text {
        Text {
            lines: lines.into_iter().filter(|line| !line.is_empty()).collect(),
            tone: self,
        }
    }
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(line: T) -> Self {
        Tone::Plain.text(line.as_ref())
    }
}

impl Document {
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn heading(&mut self, text: impl ToString) {
        self.0.push(Block::Heading(text.to_string()));
    }

    pub fn paragraph(&mut self, text: impl Into<Text>) {
        let text = text.into();
        if !text.lines.is_empty() {
            self.0.push(Block::Paragraph(text));
        }
    }

    pub fn item(&mut self, lead: Text, points: impl IntoIterator<Item = String>) {
        self.0.push(Block::Item(lead, points.into_iter().collect()));
    }

    /// Adds a grid, unless it has no rows.
    pub fn grid<H: Into<Text>>(
        &mut self,
        header: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Vec<Text>>,
    ) {
        let grid = Grid {
            header: header.into_iter().map(Into::into).collect(),
            lines: rows.into_iter().map(Line::Cells).collect(),
        };
        if !grid.lines.is_empty() {
            self.0.push(Block::Grid(grid));
        }
    }
}
