//! The reader as its callers use it.

mod archives;
mod files;
mod pages;
mod streams;
mod support;
mod tools;
