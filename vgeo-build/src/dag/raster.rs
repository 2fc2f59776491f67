//! What the builder's small rasterisers share.

use glam::{Vec2, Vec3A};

/// Directions that are spread evenly over half of the sphere, along a spiral.
pub(super) fn view_directions(count: usize) -> impl Iterator<Item = Vec3A> {
    (0..count).map(move |index| {
        let z = (index as f32 + 0.5) / count as f32;
        (Vec2::from_angle(0.4 + index as f32 * 2.399_963) * (1.0 - z * z).sqrt()).extend(z).into()
    })
}

/// Calls `on_span` with each row of a triangle and the two ends of its pixels there, in either order. The picture is
/// square, and its last row and column stay empty.
#[inline]
pub(super) fn for_each_span([a, b, c]: [Vec2; 3], side: usize, mut on_span: impl FnMut(usize, [usize; 2])) {
    let ordered = |a: Vec2, b: Vec2| std::hint::select_unpredictable(a.y < b.y, (a, b), (b, a));
    let (low, high) = ordered(a, b);
    let (top, other) = ordered(low, c);
    let (middle, bottom) = ordered(other, high);
    let pixel = |at: f32| ((at + 0.5) as i32).clamp(0, side as i32 - 1) as usize;
    let rows = pixel(top.y)..pixel(bottom.y);
    if rows.is_empty() {
        return;
    }
    let slope = |from: Vec2, to: Vec2| (to.x - from.x) / (to.y - from.y + 1e-9);
    let (long, upper, lower) = (slope(top, bottom), slope(top, middle), slope(middle, bottom));
    for row in rows {
        let y = row as f32 + 0.5;
        let short = middle.x + (y - middle.y) * if y < middle.y { upper } else { lower };
        on_span(row, [pixel(top.x + (y - top.y) * long), pixel(short)]);
    }
}
