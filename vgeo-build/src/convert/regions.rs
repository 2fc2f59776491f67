//! Splits a mesh that no one grid can hold, such as screws on a continent, or a model with one stray vertex.

use glam::DVec3;

use super::job::{Stored, Unstored};
use crate::{BuildError, plan::LoadedPart};

/// A region's radius, in multiples of its part's precision. A grid can reach eight times as far.
const RADIUS_PER_PRECISION: f64 = (1 << 24) as f64;
const MAX_REGIONS: usize = 256;

/// The region around each part that is too small for the rest gets a container, and an origin, of its own. `store` is
/// given a mesh and its origin.
pub(super) fn store_in_regions(
    whole: LoadedPart,
    store: impl Fn(LoadedPart, DVec3) -> Result<Stored, Unstored>,
) -> Result<Vec<Stored>, Unstored> {
    let (mut pending, mut stored) = (vec![whole], Vec::new());
    while let Some(mut rest) = pending.pop() {
        let origin = rest.bounds().origin();
        match store(rest.clone(), origin) {
            Ok(container) => stored.push(container),
            // Only slivers that reach to a stray vertex may be left, with no width on a grid that holds them.
            Err(Unstored::Build(BuildError::AllDegenerate { .. })) if !(stored.is_empty() && pending.is_empty()) => {}
            Err(Unstored::Build(error @ BuildError::PartTooSmall { position, precision, .. })) => {
                let (centre, radius) = (origin + DVec3::from(position), precision * RADIUS_PER_PRECISION);
                let is_within = |&vertex: &u32| rest.position(vertex as usize).distance(centre) <= radius;
                let is_near = Vec::from_iter(rest.mesh.triangles.iter().map(|corners| corners.iter().all(is_within)));
                if !(is_near.contains(&true) && is_near.contains(&false)) || stored.len() >= MAX_REGIONS {
                    return Err(Unstored::Build(error));
                }
                let mut region = rest.clone();
                region.keep_triangles(&is_near);
                rest.keep_triangles(&Vec::from_iter(is_near.iter().map(|is_near| !is_near)));
                pending.extend([rest, region]);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(stored)
}
