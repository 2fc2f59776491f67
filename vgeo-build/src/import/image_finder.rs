//! Finds the image files that a model names, however the names were saved.
//!
//! A model is untrusted and its images get published, so only relative paths are followed. Of an absolute path or a URL
//! only the end is used, and it is looked for beside the model.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    path::{Path, PathBuf},
};

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, IBM866, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
use icu_normalizer::ComposingNormalizerBorrowed;

use super::{
    error::MAX_NAME_BYTES,
    file::{SourceFile, normalized},
};
use crate::{
    decode,
    plan::{Content, Image, ImageFile},
};

/// The code pages tried for a name that is not UTF-8. A wrong one only gives a name that no file has.
const LEGACY_ENCODINGS: [&Encoding; 8] =
    [WINDOWS_1252, WINDOWS_1251, WINDOWS_1250, SHIFT_JIS, GBK, BIG5, EUC_KR, IBM866];
/// The folders beside a model in which people keep its images.
const IMAGE_FOLDERS: [&str; 5] = ["textures", "texture", "tex", "images", "maps"];
/// What programs write in place of a UDIM tile's number, in lower case.
const UDIM_TOKENS: [&str; 4] = ["<udim>", "%(udim)d", "_mapid_", "{udim}"];
/// The most folders of a written path that are looked for beside the model.
const MAX_KEPT_FOLDERS: usize = 4;

/// Finds the images of one model.
pub(super) struct ImageFinder {
    model_folder: SourceFile,
    /// The entries of each folder that has been searched, by their names as [`fold`] gives them.
    listings: HashMap<PathBuf, BTreeMap<String, OsString>>,
}

impl ImageFinder {
    pub fn new(model: &SourceFile) -> Self {
        Self { model_folder: model.with_path(folder_of(&model.path)), listings: HashMap::new() }
    }

    /// The image, or the UDIM set, that `written` names in the file `referrer`: the model, or its material library.
    pub fn find(&mut self, referrer: &Path, written: &[u8]) -> Image {
        let written = &written[..written.len().min(MAX_NAME_BYTES as usize)];
        let spellings: Vec<String> =
            spellings(written).map(|text| text.trim().trim_matches('"').replace('\\', "/")).collect();
        for spelling in &spellings {
            let (folders, name) = spelling.rsplit_once('/').unwrap_or(("", spelling));
            for (base, folders) in self.places(referrer, spelling, folders) {
                let folder = folders.split('/').try_fold(base, |folder, name| self.entry(&folder, name));
                if let Some(image) = folder.and_then(|folder| self.image_or_set(&folder, name)) {
                    return image;
                }
            }
        }
        let (source, cause) = match &spellings[0] {
            absolute if is_absolute(absolute) => (
                absolute.clone(),
                "not found beside the model; only relative paths are read, never a URL or an absolute path",
            ),
            relative => (shown(&folder_of(referrer).join(relative)), "there is no such file"),
        };
        Image::new("", source, Content::Missing(cause.into()))
    }

    /// The UDIM set of which `image` is tile 1001, if its name says so and other tiles lie beside it.
    pub fn set_starting_with(&mut self, image: &Image) -> Option<Image> {
        let (before, after) = fold(image.name()).rsplit_once("1001").map(|(a, b)| (a.to_owned(), b.to_owned()))?;
        if !before.ends_with(['.', '_', '-']) || !after.starts_with('.') {
            return None;
        }
        let set = self.udim_set(folder_of(image.source().as_ref()), &before, &after)?;
        (set.leaves().len() > 1).then_some(set)
    }

