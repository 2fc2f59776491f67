//! The page's source files, which a user may edit in the output folder.
//!
//! Each ends in a comment with a checksum of the rest, so an edited file is recognised and kept.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, ensure};

pub const PAGE: &str = "index.html";
pub const START_SCRIPT: &str = "vgeo-start.js";

/// Each file's name, its text, and its comment delimiters.
const FILES: [(&str, &str, [&str; 2]); 2] = [
    (PAGE, include_str!("../../../vgeo-viewer/web/index.html"), ["<!--", "-->"]),
    (START_SCRIPT, include_str!("../../../vgeo-viewer/web/vgeo-start.js"), ["/*", "*/"]),
];

/// Writes the files that are missing or unedited.
pub fn write(folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text, comment) in FILES {
        let path = folder.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error).context(name),
            Ok(found) if found != text.as_bytes() && !is_unedited(&found, comment) => {
                let is_foreign = name == PAGE && !String::from_utf8_lossy(&found).contains(START_SCRIPT);
                ensure!(!is_foreign, "its {PAGE} is not the viewer's, and would be lost; name another folder");
                eprintln!("note: {} was edited, and is kept; delete it to get the current one", path.display());
            }
            _ => fs::write(&path, format!("{text}{}", checksum_comment(text.as_bytes(), comment))).context(name)?,
        }
    }
    Ok(())
}

fn checksum_comment(text: &[u8], [open, close]: [&str; 2]) -> String {
    let mut checksum = flate2::Crc::new();
    checksum.update(text);
    format!("{open} Once edited, this file is kept by `cargo xtask web`. {:08x} {close}\n", checksum.sum())
}

fn is_unedited(file: &[u8], comment: [&str; 2]) -> bool {
    let (text, end) = file.split_at(file.len().saturating_sub(checksum_comment(b"", comment).len()));
    end == checksum_comment(text, comment).as_bytes()
}
