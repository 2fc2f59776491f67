//! The summary that `vgeo-convert` and `vgeo-scene` print for a scene that they wrote.

use bytesize::ByteSize;
use vgeo_build::convert::{Failure, SceneSummary};
use vgeo_cli::terminal::{message, printable};

/// One line for standard output.
pub fn headline(scene: &SceneSummary) -> String {
    let excluded = if scene.excluded > 0 { format!(" ({} excluded)", scene.excluded) } else { String::new() };
    format!(
        "{}: {}, {}{excluded}, {}, {}{}",
        printable(&scene.path.to_string_lossy()),
        counted(scene.containers as u64, "container"),
        counted(scene.instances as u64, "instance"),
        counted(scene.source_triangles, "source triangle"),
        ByteSize(scene.bytes),
        textures(scene.textures, scene.texture_bytes)
    )
}

/// The end of a headline, which is empty if there is no texture.
pub fn textures(count: usize, bytes: u64) -> String {
    if count == 0 { String::new() } else { format!("; {}, {}", counted(count as u64, "texture"), ByteSize(bytes)) }
}

/// Prints a warning for each image that the scene lacks.
pub fn warn_of_images(failures: &[Failure]) {
    failures.iter().for_each(|failure| message(format_args!("warning: an image is left out: {failure}")));
}

/// A count with its noun, such as `1 container` or `17,424 instances`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