    /// Where to look, in order: each a folder, and a relative path from it.
    fn places<'a>(&self, referrer: &Path, path: &str, folders: &'a str) -> Vec<(PathBuf, &'a str)> {
        let mut bases = vec![folder_of(referrer).to_owned(), self.model_folder.path.clone()];
        bases.dedup();
        let as_written = (!is_absolute(path)).then_some(folders);
        let endings = folders.rmatch_indices('/').map(|(at, _)| &folders[at + 1..]);
        let mut endings: Vec<&str> =
            endings.take_while(|ending| !ending.contains("..")).take(MAX_KEPT_FOLDERS).collect();
        endings.reverse();
        let paths = as_written.into_iter().chain(endings).chain([""]).chain(IMAGE_FOLDERS);
        paths.flat_map(|path| bases.iter().map(move |base| (base.clone(), path))).collect()
    }

    fn image_or_set(&mut self, folder: &Path, name: &str) -> Option<Image> {
        let folded = fold(name);
        match UDIM_TOKENS.iter().find_map(|token| folded.split_once(token)) {
            Some((before, after)) => self.udim_set(folder, before, after),
            None => {
                let path = self.entry(folder, name)?;
                self.image(&path)
            }
        }
    }

    /// The files whose folded names are `before`, a tile's number, and `after`.
    fn udim_set(&mut self, folder: &Path, before: &str, after: &str) -> Option<Image> {
        let tile = |(name, entry): (&String, &OsString)| {
            let digits = name.strip_prefix(before)?.strip_suffix(after).filter(|digits| digits.len() == 4)?;
            Some((digits.parse().ok().filter(|&number: &u32| number > 1000)?, folder.join(entry)))
        };
        let paths: Vec<(u32, PathBuf)> = self.listing(folder).iter().filter_map(tile).collect();
        let tiles: BTreeMap<_, _> =
            paths.iter().filter_map(|(number, path)| Some((*number, self.image(path)?))).collect();
        let name = format!("{before}<UDIM>{after}");
        (!tiles.is_empty()).then(|| Image::new(&name, shown(&folder.join(&name)), Content::Udim(tiles)))
    }

    fn image(&self, path: &Path) -> Option<Image> {
        let real = self.model_folder.with_path(self.model_folder.with_path(path).canonical()?);
        real.length().ok()?;
        let is_outside = !real.path.starts_with(self.model_folder.canonical()?);
        let extension = path.extension().unwrap_or_default();
        let content = if is_outside && !decode::EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            Content::Missing(format!(
                "outside the model's folder only .{} files are read",
                decode::EXTENSIONS.join(", .")
            ))
        } else {
            let file = Some(ImageFile { path: real.path.clone(), is_outside });
            Content::Encoded { read: Box::new(move || Ok(real.read()?)), file }
        };
        Some(Image::new(path.file_name()?.to_string_lossy(), shown(path), content))
    }

    /// The entry of `folder` that is called `name`, or would be but for letter case, Unicode form or code page.
    fn entry(&mut self, folder: &Path, name: &str) -> Option<PathBuf> {
        // On Windows, joining a name with a drive would replace the folder.
        let exists = |path: &Path| self.model_folder.with_path(path).canonical().is_some();
        let exact = Some(folder.join(name)).filter(|path| path.starts_with(folder) && exists(path));
        exact.or_else(|| Some(folder.join(self.listing(folder).get(&fold(name))?)))
    }

    fn listing(&mut self, folder: &Path) -> &BTreeMap<String, OsString> {
        self.listings.entry(folder.into()).or_insert_with(|| {
            let mut entries = self.model_folder.with_path(folder).list();
            // Of names that fold alike the last stays, which must not depend on the file system's order.
            entries.sort();
            let folded = |entry: &OsString| {
                spellings(entry.as_encoded_bytes()).map(|name| (fold(&name), entry.clone())).collect::<Vec<_>>()
            };
            entries.iter().flat_map(folded).collect()
        })
    }
}

/// What the bytes of a name may mean. There is always at least one.
fn spellings(bytes: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    let utf8 = str::from_utf8(bytes).ok();
    let legacy = LEGACY_ENCODINGS.into_iter().filter(move |_| utf8.is_none());
    let decoded = legacy.filter_map(|encoding| encoding.decode_without_bom_handling_and_without_replacement(bytes));
    utf8.map(Cow::from).into_iter().chain(decoded)
}

/// Removes the differences that Windows and macOS ignore in a name.
fn fold(name: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(name).to_lowercase()
}

/// Whether a path with forward slashes starts with a root, a drive or a URL's scheme.
fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.split('/').next().is_some_and(|first| first.contains(':'))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

/// A path for messages, without needless `.` and `..`, so that all models name one file alike.
fn shown(path: &Path) -> String {
    normalized(path).display().to_string()
}
