use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::keys::cuda;
use crate::{Key, Status, Value, Values};

/// A listing whose devices are the objects of a JSON array. `"part of": N` makes one a partition of the Nth.
fn listing(title: &str, devices: serde_json::Value) -> Listing {
    let mut names = title.split('@');
    let mut listing = Listing::from(Source::new(
        SourceId::parse(names.next().unwrap()),
        Status::Ok,
    ));
    listing.source.driver = names.next().map(Into::into);
    for (number, mut values) in (0..).zip(serde_json::from_value::<Vec<Values>>(devices).unwrap()) {
        let index = match values.remove(Key::parse("part of")) {
            Some(parent) => DeviceIndex {
                device: parent.as_u64().unwrap() as u32,
                partition: Some(number),
            },
            None => number.into(),
        };
        let device = listing.devices.entry(index).or_default();
        for (key, value) in values {
            device.insert(key, value);
        }
    }
    listing
}

/// Each device's id with the sources that saw it.
fn outline(listings: impl Into<Vec<Listing>>) -> Vec<String> {
    let describe = |device: &Device| {
        let sources = device
            .sources()
            .into_iter()
            .sorted_by_key(|source| source.descriptor().join_order);
        format!("{} {}", device.id, sources.format(" "))
            .trim()
            .to_string()
    };
    join(listings.into()).devices.iter().map(describe).collect()
}

fn bus(addresses: &[&str]) -> Listing {
    listing(
        "pci",
        addresses
            .iter()
            .map(|address| json!({"pci.address": address, "pci.vendor": "0x1"}))
            .collect(),
    )
}

#[test]
fn equal_uuids_at_different_addresses_stay_apart() {
    let nvml = listing(
        "nvml",
        json!([{"nvml.uuid": "GPU-aa", "nvml.pci_info.bus_id": "00000000:01:00.0"}]),
    );
    let cuda = listing(
        "cuda",
        json!([{"cuda.uuid": "GPU-aa", "cuda.pci_address": "0000:02:00.0"}]),
    );
    assert_eq!(outline([nvml, cuda]), ["gpu0 nvml", "gpu1 cuda"]);
}

#[test]
fn a_uuid_joins_devices_that_have_no_address() {
    let nvml = listing("nvml", json!([{"nvml.uuid": "GPU-0a-bc"}]));
    let cuda = listing(
        "cuda",
        json!([{"cuda.uuid": "GPU-0ABC", "cuda.pci_address": "0000:00:00.0"}]),
    );
    assert_eq!(outline([nvml, cuda]), ["gpu0 nvml cuda"]);
}

#[test]
fn placeholder_and_repeated_uuids_join_nothing() {
    for uuid in ["GPU-XX", "00000000-0000", "GPU-1234"] {
        let hsa = listing("hsa", json!([{"hsa.uuid": uuid}, {"hsa.uuid": uuid}]));
        let opencl = listing("opencl", json!([{"opencl.uuid_khr": uuid}]));
        assert_eq!(
            outline([hsa, opencl]),
            ["unknown0 hsa", "unknown1 hsa", "unknown2 opencl"],
            "{uuid}"
        );
    }
}

#[test]
fn an_address_without_a_domain_joins_only_when_it_is_unambiguous() {
    let opencl = || listing("opencl", json!([{"opencl.topology_amd": "02:00.0"}]));
    assert_eq!(
        outline([bus(&["0001:02:00.0"]), opencl()]),
        ["gpu0 pci opencl"]
    );
    assert_eq!(
        outline([bus(&["0001:02:00.0", "0002:02:00.0"]), opencl()]),
        ["gpu0 pci", "gpu1 pci", "unknown0 opencl"]
    );
}

#[test]
fn the_vendors_opencl_driver_gets_the_plain_prefix() {
    let driver = |title, platform| {
        listing(
            title,
            json!([{"opencl.platform_name": platform, "opencl.pci_bus_info_khr": "0000:c1:00.0"}]),
        )
    };
    let report = join(vec![
        driver("opencl@rusticl", "rusticl"),
        driver("opencl@zamd", "AMD APP"),
    ]);
    assert_eq!(
        json!(report.devices.iter().exactly_one().unwrap().properties),
        json!({"opencl.platform_name": "AMD APP", "opencl@rusticl.platform_name": "rusticl"})
    );
}

