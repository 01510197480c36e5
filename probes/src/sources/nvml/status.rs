//! NVML's status codes.

use nvml_wrapper_sys::bindings::*;
use schema::Reason::{Denied, Error, NeedsVersion, Unsupported};

use crate::driver::status::Statuses;

/// The bindings put the enum's name before each constant's.
const fn without_prefix(binding: &str) -> &str {
    binding.split_at("nvmlReturn_enum_".len()).1
}

macro_rules! statuses {
    ($($binding:ident => $reason:ident,)*) => {
        Statuses(&[$(($binding as i32, without_prefix(stringify!($binding)), $reason)),*])
    };
}

pub const STATUSES: Statuses = statuses! {
    nvmlReturn_enum_NVML_ERROR_UNINITIALIZED => Error,
    nvmlReturn_enum_NVML_ERROR_INVALID_ARGUMENT => Unsupported,
    nvmlReturn_enum_NVML_ERROR_NOT_SUPPORTED => Unsupported,
    nvmlReturn_enum_NVML_ERROR_NO_PERMISSION => Denied,
    nvmlReturn_enum_NVML_ERROR_ALREADY_INITIALIZED => Error,
    nvmlReturn_enum_NVML_ERROR_NOT_FOUND => Unsupported,
    nvmlReturn_enum_NVML_ERROR_INSUFFICIENT_SIZE => Error,
    nvmlReturn_enum_NVML_ERROR_INSUFFICIENT_POWER => Error,
    nvmlReturn_enum_NVML_ERROR_DRIVER_NOT_LOADED => Error,
    nvmlReturn_enum_NVML_ERROR_TIMEOUT => Error,
    nvmlReturn_enum_NVML_ERROR_IRQ_ISSUE => Error,
    nvmlReturn_enum_NVML_ERROR_LIBRARY_NOT_FOUND => Error,
    nvmlReturn_enum_NVML_ERROR_FUNCTION_NOT_FOUND => NeedsVersion,
    nvmlReturn_enum_NVML_ERROR_CORRUPTED_INFOROM => Error,
    nvmlReturn_enum_NVML_ERROR_GPU_IS_LOST => Error,
    nvmlReturn_enum_NVML_ERROR_RESET_REQUIRED => Error,
    nvmlReturn_enum_NVML_ERROR_OPERATING_SYSTEM => Error,
    nvmlReturn_enum_NVML_ERROR_LIB_RM_VERSION_MISMATCH => Error,
    nvmlReturn_enum_NVML_ERROR_IN_USE => Error,
    nvmlReturn_enum_NVML_ERROR_MEMORY => Error,
    nvmlReturn_enum_NVML_ERROR_NO_DATA => Unsupported,
    nvmlReturn_enum_NVML_ERROR_VGPU_ECC_NOT_SUPPORTED => Unsupported,
    nvmlReturn_enum_NVML_ERROR_INSUFFICIENT_RESOURCES => Error,
    nvmlReturn_enum_NVML_ERROR_FREQ_NOT_SUPPORTED => Unsupported,
    nvmlReturn_enum_NVML_ERROR_ARGUMENT_VERSION_MISMATCH => NeedsVersion,
    nvmlReturn_enum_NVML_ERROR_DEPRECATED => Unsupported,
    nvmlReturn_enum_NVML_ERROR_NOT_READY => Error,
    nvmlReturn_enum_NVML_ERROR_GPU_NOT_FOUND => Error,
    nvmlReturn_enum_NVML_ERROR_INVALID_STATE => Error,
    nvmlReturn_enum_NVML_ERROR_RESET_TYPE_NOT_SUPPORTED => Unsupported,
    nvmlReturn_enum_NVML_ERROR_UNKNOWN => Error,
};

#[cfg(test)]
mod tests {
    use schema::SourceId;

    use super::*;

    #[test]
    fn the_catalogues_errors_are_the_bindings() {
        STATUSES.assert_agree_with_catalogue(SourceId::Nvml);
    }
}
