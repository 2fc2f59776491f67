//! Applies a scene's exclusions. A container is not built again for them, so where only some of an instance's slots are
//! excluded, those are hidden.

use std::collections::{BTreeMap, BTreeSet};

use super::{Exclusion, GeometryReport, InstanceReport, SceneSummary, scene::Listed};

struct Matcher<'a> {
    exclusions: &'a [Exclusion],
    has_matched: Vec<bool>,
}

impl Matcher<'_> {
    fn matches(&mut self, name: &str) -> bool {
        let mut any = false;
        for (exclusion, has_matched) in self.exclusions.iter().zip(&mut self.has_matched) {
            if exclusion.matches(name) {
                (any, *has_matched) = (true, true);
            }
        }
        any
    }

    /// The slots that are excluded by their material, or by their member's mesh.
    fn slots_of_geometry(&mut self, geometry: &GeometryReport) -> BTreeSet<u16> {
        let materials = (0..=u16::MAX).zip(&geometry.materials);
        let mut slots: BTreeSet<u16> =
            materials.filter(|(_, each)| self.matches(&each.name)).map(|each| each.0).collect();
        slots.extend(
            geometry.members.iter().filter(|member| self.matches(&member.mesh)).flat_map(|member| &member.slots),
        );
        slots
    }

    /// Adds the slots that are excluded by their member's node. `None` if nothing of the instance is left.
    fn slots_of_instance(
        &mut self,
        geometry: &GeometryReport,
        instance: &InstanceReport,
        mut slots: BTreeSet<u16>,
    ) -> Option<BTreeSet<u16>> {
        let members = geometry.members.iter().zip(&instance.member_nodes);
        slots.extend(members.filter(|(_, node)| self.matches(node)).flat_map(|(member, _)| &member.slots));
        // A joined instance's own names are only those of its first member.
        let is_named = geometry.members.is_empty() && (self.matches(&geometry.name) | self.matches(&instance.node));
        (!is_named && (slots.is_empty() || slots.len() < geometry.materials.len())).then_some(slots)
    }
}

/// Removes the excluded instances. A geometry whose instances hide different slots is listed once for each set of them.
pub(super) fn exclude(listed: &mut Vec<Listed>, exclusions: &[Exclusion], summary: &mut SceneSummary) {
    let mut matcher = Matcher { exclusions, has_matched: vec![false; exclusions.len()] };
    for mut entry in std::mem::take(listed) {
        let common = matcher.slots_of_geometry(entry.geometry);
        let mut by_hidden_slots: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for instance in std::mem::take(&mut entry.instances) {
            let hidden = matcher.slots_of_instance(entry.geometry, instance, common.clone());
            summary.excluded += usize::from(hidden.as_ref().is_none_or(|slots| !slots.is_empty()));
            if let Some(hidden) = hidden {
                by_hidden_slots.entry(hidden).or_default().push(instance);
            }
        }
        for (hidden_slots, instances) in by_hidden_slots {
            let mut kept = entry.clone();
            (kept.hidden_slots, kept.instances) = (hidden_slots, instances);
            listed.push(kept);
        }
    }
    let unmatched = exclusions.iter().zip(matcher.has_matched).filter(|(_, has_matched)| !has_matched);
    summary.unmatched_exclusions = unmatched.map(|(exclusion, _)| exclusion.clone().into()).collect();
}
