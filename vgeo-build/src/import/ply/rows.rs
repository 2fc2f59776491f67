//! The rows of a PLY file, read by one routine from either text or binary.
//!
//! A text row is a line, so counting lines tells each chunk which rows it holds, and all are parsed at once.

use std::ops::Range;

use rayon::prelude::*;

use super::header::{Element, Encoding, Header, Kind, ListOf, Property, Scalar, column};
use crate::import::{
    error::{ImportError, Result, malformed, require},
    text::{self, Lines, Words},
};

/// The index that ends a strip.
pub(super) const RESTART: u32 = u32::MAX;

/// The vertices of a run of rows.
#[derive(Default)]
pub(super) struct Vertices {
    pub positions: Vec<[f64; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub colors: Vec<[f32; 4]>,
}

/// The faces of a run of rows.
#[derive(Default)]
pub(super) struct Faces {
    pub sizes: Vec<u32>,
    pub corners: Vec<u32>,
    /// u and v for each corner.
    pub corner_uvs: Vec<f32>,
    pub colors: Vec<[f32; 4]>,
    pub slots: Vec<u16>,
    /// Strips, each ended by [`RESTART`].
    pub strips: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Rows {
    pub vertices: Vertices,
    pub faces: Faces,
    /// How many text rows have more numbers than the header gives them.
    pub overlong_rows: usize,
    /// How many bytes follow the last row, apart from line ends.
    pub trailing_bytes: usize,
}

pub(super) fn read(file: &[u8], header: &Header) -> Result<Vec<Rows>> {
    match header.encoding {
        Encoding::Text => read_text(file, header),
        Encoding::LittleEndian => read_binary(Binary::<false>(&file[header.body..]), header),
        Encoding::BigEndian => read_binary(Binary::<true>(&file[header.body..]), header),
    }
}

/// A text or binary stream of numbers. An `f64` represents every valid index and count exactly.
trait Numbers {
    fn take(&mut self, scalar: Scalar) -> Result<f64>;
}

impl Numbers for Words<'_> {
    #[inline]
    fn take(&mut self, scalar: Scalar) -> Result<f64> {
        if !matches!(scalar, Scalar::F32 | Scalar::F64) && self.has_more() {
            let mut ahead = *self;
            if let Some(integer) = ahead.take_integer().filter(|_| ahead.at_word_end()) {
                *self = ahead;
                return Ok(integer as f64);
            }
        }
        self.number()
    }
}

struct Binary<'a, const BIG_ENDIAN: bool>(&'a [u8]);

#[cold]
fn cut_short() -> ImportError {
    malformed!("the file is cut short")
}

impl<const BIG_ENDIAN: bool> Numbers for Binary<'_, BIG_ENDIAN> {
    #[inline(always)]
    fn take(&mut self, scalar: Scalar) -> Result<f64> {
        macro_rules! take {
            ($type:ty) => {{
                let (&bytes, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
                self.0 = rest;
                (if BIG_ENDIAN { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) }) as f64
            }};
        }
        Ok(match scalar {
            Scalar::I8 => take!(i8),
            Scalar::U8 => take!(u8),
            Scalar::I16 => take!(i16),
            Scalar::U16 => take!(u16),
            Scalar::I32 => take!(i32),
            Scalar::U32 => take!(u32),
            Scalar::I64 => take!(i64),
            Scalar::U64 => take!(u64),
            Scalar::F32 => take!(f32),
            Scalar::F64 => take!(f64),
        })
    }
}

/// Reads rows of one element.
struct RowReader<'a> {
    element: &'a Element,
    vertex_count: u64,
    /// The last row. Columns that the element lacks stay NaN.
    row: [f64; column::COUNT],
    has_normals: bool,
    has_uvs: bool,
    has_corner_uvs: bool,
    has_slots: bool,
    /// The factor that scales each colour channel to 0 to 1, where its type implies a range. `None` without colours.
    color_scales: Option<[f64; 4]>,
}

impl<'a> RowReader<'a> {
    fn new(element: &'a Element, header: &Header) -> Self {
        let scale = |channel| match element.columns[column::COLOR + channel] {
            Some(Scalar::F32 | Scalar::F64) => 1.0,
            Some(Scalar::U16) => 1.0 / 65535.0,
            _ => 1.0 / 255.0,
        };
        Self {
            element,
            vertex_count: header.count(Kind::Vertex),
            row: [f64::NAN; column::COUNT],
            has_normals: element.has(column::NORMAL, 3),
            has_uvs: element.has(column::UV, 2),
            has_corner_uvs: element.has_list(ListOf::CornerUvs),
            has_slots: element.has(column::SLOT, 1),
            color_scales: element.has(column::COLOR, 3).then(|| std::array::from_fn(scale)),
        }
    }

