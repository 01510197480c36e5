//! Finds the weak and missing links of a machine.
//!
//! Only a finding makes an error or a warning. What merely differs from the rest of the machine is a note.

use schema::SourceId;
use schema::keys::drm::gpu_metrics::XGMI_LINKS_UP;
use schema::keys::{device, pci};
use schema::order::Order;

use super::fabric::{Fabric, Shape};
use super::oddity::{Fault, Oddity, PairFault, Shortfall};
use super::pairs::{Pairs, are_exceptions};
use super::{odd_pairs, split};
use crate::derived::health::Nvlinks;
use crate::findings::{Finding, FindingId, Severity};

/// The worst first.
pub fn find(pairs: &Pairs, fabric: &Fabric, findings: &[Finding]) -> Vec<Oddity> {
    let is_masked = findings
        .iter()
        .any(|finding| finding.id == FindingId::VisibilityMask);
    let unseen = unseen_gpus(pairs, is_masked);
    let mut oddities: Vec<Oddity> = Vec::new();
    for finding in findings {
        // Each API that misses a GPU has a finding, as has each sign of an unhealthy fabric.
        if let Some(new) = of_finding(pairs, finding, &unseen)
            && !oddities
                .iter()
                .any(|old| (old.finding, &old.gpus) == (new.finding, &new.gpus))
        {
            oddities.push(new);
        }
    }
    oddities.order_by_key(|oddity| oddity.severity);
    oddities.extend(split::find(pairs, fabric));
    oddities.extend(odd_pairs::find(pairs, fabric));
    add_fewer_links(&mut oddities, pairs, fabric);
    oddities
}

fn severity_of(finding: &Finding) -> Severity {
    match finding.waived {
        Some(_) => Severity::Note,
        None => finding.severity,
    }
}

fn of_finding(pairs: &Pairs, finding: &Finding, unseen: &[usize]) -> Option<Oddity> {
    let is_concerned = |gpu: &usize| {
        let mut family = pairs.gpus[*gpu].family();
        family.any(|member| finding.devices.contains(&member.id))
    };
    let mut gpus: Vec<usize> = pairs.everyone().filter(is_concerned).collect();
    let first = gpus.first().map(|gpu| pairs.gpus[*gpu]);
    let shortfall = || {
        Some(Shortfall {
            actual: first?.integer(*finding.keys.first()?)?,
            expected: first?.integer(*finding.keys.get(1)?)?,
        })
    };
    let mut keys = finding.keys.clone();
    let fault = match finding.id {
        FindingId::GpuLost | FindingId::DriverNotBound => Fault::Lost,
        FindingId::VisibilityUnseen => {
            gpus = unseen.to_vec();
            keys.push(pci::ADDRESS);
            (!gpus.is_empty()).then_some(Fault::Unseen)?
        }
        FindingId::PcieNarrow => Fault::NarrowPcie(shortfall()?),
        FindingId::PcieSlow => Fault::SlowPcie(shortfall()?),
        FindingId::NvlinkDown => {
            let Nvlinks { up, wired, .. } = Nvlinks::of(first?.device(), &pairs.switched)?;
            Fault::FewerLinks(Shortfall {
                actual: up,
                expected: wired,
            })
        }
        FindingId::LinkDown | FindingId::LinkDegraded | FindingId::FabricManager => {
            Fault::Unhealthy
        }
        _ => return None,
    };
    Some(Oddity {
        fault,
        severity: severity_of(finding),
        gpus,
        finding: Some(finding.id),
        keys,
    })
}

/// The GPUs that a vendor's own source misses, while it sees another of that vendor's.
fn unseen_gpus(pairs: &Pairs, is_masked: bool) -> Vec<usize> {
    use SourceId::{Cuda, Hip, Hsa, Kfd, LevelZero, Nvml};
    let is_missed_by = |gpu: usize, source| {
        let is_seen = |gpu: usize| {
            pairs.gpus[gpu]
                .family()
                .any(|member| member.is_seen_by(source))
        };
        let is_of_vendor = |other: usize| pairs.gpus[other].vendor() == pairs.gpus[gpu].vendor();
        !is_seen(gpu)
            && pairs
                .everyone()
                .any(|other| is_of_vendor(other) && is_seen(other))
    };
    // A mask or MIG hides GPUs from the compute APIs on purpose.
    let sources = if is_masked || pairs.everyone().any(|gpu| pairs.is_in_mig_mode(gpu)) {
        &[Nvml, Kfd][..]
    } else {
        &[Nvml, Kfd, Cuda, Hsa, Hip, LevelZero]
    };
    let is_unseen = |gpu: &usize| sources.iter().any(|source| is_missed_by(*gpu, *source));
    pairs.everyone().filter(is_unseen).collect()
}

/// For the GPUs whose lack of links nothing else has told of.
fn add_fewer_links(oddities: &mut Vec<Oddity>, pairs: &Pairs, fabric: &Fabric) {
    for gpu in pairs.everyone() {
        let tells_of_it = |oddity: &Oddity| match &oddity.fault {
            Fault::Lost | Fault::FewerLinks(_) => oddity.gpus.contains(&gpu),
            Fault::Between(PairFault::OverPcie | PairFault::Relayed | PairFault::Weaker, ends) => {
                ends.as_flattened().contains(&gpu)
            }
            _ => false,
        };
        let Some(shortfall) = beside_siblings(pairs, fabric, gpu) else {
            continue;
        };
        if oddities.iter().any(tells_of_it) {
            continue;
        }
        let fault = Fault::FewerLinks(shortfall);
        match oddities
            .iter_mut()
            .find(|oddity| oddity.fault == fault && oddity.finding.is_none())
        {
            Some(same) => same.gpus.push(gpu),
            None => oddities.push(Oddity::note(
                fault,
                vec![gpu],
                &[XGMI_LINKS_UP, device::PEER_LINKS],
            )),
        }
    }
}

fn beside_siblings(pairs: &Pairs, fabric: &Fabric, gpu: usize) -> Option<Shortfall> {
    let actual = pairs.active_links(gpu)?;
    let siblings = pairs
        .everyone()
        .filter(|other| pairs.is_same_model(gpu, *other));
    let counts: Vec<u64> = siblings
        .filter_map(|other| pairs.active_links(other))
        .collect();
    let expected = *counts.iter().max()?;
    let is_odd = match fabric.island_of(gpu).map(|island| island.shape) {
        _ if pairs.links_to_switches(gpu).is_some() => true,
        Some(Shape::Irregular) => false,
        _ => are_exceptions(
            counts.iter().filter(|count| **count < expected).count(),
            counts.len(),
        ),
    };
    (is_odd && actual < expected).then_some(Shortfall { actual, expected })
}
