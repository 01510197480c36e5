//! Tells whether a line that was not understood may be one that holds a fault.

use std::sync::LazyLock;

use super::gpu::{GpuBuilder, can_show_fault};
use super::outline::{Field, MIG_DEVICE};
use super::placement::Placement;
use crate::import::field_name::normalize;

/// The fields that can show a fault, each with its normalized name.
static FAULT_FIELDS: LazyLock<Vec<(Field, String)>> = LazyLock::new(|| {
    let is_of_fault = |field: &Field| {
        let path = field.path();
        let path = path.strip_prefix(&[MIG_DEVICE]).unwrap_or(&path);
        GpuBuilder::key(&path.join("/")).is_some_and(can_show_fault)
    };
    let fields = Field::all().filter(is_of_fault);
    fields
        .map(|field| (field, normalize(field.name())))
        .collect()
});

/// A line among a GPU's that is not in the outline. Most are remarks, or the lines of another release.
pub struct UnreadLine<'a> {
    pub text: &'a str,
    /// The last line before it that was understood.
    pub after: Option<Field>,
}

impl UnreadLine<'_> {
    /// Whether its section lacks a line of health that it names, or that the tool always prints there.
    pub fn may_hide_fault(&self, gpu: &Placement, branch: u32) -> bool {
        let text = normalize(self.text);
        let mut missing = FAULT_FIELDS.iter().filter(|(own, _)| !gpu.has_field(*own));
        missing.any(|(field, name)| match field.section() {
            None => text.contains(name),
            Some(section) if self.after.is_some_and(|after| section.contains(after)) => {
                // A section that is "N/A" as a whole has none of its lines.
                let has_lines = section.members().any(|member| gpu.has_field(member));
                text.contains(name) || (has_lines && field.is_always_printed(branch))
            }
            Some(_) => false,
        })
    }
}
