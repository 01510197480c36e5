//! Builds the fake drivers, and reads constants from the vendors' own headers.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use itertools::Itertools;

use super::{Run, Scratch, root};

/// `tests/compile_flags.txt`, which the C linter reads too.
fn compiler() -> Command {
    let mut command = Command::new("cc");
    command.current_dir(root().join("tests")).arg("@compile_flags.txt");
    command
}

pub fn build_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Compiles `tests/fakes/<name>.c` once for each set of flags.
pub fn library(name: &str, flags: &[&str]) -> PathBuf {
    static BUILT: LazyLock<Mutex<HashMap<String, Arc<OnceLock<PathBuf>>>>> = LazyLock::new(Mutex::default);
    let variant = format!("{name}{}", flags.join("")).replace(|c: char| !c.is_alphanumeric(), "_");
    let cell = BUILT.lock().unwrap().entry(variant.clone()).or_default().clone();
    let build = || {
        // Built aside and renamed, since a test runner may have several processes at this.
        let (path, aside) =
            (build_folder().join(variant + ".so"), tempfile::NamedTempFile::new_in(build_folder()).unwrap());
        let sources = [format!("fakes/{name}.c"), "fakes/script.c".into()];
        let mut command = Command::new("cc");
        command.current_dir(root().join("tests")).args(flags).args(compiler().get_args());
        Run::of(command.args(["-shared", "-fPIC", "-Wl,-Bsymbolic", "-o"]).arg(aside.path()).args(sources))
            .exits(0);
        aside.persist(&path).unwrap();
        path
    };
    cell.get_or_init(build).clone()
}

/// The value of each constant in a header whose name matches a pattern, as the C compiler has it.
pub fn constants(header: &str, pattern: &str) -> BTreeMap<String, i64> {
    let scratch = Scratch::new();
    let include = format!("#define CL_TARGET_OPENCL_VERSION 300\n#include <stdio.h>\n#include <{header}>\n");
    let expanded =
        Run::of(compiler().args(["-E", "-dD", "-P", &scratch.write("names.c", &include)])).exits(0).stdout;
    let pattern = regex::Regex::new(&format!(r"\b(?:{pattern})\b")).unwrap();
    let names = pattern.find_iter(&expanded).map(|name| name.as_str()).unique().collect_vec();
    let prints = names.iter().map(|name| format!("printf(\"%lld\\n\", (long long){name});")).join("\n");
    let source = scratch.write("values.c", format!("{include}int main(void) {{ {prints} }}"));
    Run::of(compiler().args([&source, "-o", &scratch.path("values")])).exits(0);
    let values = Run::of(&mut Command::new(scratch.path("values"))).stdout;
    names.into_iter().map(String::from).zip(values.lines().map(|value| value.parse().unwrap())).collect()
}

/// What a fake is to answer. See `tests/fakes/script.h`.
#[derive(Clone, Default)]
pub struct Script(pub Vec<u8>);

impl Script {
    pub fn raw(mut self, device: impl Display, name: impl Display, value: &[u8]) -> Self {
        self.0.extend(format!("{device}\t{name}\t").bytes().chain(value.iter().copied()).chain(*b"\n"));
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
    pub fn each<T>(self, items: impl IntoIterator<Item = T>, add: impl FnMut(Self, T) -> Self) -> Self {
        items.into_iter().fold(self, add)
    }
}
