//! The page's source files, which a user may edit where they were put.
//!
//! Each ends in a comment with a checksum of the rest, and only a file whose checksum holds is replaced.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, ensure};

pub const PAGE: &str = "index.html";
pub const STARTER: &str = "vgeo-start.js";

/// A name, the text, and what opens and closes a comment.
const FILES: [(&str, &str, [&str; 2]); 2] = [
    (PAGE, include_str!("../../../vgeo-viewer/web/index.html"), ["<!--", "-->"]),
    (STARTER, include_str!("../../../vgeo-viewer/web/vgeo-start.js"), ["/*", "*/"]),
];

/// Writes those that are missing or unedited.
pub fn write(folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text, comment) in FILES {
        let path = folder.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error).context(name),
            Ok(found) if found != text.as_bytes() && !is_sealed(&found, comment) => {
                let is_foreign = name == PAGE && !String::from_utf8_lossy(&found).contains(STARTER);
                ensure!(!is_foreign, "its {PAGE} is not the viewer's, and would be lost; name another folder");
                eprintln!("note: {} was edited, and is kept; delete it to get the current one", path.display());
            }
            _ => fs::write(&path, format!("{text}{}", seal(text.as_bytes(), comment))).context(name)?,
        }
    }
    Ok(())
}

fn seal(text: &[u8], [open, close]: [&str; 2]) -> String {
    let mut checksum = flate2::Crc::new();
    checksum.update(text);
    format!("{open} Once edited, this file is kept by `cargo xtask web`. {:08x} {close}\n", checksum.sum())
}

fn is_sealed(file: &[u8], comment: [&str; 2]) -> bool {
    let (text, end) = file.split_at(file.len().saturating_sub(seal(b"", comment).len()));
    end == seal(text, comment).as_bytes()
}
