//! HIP's and HSA's ids and structs, against the headers of each release.

use itertools::Itertools;
use schema::catalogue::{Column, Property};
use schema::keys::hip;
use schema::{Key, SourceId};

use crate::support::amd::{HSA_IDS, address, hsa, hsa_set, location, with_hsa};
use crate::support::assert_has;
use crate::support::fakes::{Script, key_of, number, rows, words};
use crate::support::hip::{Hip, MEMORY, R0000};
use crate::support::machine::Machine;

/// HIP 4.4, 5, 6.2, 6.4, 7.0, 7.1, 7.2 and 7.14.
fn releases() -> impl Iterator<Item = Hip> {
    [Hip::four(), Hip::five()].into_iter().chain(
        [
            60_241_134, 60_443_484, 70_051_831, 70_152_802, 70_253_211, 71_460_850,
        ]
        .map(Hip::later),
    )
}

fn letters(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

#[test]
fn every_hip_attribute_and_member_arrives_under_its_own_key_in_every_release() {
    let with_constant = || {
        rows(SourceId::Hip)
            .filter_map(|property| Some((property, property.column(Column::Constant)?)))
    };
    let (members, attributes): (Vec<_>, Vec<_>) =
        with_constant().partition(|(property, _)| property.column(Column::Wire).is_some());
    for (property, constant) in with_constant() {
        assert!(
            letters(constant).ends_with(&letters(property.key.rsplit('.').next().unwrap())),
            "{constant}"
        );
    }
    // Every number is distinct, except that an attribute equals the member that it mirrors.
    let base = |name: &str| 1000 + 10 * Key::parse(&format!("hip.{name}")).position() as u32;
    let expected = |property: &Property| match property
        .column(Column::Equals)
        .map(|name| name.split_once('[').unwrap_or((name, "0]")))
    {
        Some((name, element)) => base(name) + element[..1].parse::<u32>().unwrap(),
        None => base(key_of(property).name_in_source()),
    };
    let bytes = |property: &Property| match property.column(Column::Wire).unwrap() {
        "size" => number(base(key_of(property).name_in_source()).into()),
        wire if wire.starts_with("text") => key_of(property).name_in_source().into(),
        wire => words(
            (0..if wire.contains('[') { 3 } else { 1 })
                .map(|element| base(key_of(property).name_in_source()) + element),
        ),
    };
    let given_members = members
        .iter()
        .map(|(property, constant)| (*constant, bytes(property)))
        .collect_vec();
    let given_attributes = attributes
        .iter()
        .map(|(property, constant)| (*constant, expected(property).into()))
        .collect_vec();

    for hip in releases() {
        let script = hip.script(Script::default(), "*", &given_attributes, &given_members);
        let collected = hip.install(Machine::new(), script).collect();
        let device = &collected.report.devices[0];
        for (property, constant) in &attributes {
            let value = hip
                .ids
                .contains_key(*constant)
                .then(|| property.kind.decode(expected(property).into()));
            assert_eq!(
                device.get(key_of(property)),
                value.as_ref(),
                "{constant} on {}",
                hip.version
            );
        }
        let no_number = [
            "Begin",
            "End",
            "Unused",
            "Hdp",
            "Name",
            "Uuid",
            "Arch",
            "PciDomainId",
        ];
        let is_asked = |name: &str| {
            attributes.iter().any(|(_, constant)| *constant == name)
                || name.ends_with("Luid")
                || name.ends_with("ThreadsDim")
        };
        let left_out = hip
            .ids
            .keys()
            .filter(|name| !is_asked(name) && !no_number.iter().any(|word| name.contains(word)));
        assert_eq!(left_out.collect_vec(), [""; 0], "on {}", hip.version);

        let layout = hip.r0600.as_ref().unwrap_or(&R0000);
        for (property, _) in members
            .iter()
            .filter(|(_, constant)| layout.0.contains_key(*constant))
        {
            let (value, first) = (
                device.get(key_of(property)).unwrap(),
                base(key_of(property).name_in_source()),
            );
            match property.column(Column::Wire).unwrap() {
                wire if wire.starts_with("text") => {
                    assert_eq!(*value, key_of(property).name_in_source().into())
                }
                wire if wire.starts_with("bytes") => {
                    assert!(
                        value
                            .to_string()
                            .starts_with(&hex::encode(first.to_le_bytes()))
                    )
                }
                wire if wire.contains('[') => assert!(
                    value
                        .to_string()
                        .starts_with(&format!("{first} {}", first + 1)),
                    "{}",
                    property.key
                ),
                _ => assert_eq!(
                    *value,
                    property.kind.decode(first.into()),
                    "{} on {}",
                    property.key,
                    hip.version
                ),
            }
        }
    }
}

#[test]
fn a_numbering_that_moved_is_caught_and_its_values_withheld() {
    // A future release that numbers as HIP 4 did.
    let future = Hip {
        version: 80_000_000,
        ids: Hip::four().ids,
        ..Hip::later(60_443_484)
    };
    let script = future.mi300x(&[address(0)]).each(0..90, |script, id| {
        script.all(format!("attribute:{id}"), 1_700_000)
    });
    let collected = Machine::new()
        .library("hip", "lib/libamdhip64.so", &["-DR0600"], script)
        .collect();
    collected.assert_values(0, &format!("hip.warp_size = (inconsistent)\nhip.image_support = (inconsistent)\nhip.properties.total_global_mem = {MEMORY}"));
    assert_eq!(collected.get("device.warp_size"), ["64"]);
}

#[test]
fn a_struct_that_moved_is_caught_and_its_values_withheld() {
    let hip = Hip::later(60_443_484);
    let collected = hip
        .install(
            Machine::new(),
            hip.mi300x(&[address(0)])
                .all("r0600", format!("4100{}", "07".repeat(1400))),
        )
        .collect();
    collected.assert_values(0, "hip.properties.total_global_mem = (inconsistent)\nhip.warp_size = (inconsistent)\nhip.properties.name = A");
}

#[test]
fn one_disagreement_withholds_only_that_pair() {
    let hip = Hip::five();
    let script = hip.mi300x(&[address(0)]).all(
        format!("attribute:{}", hip.ids["hipDeviceAttributeWarpSize"]),
        1,
    );
    let collected = hip.install(Machine::new(), script).collect();
    collected.assert_values(0, "hip.warp_size = (inconsistent)\nhip.properties.warp_size = (inconsistent)\nhip.multiprocessor_count = 304");
    assert_has(
        &collected.why(0, hip::WARP_SIZE).detail,
        &["is 1 and properties.warp_size is 64"],
    );
}

#[test]
fn a_bare_build_number_means_hip_4_and_a_struct_that_is_safe_only_at_its_start() {
    let hip = Hip {
        version: 3_212,
        ..Hip::four()
    };
    let collected = hip
        .install(Machine::new(), hip.mi300x(&[address(0)]))
        .collect();
    collected.assert_values(
        0,
        "hip.warp_size = 64\nhip.properties.major = 9\nhip.properties.asic_revision = (needs version)",
    );
}

#[test]
fn every_hsa_number_in_the_header_arrives_under_its_own_key_at_its_own_width() {
    let header = ["hsa.h", "hsa_ext_amd.h"]
        .map(|file| std::fs::read_to_string(format!("/usr/include/hsa/{file}")).unwrap())
        .concat();
    // Only the comment above a constant tells its type.
    let width = |constant: &str| {
        let comment = header[..header.find(&format!("{constant} ="))?]
            .rsplit("/**")
            .next()?
            .replace(['*', '\n', ' '], "");
        let types = [
            ("isuint16_t.", 2),
            ("isuint32_t.", 4),
            ("isuint64_t.", 8),
            ("issize_t.", 8),
            ("isbool.", 1),
        ];
        types
            .into_iter()
            .find(|(words, _)| comment.contains(words))
            .map(|(_, width)| width)
    };
    let known = rows(SourceId::Hsa)
        .filter_map(|property| Some((property, *HSA_IDS.get(property.column(Column::Constant)?)?)))
        .collect_vec();
    assert!(
        known.len() > 60
            && known
                .iter()
                .all(|(property, id)| property.id() == Some(*id as u32))
    );
    let sized = known
        .iter()
        .filter_map(|(property, _)| Some((*property, width(property.column(Column::Constant)?)?)))
        .collect_vec();
    assert!(sized.len() > 35);

    // Each value fills its width, and junk follows it.
    let value = |property: &Property, width: usize| {
        (2 + property.position as u64 % 250)
            | if width > 1 {
                1 << (8 * width.min(6) - 1)
            } else {
                0
            }
    };
    let script = hsa(&[location(0)]).each(&sized, |script, (property, width)| {
        let bytes = [&number(value(property, *width))[..*width], &[0xee; 8]].concat();
        hsa_set(
            script,
            "*",
            0,
            property.column(Column::Constant).unwrap(),
            &bytes,
        )
    });
    let collected = with_hsa(Machine::new(), script).collect();
    for (property, width) in sized {
        let key = property
            .key
            .replace("pool.*", "pool.group")
            .replace("isa.*", "isa.native")
            .replace("cache.*", "cache.l2");
        let key = Key::parse(&key);
        let found = collected
            .report
            .devices
            .iter()
            .find_map(|device| device.get(key))
            .or(collected.source("hsa").properties.get(key));
        assert_eq!(
            found,
            Some(&property.kind.decode(value(property, width).into())),
            "{key}"
        );
    }
}
