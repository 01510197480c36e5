//! AMD's real runtimes, over the stand-in for their kernel driver in `tests/simulators/kfd.c`.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use schema::SourceId;
use schema::catalogue::Column;

use super::fakes::{compile, rows};
use super::hip::{Hip, R0000};
use super::kfd::Node;
use super::machine::Machine;
use super::{Run, Scratch, root, say_skipped};

/// `HIP_VERSION` of the release that `tests/setup.sh` pins.
const HIP_6: u32 = 60_342_134;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rocm {
    /// The distribution's 5.2.
    Five,
    /// conda-forge's 6.3.
    Six,
}

/// For each device, the bytes of each attribute and member, by its name in the header.
pub type HipValues = BTreeMap<u64, BTreeMap<String, Vec<u8>>>;

fn conda_libraries() -> PathBuf {
    root().join(".tools/rocm/lib")
}

impl Rocm {
    pub fn installed() -> impl Iterator<Item = Self> {
        [Self::Five].into_iter().chain(Self::six())
    }

    pub fn six() -> Option<Self> {
        let is_installed = conda_libraries().join("libamdhip64.so.6").exists();
        if !is_installed {
            say_skipped("for ROCm 6, which `make setup` installs only where there is micromamba");
        }
        is_installed.then_some(Self::Six)
    }

    pub fn on(self, node: Node) -> Machine {
        static DRIVER: LazyLock<PathBuf> =
            LazyLock::new(|| compile("kfd.so", &["-shared", "-fPIC", "simulators/kfd.c"]));
        let machine = node.machine().asking("hip").asking("hsa");
        // rocminfo asks it whether the driver is loaded.
        let lsmod = machine
            .scratch
            .write("bin/lsmod", "#!/bin/sh\necho amdgpu\n");
        std::fs::set_permissions(lsmod, PermissionsExt::from_mode(0o755)).unwrap();
        let (programs, tree) = (machine.scratch.path("bin"), machine.scratch.path("root"));
        let machine = machine
            .variable("PATH", format!("{programs}:/usr/bin:/bin"))
            .variable("SIMULATED_ROOT", tree)
            .variable("LD_PRELOAD", DRIVER.display());
        match self {
            Self::Five => machine,
            Self::Six => machine.variable("LD_LIBRARY_PATH", conda_libraries().display()),
        }
    }

    /// Runs `tests/simulators/hip_values.c`.
    pub fn hip_values(self, machine: &Machine) -> HipValues {
        static PROGRAMS: [OnceLock<PathBuf>; 2] = [OnceLock::new(), OnceLock::new()];
        let program = PROGRAMS[self as usize].get_or_init(|| self.compile_hip_values());
        let mut values = HipValues::new();
        for line in Run::of(&mut machine.program(program))
            .exits(0)
            .stdout
            .lines()
        {
            let (device, name, bytes) = line.split(' ').collect_tuple().unwrap();
            let of_device = values.entry(device.parse().unwrap()).or_default();
            of_device.insert(name.into(), hex::decode(bytes).unwrap());
        }
        values
    }

    fn compile_hip_values(self) -> PathBuf {
        let headers = Scratch::new();
        let (hip, library) = match self {
            Self::Five => (Hip::five(), "-lamdhip64".into()),
            Self::Six => {
                let hip = Hip::later(HIP_6);
                headers.write("hip/hip_runtime_api.h", hip.header());
                let library = conda_libraries().join("libamdhip64.so.6");
                (hip, library.display().to_string())
            }
        };
        let layout = hip.r0600.as_ref().unwrap_or(&R0000);
        let (mut attributes, mut members) = (String::new(), String::new());
        for name in rows(SourceId::Hip).filter_map(|row| row.column(Column::Constant)) {
            if hip.ids.contains_key(name) {
                attributes += &format!("ATTRIBUTE({name})");
            } else if layout.0.contains_key(name) {
                members += &format!("MEMBER({name})");
            }
        }
        let arguments = [
            &format!("-I{}", headers.path("")),
            &format!("-DATTRIBUTES={attributes}"),
            &format!("-DMEMBERS={members}"),
            "simulators/hip_values.c",
            "-Wl,--allow-shlib-undefined",
            &library,
        ];
        compile(&format!("hip_values_{}", hip.version), &arguments)
    }
}
