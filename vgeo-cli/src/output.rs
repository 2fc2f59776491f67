//! Files that a user names as a command's outputs. They never replace an input or any part of a scene, and each is
//! written atomically.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use vgeo_build::{
    atomic_file,
    convert::Report,
    import::{import, is_mesh_file},
};
use vgeo_format::{
    HeadsFile, MAGIC, Manifest, Scene,
    texture::{TEXTURE_EXTENSION, TEXTURE_MAGIC},
};

/// Paths that name an open file descriptor. They are written in place, even if it refers to a regular file.
const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

/// Why an output was not written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct OutputError {
    path: PathBuf,
    cause: io::Error,
}

/// Refuses an output whose folder does not exist, or that would overwrite another output, one of `inputs`, an image that
/// they use, or a file of any scene.
pub fn check(outputs: &[&Path], inputs: &[&Path]) -> Result<(), OutputError> {
    let mut taken: Vec<PathBuf> = inputs.iter().flat_map(|input| input.canonicalize()).collect();
    let reads_a_mesh = inputs.iter().any(|input| is_mesh_file(input));
    for &path in outputs {
        if path.is_dir() {
            return Err(refusal(path, "this is a folder; name a file"));
        }
        if is_stream(path) {
            continue;
        }
        let real = resolved(path).map_err(|error| refusal(path, &format!("its folder cannot be opened: {error}")))?;
        if real.is_file() && is_part_of_a_scene(&real) {
            return Err(refusal(path, PART_OF_A_SCENE));
        }
        if real.is_file() && reads_a_mesh && has_extension(&real, &["bin", "mtl"]) {
            return Err(refusal(path, "this may hold the mesh's buffers or materials; write elsewhere"));
        }
        if real.is_file() && reads_a_mesh && is_image_of_a_mesh(&real, inputs) {
            return Err(refusal(path, "this is one of the mesh's images; write elsewhere"));
        }
        if taken.contains(&real) {
            return Err(refusal(path, "this run already reads or writes that file"));
        }
        taken.push(real);
    }
    Ok(())
}

/// Refuses an output that holds one of `scene`'s containers or textures. [`check`] cannot recognise all such files:
/// they may have any name, and their contents may start at any offset.
pub fn check_against(outputs: &[&Path], scene: &Scene) -> Result<(), OutputError> {
    let existing: Vec<_> = outputs.iter().filter_map(|path| Some((path, path.canonicalize().ok()?))).collect();
    if existing.is_empty() {
        return Ok(());
    }
    // Many containers may share one file.
    let containers = scene.manifest.geometries.iter().map(|geometry| &geometry.file);
    let names: HashSet<&String> =
        containers.chain(scene.manifest.textures.iter().map(|texture| &texture.file)).collect();
    let files: HashSet<PathBuf> =
        names.into_iter().flat_map(|name| Path::new(&scene.name).with_file_name(name).canonicalize()).collect();
    match existing.iter().find(|(_, real)| files.contains(real)) {
        Some((path, _)) => Err(refusal(path, PART_OF_A_SCENE)),
        None => Ok(()),
    }
}

const PART_OF_A_SCENE: &str = "this is part of a scene; write elsewhere";

fn refusal(path: &Path, cause: &str) -> OutputError {
    OutputError { path: path.into(), cause: io::Error::other(cause) }
}

/// Writes a file atomically, following symbolic links and keeping the old file's permissions. A pipe or a device is
/// written in place.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), OutputError> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush())
    };
    let write = || {
        if is_stream(path) || (path.is_symlink() && !path.exists()) {
            return fill(&File::options().append(true).create(true).open(path)?);
        }
        let real = resolved(path)?;
        atomic_file::write(&real, ".vgeo-partial-", |temporary| {
            if real.exists() {
                // A rename needs only the folder's permission, so check that the file itself is writable.
                let old = File::options().write(true).open(&real)?.metadata()?;
                // Some file systems have no permissions to set.
                let _ = temporary.set_permissions(old.permissions());
            }
            fill(temporary)
        })
    };
    write().map_err(|cause| OutputError { path: path.into(), cause })
}

/// Writes sRGB pixels, top row first, as a PNG. It has their straight alpha, unless all are opaque.
#[cfg(feature = "png")]
pub fn write_png(path: &Path, size: glam::UVec2, pixels: &[[u8; 4]]) -> Result<(), OutputError> {
    write(path, |out| {
        let mut encoder = png::Encoder::new(out, size.x, size.y);
        let channels = if pixels.iter().all(|pixel| pixel[3] == u8::MAX) { 3 } else { 4 };
        encoder.set_color(if channels == 3 { png::ColorType::Rgb } else { png::ColorType::Rgba });
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        let bytes: Vec<u8> = pixels.iter().flat_map(|pixel| &pixel[..channels]).copied().collect();
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        Ok(writer.finish()?)
    })
}

fn is_stream(path: &Path) -> bool {
    (path.exists() && !path.is_file()) || DESCRIPTORS.iter().any(|descriptor| path.starts_with(descriptor))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

/// The canonical path of a file that may not exist yet.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| Ok(folder_of(path).canonicalize()?.join(path.file_name().ok_or(error)?)))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

/// Whether a material of one of `inputs` uses the file at the canonical path `file`.
fn is_image_of_a_mesh(file: &Path, inputs: &[&Path]) -> bool {
    let meshes: Vec<&Path> = inputs.iter().copied().filter(|input| is_mesh_file(input)).collect();
    let plan = import(&meshes, false);
    let mut images = plan.models.iter().flat_map(|model| &model.parts).flat_map(|part| part.images());
    images.any(|image| image.files().any(|used| used == file))
}

/// Whether `file` is a container, a texture, a heads file, a manifest, a build report, or one of a conversion's hidden
/// files.
fn is_part_of_a_scene(file: &Path) -> bool {
    let mut start = Vec::new();
    // An unreadable file is judged by its name alone.
    let _ = File::open(file).and_then(|file| file.take(64).read_to_end(&mut start));
    let is_json = vgeo_format::without_bom(&start).trim_ascii_start().starts_with(b"{");
    has_extension(file, &["vgeo", TEXTURE_EXTENSION, HeadsFile::EXTENSION])
        || file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".vgeo-"))
        || start.starts_with(&MAGIC)
        || start.starts_with(&TEXTURE_MAGIC)
        || (is_json && (Manifest::is_manifest_file(file) || Report::read(file).is_ok()))
}
