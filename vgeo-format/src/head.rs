//! The head: the first bytes of a container, enough to draw it coarsely and to locate the rest.

use bytes::Bytes;

use crate::{
    ContentId, FORMAT_VERSION, FormatError, GridBox, Layout, Lod, MAX_HEAD_BYTES, MAX_LEVELS, PageRecord, PieceRecord,
    codec::Streams,
    error::require,
    wire::{FieldReader, Put},
};

/// The first bytes of every container. The last four detect a transfer that converted line endings.
pub const MAGIC: [u8; 12] = *b"\x89VGEODAG\r\n\x1a\n";
/// The most pages in a container: room for eight billion triangles.
pub const MAX_PAGES: u32 = 1 << 22;

/// Magic, version, head length and checksum.
const PREAMBLE_BYTES: usize = MAGIC.len() + 12;

/// The totals of one level of detail.
#[derive(Clone, Copy, PartialEq, Default, Debug, serde::Serialize, serde::Deserialize)]
pub struct Level {
    /// How many groups it has.
    pub groups: u32,
    /// How many clusters it has.
    pub clusters: u32,
    /// How many triangles it has.
    pub triangles: u64,
    /// The greatest distance of its clusters from the source, in object units.
    pub error: f32,
}

/// A container's head, parsed and validated.
#[derive(Clone, Debug)]
pub struct Head {
    /// The hash of the head's bytes.
    pub content_id: ContentId,
    /// The head's length.
    pub head_bytes: u32,
    /// The whole container's length.
    pub container_bytes: u64,
    /// Its grids and attributes.
    pub layout: Layout,
    /// The source's triangle count, before welding.
    pub source_triangles: u64,
    /// The bounding box of the vertices of all levels.
    pub bounds: GridBox,
    /// The levels, finest first.
    pub levels: Vec<Level>,
    /// The pieces of the hierarchy, coarsest first.
    pub pieces: Vec<PieceRecord>,
    /// Page 0. Its first group is the root.
    pub root: PageRecord,
    pub(crate) streams: Streams,
    pub(crate) root_page: Bytes,
}

impl Head {
    /// Checks and reads the head from a container's first bytes. [`MAX_HEAD_BYTES`] of them always suffice.
    pub fn parse(start: &[u8]) -> Result<Self, FormatError> {
        let truncated =
            |expected: usize| FormatError::Truncated { expected: expected as u64, found: start.len() as u64 };
        if !start.starts_with(&MAGIC[..start.len().min(MAGIC.len())]) {
            return Err(FormatError::Foreign);
        }
        let mut preamble = FieldReader(start.get(MAGIC.len()..PREAMBLE_BYTES).ok_or(truncated(PREAMBLE_BYTES))?);
        let (version, length, checksum) = (preamble.u32()?, preamble.u32()? as usize, preamble.u32()?);
        if version > FORMAT_VERSION {
            return Err(FormatError::NewerVersion(version));
        }
        require(version > 0, "there is no format version 0")?;
        require((PREAMBLE_BYTES..=MAX_HEAD_BYTES).contains(&length), "the head's length is out of range")?;
        let head = start.get(..length).ok_or(truncated(length))?;
        if crc32fast::hash(&head[PREAMBLE_BYTES..]) != checksum {
            return Err(FormatError::Checksum("the head"));
        }
        Self::parse_body(head, version)
    }

    fn parse_body(head: &[u8], version: u32) -> Result<Self, FormatError> {
        let mut fields = FieldReader(&head[PREAMBLE_BYTES..]);
        let source_triangles = fields.varint()?;
        let (streams, layout) = Streams::parse(&mut fields, version)?;
        let bounds = fields.grid_box()?;
        let levels = (0..fields.count(MAX_LEVELS, "the count of levels is out of range")?)
            .map(|_| {
                let mut total = || fields.varint_up_to(u32::MAX, "a level's total is out of range");
                Ok(Level {
                    groups: total()?,
                    clusters: total()?,
                    triangles: fields.varint()?,
                    error: fields.distance()?,
                })
            })
            .collect::<Result<_, FormatError>>()?;

        let mut pieces: Vec<PieceRecord> = Vec::new();
        let mut offset = head.len() as u64;
        for _ in 0..fields.varint_up_to(255, "there are too many pieces")? {
            let piece = PieceRecord::parse(&mut fields, offset, pieces.last())?;
            require(piece.pages.end <= MAX_PAGES, "there are too many pages")?;
            offset = piece.extent.range().end;
            pieces.push(piece);
        }
        for piece in &mut pieces {
            piece.page_bytes = piece.page_bytes.start + offset..piece.page_bytes.end + offset;
        }

        let mut root = PageRecord::parse(&mut fields, 0, 0)?;
        root.extent.offset = (head.len() - fields.0.len()) as u64;
        let root_page = Bytes::copy_from_slice(fields.take(root.extent.length as usize)?);
        fields.finish()?;
        let top = &root.groups[0];
        require(top.clusters == 1 && top.lod.error == Lod::ROOT_ERROR, "the root is not a single, final cluster")?;

        Ok(Self {
            content_id: ContentId::of_head(head),
            head_bytes: head.len() as u32,
            container_bytes: pieces.last().map_or(offset, |piece| piece.page_bytes.end),
            layout,
            source_triangles,
            bounds,
            levels,
            pieces,
            root,
            streams,
            root_page,
        })
    }

    /// Fails if a file of `length` bytes is too short to hold the container.
    pub fn check_length(&self, length: u64) -> Result<(), FormatError> {
        if length < self.container_bytes {
            return Err(FormatError::Truncated { expected: self.container_bytes, found: length });
        }
        Ok(())
    }

    /// How many pages there are, the root page included.
    pub fn page_count(&self) -> u32 {
        self.pieces.last().map_or(1, |piece| piece.pages.end)
    }

    /// How many *blocks* there are. A block is a page or a piece; the pages are numbered first, and then the pieces.
    pub fn block_count(&self) -> u32 {
        self.page_count() + self.pieces.len() as u32
    }

    /// The index of the piece that describes `page`. The root page has none, since the head describes it.
    pub fn piece_of(&self, page: u32) -> Option<usize> {
        let piece = self.pieces.partition_point(|piece| piece.pages.end <= page);
        self.pieces.get(piece)?.pages.contains(&page).then_some(piece)
    }
}

/// What the writer needs to serialise a head.
pub(crate) struct HeadParts<'a> {
    pub source_triangles: u64,
    pub layout: &'a Layout,
    pub bounds: GridBox,
    pub levels: &'a [Level],
    pub pieces: &'a [PieceRecord],
    pub root: &'a PageRecord,
    pub root_page: &'a [u8],
}

impl HeadParts<'_> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = Vec::new();
        body.put_varint(self.source_triangles);
        Streams::put(self.layout, &mut body);
        body.put_box(&self.bounds);
        body.put_varint(self.levels.len());
        for level in self.levels {
            body.put_varint(level.groups);
            body.put_varint(level.clusters);
            body.put_varint(level.triangles);
            body.put(&level.error.to_le_bytes());
        }
        body.put_varint(self.pieces.len());
        for piece in self.pieces {
            piece.put(&mut body);
        }
        self.root.put(&mut body);
        body.put(self.root_page);

        let preamble = [self.layout.format_version(), (PREAMBLE_BYTES + body.len()) as u32, crc32fast::hash(&body)];
        [&MAGIC[..], preamble.map(u32::to_le_bytes).as_flattened(), &body].concat()
    }
}
