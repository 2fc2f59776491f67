//! Parses a PLY header: its elements, and the attribute that each property maps to.

use crate::import::{
    error::{Result, malformed, require},
    text::{self, Lines, Words},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" => Self::I64,
            "uint64" => Self::U64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return Err(malformed!("{} is not a PLY type", text::quoted(name.as_bytes()))),
        })
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

/// Indices into a decoded row. The components of a vector are adjacent.
pub(super) mod column {
    pub const POSITION: usize = 0;
    pub const NORMAL: usize = 3;
    pub const UV: usize = 6;
    pub const COLOR: usize = 8;
    pub const SLOT: usize = 12;
    pub const UNUSED: usize = 13;
    pub const COUNT: usize = 14;
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ListOf {
    Corners,
    CornerUvs,
    Unused,
}

#[derive(Clone, Copy)]
pub(super) enum Property {
    Single { scalar: Scalar, column: usize },
    List { length: Scalar, item: Scalar, of: ListOf },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Vertex,
    Face,
    /// Triangle strips, with -1 between them.
    Strips,
    Other,
}

pub(super) struct Element {
    pub name: String,
    pub kind: Kind,
    pub count: u64,
    pub properties: Vec<Property>,
    /// The type of each column that it has.
    pub columns: [Option<Scalar>; column::COUNT],
}

impl Element {
    pub fn has(&self, first_column: usize, columns: usize) -> bool {
        self.columns[first_column..][..columns].iter().all(Option::is_some)
    }

    pub fn has_list(&self, wanted: ListOf) -> bool {
        self.properties.iter().any(|property| matches!(property, Property::List { of, .. } if *of == wanted))
    }

    fn min_row_bytes(&self, encoding: Encoding) -> u64 {
        let bytes = |&(Property::Single { scalar, .. } | Property::List { length: scalar, .. }): &Property| {
            if encoding == Encoding::Text { 2 } else { scalar.bytes() as u64 }
        };
        self.properties.iter().map(bytes).sum()
    }

    fn add_single(&mut self, scalar: Scalar, name: &str) {
        let column = match name.strip_prefix("diffuse_").unwrap_or(name) {
            "x" => column::POSITION,
            "y" => column::POSITION + 1,
            "z" => column::POSITION + 2,
            "nx" | "normal_x" => column::NORMAL,
            "ny" | "normal_y" => column::NORMAL + 1,
            "nz" | "normal_z" => column::NORMAL + 2,
            "s" | "u" | "texture_s" | "texture_u" => column::UV,
            "t" | "v" | "texture_t" | "texture_v" => column::UV + 1,
            "red" | "r" => column::COLOR,
            "green" | "g" => column::COLOR + 1,
            "blue" | "b" => column::COLOR + 2,
            "alpha" | "a" => column::COLOR + 3,
            "texnumber" | "material_index" => column::SLOT,
            _ => column::UNUSED,
        };
        self.columns[column] = Some(scalar);
        self.properties.push(Property::Single { scalar, column });
    }

    fn add_list(&mut self, length: Scalar, item: Scalar, name: &str) {
        let of = match (self.kind, name) {
            (Kind::Face | Kind::Strips, "vertex_indices" | "vertex_index") => ListOf::Corners,
            (Kind::Face, "texcoord") => ListOf::CornerUvs,
            _ => ListOf::Unused,
        };
        self.properties.push(Property::List { length, item, of: if self.has_list(of) { ListOf::Unused } else { of } });
    }
}

pub(super) struct Header {
    pub encoding: Encoding,
    /// The elements that have at least one row and one property.
    pub elements: Vec<Element>,
    /// The images of `comment TextureFile`.
    pub textures: Vec<Vec<u8>>,
    /// Where the rows start.
    pub body: usize,
}

/// Stop looking for `end_header` after this many bytes. No real header comes close.
const MAX_HEADER_BYTES: usize = 1 << 20;

impl Header {
    pub fn parse(file: &[u8]) -> Result<Self> {
        let mut lines = Lines::new(&file[..file.len().min(MAX_HEADER_BYTES)]);
        let first = lines.next().unwrap_or_default();
        require!(first.trim_ascii().eq_ignore_ascii_case(b"ply"), "not a PLY file: it does not begin with \"ply\"");
        let mut header = Self { encoding: Encoding::Text, elements: Vec::new(), textures: Vec::new(), body: 0 };
        // Where lines end in CR alone, an LF after the header is the first byte of a binary row.
        let ends_in_cr = matches!(file[lines.position()..], [b'\r', next, ..] if next != b'\n');
        loop {
            let line = lines.next();
            let is_whole = line.is_some() && lines.position() < MAX_HEADER_BYTES;
            require!(is_whole || file.len() <= MAX_HEADER_BYTES, "the header does not end within the limit of 1 MiB");
            let line = line.ok_or_else(|| malformed!("the header is cut short: it has no \"end_header\""))?;
            if line.trim_ascii().eq_ignore_ascii_case(b"end_header") {
                break;
            }
            header.read_line(line).map_err(|error| text::on_line(file, line, error))?;
        }
        let crlf = !ends_in_cr && file[lines.position()..].starts_with(b"\r\n");
        header.body = (lines.position() + 1 + usize::from(crlf)).min(file.len());
        header.elements.retain(|element| element.count > 0 && !element.properties.is_empty());
        header.check((file.len() - header.body) as u64)?;
        Ok(header)
    }

