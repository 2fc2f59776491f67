//! Selects the tiles for an atlas from the wanted ones and their ancestors.
//!
//! An ancestor is drawn in place of a tile that is absent. It is selected if it has to stand in for one that cannot be had, or
//! if it is a cheap fallback for several. Selecting every ancestor would be simpler, but where an image is cut into scattered
//! UV islands, most wanted tiles have several ancestors to themselves.

/// An ancestor is worth loading as the nearest fallback of this many tiles. Fallbacks then add at most a third, as mips do.
const MIN_DEPENDANTS: u32 = 4;

/// A wanted tile, or an ancestor of one. In a list of them, parents come before their children.
pub(super) struct Node {
    pub id: u32,
    pub priority: f32,
    /// Its parent's index in the list.
    pub parent: Option<usize>,
    pub is_wanted: bool,
    /// False if it has failed to load, or its file leaves it out.
    pub is_available: bool,
}

/// Indices into the list of nodes, in falling order.
#[derive(Default)]
pub(super) struct Selection {
    pub selected: Vec<usize>,
    /// The nodes that are needed, but are not available.
    pub unavailable: Vec<usize>,
}

impl Selection {
    /// The selection for which only the first `admitted` nodes may be taken.
    pub fn of_first(nodes: &[Node], admitted: usize) -> Self {
        let mut selection = Self::default();
        // For each node, how many selected tiles would fall back on it first.
        let mut dependants = vec![0; nodes.len()];
        for (index, node) in nodes.iter().enumerate().rev() {
            let is_needed = node.is_wanted || node.parent.is_none() || dependants[index] >= MIN_DEPENDANTS;
            let passed_up = if !is_needed {
                dependants[index]
            } else if node.is_available && index < admitted {
                selection.selected.push(index);
                1
            } else {
                // Its parent is drawn instead, so that is needed.
                selection.unavailable.extend((!node.is_available).then_some(index));
                MIN_DEPENDANTS
            };
            if let Some(parent) = node.parent {
                dependants[parent] += passed_up;
            }
        }
        selection
    }

    /// Admits as many of the first nodes as leaves at most `cells` selected, given that admitting all leaves more.
    pub fn within(nodes: &[Node], cells: usize) -> Self {
        let (mut fits, mut too_many) = (cells, nodes.len());
        while fits + 1 < too_many {
            let middle = fits.midpoint(too_many);
            if Self::of_first(nodes, middle).selected.len() <= cells {
                fits = middle;
            } else {
                too_many = middle;
            }
        }
        Self::of_first(nodes, fits)
    }
}
