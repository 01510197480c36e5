//! The HIP samples' hipInfo, which prints the members of `hipDeviceProp_t`.

use std::sync::LazyLock;

use super::sheet::{Labels, Sheet};
use super::{Format, current, values, view};
use crate::catalogue::{self, Kind};
use crate::join::View;
use crate::{ReadError, Value, Values};

pub const FORMAT: Format = Format {
    tool: "hipInfo",
    is_start: |line| {
        line.strip_prefix("device#")
            .is_some_and(|index| index.trim() == "0")
    },
    is_sign: |line| {
        ["pciBusID:", "multiProcessorCount:", "totalGlobalMem:"]
            .iter()
            .any(|label| line.starts_with(label))
    },
    read,
};

static LABELS: LazyLock<Labels> = LazyLock::new(|| {
    let member = |property: &catalogue::Property| {
        property
            .column("wire")
            .and(property.column("constant"))
            .map(String::from)
    };
    Labels::parse(include_str!("../../imports/hip-info.tsv")).with("hip", member)
});

fn read(text: &str) -> Result<Vec<View>, ReadError> {
    let blank = || Sheet::new("hip", &LABELS);
    let (mut devices, mut links, mut features, mut has_ended) =
        (Vec::new(), Vec::new(), Vec::new(), false);
    for line in text.lines().map(str::trim) {
        if let Some(index) = line
            .strip_prefix("device#")
            .and_then(|index| index.trim().parse::<u32>().ok())
        {
            devices.push(blank());
            current(&mut devices, blank).set("index", index);
            (has_ended, features) = (false, Vec::new());
        }
        let Some((label, value)) = line
            .split_once(':')
            .filter(|(label, _)| !label.contains(' '))
        else {
            continue;
        };
        if let Some(feature) = label.strip_prefix("arch.has") {
            features.push((feature, value.trim()));
        } else if LABELS.get(label).is_some()
            || (!has_ended && !devices.is_empty() && label.starts_with(char::is_lowercase))
        {
            let device = current(&mut devices, blank);
            device.put(label, value);
            // The set is whole only once a line follows it.
            set_features(device, &std::mem::take(&mut features));
        }
        if let ("peers" | "non-peers", Some(own)) = (label, devices.len().checked_sub(1)) {
            let others = value
                .split("device#")
                .filter_map(|other| other.trim().parse::<u32>().ok())
                .filter(|other| *other != own as u32);
            links.extend(others.map(|other| {
                (
                    ((own as u32).into(), other.into()),
                    Values::from([("hip.access_supported".into(), (label == "peers").into())]),
                )
            }));
            has_ended = true;
        }
    }
    Ok(vec![View {
        links: links.into_iter().collect(),
        ..view("hip", devices, None, !has_ended)
    }])
}

fn set_features(device: &mut Sheet, features: &[(&str, &str)]) {
    if let (Some(Kind::Flags(names)), [_, ..]) = (
        catalogue::find("hip.properties.arch").map(|property| property.kind),
        features,
    ) {
        let present = features.iter().filter(|(_, value)| *value == "1");
        device.set(
            "properties.arch",
            Value::names(present.filter_map(|(feature, _)| values::name(names, feature))),
        );
    }
}
