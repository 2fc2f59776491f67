//! A bounding volume hierarchy that finds the boxes that overlap a given one.

use glam::Vec3A;

/// The least and the greatest corner.
pub(crate) type Aabb = [Vec3A; 2];

const LEAF: usize = 4;

/// The box around `points`, widened by `margin` on every side.
pub(crate) fn aabb(points: impl IntoIterator<Item = Vec3A>, margin: f32) -> Aabb {
    let empty = [Vec3A::MAX, Vec3A::MIN];
    let [min, max] = points.into_iter().fold(empty, |[min, max], point| [min.min(point), max.max(point)]);
    [min - margin, max + margin]
}

fn overlap(a: &Aabb, b: &Aabb) -> bool {
    (a[0].cmple(b[1]) & b[0].cmple(a[1])).all()
}

pub(crate) struct BoxTree {
    boxes: Vec<(Aabb, u32)>,
    /// The children of node `n` are `2n` and `2n + 1`, each with half of its boxes. The root is 1.
    nodes: Vec<Aabb>,
}

impl BoxTree {
    /// The boxes are numbered in the order given.
    pub fn new(boxes: impl IntoIterator<Item = Aabb>) -> Self {
        let mut boxes: Vec<(Aabb, u32)> = boxes.into_iter().zip(0..).collect();
        let mut nodes = vec![Aabb::default(); 2 * boxes.len().div_ceil(LEAF).next_power_of_two()];
        build(&mut nodes, 1, &mut boxes);
        Self { boxes, nodes }
    }

    /// Calls `visit` with the number of each box that overlaps `query`, but with no more than `limit` of them. The limit
    /// keeps the work linear when everything lies in one place.
    #[inline]
    pub fn overlapping(&self, query: Aabb, mut limit: usize, mut visit: impl FnMut(usize)) {
        if !overlap(&self.nodes[1], &query) {
            return;
        }
        let (mut stack, mut depth) = ([(1, 0, self.boxes.len() as u32); 34], 1);
        while depth > 0 {
            depth -= 1;
            let (node, start, end) = stack[depth];
            if (end - start) as usize > LEAF {
                let middle = start + (end - start) / 2;
                for child in [(2 * node + 1, middle, end), (2 * node, start, middle)] {
                    stack[depth] = child;
                    depth += usize::from(overlap(&self.nodes[child.0 as usize], &query));
                }
                continue;
            }
            for (_, number) in self.boxes[start as usize..end as usize].iter().filter(|each| overlap(&each.0, &query)) {
                let Some(left) = limit.checked_sub(1) else { return };
                limit = left;
                visit(*number as usize);
            }
        }
    }
}

fn build(nodes: &mut [Aabb], node: usize, boxes: &mut [(Aabb, u32)]) {
    if boxes.len() <= LEAF {
        nodes[node] = aabb(boxes.iter().flat_map(|each| each.0), 0.0);
        return;
    }
    let centre = |&([min, max], _): &(Aabb, u32)| min + max;
    let [min, max] = aabb(boxes.iter().step_by(boxes.len() / 32 + 1).map(centre), 0.0);
    let (axis, half) = ((max - min).max_position(), boxes.len() / 2);
    boxes.select_nth_unstable_by(half, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
    let (low, high) = boxes.split_at_mut(half);
    build(nodes, 2 * node, low);
    build(nodes, 2 * node + 1, high);
    nodes[node] = aabb([nodes[2 * node], nodes[2 * node + 1]].into_iter().flatten(), 0.0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_testing_every_box_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut some_box = || aabb([Vec3A::new(random.f32(), random.f32(), random.f32())], 0.2 * random.f32());
        for count in [0, 1, 4, 5, 9, 33, 1000] {
            let boxes: Vec<Aabb> = (0..count).map(|_| some_box()).collect();
            let tree = BoxTree::new(boxes.clone());
            for query in (0..50).map(|_| some_box()) {
                let (mut found, mut limited) = (Vec::new(), 0);
                tree.overlapping(query, usize::MAX, |number| found.push(number));
                tree.overlapping(query, 3, |_| limited += 1);
                found.sort_unstable();
                assert_eq!(found, Vec::from_iter((0..count).filter(|&number| overlap(&boxes[number], &query))));
                assert_eq!(limited, found.len().min(3));
            }
        }
    }
}
