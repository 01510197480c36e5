//! A rules file: requirements, and the findings and keys that are accepted.

use serde::Deserialize;
use wildmatch::WildMatch;

use super::{Finding, Requirement};
use crate::Node;
use crate::keys::{self, KeyPatterns};

/// A driver's reserve grows by a few hundredths of a per cent from one release to the next.
const DEFAULT_MEMORY_TOLERANCE_PERCENT: f64 = 1.0;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub require: Vec<Requirement>,
    pub waive: Vec<Waiver>,
    /// By how much memory may fall below the baseline's, or differ from a like node's.
    pub memory_tolerance_percent: Option<f64>,
}

/// Accepts a finding, a key, or a finding where it concerns a key. Each may hold a `*`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub finding: Option<String>,
    pub key: Option<String>,
    pub reason: String,
}

impl Rules {
    /// Refuses what would silently do nothing, or everything.
    pub fn validate<'a>(
        &self,
        nodes: impl IntoIterator<Item = &'a Node> + Clone,
    ) -> Result<(), String> {
        for requirement in &self.require {
            requirement
                .check_key(nodes.clone())
                .map_err(|error| error.to_string())?;
        }
        for Waiver {
            finding,
            key,
            reason,
        } in &self.waive
        {
            if reason.trim().is_empty() || (finding.is_none() && key.is_none()) {
                return Err("a waiver needs a reason, and a finding or a key".into());
            }
            if let Some(id) = finding.as_ref().filter(|id| {
                !Finding::kinds()
                    .iter()
                    .any(|kind| WildMatch::new(id).matches(kind.id))
            }) {
                let closest = Finding::kinds()
                    .iter()
                    .min_by_key(|kind| strsim::levenshtein(kind.id, id))
                    .map_or("", |kind| kind.id);
                return Err(format!(
                    "there is no finding \"{id}\". Did you mean \"{closest}\"?"
                ));
            }
            keys::check_patterns(key, nodes.clone()).map_err(|error| error.to_string())?;
        }
        (0.0..100.0)
            .contains(&(100.0 * self.memory_tolerance()))
            .then_some(())
            .ok_or("memory_tolerance_percent is from 0 to below 100".into())
    }

    /// The keys whose differences are accepted whatever the finding.
    pub fn waived_keys(&self) -> impl Iterator<Item = &String> {
        self.waive
            .iter()
            .filter(|waiver| waiver.finding.is_none())
            .filter_map(|waiver| waiver.key.as_ref())
    }

    /// As a fraction.
    pub fn memory_tolerance(&self) -> f64 {
        self.memory_tolerance_percent
            .unwrap_or(DEFAULT_MEMORY_TOLERANCE_PERCENT)
            / 100.0
    }

    /// Marks a finding that a waiver covers. A key alone never waives a requirement, which is as explicit as it is.
    pub fn waive(&self, finding: &mut Finding) {
        let covers = |waiver: &&Waiver| {
            waiver
                .finding
                .as_ref()
                .map_or(finding.id != "requirement.unmet", |id| {
                    WildMatch::new(id).matches(finding.id)
                })
                && waiver.key.as_ref().is_none_or(|key| {
                    finding
                        .keys
                        .iter()
                        .any(|own| KeyPatterns::new([key]).matches(own))
                })
        };
        finding.waived = self
            .waive
            .iter()
            .find(covers)
            .map(|waiver| waiver.reason.clone());
    }
}
