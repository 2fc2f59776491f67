//! Joins what must be simplified together. Separate containers choose their levels independently, so a surface that
//! continues from one into another cracks, and a layer of one shows through a layer of the other.

mod neighbours;

use glam::DAffine3;

use super::{job::job_memory, schedule::Budget};
use crate::{
    plan::{ConversionPlan, MeshSize, Model},
    union_find::UnionFind,
};

/// Models that are not always placed together are joined by copying their instances. A model is copied only if it has at
/// most this many placements, and the copies add at most this many triangles.
const MAX_COPIES: usize = 16;
const MAX_COPIED_TRIANGLES: u64 = 1 << 16;
/// Two relative transforms are the same if their entries differ by at most this fraction.
const TRANSFORM_TOLERANCE: f64 = 1e-6;

/// Joins each model's parts, and then the models that touch, as far as the budget allows.
pub(super) fn join(plan: &mut ConversionPlan, budget: Budget) {
    let mut unjoined = Unjoined { budget, count: 0, needed_bytes: 0 };
    let pairs = neighbours::find(&plan.models, budget);
    let mut sets = UnionFind::default();
    sets.reset(plan.models.len());
    let mut joined: Vec<Joined> = plan.models.iter().map(Joined::of).collect();
    for (a, b) in pairs {
        let (a, b) = (sets.root(a as u32), sets.root(b as u32));
        let (first, second) = (a.min(b) as usize, a.max(b) as usize);
        let is_in_step = relative_transform(&plan.models[first], &plan.models[second]).is_some();
        if first != second
            && let Some(both) = joined[first].with(joined[second], is_in_step)
            && unjoined.fits(both.size())
        {
            sets.join(a, b);
            joined[first] = both;
        }
    }

    let mut members: Vec<Vec<Model>> = plan.models.iter().map(|_| Vec::new()).collect();
    for (index, model) in (0..).zip(plan.models.drain(..)) {
        members[sets.root(index) as usize].push(model);
    }
    for (mut models, joined) in members.into_iter().zip(joined).filter(|(models, _)| !models.is_empty()) {
        plan.models.push(if models.len() > 1 {
            join_models(models, joined.is_in_step)
        } else {
            let mut model = models.remove(0);
            if model.parts.len() > 1 && unjoined.fits(model.size()) {
                model.merge_parts();
            }
            model
        });
    }
    plan.notes.extend(unjoined.note());
}

/// Counts the joins that the budget does not allow.
struct Unjoined {
    budget: Budget,
    count: usize,
    needed_bytes: u64,
}

impl Unjoined {
    fn fits(&mut self, size: MeshSize) -> bool {
        let fits = self.budget.check_fits(job_memory(size)).is_ok();
        if !fits {
            (self.count, self.needed_bytes) = (self.count + 1, self.needed_bytes.max(job_memory(size)));
        }
        fits
    }

    fn note(&self) -> Option<String> {
        let cause = self.budget.check_fits(self.needed_bytes).err().filter(|_| self.count > 0)?;
        Some(format!("seams that can crack, as their meshes were not joined: {}; for the largest, {cause}", self.count))
    }
}

/// A set of models that are to be joined.
#[derive(Clone, Copy)]
struct Joined {
    /// Whether they are always placed together, so that the result can be instanced as they were.
    is_in_step: bool,
    may_be_copied: bool,
    size_once: MeshSize,
    size_of_copies: MeshSize,
}

impl Joined {
    fn of(model: &Model) -> Self {
        let (size_once, size_of_copies) = (model.size(), model.size().times(model.placements.len()));
        Self { is_in_step: true, may_be_copied: may_be_copied(model), size_once, size_of_copies }
    }

    /// Both sets as one, unless that would copy too much.
    fn with(self, other: Self, is_in_step: bool) -> Option<Self> {
        let both = Self {
            is_in_step: self.is_in_step && other.is_in_step && is_in_step,
            may_be_copied: self.may_be_copied && other.may_be_copied,
            size_once: [self.size_once, other.size_once].into_iter().sum(),
            size_of_copies: [self.size_of_copies, other.size_of_copies].into_iter().sum(),
        };
        (both.is_in_step || both.may_be_copied).then_some(both)
    }

    fn size(self) -> MeshSize {
        if self.is_in_step { self.size_once } else { self.size_of_copies }
    }
}

fn may_be_copied(model: &Model) -> bool {
    let copies = model.placements.len().saturating_sub(1);
    copies < MAX_COPIES && model.size().times(copies).triangles <= MAX_COPIED_TRIANGLES
}

/// The transform from `other`'s space into `model`'s, if it is the same in all their placements, taken in order.
fn relative_transform(model: &Model, other: &Model) -> Option<DAffine3> {
    let pairs = model.placements.iter().zip(&other.placements);
    let mut transforms = pairs.map(|(own, other)| match own.world_from_object == other.world_from_object {
        true => DAffine3::IDENTITY,
        false => own.world_from_object.inverse() * other.world_from_object,
    });
    let first =
        transforms.next().filter(|first| first.is_finite() && model.placements.len() == other.placements.len())?;
    let largest = first.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
    transforms.all(|transform| transform.abs_diff_eq(first, largest * TRANSFORM_TOLERANCE)).then_some(first)
}

fn join_models(models: Vec<Model>, is_in_step: bool) -> Model {
    let transforms: Option<Vec<DAffine3>> = models.iter().map(|model| relative_transform(&models[0], model)).collect();
    // Models that are placed once go into world space, since the first one's space may be squashed.
    let is_worth_keeping = |transforms: &Vec<DAffine3>| {
        is_in_step && (models[0].placements.len() > 1 || transforms.iter().all(|each| *each == DAffine3::IDENTITY))
    };
    match transforms.filter(is_worth_keeping) {
        Some(transforms) => Model::assembled(models.into_iter().zip(transforms).collect()),
        None => Model::flattened(models),
    }
}