    fn read_line(&mut self, line: &[u8]) -> Result<()> {
        let lower = line.to_ascii_lowercase();
        let words: Vec<_> = Words(&lower).map(|word| str::from_utf8(word).unwrap_or("?")).collect();
        let element = self.elements.last_mut().ok_or_else(|| malformed!("a property comes before any element"));
        match words[..] {
            ["format", "ascii", ..] => self.encoding = Encoding::Text,
            ["format", "binary_little_endian", ..] => self.encoding = Encoding::LittleEndian,
            ["format", "binary_big_endian", ..] => self.encoding = Encoding::BigEndian,
            ["element", name, count] => {
                let kind = match name {
                    "vertex" => Kind::Vertex,
                    "face" => Kind::Face,
                    "tristrips" => Kind::Strips,
                    _ => Kind::Other,
                };
                let count =
                    count.parse().map_err(|_| malformed!("{} is not a count", text::quoted(count.as_bytes())))?;
                let columns = [None; column::COUNT];
                self.elements.push(Element { name: name.into(), kind, count, properties: Vec::new(), columns });
            }
            ["property", "list", length, item, name, ..] => {
                element?.add_list(Scalar::named(length)?, Scalar::named(item)?, name);
            }
            ["property", scalar, name, ..] => element?.add_single(Scalar::named(scalar)?, name),
            ["comment", "texturefile", _, ..] => {
                let mut rest = Words(line);
                rest.nth(1);
                self.textures.push(rest.0.trim_ascii().into());
            }
            ["format" | "element" | "property", ..] => return Err(malformed!("cannot read {}", text::quoted(line))),
            // Comments, which some exporters do not mark as such.
            _ => {}
        }
        Ok(())
    }

    fn check(&self, body_bytes: u64) -> Result<()> {
        // The last line of a text file may lack its line ending.
        let mut room = body_bytes + u64::from(self.encoding == Encoding::Text);
        for Element { name, count, .. } in self.elements.iter().filter(|element| element.kind != Kind::Other) {
            let twice = self.elements.iter().filter(|other| other.name == *name).count() > 1;
            require!(!twice, "the header has two {name} elements, one of {count} rows");
        }
        for element in &self.elements {
            let Element { name, count, .. } = element;
            room = room.checked_sub(count.saturating_mul(element.min_row_bytes(self.encoding))).ok_or_else(|| {
                malformed!("the header counts {count} of element {name:?}, more than the file holds: it is cut short")
            })?;
            match element.kind {
                Kind::Vertex => {
                    require!(element.has(column::POSITION, 3), "element vertex lacks one of x, y and z");
                }
                Kind::Face | Kind::Strips => {
                    require!(element.has_list(ListOf::Corners), "element {name} has no list called vertex_indices");
                }
                Kind::Other => {}
            }
        }
        Ok(())
    }

    pub fn element(&self, kind: Kind) -> Option<&Element> {
        self.elements.iter().find(|element| element.kind == kind)
    }

    pub fn count(&self, kind: Kind) -> u64 {
        self.element(kind).map_or(0, |element| element.count)
    }
}
