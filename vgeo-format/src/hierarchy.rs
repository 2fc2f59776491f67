//! The hierarchy: which page holds which groups, and which pages each page depends on.
//!
//! It is two levels deep. The head lists a few dozen *pieces*; a piece lists a run of pages and their groups. A
//! deeper tree would save group tests, but those are 30 times fewer than cluster tests, and every level of depth costs
//! a dispatch on the GPU and a round trip on the network.

use std::ops::Range;

use crate::{
    FormatError, GridBox, Lod, MAX_GROUP_CLUSTERS, MAX_LEVELS,
    error::require,
    wire::{FieldReader, Put},
};

/// No page or piece is longer than this, stored or decoded.
pub const MAX_BLOCK_BYTES: u32 = 32 << 20;

/// Where a page or piece lies in its container, and its checksum.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Extent {
    /// Bytes from the container's start.
    pub offset: u64,
    /// Stored length in bytes.
    pub length: u32,
    /// CRC-32 of the stored bytes.
    pub checksum: u32,
}

impl Extent {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self { offset: 0, length: bytes.len() as u32, checksum: crc32fast::hash(bytes) }
    }

    /// The bytes to read.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + u64::from(self.length)
    }

    pub(crate) fn check(&self, bytes: &[u8], what: &'static str) -> Result<(), FormatError> {
        if bytes.len() != self.length as usize {
            return Err(FormatError::Truncated { expected: self.length.into(), found: bytes.len() as u64 });
        }
        if crc32fast::hash(bytes) == self.checksum { Ok(()) } else { Err(FormatError::Checksum(what)) }
    }

    fn put(&self, out: &mut Vec<u8>) {
        out.put_varint(self.length);
        out.put(&self.checksum.to_le_bytes());
    }

    fn parse(fields: &mut FieldReader, offset: u64) -> Result<Self, FormatError> {
        let length = fields.count(MAX_BLOCK_BYTES, "a page's or piece's length is out of range")?;
        Ok(Self { offset, length, checksum: fields.u32()? })
    }
}

/// What cut selection needs to know about a group before its page is resident.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct GroupRecord {
    /// Its level of detail; 0 is full detail.
    pub level: u8,
    /// How many clusters it has.
    pub clusters: u32,
    /// The error and bounding sphere that decide whether it is refined.
    pub lod: Lod,
    /// The bounding box of its vertices.
    pub bounds: GridBox,
}

/// A page as the hierarchy describes it.
#[derive(Clone, PartialEq, Debug)]
pub struct PageRecord {
    /// Its number, from coarse to fine. Page 0 is the root page.
    pub index: u32,
    /// Where it is stored.
    pub extent: Extent,
    /// Its length once decoded for the GPU.
    pub vram_bytes: u32,
    /// The earlier pages that hold clusters simplified from its groups. It may be drawn only while they are resident.
    pub parents: Vec<u32>,
    /// Its groups, in stored order.
    pub groups: Vec<GroupRecord>,
}

impl PageRecord {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        self.extent.put(out);
        out.put_varint(self.vram_bytes / 4);
        out.put_varint(self.parents.len());
        for parent in &self.parents {
            out.put_varint(self.index - parent);
        }
        out.put_varint(self.groups.len());
        for group in &self.groups {
            out.put(&[group.level]);
            out.put_varint(group.clusters);
            out.put_lod(&group.lod);
            out.put_box(&group.bounds);
        }
    }

    pub(crate) fn parse(fields: &mut FieldReader, index: u32, offset: u64) -> Result<Self, FormatError> {
        let extent = Extent::parse(fields, offset)?;
        let vram_bytes = 4 * fields.count(MAX_BLOCK_BYTES / 4, "a page's packed length is out of range")?;
        // A parent is stored as a distance backward, so the format cannot express a cycle.
        let parents = (0..fields.varint_up_to(index, "a page has too many parents")?)
            .map(|_| Ok(index - fields.count(index, "a page's parent does not come before it")?))
            .collect::<Result<Vec<_>, FormatError>>()?;
        let mut clusters_left = MAX_GROUP_CLUSTERS as u32;
        let groups = (0..fields.count(clusters_left, "a page's count of groups is out of range")?)
            .map(|_| {
                let level = fields.u8()?;
                require(usize::from(level) < MAX_LEVELS, "a group's level is out of range")?;
                let clusters = fields.count(clusters_left, "a page's count of clusters is out of range")?;
                clusters_left -= clusters;
                Ok(GroupRecord { level, clusters, lod: fields.lod()?, bounds: fields.grid_box()? })
            })
            .collect::<Result<_, FormatError>>()?;
        Ok(Self { index, extent, vram_bytes, parents, groups })
    }

    /// How many clusters it has.
    pub fn clusters(&self) -> u32 {
        self.groups.iter().map(|group| group.clusters).sum()
    }
}

