//! Lays a DAG out as a container: orders its groups, fills pages, splits the hierarchy into pieces and writes the head.

use std::{cmp::Reverse, ops::Range};

use glam::Vec3;

use crate::{
    EncodedGroup, Extent, FormatError, GridBox, GroupRecord, Head, Layout, Level, Lod, MAX_GROUP_CLUSTERS,
    MAX_HEAD_BYTES, MAX_LEVELS, PageRecord, PieceRecord,
    error::require,
    gpu::Link,
    head::HeadParts,
    page::put_group,
    wire::{FieldReader, Put},
};

/// The default page size. A full group is about three times as large, so only the coarsest levels share pages.
/// Larger pages would load groups that are not needed, and save no requests, since adjacent reads are merged anyway.
pub const DEFAULT_PAGE_BYTES: u32 = 4 << 10;

/// The size of a root page. It is small, because a scene loads all its root pages before it draws anything.
const ROOT_PAGE_BYTES: usize = 1024;
/// A mesh of up to this size goes into the root page whole, so that it never needs another request.
const WHOLE_IN_HEAD_BYTES: usize = 3072;
/// The coarsest levels share a piece, up to this many groups.
const COARSE_PIECE_GROUPS: usize = 32;
/// A finer level is split into pieces of this many groups.
const PIECE_GROUPS: usize = 512;
/// In a large container, pieces grow so that there are about this many full ones, because the head must list them all.
const MAX_FULL_PIECES: usize = 48;

/// A group of the DAG.
#[derive(Clone, Debug)]
pub struct DagGroup {
    /// 0 for full detail. It must exceed the level of every group that this one was simplified from.
    pub level: u8,
    /// It must enclose the [`Lod`] of every group that this one was simplified from.
    pub lod: Lod,
    /// For each cluster, the index of the group that it was simplified from.
    pub finer: Vec<Option<u32>>,
    /// Its clusters.
    pub encoded: EncodedGroup,
}

/// Writes a container. `groups` may come in any order. The one group of the top level is the root: a single cluster,
/// with the error [`Lod::ROOT_ERROR`]. A page holds as many groups as fit in `page_bytes`, and at least one.
pub fn write_container(
    layout: &Layout,
    source_triangles: u64,
    groups: Vec<DagGroup>,
    page_bytes: u32,
) -> Result<Vec<u8>, FormatError> {
    check_dag(&groups)?;
    let order = coarse_to_fine(&groups);
    let pages = fill_pages(&groups, &order, page_bytes as usize);
    let (records, stored) = encode_pages(&groups, &pages)?;
    let (pieces, piece_bytes): (Vec<_>, Vec<_>) =
        split_into_pieces(&records).into_iter().map(|pages| encode_piece(&records[pages])).unzip();

    let mut container = HeadParts {
        source_triangles,
        layout,
        bounds: groups.iter().fold(GridBox::EMPTY, |all, group| all.union(group.encoded.bounds)),
        levels: &level_table(&groups),
        pieces: &pieces,
        root: &records[0],
        root_page: &stored[0],
    }
    .to_bytes();
    require(container.len() <= MAX_HEAD_BYTES, "the root is too large for the head")?;
    drop(groups);
    container.reserve_exact(Head::parse(&container)?.container_bytes as usize - container.len());
    for bytes in piece_bytes.into_iter().chain(stored.into_iter().skip(1)) {
        container.extend(bytes);
    }
    Ok(container)
}

fn check_dag(groups: &[DagGroup]) -> Result<(), FormatError> {
    require(!groups.is_empty(), "there is no group")?;
    groups.iter().try_for_each(|group| {
        require(usize::from(group.level) < MAX_LEVELS, "there are too many levels")?;
        require(group.finer.len() == group.encoded.clusters as usize, "a cluster lacks its link")?;
        require((1..=MAX_GROUP_CLUSTERS).contains(&group.finer.len()), "a group has no clusters, or too many")?;
        // Apply the reader's range checks to the lod.
        let mut lod = Vec::new();
        lod.put_lod(&group.lod);
        FieldReader(&lod).lod()?;
        let is_finer = |&finer: &u32| groups.get(finer as usize).is_some_and(|finer| finer.level < group.level);
        require(group.finer.iter().flatten().all(is_finer), "a link does not lead to a finer level")
    })
}

/// The groups' indices from coarse to fine. Each level is in k-d tree order, so that reads of neighbours can be merged.
fn coarse_to_fine(groups: &[DagGroup]) -> Vec<usize> {
    fn sort_spatially(groups: &[DagGroup], indices: &mut [usize]) {
        if indices.len() > 2 {
            let centers = indices.iter().map(|&index| groups[index].lod.center);
            let axis = (centers.clone().fold(Vec3::MIN, Vec3::max) - centers.fold(Vec3::MAX, Vec3::min)).max_position();
            indices.sort_by(|&a, &b| groups[a].lod.center[axis].total_cmp(&groups[b].lod.center[axis]));
            let (near, far) = indices.split_at_mut(indices.len() / 2);
            sort_spatially(groups, near);
            sort_spatially(groups, far);
        }
    }
    let mut order: Vec<usize> = (0..groups.len()).collect();
    order.sort_by_key(|&index| Reverse(groups[index].level));
    for level in order.chunk_by_mut(|&a, &b| groups[a].level == groups[b].level) {
        sort_spatially(groups, level);
    }
    order
}

