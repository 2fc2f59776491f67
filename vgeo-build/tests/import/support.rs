//! Scratch folders, and helpers that read the result of an import or a conversion.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use glam::{DAffine3, DVec3};
use vgeo_build::{
    Mesh,
    convert::{self, ConvertOptions, Converted},
    import::import,
    plan::{ConversionPlan, LoadedPart, Model, Placement},
};
use vgeo_format::{Container, Manifest, PlyExport};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }
}

/// Every part of a file, or the first failure's message.
pub fn load_all(path: &Path) -> Result<Vec<LoadedPart>, String> {
    let plan = import(&[path], false);
    if let Some(failure) = plan.failures.first() {
        return Err(failure.to_string());
    }
    let parts = plan.models.iter().flat_map(|model| &model.parts);
    parts.map(|part| part.load().map_err(|error| format!("{}: {error}", part.source))).collect()
}

/// The one part of a file with this name and these bytes.
#[track_caller]
pub fn load(name: &str, bytes: impl AsRef<[u8]>) -> LoadedPart {
    let [loaded] = load_all(&Scratch::new().write(name, bytes)).unwrap().try_into().unwrap();
    loaded
}

/// Asserts that the file is refused with a message that has its name and `expected`.
#[track_caller]
pub fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, expected: &str) {
    let message = load_all(&Scratch::new().write(name, bytes)).map(drop).expect_err(expected);
    assert!(message.contains(name) && message.contains(expected), "{message:?} lacks {expected:?}");
}

/// The closed tetrahedron between the origin and the three unit points.
pub fn tetrahedron() -> Mesh {
    let positions = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    Mesh { positions, triangles: vec![[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], ..Mesh::default() }
}

/// The full surface in the world and the notes of a file, which must convert without a failure.
#[track_caller]
pub fn converted(name: &str, bytes: impl AsRef<[u8]>) -> (Vec<[DVec3; 3]>, Vec<String>) {
    let scratch = Scratch::new();
    let plan = import(&[scratch.write(name, bytes)], false);
    let report = convert_into(plan, &scratch.path("out"), &Default::default()).report;
    assert_eq!(report.failures, []);
    (surface(&scratch.path("out"), 0.0), report.notes)
}

#[track_caller]
pub fn assert_one_note(notes: &[String], end: &str) {
    assert!(matches!(notes, [note] if note.ends_with(end)), "{notes:?} is not one note that ends in {end:?}");
}

/// Each triangle's corners.
pub fn soup(loaded: &LoadedPart) -> Vec<[DVec3; 3]> {
    loaded.mesh.triangles.iter().map(|triangle| triangle.map(|vertex| loaded.position(vertex as usize))).collect()
}

pub fn soup_of(mesh: &Mesh) -> Vec<[DVec3; 3]> {
    soup(&LoadedPart { mesh: mesh.clone(), ..LoadedPart::default() })
}

/// An attribute at each corner of each triangle.
pub fn at_corners<T: Copy>(loaded: &LoadedPart, values: &[T]) -> Vec<T> {
    loaded.mesh.triangles.as_flattened().iter().map(|&vertex| values[vertex as usize]).collect()
}

/// The edges that lack an opposite; none if the surface is closed and consistently wound.
pub fn open_edges(soup: &[[DVec3; 3]]) -> usize {
    let mut balance = HashMap::<_, i32>::new();
    for triangle in soup {
        let [a, b, c] = triangle.map(|corner| (corner + 0.0).to_array().map(f64::to_bits));
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balance.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
        }
    }
    balance.values().filter(|&&count| count != 0).count()
}

pub fn bounds(soup: &[[DVec3; 3]]) -> [DVec3; 2] {
    soup.as_flattened().iter().fold([DVec3::MAX, DVec3::MIN], |[min, max], &point| [min.min(point), max.max(point)])
}

/// The text as other editors and systems save it.
pub fn saved_otherwise(text: &str) -> Vec<Vec<u8>> {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let texts = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', " \t\n\n  "),
        text.replace(' ', "\t"),
        text.replace(' ', "   "),
        text.trim_end().into(),
        format!("\u{feff}{text}"),
        format!("{text}\x1a"),
    ];
    texts.into_iter().map(String::into_bytes).chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]).collect()
}

pub fn placed(node: &str, translation: [f64; 3]) -> Placement {
    Placement { node: node.into(), world_from_object: DAffine3::from_translation(translation.into()) }
}

/// A model of `mesh` at the origin.
pub fn model(name: &str, mesh: Mesh) -> Model {
    Model::generated(name, mesh.triangles.len() as u64, Vec::new(), vec![placed(name, [0.0; 3])], move || mesh.clone())
}

pub fn plan(models: impl IntoIterator<Item = Model>) -> ConversionPlan {
    ConversionPlan { models: models.into_iter().collect(), ..ConversionPlan::default() }
}

#[track_caller]
pub fn convert_into(plan: ConversionPlan, folder: &Path, options: &ConvertOptions) -> Converted {
    convert::convert(plan, folder, options, |_| {}).unwrap()
}

pub fn split() -> ConvertOptions {
    ConvertOptions { split: true, ..Default::default() }
}

pub fn manifest(folder: &Path) -> Manifest {
    Manifest::parse(&fs::read(folder.join(Manifest::FILE_NAME)).unwrap()).unwrap()
}

pub fn containers(folder: &Path) -> Vec<Container> {
    let read = |file: &str| Container::parse(fs::read(folder.join(file)).unwrap().into()).unwrap();
    manifest(folder).geometries.iter().map(|geometry| read(&geometry.file)).collect()
}

/// A converted scene's triangles in the world, cut at `error` in object units.
pub fn surface(folder: &Path, error: f32) -> Vec<[DVec3; 3]> {
    let (containers, mut ply) = (containers(folder), PlyExport::default());
    for instance in manifest(folder).instances {
        let container = &containers[instance.geometry as usize];
        ply.add(&container.head().layout, &container.cut_within(error).unwrap(), instance.world_from_object());
    }
    ply.triangles.iter().map(|triangle| triangle.map(|vertex| ply.positions[vertex as usize])).collect()
}
