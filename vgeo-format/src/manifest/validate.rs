//! What makes a manifest safe to use without further checks.

use super::{Camera, Geometry, Instance, Manifest, Material, Texture};
use crate::{location::relative_parts, texture::TileGrid};

/// Why a text is not a usable manifest. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// It is not UTF-8 JSON of a manifest's shape.
    #[error("not a readable scene manifest (UTF-8 JSON): {0}")]
    Json(serde_json::Error),
    /// It is some other JSON.
    #[error(r#"not a vgeo scene manifest, which has "format": "vgeo-scene" and a whole number as its "version""#)]
    Foreign,
    /// It has a version that this reader does not know.
    #[error("the scene manifest has version {0}, and this vgeo reads version {ours}", ours = Manifest::VERSION)]
    Version(u32),
    /// It breaks a rule or a limit.
    #[error("invalid scene manifest: {0}")]
    Invalid(String),
}

impl From<serde_json::Error> for ManifestError {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(error)
    }
}

/// The largest size of any number in a manifest. Products of two such numbers are finite in `f32`.
pub const MAX_MAGNITUDE: f64 = 1e18;

impl Manifest {
    /// Checks the limits, that every index is in range, that every number is finite and at most 1e18 in size, and
    /// that every file lies below the manifest's folder.
    pub fn validate(&self) -> Result<(), ManifestError> {
        check_list("textures", &self.textures, Self::MAX_TEXTURES, check_texture)?;
        check_list("materials", &self.materials, Self::MAX_MATERIALS, |material| self.check_material(material))?;
        check_list("geometries", &self.geometries, Self::MAX_GEOMETRIES, |geometry| self.check_geometry(geometry))?;
        check_list("instances", &self.instances, Self::MAX_INSTANCES, |instance| self.check_instance(instance))?;
        check_list("members", &self.members, Self::MAX_INSTANCES, |member| {
            check_index("instance", member.instance, self.instances.len())
        })?;
        self.check_settings().map_err(ManifestError::Invalid)
    }

    fn check_settings(&self) -> Result<(), String> {
        require(
            self.members.is_sorted_by_key(|member| member.instance),
            "the members are not in the instances' order",
        )?;
        if let Some(Camera { eye, at, fov }) = &self.camera {
            check_numbers("camera", [*eye, *at].as_flattened())?;
            require(eye != at, "the camera looks at its own eye")?;
            require(*fov > 0.0 && *fov < 180.0, "the camera's fov is not between 0 and 180 degrees")?;
        }
        if let Some(sun) = &self.sun {
            check_numbers("sun", sun)?;
            require(*sun != [0.0; 3], "the sun has no direction")?;
        }
        if let Some(heads) = &self.heads {
            check_file(&heads.file)?;
            require(heads.length <= Self::MAX_BYTES, "the file of heads is longer than 1 GiB")?;
        }
        Ok(())
    }

    fn check_material(&self, material: &Material) -> Result<(), String> {
        material.numbers().try_for_each(|(key, number)| check_numbers(key, &[number.into()]))?;
        material.textures.values().try_for_each(|binding| {
            check_index("texture", binding.texture, self.textures.len())?;
            require(binding.sampling.uv_set < 2, "a texture's uv_set is neither 0 nor 1")
        })
    }

    fn check_geometry(&self, geometry: &Geometry) -> Result<(), String> {
        check_place(&geometry.file, geometry.offset, geometry.length)?;
        check_numbers("bounds", geometry.bounds.as_flattened())?;
        let [min, max] = geometry.bounds;
        require((0..3).all(|axis| min[axis] <= max[axis]), "its bounds have the greatest corner first")?;
        geometry.materials.iter().try_for_each(|&index| check_index("material", index, self.materials.len()))
    }

    fn check_instance(&self, instance: &Instance) -> Result<(), String> {
        check_index("geometry", instance.geometry, self.geometries.len())?;
        check_numbers("matrix", &instance.matrix)
    }
}

fn check_texture(texture: &Texture) -> Result<(), String> {
    check_place(&texture.file, texture.offset, texture.length)?;
    require(u64::from(texture.head_length) <= texture.length, "its head is longer than it is")?;
    require(TileGrid::new(texture.size.into()).is_some(), "its sides are not from 1 to 32768 texels")
}

fn check_place(file: &str, offset: u64, length: u64) -> Result<(), String> {
    check_file(file)?;
    require(length > 0, "its length is 0")?;
    require(offset.checked_add(length).is_some(), "it ends past the end of any file")
}

fn check_list<T>(
    key: &str,
    list: &[T],
    limit: usize,
    check: impl Fn(&T) -> Result<(), String>,
) -> Result<(), ManifestError> {
    if list.len() > limit {
        return Err(ManifestError::Invalid(format!("it has {} {key}, and the limit is {limit}", list.len())));
    }
    list.iter().enumerate().try_for_each(|(index, item)| {
        check(item).map_err(|fault| ManifestError::Invalid(format!("{key}[{index}]: {fault}")))
    })
}

fn check_file(file: &str) -> Result<(), String> {
    relative_parts(file).map(drop).map_err(|error| error.to_string())
}

fn check_index(what: &str, index: u32, count: usize) -> Result<(), String> {
    if (index as usize) < count { Ok(()) } else { Err(format!("there is no {what} {index}; the scene has {count}")) }
}

fn check_numbers(key: &str, numbers: &[f64]) -> Result<(), String> {
    match numbers.iter().find(|number| !(-MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(*number)) {
        Some(number) => Err(format!("{key} holds {number:e}, and numbers must lie within ±{MAX_MAGNITUDE:e}")),
        None => Ok(()),
    }
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}
