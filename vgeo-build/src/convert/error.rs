//! Errors that abort a conversion. An error that loses only one part is a [`Failure`].

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::plan::Failure;

/// Why no report or no scene was written.
#[derive(Debug, thiserror::Error)]
pub enum ConvertError {
    /// A file or folder could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },
    /// Writing would overwrite a file that vgeo did not write, or that has been edited since.
    #[error("{}: vgeo will not replace this file, as it is something else or was edited; move it, or write elsewhere", .0.display())]
    InTheWay(PathBuf),
    /// Another process is doing the same work in this folder.
    #[error("{}: another conversion is writing to this folder", .0.display())]
    Busy(PathBuf),
    /// Every geometry failed, or there was none.
    #[error("{}", if .0.is_empty() { "there is nothing to convert".into() } else { lines(.0) })]
    NothingConverted(Vec<Failure>),
    /// Reports, or the containers that they list, do not make a scene.
    #[error("{}", lines(.0))]
    NoScene(Vec<Failure>),
}

fn lines(failures: &[Failure]) -> String {
    failures.iter().map(Failure::to_string).collect::<Vec<_>>().join("\n")
}

impl ConvertError {
    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub(super) fn no_scene(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::NoScene(vec![Failure::new(path.display(), cause)])
    }
}
