//! Polygons to triangles. A polygon of n corners always gives n − 2, wound as it is, and every one of its edges is an
//! edge of a triangle, so a closed mesh stays closed.

use glam::DVec3;

use super::error::{MAX_POLYGON_CORNERS, Result, check_limit};

/// Scratch memory for triangulating one polygon after another.
#[derive(Default)]
pub(super) struct Triangulator {
    points: Vec<DVec3>,
    triangles: Vec<[usize; 3]>,
}

impl Triangulator {
    /// The triangles of the polygon with these corners, as indices of corners.
    pub fn triangulate(&mut self, corners: impl ExactSizeIterator<Item = [f64; 3]>) -> Result<&[[usize; 3]]> {
        let count = corners.len();
        if count <= 3 {
            return Ok(if count == 3 { &[[0, 1, 2]] } else { &[] });
        }
        check_limit("corners of one polygon", count as u64, MAX_POLYGON_CORNERS)?;
        self.points.clear();
        self.points.extend(corners.map(DVec3::from));
        let points = &self.points;
        let area = |triangle| doubled_area(points, triangle);
        let fan = (2..count).map(|corner| [0, corner - 1, corner]);
        let normal: DVec3 = fan.clone().map(area).sum();

        self.triangles.clear();
        if !normal.is_finite() || normal == DVec3::ZERO || fan.clone().all(|triangle| area(triangle).dot(normal) > 0.0)
        {
            self.triangles.extend(fan);
        } else if count == 4 {
            self.triangles.extend([[1, 2, 3], [1, 3, 0]]);
        } else {
            self.clip_ears(normal);
        }
        Ok(&self.triangles)
    }

    fn clip_ears(&mut self, normal: DVec3) {
        let Self { points, triangles } = self;
        // Project to 2D by dropping an axis. Unlike a rotation, that keeps collinear corners exactly collinear.
        let dropped = normal.abs().max_position();
        let flat = points.iter().map(|&point| point - points[0]).map(|p| [p[(dropped + 1) % 3], p[(dropped + 2) % 3]]);
        let mut indices: Vec<usize> = Vec::new();
        earcut::Earcut::new().earcut(flat, &[], &mut indices);
        triangles.extend(indices.as_chunks().0);
        if triangles.iter().map(|&triangle| doubled_area(points, triangle).dot(normal)).sum::<f64>() < 0.0 {
            triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }

        // Ear clipping skips collinear corners, which a neighbouring polygon may use. Add slivers for them, to avoid
        // T-junctions.
        let count = points.len();
        indices.sort_unstable();
        indices.dedup();
        let wrapped = indices.first().map(|first| first + count);
        for (&from, to) in indices.iter().zip(indices.iter().skip(1).copied().chain(wrapped)) {
            triangles.extend((from + 1..to).map(|skipped| [from, skipped % count, (skipped + 1) % count]));
        }
        triangles.resize(count - 2, [0; 3]);
    }
}

/// Twice a triangle's area, along its normal.
fn doubled_area(points: &[DVec3], [a, b, c]: [usize; 3]) -> DVec3 {
    (points[b] - points[a]).cross(points[c] - points[a])
}

/// The triangles of a strip, all wound like the first.
pub(super) fn strip_triangles(strip: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    strip.array_windows().enumerate().map(|(at, &[a, b, c])| if at % 2 == 0 { [a, b, c] } else { [a, c, b] })
}
