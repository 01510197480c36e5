//! The process that measures one device.

use schema::SourceId;

use super::cuda::Cuda;
use super::opencl::{self, OpenCl};
use super::suite;
use crate::probe::Probe;
use crate::protocol::{Failure, MeasuredDevice};
use crate::session::Session;

/// It has no targets of its own, since they depend on what the other probes see.
pub const PROBE: Probe = Probe {
    source: SourceId::Measured,
    targets: |_| Ok(Vec::new()),
    run,
};

fn run(session: &Session) -> Result<(), Failure> {
    let Some(device) = session.target().measured_device else {
        return Ok(());
    };
    if !session.turn_to_device(0) {
        return Ok(());
    }
    match device {
        MeasuredDevice::Cuda { ordinal } => {
            session.doing("creating a context");
            suite::run(session, &mut Cuda::open(ordinal)?);
        }
        MeasuredDevice::OpenCl { number } => {
            let device = opencl::find_device(session, number)?;
            session.doing("creating a context");
            suite::run(session, &mut OpenCl::open(device)?);
        }
    }
    Ok(())
}
