//! Leads a measuring process to the very library and device that a probe saw.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::Path;

use schema::join::Listing;
use schema::keys::cuda;
use schema::{Answer, Device, Reason, SourceId, Status, Values};
use tempfile::TempDir;

use crate::driver::library::library_path;
use crate::os;
use crate::protocol::{MeasuredDevice, ProbeTarget};

#[derive(Default)]
pub struct Targets {
    cuda_library: Option<String>,
    /// Holds a link to that library, from the first time that it is needed.
    cuda_folder: Option<TempDir>,
    /// By all that the driver said of the device, since neither a platform's name nor an index is unique. Devices
    /// that are alike in everything are taken in turn.
    opencl: HashMap<Values, VecDeque<ProbeTarget>>,
}

impl Targets {
    /// Only drivers that answered in full are used.
    pub fn new(listings: &[Listing]) -> Self {
        let mut targets = Self::default();
        for listing in listings {
            let source = &listing.source;
            match (source.name, source.status, &source.library) {
                (SourceId::Cuda, Status::Ok, Some(library)) => {
                    targets.cuda_library = Some(library.clone())
                }
                (SourceId::Opencl, Status::Ok, Some(library)) => {
                    targets.add_opencl(listing, library)
                }
                _ => {}
            }
        }
        targets
    }

    fn add_opencl(&mut self, listing: &Listing, library: &str) {
        let mut environment = Vec::new();
        if listing.source.driver.is_some() {
            // The loader is shown this driver alone, so a broken one cannot take it down. ocl-icd reads the first
            // variable, and Khronos's loader the second.
            for variable in ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"] {
                environment.push((variable.into(), library.into()));
            }
        }
        for (index, device) in &listing.devices {
            let alike = self.opencl.entry(opencl_values(device)).or_default();
            alike.push_back(ProbeTarget {
                driver: listing.source.driver.clone(),
                libraries: vec![library.into()],
                environment: environment.clone(),
                measured_device: Some(MeasuredDevice::OpenCl {
                    number: index.device,
                }),
            });
        }
    }

    /// The target for a device of the joined report: through CUDA if that sees it, or else through OpenCL.
    pub fn take(&mut self, device: &Device) -> Answer<ProbeTarget> {
        if let Some(ordinal) = device.integer(cuda::INDEX) {
            return self
                .cuda_target(ordinal as u32)
                .map_err(|error| Reason::Error.because(error));
        }
        if !device.is_seen_by(SourceId::Opencl) {
            return Err(Reason::Unsupported.because("neither CUDA nor OpenCL sees it"));
        }
        let alike = self.opencl.get_mut(&opencl_values(device));
        alike
            .and_then(VecDeque::pop_front)
            .ok_or_else(|| Reason::Error.because("its OpenCL driver has failed"))
    }

    /// cudarc opens the first `libcuda.so` on the library path, which is often a toolkit's stub. So a link of that
    /// name goes before it.
    fn cuda_target(&mut self, ordinal: u32) -> io::Result<ProbeTarget> {
        let mut folders = vec![self.cuda_folder()?.to_path_buf()];
        folders.extend(library_path());
        let path = std::env::join_paths(folders).map_err(io::Error::other)?;
        Ok(ProbeTarget {
            environment: vec![
                (os::LIBRARY_PATH_VARIABLE.into(), path.display().to_string()),
                ("CUDA_CACHE_DISABLE".into(), "1".into()),
            ],
            measured_device: Some(MeasuredDevice::Cuda { ordinal }),
            ..ProbeTarget::default()
        })
    }

    fn cuda_folder(&mut self) -> io::Result<&Path> {
        let Some(library) = &self.cuda_library else {
            return Err(io::Error::other("CUDA has failed"));
        };
        let folder = match self.cuda_folder.take() {
            Some(folder) => folder,
            None => {
                let folder = tempfile::tempdir()?;
                os::symlink(Path::new(library), &folder.path().join("libcuda.so"))?;
                folder
            }
        };
        Ok(self.cuda_folder.insert(folder).path())
    }
}

/// What the first OpenCL driver that sees a device says of it.
fn opencl_values(device: &Device) -> Values {
    device
        .values()
        .filter(|(key, _)| key.source() == SourceId::Opencl && key.driver().is_none())
        .map(|(key, value)| (key, value.clone()))
        .collect()
}