#[test]
fn a_mig_slice_joins_by_its_own_uuid_and_never_its_parent() {
    let nvml = || {
        let gpu = json!({"nvml.uuid": "GPU-01", "nvml.pci_info.bus_id": "0:07:00.0", "nvml.mig_mode.current": true});
        listing(
            "nvml",
            json!([gpu, {"part of": 0, "nvml.uuid": "MIG-02"}, {"part of": 0, "nvml.uuid": "MIG-03"}]),
        )
    };
    let cuda = |uuid| {
        listing(
            "cuda",
            json!([{"cuda.uuid": uuid, "cuda.pci_address": "0:07:00.0", "cuda.name": "A MIG 1g"}]),
        )
    };
    assert_eq!(
        outline([nvml(), cuda("GPU-03")]),
        ["gpu0 nvml", "gpu0.0 nvml", "gpu0.1 nvml cuda"]
    );
    assert_eq!(
        outline([nvml(), cuda("GPU-01")]),
        ["gpu0 nvml", "gpu0.0 nvml", "gpu0.1 nvml", "gpu0.2 cuda"]
    );
    assert_eq!(outline([cuda("GPU-03")]), ["gpu0", "gpu0.0 cuda"]);
}

#[test]
fn amd_partitions_join_by_number_under_one_parent() {
    let kfd = || {
        listing(
            "kfd",
            (0..3)
                .map(|part| json!({"kfd.domain": 0, "kfd.location_id": 0x500 + part}))
                .collect(),
        )
    };
    let hsa = listing("hsa", json!([{"hsa.domain": 0, "hsa.bdfid": 0x2000_0500}]));
    let hip = listing("hip", json!([{"hip.pci_address": "0000:05:00.0"}]));
    assert_eq!(
        outline([bus(&["0000:05:00.0"]), kfd(), hsa, hip]),
        [
            "gpu0 pci",
            "gpu0.0 kfd",
            "gpu0.1 kfd",
            "gpu0.2 kfd hsa",
            "gpu0.3 hip"
        ]
    );
    // Functions that are on the bus are virtual functions, and devices of their own.
    let functions = bus(&["0000:05:00.0", "0000:05:00.1", "0000:05:00.2"]);
    assert_eq!(
        outline([functions, kfd()]),
        ["gpu0 pci kfd", "gpu1 pci kfd", "gpu2 pci kfd"]
    );
}

#[test]
fn cpus_come_last() {
    let opencl = listing(
        "opencl",
        json!([{"opencl.type": ["cpu"]}, {"opencl.type": ["gpu"]}]),
    );
    assert_eq!(outline([opencl]), ["gpu0 opencl", "cpu0 opencl"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn values_land_on_their_own_gpu_whatever_each_api_hides_or_reorders(
        nvml_order in Just((1..9).collect_vec()).prop_shuffle(),
        cuda_order in prop::sample::subsequence((1..9).collect_vec(), 0..8).prop_shuffle(),
    ) {
        let devices = |order: &[u8], address: &str, name: &str| {
            order.iter().map(|bus| json!({address: format!("0000:{bus:02x}:00.0"), name: bus.to_string()})).collect()
        };
        let report = join(vec![
            listing("cuda", devices(&cuda_order, "cuda.pci_address", "cuda.name")),
            listing("nvml", devices(&nvml_order, "nvml.pci_info.bus_id", "nvml.name")),
        ]);
        prop_assert_eq!(report.devices.len(), 8);
        for (bus, device) in (1..).zip(&report.devices) {
            let name = Value::from(bus.to_string());
            prop_assert_eq!(device.get(nvml::NAME), Some(&name));
            prop_assert_eq!(device.get(cuda::NAME), cuda_order.contains(&bus).then_some(&name));
        }
    }
}
