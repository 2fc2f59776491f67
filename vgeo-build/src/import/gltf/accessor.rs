//! Accessors: typed, strided and perhaps sparse arrays in buffer views.

use bytes::Bytes;

use super::{
    buffers::Buffers,
    json::{self, Uint},
};
use crate::import::error::{MAX_MESH_ELEMENTS, Result, check_limit, malformed, require};

#[derive(Clone, Copy, PartialEq)]
enum ComponentType {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl ComponentType {
    fn new(code: Uint) -> Result<Self> {
        Ok(match code.0 {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(malformed!("{other} is not a component type")),
        })
    }

    fn bytes(self) -> u64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }
}

impl json::Accessor {
    /// The stored integer that represents 1.0, if the component type can be normalised.
    pub fn full_scale(&self) -> Option<f32> {
        match ComponentType::new(self.component_type).ok()? {
            ComponentType::I8 => Some(127.0),
            ComponentType::U8 => Some(255.0),
            ComponentType::I16 => Some(32767.0),
            ComponentType::U16 => Some(65535.0),
            ComponentType::U32 | ComponentType::F32 => None,
        }
    }

    /// What its components are divided by, if they are normalised.
    pub fn divisor(&self) -> Option<f32> {
        self.full_scale().filter(|_| self.normalized)
    }

    pub fn limited_count(&self) -> Result<u64> {
        check_limit("elements", self.count.0, 3 * MAX_MESH_ELEMENTS).map(|()| self.count.0)
    }
}

/// A strided array in a buffer view.
#[derive(Clone, Copy)]
struct Array {
    view: Uint,
    offset: u64,
    count: u64,
    stride: u64,
    component: ComponentType,
    width: u64,
}

impl Array {
    fn packed(view: Uint, offset: Uint, count: Uint, component: ComponentType, width: u64) -> Self {
        Self { view, offset: offset.0, count: count.0, stride: width * component.bytes(), component, width }
    }

    fn end(&self) -> u64 {
        self.offset
            + self.count.checked_sub(1).map_or(0, |last| last * self.stride + self.width * self.component.bytes())
    }

    fn bytes(&self, buffers: &Buffers) -> Result<Bytes> {
        buffers.read(self.view, self.offset..self.end())
    }

    /// Reads the elements at the `chosen` indices, or all.
    fn read<T: Value, const N: usize>(&self, buffers: &Buffers, chosen: Option<&[u32]>) -> Result<Vec<[T; N]>> {
        let (bytes, stride) = (self.bytes(buffers)?, self.stride as usize);
        macro_rules! read {
            ($stored:ty, $convert:expr) => {{
                let element = |index: usize| {
                    let components = bytes[index * stride..][..N * size_of::<$stored>()].as_chunks().0;
                    std::array::from_fn(|at| $convert(<$stored>::from_le_bytes(components[at]).into()))
                };
                match chosen {
                    Some(chosen) => chosen.iter().map(|&index| element(index as usize)).collect(),
                    None => (0..self.count as usize).map(element).collect(),
                }
            }};
        }
        Ok(match self.component {
            ComponentType::I8 => read!(i8, T::from_integer),
            ComponentType::U8 => read!(u8, T::from_integer),
            ComponentType::I16 => read!(i16, T::from_integer),
            ComponentType::U16 => read!(u16, T::from_integer),
            ComponentType::U32 => read!(u32, T::from_integer),
            ComponentType::F32 => read!(f32, T::from_float),
        })
    }
}

trait Value: Copy + Default {
    fn from_integer(stored: i64) -> Self;
    fn from_float(stored: f32) -> Self;
}

impl Value for f32 {
    fn from_integer(stored: i64) -> Self {
        stored as f32
    }

    fn from_float(stored: f32) -> Self {
        stored
    }
}

impl Value for u32 {
    fn from_integer(stored: i64) -> Self {
        stored as u32
    }

    fn from_float(stored: f32) -> Self {
        stored as u32
    }
}

