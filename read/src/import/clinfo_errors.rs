//! The ways in which the two programs called clinfo say that a call failed.

use schema::{Reason, SourceId, Unavailable};

use super::failure::{Failure, code_after};

pub const BUILD_LOG_HEADING: &str = "=== CL_PROGRAM_BUILD_LOG ===";

const CL_DEVICE_NOT_FOUND: i64 = -1;
const CL_COMPILER_NOT_AVAILABLE: i64 = -3;
/// `CL_INVALID_VALUE`, `CL_INVALID_DEVICE` and `CL_INVALID_OPERATION`, with which healthy drivers refuse a query.
const REFUSALS: [i64; 3] = [-30, -33, -59];

/// `getWGsizes:1200: create kernel : error -46`, which has angle brackets where it stands for a value.
pub struct ClinfoError<'a> {
    function: &'a str,
    pub action: &'a str,
    /// `None` where the answer had the wrong size.
    code: Option<i64>,
}

impl<'a> ClinfoError<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.split_once('<').map_or(text, |(_, inner)| inner);
        let (function, rest) = text.split_once(':')?;
        let (line_number, rest) = rest.split_once(": ")?;
        line_number.parse::<u32>().ok()?;
        let (action, outcome) = rest.split_once(" : ")?;
        let code = code_after(outcome, "error ");
        (code.is_some() || outcome.starts_with("size mismatch")).then_some(Self {
            function,
            action,
            code,
        })
    }

    /// Why the query has no value.
    pub fn to_unavailable(&self) -> Unavailable {
        let Some(code) = self.code else {
            return Reason::Unknown.because("the answer had another size than clinfo expects");
        };
        let reason = if REFUSALS.contains(&code) {
            Reason::Unsupported
        } else {
            Reason::Error
        };
        let failure = Failure::of_code(SourceId::Opencl, Some("clGetDeviceInfo"), code, "");
        reason.because_of(failure.error.unwrap_or_default())
    }

    /// The failure of the whole driver, if the error shows one: in listing devices, or in building clinfo's kernel.
    pub fn to_failure(&self) -> Option<Failure> {
        let code = self.code?;
        let call = match (self.function, self.action) {
            // An FPGA has no compiler, and says so.
            ("getWGsizes", _) if code == CL_COMPILER_NOT_AVAILABLE => return None,
            ("getWGsizes", "create context") => "clCreateContext",
            ("getWGsizes", "create program") => "clCreateProgramWithSource",
            ("getWGsizes", "build program") => "clBuildProgram",
            ("getWGsizes", "create kernel") => "clCreateKernel",
            (_, "number of platforms" | "platform IDs") => "clGetPlatformIDs",
            (_, "number of devices" | "device IDs") if code != CL_DEVICE_NOT_FOUND => {
                "clGetDeviceIDs"
            }
            _ => return None,
        };
        Some(failed_call(call, code))
    }
}

/// `ERROR: clBuildProgram(-11)`, after which AMD's clinfo stops.
pub fn amd_failure(line: &str) -> Option<Failure> {
    let (call, _) = line.strip_prefix("ERROR: ")?.split_once('(')?;
    let code = code_after(line, "(").filter(|_| call.starts_with("cl"))?;
    Some(failed_call(call, code))
}

fn failed_call(call: &str, code: i64) -> Failure {
    let mut failure = Failure::of_code(SourceId::Opencl, Some(call), code, "");
    if let Some(error) = &failure.error {
        failure.detail = error.to_string();
    }
    failure
}