fn fill_pages<'a>(groups: &[DagGroup], mut order: &'a [usize], page_bytes: usize) -> Vec<&'a [usize]> {
    /// About what a group's record and link add to its clusters.
    const OVERHEAD_BYTES: usize = 64;
    let size = |index: &usize| groups[*index].encoded.bytes.len() + OVERHEAD_BYTES;
    let whole = order.iter().map(size).sum::<usize>() <= WHOLE_IN_HEAD_BYTES.min(page_bytes);
    let mut capacity = if whole { WHOLE_IN_HEAD_BYTES } else { ROOT_PAGE_BYTES.min(page_bytes) };
    let mut pages = Vec::new();
    while !order.is_empty() {
        let (mut bytes, mut clusters) = (0, 0);
        let fitting = order.iter().take_while(|index| {
            bytes += size(index);
            clusters += groups[**index].finer.len();
            bytes <= capacity && clusters <= MAX_GROUP_CLUSTERS
        });
        let (page, rest) = order.split_at(fitting.count().max(1));
        pages.push(page);
        (order, capacity) = (rest, page_bytes);
    }
    pages
}

fn encode_pages(groups: &[DagGroup], pages: &[&[usize]]) -> Result<(Vec<PageRecord>, Vec<Vec<u8>>), FormatError> {
    let mut links = vec![None; groups.len()];
    for (page, members) in (0..).zip(pages) {
        for (index_in_page, &index) in (0..).zip(*members) {
            links[index] = Some(Link::new(&groups[index].lod, page, index_in_page));
        }
    }
    let mut parents = vec![Vec::new(); pages.len()];
    let (mut records, mut stored) = (Vec::new(), Vec::new());
    for (index, members) in (0..).zip(pages) {
        let members = members.iter().map(|&member| &groups[member]);
        let (mut bytes, mut words) = (Vec::new(), 0);
        for group in members.clone() {
            let cluster_links = group.finer.iter().map(|finer| links[(*finer)? as usize]);
            for link in cluster_links.clone().flatten().filter(|link| link.page != index) {
                if parents[link.page as usize].last() != Some(&index) {
                    parents[link.page as usize].push(index);
                }
            }
            words += put_group(&mut bytes, index, &group.encoded, cluster_links)
                .ok_or(FormatError::Malformed("a cluster is past the limits on triangles, vertices or coordinates"))?;
        }
        let describe = |DagGroup { level, lod, encoded, .. }: &DagGroup| GroupRecord {
            level: *level,
            clusters: encoded.clusters,
            lod: *lod,
            bounds: encoded.bounds,
        };
        records.push(PageRecord {
            index,
            extent: Extent::of(&bytes),
            vram_bytes: 4 * words,
            parents: std::mem::take(&mut parents[index as usize]),
            groups: members.map(describe).collect(),
        });
        stored.push(bytes);
    }
    Ok((records, stored))
}

/// Returns the range of pages that each piece describes.
fn split_into_pieces(pages: &[PageRecord]) -> Vec<Range<usize>> {
    let groups_of = |pages: &[PageRecord]| pages.iter().map(|page| page.groups.len()).sum::<usize>();
    let piece_groups = PIECE_GROUPS.max(groups_of(pages) / MAX_FULL_PIECES);
    let mut pieces: Vec<Range<usize>> = Vec::new();
    let mut start = 1;
    for level in pages[1..].chunk_by(|a, b| a.groups[0].level == b.groups[0].level) {
        let end = start + level.len();
        match pieces.last_mut() {
            Some(last) if groups_of(&pages[last.start..end]) <= COARSE_PIECE_GROUPS => last.end = end,
            _ => {
                let step = level.len().div_ceil(groups_of(level).div_ceil(piece_groups));
                pieces.extend((start..end).step_by(step).map(|first| first..end.min(first + step)));
            }
        }
        start = end;
    }
    pieces
}

fn encode_piece(pages: &[PageRecord]) -> (PieceRecord, Vec<u8>) {
    let mut bytes = Vec::new();
    for page in pages {
        page.put(&mut bytes);
    }
    let groups = pages.iter().flat_map(|page| &page.groups);
    let record = PieceRecord {
        extent: Extent::of(&bytes),
        pages: pages[0].index..pages[0].index + pages.len() as u32,
        page_bytes: 0..pages.iter().map(|page| u64::from(page.extent.length)).sum(),
        groups: groups.clone().count() as u32,
        lod: Lod::enclosing(groups.clone().map(|group| group.lod)),
        bounds: groups.fold(GridBox::EMPTY, |all, group| all.union(group.bounds)),
    };
    (record, bytes)
}

fn level_table(groups: &[DagGroup]) -> Vec<Level> {
    let mut levels = vec![Level::default(); groups.iter().map(|group| usize::from(group.level) + 1).max().unwrap_or(0)];
    for group in groups {
        let level = &mut levels[usize::from(group.level)];
        level.groups += 1;
        level.clusters += group.encoded.clusters;
        level.triangles += u64::from(group.encoded.triangles);
        let errors = group.finer.iter().flatten().map(|&finer| groups[finer as usize].lod.error);
        level.error = errors.fold(level.error, f32::max);
    }
    levels
}
