//! Builds the fake drivers, and reads constants from the vendors' own headers.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use itertools::Itertools;
use schema::catalogue::Property;
use schema::{Key, SourceId};

use super::{Run, Scratch, root};

/// `tests/compile_flags.txt`, which the C linter reads too.
fn compiler() -> Command {
    let mut command = Command::new("cc");
    command
        .current_dir(root().join("tests"))
        .arg("@compile_flags.txt");
    command
}

/// A source's rows of the catalogue, for a fake to answer.
pub fn rows(source: SourceId) -> impl Iterator<Item = &'static Property> {
    Key::of_source(source).filter_map(Key::property)
}

pub fn key_of(property: &Property) -> Key {
    Key::parse(property.key)
}

pub fn build_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Compiles `tests/fakes/<name>.c` once for each set of flags.
pub fn library(name: &str, flags: &[&str]) -> PathBuf {
    static BUILT: LazyLock<Mutex<HashMap<String, Arc<OnceLock<PathBuf>>>>> =
        LazyLock::new(Mutex::default);
    let variant =
        format!("{name}{:.40}", flags.join("")).replace(|c: char| !c.is_alphanumeric(), "_");
    let cell = BUILT
        .lock()
        .unwrap()
        .entry(variant.clone())
        .or_default()
        .clone();
    let build = || {
        let source = format!("fakes/{name}.c");
        let own = [
            "-shared",
            "-fPIC",
            "-Wl,-Bsymbolic",
            &source,
            "fakes/script.c",
        ];
        compile(&format!("{variant}.so"), &[flags, &own].concat())
    };
    cell.get_or_init(build).clone()
}

/// Makes a file in the build folder. The arguments' paths start from `tests/`.
pub fn compile(file_name: &str, arguments: &[&str]) -> PathBuf {
    // Built aside and renamed, since a test runner may have several processes at this.
    let aside = tempfile::NamedTempFile::new_in(build_folder())
        .unwrap()
        .into_temp_path();
    let mut command = Command::new("cc");
    command
        .current_dir(root().join("tests"))
        .args(arguments)
        .args(compiler().get_args());
    Run::of(command.arg("-o").arg(&aside)).exits(0);
    let path = build_folder().join(file_name);
    aside.persist(&path).unwrap();
    path
}

fn including(header: &str) -> String {
    format!(
        "#define CL_TARGET_OPENCL_VERSION 300\n#include <stddef.h>\n#include <stdio.h>\n#include <{header}>\n"
    )
}

/// The names in a header, and in those that it includes, that match a pattern.
pub fn names(header: &str, pattern: &str) -> Vec<String> {
    let scratch = Scratch::new();
    let expanded = Run::of(compiler().args([
        "-E",
        "-dD",
        "-P",
        &scratch.write("names.c", including(header)),
    ]))
    .exits(0)
    .stdout;
    let pattern = regex::Regex::new(&format!(r"\b(?:{pattern})\b")).unwrap();
    pattern
        .find_iter(&expanded)
        .map(|name| name.as_str().to_string())
        .unique()
        .collect()
}

/// The value of each C expression, as the compiler has it with that header.
pub fn evaluate(header: &str, expressions: Vec<String>) -> BTreeMap<String, i64> {
    let scratch = Scratch::new();
    let prints = expressions
        .iter()
        .map(|expression| format!("printf(\"%lld\\n\", (long long){expression});"))
        .join("\n");
    let source = scratch.write(
        "values.c",
        format!("{}int main(void) {{ {prints} }}", including(header)),
    );
    Run::of(compiler().args([&source, "-o", &scratch.path("values")])).exits(0);
    let values = Run::of(&mut Command::new(scratch.path("values"))).stdout;
    expressions
        .into_iter()
        .zip(values.lines().map(|value| value.parse().unwrap()))
        .collect()
}

pub fn constants(header: &str, pattern: &str) -> BTreeMap<String, i64> {
    evaluate(header, names(header, pattern))
}

/// Where the members of a C struct are: each one's offset and size.
#[derive(Default)]
pub struct Layout(pub BTreeMap<String, (usize, usize)>);

impl Layout {
    pub fn of<'a>(
        header: &str,
        structure: &str,
        members: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let expressions = |member| {
            [
                format!("offsetof({structure}, {member})"),
                format!("sizeof((({structure} *)0)->{member})"),
            ]
        };
        let members = members
            .into_iter()
            .map(|member| (member, expressions(member)))
            .collect_vec();
        let values = evaluate(
            header,
            members.iter().flat_map(|(_, pair)| pair.clone()).collect(),
        );
        Self(
            members
                .iter()
                .map(|(member, [offset, size])| {
                    (
                        member.to_string(),
                        (values[offset] as usize, values[size] as usize),
                    )
                })
                .collect(),
        )
    }

    /// The struct in hex. Each value is cut or padded to its member, and members that the struct lacks are left out.
    pub fn pack<'a>(&self, values: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> String {
        let mut bytes = vec![
            0;
            self.0
                .values()
                .map(|(offset, size)| offset + size)
                .max()
                .unwrap()
        ];
        for ((offset, size), mut value) in values
            .into_iter()
            .filter_map(|(member, value)| Some((self.0.get(member)?, value)))
        {
            value.resize(*size, 0);
            bytes[*offset..offset + size].copy_from_slice(&value);
        }
        hex::encode(bytes)
    }
}

pub fn number(number: u64) -> Vec<u8> {
    number.to_le_bytes().into()
}

pub fn words(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// What a fake is to answer. See `tests/fakes/script.h`.
#[derive(Clone, Default)]
pub struct Script(pub Vec<u8>);

impl Script {
    pub fn raw(mut self, device: impl Display, name: impl Display, value: &[u8]) -> Self {
        self.0.extend(
            format!("{device}\t{name}\t")
                .bytes()
                .chain(value.iter().copied())
                .chain(*b"\n"),
        );
        self
    }

    pub fn on(self, device: impl Display, name: impl Display, value: impl Display) -> Self {
        self.raw(device, name, value.to_string().as_bytes())
    }

    pub fn all(self, name: impl Display, value: impl Display) -> Self {
        self.on("*", name, value)
    }

    pub fn fault(self, function: &str, actions: impl Display) -> Self {
        self.fault_on("*", function, actions)
    }

    pub fn fault_on(self, device: impl Display, function: &str, actions: impl Display) -> Self {
        self.on(device, format_args!("fault:{function}"), actions)
    }

    /// Applies `add` for each item.
    pub fn each<T>(
        self,
        items: impl IntoIterator<Item = T>,
        add: impl FnMut(Self, T) -> Self,
    ) -> Self {
        items.into_iter().fold(self, add)
    }
}