    #[inline(always)]
    fn read(&mut self, numbers: &mut impl Numbers, rows: &mut Rows) -> Result<()> {
        let Rows { vertices, faces, .. } = rows;
        for &property in &self.element.properties {
            match property {
                Property::Single { scalar, column } => self.row[column] = numbers.take(scalar)?,
                Property::List { length, item, of } => {
                    let written = numbers.take(length)?;
                    let length = written as u32;
                    require!(f64::from(length) == written, "{written} is not the length of a list");
                    self.read_list(numbers, length, item, of, faces)?;
                }
            }
        }
        let row = &self.row;
        let color = |scales: [f64; 4]| std::array::from_fn(|at| (row[column::COLOR + at] * scales[at]) as f32);
        match self.element.kind {
            Kind::Vertex => {
                vertices.positions.push(std::array::from_fn(|axis| row[column::POSITION + axis]));
                if self.has_normals {
                    vertices.normals.push(std::array::from_fn(|axis| row[column::NORMAL + axis] as f32));
                }
                if self.has_uvs {
                    vertices.uvs.push([row[column::UV] as f32, (1.0 - row[column::UV + 1]) as f32]);
                }
                if let Some(scales) = self.color_scales {
                    vertices.colors.push(color(scales));
                }
            }
            Kind::Face => {
                if self.has_corner_uvs {
                    // A face without a texture has an empty list.
                    faces.corner_uvs.resize(2 * faces.corners.len(), 0.0);
                }
                if self.has_slots {
                    faces.slots.push(row[column::SLOT] as u16);
                }
                if let Some(scales) = self.color_scales {
                    faces.colors.push(color(scales));
                }
            }
            Kind::Strips | Kind::Other => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn read_list(
        &self,
        numbers: &mut impl Numbers,
        length: u32,
        item: Scalar,
        of: ListOf,
        faces: &mut Faces,
    ) -> Result<()> {
        match of {
            ListOf::Corners if self.element.kind == Kind::Face => {
                faces.sizes.push(length);
                for _ in 0..length {
                    faces.corners.push(self.index(numbers.take(item)?)?);
                }
            }
            ListOf::Corners => {
                for _ in 0..length {
                    let written = numbers.take(item)?;
                    faces.strips.push(if written == -1.0 { RESTART } else { self.index(written)? });
                }
                faces.strips.push(RESTART);
            }
            ListOf::CornerUvs => {
                for _ in 0..length {
                    faces.corner_uvs.push(numbers.take(item)? as f32);
                }
            }
            ListOf::Unused => (0..length).try_for_each(|_| numbers.take(item).map(drop))?,
        }
        Ok(())
    }

    #[inline(always)]
    fn index(&self, written: f64) -> Result<u32> {
        let (index, count) = (written as u32, self.vertex_count);
        let exists = f64::from(index) == written && u64::from(index) < count;
        require!(exists, "there is no vertex {written}: the file has {count}, counted from 0");
        Ok(index)
    }
}

fn read_binary<const BIG_ENDIAN: bool>(mut body: Binary<BIG_ENDIAN>, header: &Header) -> Result<Vec<Rows>> {
    let mut rows = Rows::default();
    rows.vertices.positions.reserve_exact(header.count(Kind::Vertex) as usize);
    rows.faces.sizes.reserve_exact(header.count(Kind::Face) as usize);
    rows.faces.corners.reserve_exact(3 * header.count(Kind::Face) as usize);
    for element in &header.elements {
        let mut reader = RowReader::new(element, header);
        for row in 0..element.count {
            reader
                .read(&mut body, &mut rows)
                .map_err(|error| error.at(format_args!("{} {row}", element.name.escape_debug())))?;
        }
    }
    rows.trailing_bytes = body.0.trim_ascii().len();
    Ok(vec![rows])
}

fn read_text(file: &[u8], header: &Header) -> Result<Vec<Rows>> {
    let lines = |chunk: &Range<usize>| Lines::new(&file[chunk.clone()]).filter(|line| !line.starts_with(b"#"));
    let chunks = text::chunks(file, header.body);
    let chunk_rows = consecutive(chunks.par_iter().map(|chunk| lines(chunk).count() as u64).collect::<Vec<_>>());
    let element_rows = consecutive(header.elements.iter().map(|element| element.count));
    let [held, declared] = [&chunk_rows, &element_rows].map(|rows| rows.last().map_or(0, |last| last.end));
    require!(held >= declared, "the header counts {declared} rows but the file has {held} lines: it is cut short");

    text::try_map(chunks.iter().zip(chunk_rows), |(chunk, own)| {
        let (mut lines, mut rows) = (lines(chunk), Rows::default());
        for (element, range) in header.elements.iter().zip(&element_rows) {
            let mut reader = RowReader::new(element, header);
            for line in lines.by_ref().take(range.end.min(own.end).saturating_sub(range.start.max(own.start)) as usize)
            {
                let mut words = Words(line);
                let read =
                    reader.read(&mut words, &mut rows).and_then(|()| count_if_overlong(words, element, &mut rows));
                read.map_err(|error| text::on_line(file, line, error))?;
            }
        }
        for line in lines {
            if line[0].is_ascii_digit() {
                return Err(text::on_line(file, line, malformed!("more rows than the header counts")));
            }
            rows.trailing_bytes += line.len();
        }
        Ok(rows)
    })
}

/// Counts the row that was just read if `rest` has more numbers. After a face without area they are an error: its count
/// of corners is wrong, or it is a vertex that the header did not count.
fn count_if_overlong(mut rest: Words, element: &Element, rows: &mut Rows) -> Result<()> {
    if rest.has_more() {
        let is_short_face = element.kind == Kind::Face && rows.faces.sizes.last().is_some_and(|&size| size < 3);
        require!(!is_short_face, "more numbers than the header gives element {:?}", element.name);
        rows.overlong_rows += 1;
    }
    Ok(())
}

/// Consecutive ranges with these lengths, starting at zero.
fn consecutive(lengths: impl IntoIterator<Item = u64>) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for length in lengths {
        ranges.push(start..start + length);
        start += length;
    }
    ranges
}
