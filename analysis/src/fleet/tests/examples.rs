use super::*;

#[test]
fn a_lost_gpu_is_told_once_with_its_slot() {
    let fleet = fleet(5, |number, report| {
        if number <= 3 {
            report.devices.remove(1);
        }
    });
    let departure = fleet.groups[0].departures.iter().exactly_one().unwrap();
    assert_eq!(departure.hosts.to_string(), "n[1-3]");
    assert_eq!(
        departure
            .causes()
            .iter()
            .map(|cause| &cause.text)
            .collect_vec(),
        ["2, not 3; none at 0000:19:00.0"]
    );
    assert_eq!(fleet.groups[0].hardware.to_string(), "3× NVIDIA H100");
}

#[test]
fn a_lost_gpus_slot_is_that_of_most_nodes() {
    let fleet = fleet(5, |number, report| match number {
        1 => set(&mut report.devices[0], pci::ADDRESS, "0000:07:00.0"),
        5 => *report = with(report.clone(), LostGpu, 1),
        _ => {}
    });
    assert_eq!(
        fleet.groups[0].departures[0].differences[0].text,
        "2, not 3; none at 0000:19:00.0"
    );
}

#[test]
fn nodes_that_each_lost_another_gpu_are_all_listed() {
    let all_but_one_of = |slots: usize| {
        fleet(2, |number, report| {
            let gpu = report.devices.remove(0);
            report.devices.clear();
            for slot in (0..slots).filter(|slot| *slot != number) {
                let mut gpu = Device {
                    id: format!("gpu{slot}"),
                    ..gpu.clone()
                };
                set(&mut gpu, pci::ADDRESS, format!("0000:1{slot}:00.0"));
                report.devices.push(gpu);
            }
        })
    };
    let fleet = all_but_one_of(8);
    assert_eq!(excluded(&fleet), "n[1-2]");
    assert_eq!(
        fleet.groups[0].departures[0].differences[0].text,
        "7, not 8; none at 0000:11:00.0"
    );
    // Three cards can be in any of a server's slots.
    assert_eq!(excluded(&all_but_one_of(4)), "");
}

#[test]
fn a_variable_that_one_node_sets_is_a_setting() {
    let setting = |key: Key| {
        fleet(3, |number, report| {
            if number == 2 {
                report.host.properties.insert(key, "1".into());
            }
        })
    };
    assert_eq!(excluded(&setting(host::env::HSA_XNACK)), "n2");
    assert_eq!(excluded(&setting(host::env::CUDA_DEVICE_ORDER)), "");
}

#[test]
fn another_kind_of_server_with_fewer_gpus_is_a_warning() {
    let fleet = fleet(7, |number, report| {
        if number <= 2 {
            report
                .host
                .properties
                .insert(host::CPU_MODEL, "EPYC".into());
            report.devices.pop();
        }
    });
    let departure = &fleet.groups[0].departures[0];
    assert_eq!(departure.severity, Severity::Warning);
    assert!(
        departure
            .causes()
            .iter()
            .any(|cause| cause.text == "2, not 3")
    );
}

#[test]
fn a_good_report_does_not_vouch_beside_a_bad_one_that_may_be_newer() {
    for time in [
        Some("2027-01-02T08:00:00Z"),
        Some("2028-01-01T00:00:00Z"),
        None,
    ] {
        let bad = Report {
            collected_at: time.map(Time::parse),
            ..with(healthy(1), LostGpu, 0)
        };
        let fleet = fleet_with([healthy(1), bad, healthy(2)], Options::default());
        assert_eq!(excluded(&fleet), "n1", "{time:?}");
    }
}

#[test]
fn a_fast_clock_makes_no_other_report_stale() {
    let fleet = fleet(3, |number, report| {
        let time = if number == 1 {
            "2027-01-02T09:50:00Z"
        } else {
            "2027-01-02T03:30:00Z"
        };
        report.collected_at = Some(Time::parse(time));
    });
    assert_eq!(excluded(&fleet), "");
}

#[test]
fn a_newer_driver_may_drop_only_a_deprecated_query() {
    let dropping = |key: Key| {
        fleet(3, |number, report| {
            let gpu = &mut report.devices[0];
            set(gpu, nvml::applications_clock::GRAPHICS, 1980);
            if number == 1 {
                gpu.remove(key);
                gpu.unavailable
                    .to_mut()
                    .insert(key, Reason::Unsupported.because("retired"));
                report.sources[1]
                    .properties
                    .insert(nvml::DRIVER_VERSION, "590.48".into());
            }
        })
    };
    assert_eq!(
        excluded(&dropping(nvml::applications_clock::GRAPHICS)),
        "n[2-3]"
    );
    assert_eq!(excluded(&dropping(nvml::ENFORCED_POWER_LIMIT)), "n[1-3]");
}

#[test]
fn no_node_is_excluded_for_being_better() {
    let raised = fleet(5, |number, report| {
        if number == 2 {
            set(&mut report.devices[0], nvml::ENFORCED_POWER_LIMIT, 750_000);
        }
    });
    assert_eq!(
        (excluded(&raised), raised.groups[0].departures[0].severity),
        (String::new(), Severity::Note)
    );

    let with_display_gpu = fleet(9, |number, report| {
        if number == 2 {
            let mut extra = Device {
                id: "gpu3".into(),
                name: "NVIDIA T400".into(),
                ..Device::default()
            };
            set(&mut extra, nvml::NAME, "NVIDIA T400");
            set(&mut extra, pci::ADDRESS, "0000:c1:00.0");
            report.devices.push(extra);
        }
    });
    assert_eq!(excluded(&with_display_gpu), "");
}

