//! What several screens use.

mod copy_button;
mod finder;
mod parts;

pub use copy_button::CopyButton;
pub use finder::Finder;
pub use parts::{SERIES_COUNT, badge, finding_item, measurements, meter, series_class};
