//! The hierarchy in the GPU's layout: flat lists of entries.

use bytemuck::{Pod, Zeroable};

use super::{ClusterHeader, words_of};
use crate::{FormatError, GridBox, Head, Layout, Lod, PageDecoder, PageRecord};

/// A group, or a piece of the hierarchy. Lengths are in object units.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Debug)]
pub struct Entry {
    /// The centre and radius of its [`Lod`].
    pub sphere: [f32; 4],
    /// The error of its [`Lod`].
    pub error: f32,
    /// The id of the block that holds its children: a group's clusters, or a piece's entries.
    pub block: u32,
    /// The offset in words of its first child within that block.
    pub offset: u32,
    /// The number of children.
    pub count: u32,
    /// The centre of its bounding box.
    pub center: [f32; 3],
    /// 1 for a group, 0 for a piece.
    pub is_group: u32,
    /// Half the size of its bounding box.
    pub half_size: [f32; 3],
    /// In the root block, the greatest error of this entry and those after it.
    pub error_onward: f32,
}

/// The start of a root block. Its entries follow, coarse to fine, and then the root page.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Debug)]
pub struct RootHeader {
    /// The centre of the geometry's bounding box.
    pub center: [f32; 3],
    /// How many entries follow.
    pub entries: u32,
    /// Half the size of the geometry's bounding box.
    pub half_size: [f32; 3],
    /// The length of the leading chain: entries that are single-cluster groups, each simplified from the next.
    pub chain: u32,
}

fn center_and_half_size(layout: &Layout, bounds: GridBox) -> ([f32; 3], [f32; 3]) {
    let (min, max) = (layout.position(bounds.min.into()), layout.position(bounds.max.into()));
    (((min + max) * 0.5).as_vec3().into(), ((max - min) * 0.5).as_vec3().into())
}

impl Entry {
    /// An entry with the fields that a piece needs. A group's entry also sets `is_group` and `offset`.
    fn piece(layout: &Layout, lod: &Lod, bounds: GridBox, block: u32, count: u32) -> Self {
        let (center, half_size) = center_and_half_size(layout, bounds);
        let sphere = lod.center.extend(lod.radius).into();
        Self { sphere, error: lod.error, block, count, center, half_size, ..Self::zeroed() }
    }

    /// The entries of a page that starts `offset` words into its block.
    fn groups(layout: &Layout, page: &PageRecord, offset: u32) -> impl Iterator<Item = Self> {
        page.groups.iter().scan(offset, move |next, group| {
            let offset = std::mem::replace(next, *next + group.clusters * words_of::<ClusterHeader>());
            Some(Self {
                is_group: 1,
                offset,
                ..Self::piece(layout, &group.lod, group.bounds, page.index, group.clusters)
            })
        })
    }
}

/// The block of a piece whose pages are `pages`.
pub fn piece_block(layout: &Layout, pages: &[PageRecord]) -> Vec<u32> {
    let entries: Vec<Entry> = pages.iter().flat_map(|page| Entry::groups(layout, page, 0)).collect();
    bytemuck::cast_slice(&entries).to_vec()
}

/// Block 0: a [`RootHeader`], the entries of the root page's groups and of all pieces, and the root page.
pub fn root_block(head: &Head, decoder: &mut PageDecoder) -> Result<Vec<u32>, FormatError> {
    let count = (head.root.groups.len() + head.pieces.len()) as u32;
    let page_offset = words_of::<RootHeader>() + count * words_of::<Entry>();
    let pieces = (head.page_count()..)
        .zip(&head.pieces)
        .map(|(block, piece)| Entry::piece(&head.layout, &piece.lod, piece.bounds, block, piece.groups));
    let mut entries: Vec<Entry> = Entry::groups(&head.layout, &head.root, page_offset).chain(pieces).collect();
    let mut max_error = 0f32;
    for entry in entries.iter_mut().rev() {
        max_error = max_error.max(entry.error);
        entry.error_onward = max_error;
    }

    let page = decoder.decode(head, &head.root, &head.root_page)?;
    let groups = &head.root.groups;
    let continues_chain = |&index: &usize| {
        let link = ClusterHeader::link_of(&page, index - 1);
        groups[index].clusters == 1 && link.is_some_and(|link| link.page == 0 && link.lod() == groups[index].lod)
    };
    let chain = 1 + (1..groups.len()).take_while(continues_chain).count() as u32;
    let (center, half_size) = center_and_half_size(&head.layout, head.bounds);
    let header = RootHeader { center, entries: count, half_size, chain };
    Ok([bytemuck::cast_slice(&[header]), bytemuck::cast_slice(&entries), &page[..]].concat())
}