/// A piece of the hierarchy as the head describes it.
#[derive(Clone, PartialEq, Debug)]
pub struct PieceRecord {
    /// Where it is stored.
    pub extent: Extent,
    /// The pages that it describes.
    pub pages: Range<u32>,
    /// Where those pages lie in the container.
    pub page_bytes: Range<u64>,
    /// How many groups those pages hold.
    pub groups: u32,
    /// Encloses the [`Lod`] of each of those groups.
    pub lod: Lod,
    /// Encloses the bounding box of each of those groups.
    pub bounds: GridBox,
}

impl PieceRecord {
    /// The minimum stored size of a group's record.
    const MIN_GROUP_BYTES: u32 = 28;

    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        self.extent.put(out);
        out.put_varint(self.groups);
        out.put_varint(self.pages.len());
        out.put_varint(self.page_bytes.end - self.page_bytes.start);
        out.put_lod(&self.lod);
        out.put_box(&self.bounds);
    }

    /// The result's `page_bytes` is relative to the start of page 1. The caller makes it absolute.
    pub(crate) fn parse(fields: &mut FieldReader, offset: u64, previous: Option<&Self>) -> Result<Self, FormatError> {
        let extent = Extent::parse(fields, offset)?;
        let groups = fields.count(extent.length / Self::MIN_GROUP_BYTES, "a piece's group count is out of range")?;
        let (first_page, first_byte) = previous.map_or((1, 0), |piece| (piece.pages.end, piece.page_bytes.end));
        let pages = first_page..first_page + fields.count(groups, "a piece's page count is out of range")?;
        let length = fields.varint()?;
        require(length <= pages.len() as u64 * u64::from(MAX_BLOCK_BYTES), "a piece's pages are too long")?;
        let page_bytes = first_byte..first_byte + length;
        Ok(Self { extent, pages, page_bytes, groups, lod: fields.lod()?, bounds: fields.grid_box()? })
    }

    /// An upper bound on the total number of parents that its pages list.
    pub fn most_parents(&self) -> u32 {
        self.extent.length - self.groups * Self::MIN_GROUP_BYTES
    }

    /// Checks the piece's stored bytes and reads its pages' records.
    pub fn decode(&self, stored: &[u8]) -> Result<Vec<PageRecord>, FormatError> {
        self.extent.check(stored, "a piece of the hierarchy")?;
        let mut fields = FieldReader(stored);
        let mut offset = self.page_bytes.start;
        let mut pages = Vec::new();
        for index in self.pages.clone() {
            let page = PageRecord::parse(&mut fields, index, offset)?;
            offset = page.extent.range().end;
            pages.push(page);
        }
        fields.finish()?;
        let mut groups = pages.iter().flat_map(|page| &page.groups);
        require(offset == self.page_bytes.end, "a piece's pages do not fill their range")?;
        require(groups.clone().count() == self.groups as usize, "a piece miscounts its groups")?;
        let enclosed = groups.all(|group| self.lod.encloses(&group.lod) && self.bounds.contains(group.bounds));
        require(enclosed, "a piece does not enclose its groups")?;
        Ok(pages)
    }
}