/// An accessor whose every byte is known to lie within its buffer.
pub(super) struct Accessor<'a> {
    buffers: &'a Buffers,
    pub count: u64,
    divisor: Option<f32>,
    /// The base array. If there is none, elements are zero.
    dense: Option<Array>,
    /// The sparse indices and their replacement values.
    sparse: Option<[Array; 2]>,
}

impl<'a> Accessor<'a> {
    /// The accessor at `index`, whose elements must have `width` components: 1 to 4, or 16.
    pub fn new(accessors: &[json::Accessor], buffers: &'a Buffers, index: Uint, width: u64) -> Result<Self> {
        Self::checked(index.of(accessors, "accessor")?, buffers, width)
            .map_err(|error| error.at(format_args!("accessor {}", index.0)))
    }

    fn checked(json: &json::Accessor, buffers: &'a Buffers, width: u64) -> Result<Self> {
        let component = ComponentType::new(json.component_type)?;
        let kind = if width == 16 { "MAT4" } else { ["SCALAR", "VEC2", "VEC3", "VEC4"][width as usize - 1] };
        require!(json.kind == kind, "its type is {:?}, not {kind}", json.kind);
        require!(width > 1 || component != ComponentType::F32, "indices are integers, and these are floats");

        let mut dense =
            json.buffer_view.map(|view| Array::packed(view, json.byte_offset, json.count, component, width));
        if let Some(array) = &mut dense {
            let stride = buffers.view(array.view)?.byte_stride.0;
            require!(stride == 0 || (array.stride..=256).contains(&stride), "a stride of {stride} does not suit it");
            array.stride = array.stride.max(stride);
        }
        let mut sparse = None;
        if let Some(json::Sparse { count, indices, values }) = json.sparse.as_deref() {
            let index = ComponentType::new(indices.component_type)?;
            sparse = Some([
                Array::packed(indices.buffer_view, indices.byte_offset, *count, index, 1),
                Array::packed(values.buffer_view, values.byte_offset, *count, component, width),
            ]);
        }
        for array in dense.iter().chain(sparse.iter().flatten()) {
            buffers
                .check(array.view, array.end())
                .map_err(|error| error.at(format_args!("{} elements", array.count)))?;
        }
        Ok(Self { buffers, count: json.limited_count()?, divisor: json.divisor(), dense, sparse })
    }

    /// Whether the file stores any of its elements.
    pub fn is_stored(&self) -> bool {
        self.dense.is_some() || self.sparse.is_some()
    }

    /// Reads all elements, or those at the `chosen` indices, which must be in range and ascending. `N` is the number of
    /// components.
    pub fn floats<const N: usize>(&self, chosen: Option<&[u32]>) -> Result<Vec<[f32; N]>> {
        let mut values = self.read(chosen)?;
        normalize(values.as_flattened_mut(), self.divisor);
        Ok(values)
    }

    pub fn indices(&self) -> Result<Vec<u32>> {
        Ok(self.read::<u32, 1>(None)?.into_flattened())
    }

    fn read<T: Value, const N: usize>(&self, chosen: Option<&[u32]>) -> Result<Vec<[T; N]>> {
        let mut values = match &self.dense {
            Some(array) => array.read(self.buffers, chosen)?,
            None => vec![[T::default(); N]; chosen.map_or(self.count as usize, <[u32]>::len)],
        };
        if let Some([indices, replacements]) = &self.sparse {
            let indices = indices.read::<u32, 1>(self.buffers, None)?;
            for ([index], value) in indices.into_iter().zip(replacements.read(self.buffers, None)?) {
                require!(u64::from(index) < self.count, "a sparse accessor of {} replaces element {index}", self.count);
                if let Ok(at) = chosen.map_or(Ok(index as usize), |chosen| chosen.binary_search(&index)) {
                    values[at] = value;
                }
            }
        }
        Ok(values)
    }
}

pub(super) fn normalize(values: &mut [f32], divisor: Option<f32>) {
    if let Some(divisor) = divisor {
        values.iter_mut().for_each(|value| *value = (*value / divisor).max(-1.0));
    }
}
