//! What several screens use.

mod copy_button;
mod finder;
mod measurements;
mod parts;

pub use copy_button::CopyButton;
pub use finder::Finder;
pub use measurements::measurements;
pub use parts::{
    SERIES_COUNT, badge, cause, finding_item, meter, not_loaded, series_class, with_code,
};
