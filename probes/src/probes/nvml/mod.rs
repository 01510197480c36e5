//! NVML, the library behind `nvidia-smi`.

mod api;
mod gpu;
mod health;
mod links;

use nvml_wrapper_sys::bindings::nvmlDevice_t;
use schema::join::Slot;
use schema::{Answer, Reason, Value};

use self::api::{Nvml, call, get, get_text};
use super::Probe;
use super::support::{believable, device_nodes, library};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "nvml",
    targets: |_| library::require(&["libnvidia-ml.so.1"], library::NVIDIA_FOLDERS),
    run,
};

/// A GPU or a MIG slice.
#[derive(Clone, Copy)]
struct Gpu<'a> {
    nvml: &'a Nvml<'a>,
    handle: nvmlDevice_t,
}

/// The name of a struct's member, and how to take it.
type Member<'a, T> = (&'a str, fn(&T) -> Value);

fn run(session: &Session) -> Result<(), Failure> {
    let nvml = &library::start(session, |_, path| Nvml::initialise(session, path))
        .inspect_err(|_| device_nodes::record(session, device_nodes::NVIDIA))?;
    session.ask("driver_version", || {
        get_text!(nvml, nvmlSystemGetDriverVersion())
    });
    session.ask("nvml_version", || {
        get_text!(nvml, nvmlSystemGetNVMLVersion())
    });
    session.ask("cuda_driver_version", || {
        get!(nvml, nvmlSystemGetCudaDriverVersion())
    });
    session.ask("conf_compute_state.cc_feature", || {
        Ok(get!(nvml, nvmlSystemGetConfComputeState())?.ccFeature)
    });

    let mut gpus = Vec::new();
    for index in 0..believable(
        "nvmlDeviceGetCount_v2",
        get!(nvml, nvmlDeviceGetCount_v2())?,
    )? {
        if !session.turn_to_device(index) {
            continue;
        }
        session.set("index", index);
        match get!(nvml, nvmlDeviceGetHandleByIndex_v2(index)) {
            Ok(handle) => {
                let gpu = Gpu { nvml, handle };
                let port = gpu.describe();
                gpu.describe_slices(index);
                gpus.push((index, (gpu, port)));
            }
            Err(why) => {
                // A scheduler that denies a job the other GPUs is no fault of the node.
                if why.reason != Reason::Denied {
                    session.fault(format_args!("{} on device {index}", why.detail));
                }
                session.record::<Value>("uuid", Err(why));
            }
        }
    }
    session.each_link(&gpus, |(from, ports), (to, far_ports)| {
        from.describe_link(ports, to, far_ports)
    });
    Ok(())
}

impl Gpu<'_> {
    fn describe(&self) -> links::Ports {
        let address = self.identity();
        self.firmware();
        self.memory();
        self.clocks_and_power();
        self.modes();
        self.pcie();
        self.health();
        self.readings();
        self.nvlinks(address)
    }

    /// The maximum count is that of the slots. Empty ones lie between the slices.
    fn describe_slices(&self, device: u32) {
        let Self { nvml, handle } = *self;
        let slots = get!(nvml, nvmlDeviceGetMaxMigDeviceCount(handle));
        nvml.session.record("max_mig_device_count", slots.clone());
        for slot in 0..slots
            .and_then(|slots| believable("nvmlDeviceGetMaxMigDeviceCount", slots))
            .unwrap_or(0)
        {
            if let Ok(handle) = get!(nvml, nvmlDeviceGetMigDeviceHandleByIndex(handle, slot))
                && nvml.session.turn_to_device(Slot {
                    device,
                    part: Some(slot),
                })
            {
                nvml.session.set("index", slot);
                Self { nvml, handle }.slice();
            }
        }
    }

    /// Records several members of one answer, each as `<name>.<member>`.
    fn members<T>(&self, name: &str, answer: Answer<T>, members: &[Member<T>]) {
        for (member, take) in members {
            self.nvml.session.record(
                &format!("{name}.{member}"),
                answer.as_ref().map(take).map_err(Clone::clone),
            );
        }
    }
}
