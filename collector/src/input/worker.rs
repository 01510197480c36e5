//! One thread's share of the loading.

use std::io::{self, Read};

use anyhow::Result;
use indicatif::ProgressBar;
use read::{Loaded, LoadedReport, Reader, Splitter};

use super::jobs::{Input, SMALL_FILE_BYTES};
use super::places::{Mention, Place};
use super::queue::{Queue, TaskKind};

/// What one task gave for one argument.
pub struct Part<T> {
    pub order: Order,
    pub loaded: Result<Loaded<T>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    pub argument: usize,
    task: usize,
}

type Take<'a, S, T> = &'a dyn Fn(&mut S, LoadedReport) -> Result<T>;

pub struct Worker<'a, S, T> {
    state: S,
    take: Take<'a, S, T>,
    progress: &'a ProgressBar,
}

impl<'a, S, T> Worker<'a, S, T> {
    pub fn new(state: S, take: Take<'a, S, T>, progress: &'a ProgressBar) -> Self {
        Self {
            state,
            take,
            progress,
        }
    }

    pub fn run(mut self, queue: &Queue, places: &[Place]) -> Vec<Part<T>> {
        let mut parts = Vec::new();
        let mut files = FileReader::default();
        while let Some(task) = queue.next() {
            let mentions = &places[task.place].mentions;
            let mut deliver = |loaded| self.deliver(loaded, task.number, mentions, &mut parts);
            match task.kind {
                TaskKind::Files(inputs) => files.read(&inputs, &mut deliver),
                TaskKind::Piece(piece) => deliver(files.reader.read_piece(piece)),
                TaskKind::Done(loaded) => deliver(loaded),
            }
        }
        parts
    }

    /// The reports go to each argument that names their place, and the problems to one of them.
    fn deliver(
        &mut self,
        loaded: Loaded,
        task: usize,
        mentions: &[Mention],
        parts: &mut Vec<Part<T>>,
    ) {
        let (reports, problems) = loaded.into_parts();
        self.progress.inc(reports.len() as u64);
        let mut problems = problems.into_vec();
        let copies = std::iter::repeat_n(reports, mentions.len());
        for (mention, reports) in mentions.iter().zip(copies) {
            let items = self.take_all(reports, mention.selector);
            let problems = std::mem::take(&mut problems);
            parts.push(Part {
                order: Order {
                    argument: mention.argument,
                    task,
                },
                loaded: items.map(|items| Loaded::new(items, problems)),
            });
        }
    }

    fn take_all(&mut self, reports: Vec<LoadedReport>, selector: Option<&str>) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(reports.len());
        for mut report in reports {
            if let Some(selector) = selector {
                report.selector = Some(selector.into());
            }
            items.push((self.take)(&mut self.state, report)?);
        }
        Ok(items)
    }
}

#[derive(Default)]
struct FileReader {
    reader: Reader,
    buffer: Vec<u8>,
}

impl FileReader {
    fn read(&mut self, inputs: &[Input], deliver: &mut impl FnMut(Loaded)) {
        if let [only] = inputs {
            if let Err(error) = self.read_one(only, deliver) {
                deliver(Loaded::unreadable(only.location.clone(), error));
            }
            return;
        }
        let mut files = Vec::new();
        for input in inputs {
            match input.read_whole() {
                Ok(file) => files.push(file),
                Err(error) => deliver(Loaded::unreadable(input.location.clone(), error)),
            }
        }
        deliver(self.reader.read_together(&files));
    }

    fn read_one(&mut self, input: &Input, deliver: &mut impl FnMut(Loaded)) -> io::Result<()> {
        let mut file = input.open()?;
        let length = self.fill_buffer(&mut file)?;
        let start = &self.buffer[..length];
        if length < self.buffer.len() {
            deliver(self.reader.read(&input.location, start));
            return Ok(());
        }
        for piece in Splitter::new(input.location.clone(), start.chain(file)) {
            deliver(self.reader.read_piece(piece));
        }
        Ok(())
    }

    /// Reads until the file ends or the buffer is full. `read_to_end` would begin with several short reads.
    fn fill_buffer(&mut self, file: &mut impl Read) -> io::Result<usize> {
        if self.buffer.is_empty() {
            self.buffer = vec![0; SMALL_FILE_BYTES as usize];
        }
        let mut length = 0;
        loop {
            match file.read(&mut self.buffer[length..]) {
                Ok(0) => return Ok(length),
                Ok(count) => length += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}
