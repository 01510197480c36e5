//! Hands the work to the threads, in the order of the inputs.
//!
//! A thread that wants a stream's next piece cuts it itself, under the lock. So nothing is read ahead, and the
//! piece is still in that core's cache when it is parsed.

use std::sync::{Mutex, PoisonError};

use read::{Loaded, Piece, Splitter};

use super::jobs::{Input, Job, Work};

pub struct Queue(Mutex<Remaining>);

#[derive(Default)]
struct Remaining {
    jobs: std::vec::IntoIter<Job>,
    stream: Option<Splitter<'static>>,
    /// That of the latest job.
    place: usize,
    next_number: usize,
}

pub struct Task {
    pub place: usize,
    /// Tasks are numbered in the order of the inputs.
    pub number: usize,
    pub kind: TaskKind,
}

pub enum TaskKind {
    Files(Vec<Input>),
    Piece(Piece),
    Done(Loaded),
}

impl Queue {
    pub fn new(jobs: Vec<Job>) -> Self {
        Self(Mutex::new(Remaining {
            jobs: jobs.into_iter(),
            ..Remaining::default()
        }))
    }

    pub fn next(&self) -> Option<Task> {
        let mut remaining = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kind = remaining.next_kind()?;
        remaining.next_number += 1;
        Some(Task {
            place: remaining.place,
            number: remaining.next_number,
            kind,
        })
    }
}

impl Remaining {
    fn next_kind(&mut self) -> Option<TaskKind> {
        loop {
            if let Some(piece) = self.stream.as_mut().and_then(Splitter::next) {
                return Some(TaskKind::Piece(piece));
            }
            self.stream = None;
            let job = self.jobs.next()?;
            self.place = job.place;
            match job.work {
                Work::Files(inputs) => return Some(TaskKind::Files(inputs)),
                Work::Done(loaded) => return Some(TaskKind::Done(loaded)),
                Work::Stream(input) => match input.open() {
                    Ok(opened) => self.stream = Some(Splitter::new(input.location, opened)),
                    Err(error) => {
                        return Some(TaskKind::Done(Loaded::unreadable(input.location, error)));
                    }
                },
            }
        }
    }
}
