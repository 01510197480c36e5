//! The reader as its callers use it.

mod files;
mod pages;
mod streams;
mod support;
mod tools;