#[test]
fn a_renamed_gpu_stays_in_its_group_and_a_lone_other_server_is_only_a_warning() {
    let renamed = fleet(3, |number, report| {
        for gpu in &mut report.devices {
            set(gpu, nvml::pci_info::PCI_DEVICE_ID, "0x233010de");
            if number == 3 {
                set(gpu, nvml::NAME, "NVIDIA Graphics Device");
            }
        }
        report.devices.truncate(if number == 3 { 2 } else { GPUS });
    });
    assert_eq!((renamed.groups.len(), excluded(&renamed)), (1, "n3".into()));

    let lone = fleet(3, |number, report| {
        if number == 3 {
            report
                .host
                .properties
                .insert(host::CPU_MODEL, "EPYC".into());
            report.devices.truncate(1);
            set(
                &mut report.devices[0],
                measured::HOST_TO_DEVICE_BANDWIDTH,
                26_000_000_000_u64,
            );
        }
    });
    assert_eq!(
        (excluded(&lone), lone.groups[0].departures[0].severity),
        (String::new(), Severity::Warning)
    );
}

#[test]
fn a_smaller_kind_of_server_is_not_a_broken_one() {
    let mixed = fleet(6, |number, report| {
        if number <= 3 {
            report
                .host
                .properties
                .insert(host::CPU_MODEL, "EPYC".into());
            report
                .host
                .properties
                .insert(host::MEMORY, (1_u64 << 39).into());
            report.devices.truncate(if number == 1 { 1 } else { 2 });
        }
    });
    assert_eq!(excluded(&mixed), "n1");
}

#[test]
fn a_setting_with_no_better_side_goes_by_the_majority_and_a_split_fails() {
    let persistence_off = |count: usize, off: usize| {
        fleet(count, move |number, report| {
            set(&mut report.devices[0], nvml::PERSISTENCE_MODE, number > off);
        })
    };
    assert_eq!(excluded(&persistence_off(5, 1)), "n1");
    let split = persistence_off(4, 2);
    assert_eq!(
        (excluded(&split), split.passed, split.groups[0].splits.len()),
        (String::new(), false, 2)
    );
}

#[test]
fn only_a_current_report_vouches_for_its_host() {
    let at = |time: &'static str| {
        move |number: usize, report: &mut Report| {
            if number == 2 {
                report.collected_at = Some(Time::parse(time));
            }
        }
    };
    for time in [
        "2026-01-02T08:00:00Z",
        "2027-01-02T08:00:00+09:00",
        "2031-01-01T00:00:00Z",
        "last week",
    ] {
        let fleet = fleet(3, at(time));
        assert_eq!(
            (excluded(&fleet), fleet.passed),
            ("n2".into(), false),
            "{time}"
        );
    }
    assert!(fleet(3, at("2027-01-02T00:30:00-08:00")).passed);
    assert!(
        fleet(3, |_, report| report.collected_at =
            Some(Time::parse("2031-01-01T00:00:00Z")))
        .passed
    );
}

#[test]
fn one_name_is_one_machine_only_if_the_gpus_are_the_same() {
    let renamed = fleet(3, |_, report| report.host.name = Some("localhost".into()));
    assert_eq!(
        (renamed.node_count, renamed.coverage.shared_names.len()),
        (3, 1)
    );

    let mut later = with(healthy(1), EccErrors, 0);
    later.collected_at = Some(Time::parse("2027-01-02T00:30:00-08:00"));
    let twice = fleet_with([later, healthy(1), healthy(2)], Options::default());
    assert_eq!((twice.node_count, excluded(&twice)), (2, "n1".into()));
}

#[test]
fn ignoring_accepts_a_difference_and_never_a_finding() {
    let reports = [
        with(healthy(1), OlderVbios, 0),
        with(healthy(2), EccErrors, 0),
        healthy(3),
    ];
    let fleet = fleet_with(
        reports,
        Options {
            ignore: KeyPatterns::new(["*"]),
            ..Options::default()
        },
    );
    assert_eq!(excluded(&fleet), "n2");
}

#[test]
fn counters_and_throttling_far_from_the_peers_are_warnings() {
    let fleet = fleet(4, |number, report| match number {
        1 => set(
            &mut report.devices[0],
            nvml::total_ecc_errors::corrected::VOLATILE,
            90_000,
        ),
        2 => set(
            &mut report.devices[0],
            nvml::total_ecc_errors::corrected::VOLATILE,
            2,
        ),
        3 => set(
            &mut report.devices[1],
            nvml::CURRENT_CLOCKS_EVENT_REASONS,
            Value::names(["sw_thermal_slowdown"]),
        ),
        _ => {}
    });
    let warned = fleet.groups[0]
        .departures
        .iter()
        .map(|departure| (departure.hosts.to_string(), departure.severity));
    assert_eq!(
        warned.collect_vec(),
        [
            ("n1".into(), Severity::Warning),
            ("n3".into(), Severity::Warning)
        ]
    );
}

#[test]
fn a_link_that_narrows_to_save_power_is_no_departure() {
    let narrow_in_state = |state: u64| {
        fleet(3, |number, report| {
            for gpu in &mut report.devices {
                set(gpu, nvml::MAX_PCIE_LINK_GENERATION, 5);
            }
            if number == 2 {
                let gpu = &mut report.devices[0];
                set(gpu, nvml::CURR_PCIE_LINK_WIDTH, 8);
                set(gpu, nvml::CURR_PCIE_LINK_GENERATION, 1);
                set(gpu, nvml::PERFORMANCE_STATE, state);
            }
        })
    };
    assert_eq!(excluded(&narrow_in_state(8)), "");
    assert_eq!(excluded(&narrow_in_state(0)), "n2");
}
