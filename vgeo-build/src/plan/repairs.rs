//! Counts the local damage that loading drops or repairs, so that each kind gets one note in a conversion's report.

use std::collections::BTreeMap;

/// A kind of damage that costs only itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[non_exhaustive]
pub enum Repair {
    /// A triangle has a corner that is NaN or infinite, and is dropped.
    Position,
    /// A vertex's UV is NaN, infinite or absurdly large, and is replaced.
    Uv,
    /// A vertex's normal or tangent is NaN, infinite or absurdly large, and is computed.
    Direction,
    /// An index follows the last whole triangle, and is ignored.
    SpareIndex,
    /// A face has fewer than three corners, and is dropped.
    ShortFace,
    /// A row or an attribute has more values than the file declares, and the rest are ignored.
    ExtraValues,
    /// A byte is no part of the mesh, and is ignored.
    ExtraBytes,
    /// A primitive's material is null or absent from the file, and the default is used.
    Material,
    /// A vertex is weighted to a joint that its skin lacks, and that weight is ignored.
    Joint,
}

impl Repair {
    fn description(self) -> &'static str {
        match self {
            Self::Position => "triangles dropped for a corner that is not a finite number",
            Self::Uv => "huge or non-finite texture coordinates replaced",
            Self::Direction => "huge or non-finite normals and tangents computed anew",
            Self::SpareIndex => "indices after the last whole triangle ignored",
            Self::ShortFace => "faces of fewer than three corners skipped",
            Self::ExtraValues => "rows or attributes whose extra numbers are ignored",
            Self::ExtraBytes => "extra bytes ignored",
            Self::Material => "null or missing materials replaced by the default",
            Self::Joint => "weights of missing joints ignored",
        }
    }
}

/// How often each [`Repair`] was made, in one part or in many.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Repairs(BTreeMap<Repair, Tally>);

#[derive(Clone, PartialEq, Debug)]
struct Tally {
    count: u64,
    parts: u64,
    /// Of those parts' sources, the first in alphabetical order, so that it does not depend on the order of the jobs.
    source: Option<String>,
}

impl Repairs {
    /// How often `repair` was made.
    pub fn count(&self, repair: Repair) -> u64 {
        self.0.get(&repair).map_or(0, |tally| tally.count)
    }

    /// Counts repairs of the part that is being loaded.
    pub(crate) fn add(&mut self, repair: Repair, count: usize) {
        if count > 0 {
            self.0.entry(repair).or_insert(Tally { count: 0, parts: 1, source: None }).count += count as u64;
        }
    }

    /// Names the part that has been loaded. Repairs that were merged from other parts keep their names.
    pub(crate) fn set_source(&mut self, source: &str) {
        for tally in self.0.values_mut() {
            tally.source.get_or_insert_with(|| source.into());
        }
    }

    /// Adds the repairs of other parts.
    pub(crate) fn merge(&mut self, other: &Self) {
        for (&repair, more) in &other.0 {
            let tally = self.0.entry(repair).or_insert(Tally { count: 0, parts: 0, source: more.source.clone() });
            tally.count += more.count;
            tally.parts += more.parts;
            tally.source = tally.source.take().min(more.source.clone());
        }
    }

    /// One message for each kind.
    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(repair, Tally { count, parts, source })| {
            let others = if *parts > 1 { format!(" and {} more", parts - 1) } else { String::new() };
            format!("{}{others}: {}: {count}", source.as_deref().unwrap_or_default(), repair.description())
        })
    }
}
