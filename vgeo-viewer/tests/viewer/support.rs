//! A folder with a small scene in it, and the binary run there.

use std::{
    fs,
    io::Cursor,
    path::PathBuf,
    process::{Command, Output},
    sync::LazyLock,
};

use glam::{DAffine3, DMat3, DVec3};
use serde_json::Value;
use vgeo_build::{
    BuildOptions, Mesh,
    accuracy::{self, Triangle},
    samples,
};
use vgeo_render::format::{Camera, Instance, Manifest, Material, Scene};

pub struct Model {
    pub mesh: Mesh,
    pub bytes: Vec<u8>,
}

impl Model {
    fn new(mesh: Mesh) -> Self {
        let built = vgeo_build::build(mesh.clone(), &BuildOptions { page_bytes: 2048, ..Default::default() }).unwrap();
        Self { mesh, bytes: built.bytes }
    }
}

pub static MODELS: LazyLock<[(&str, Model); 2]> = LazyLock::new(|| {
    [("torus.vgeo", Model::new(samples::torus(96, 48))), ("rock.vgeo", Model::new(samples::rock(4000, 1)))]
});

pub const CAMERA: Camera = Camera { eye: [0.5, 2.6, 4.5], at: [0.0, 0.2, 0.0], fov: 50.0 };

/// A torus, a mirrored and sheared one, and a flattened rock under both.
fn placements() -> [(u32, DAffine3); 3] {
    let shear = DMat3::from_cols(DVec3::X * -0.6, DVec3::new(0.0, 0.2, 0.6), DVec3::new(0.2, -0.6, 0.0));
    [
        (0, DAffine3::from_translation(DVec3::new(-0.9, 0.4, 0.0))),
        (0, DAffine3::from_mat3_translation(shear, DVec3::new(1.4, 0.9, 0.0))),
        (1, DAffine3::from_translation(DVec3::Y * -0.25) * DAffine3::from_scale(DVec3::new(3.0, 0.2, 2.0))),
    ]
}

/// The scene's source triangles, in the world.
pub fn source_triangles() -> Vec<Triangle> {
    let placed = |(model, matrix): (u32, DAffine3)| {
        accuracy::transformed(&accuracy::mesh_triangles(&MODELS[model as usize].1.mesh), matrix)
    };
    placements().into_iter().flat_map(placed).collect()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// With `scene.json` and its two containers.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let instances = placements().map(|(model, matrix)| Instance::new(model, matrix, "")).into();
        let materials = [[0.8, 0.3, 0.1, 1.0], [0.4, 0.5, 0.4, 1.0]]
            .map(|base_color| Material { base_color, ..Material::default() });
        let mut manifest =
            Manifest { camera: Some(CAMERA), instances, materials: materials.into(), ..Manifest::default() };
        for (index, (name, model)) in (0..).zip(&*MODELS) {
            folder.write(name, &model.bytes);
            let mut geometry = Scene::from_container(name, model.bytes.clone()).unwrap().manifest.geometries.remove(0);
            geometry.materials = vec![index];
            manifest.geometries.push(geometry);
        }
        folder.write("scene.json", manifest.to_json().unwrap());
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// The viewer in this folder, with no display, and a cache of its own. `words` are split at spaces.
    pub fn viewer(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vgeo-viewer"));
        command.args(words.split_whitespace()).current_dir(&self.0).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        // Without the second, a Vulkan driver complains on standard error.
        command.env("VGEO_CACHE", self.path("cache")).env("XDG_RUNTIME_DIR", self.0.path());
        command
    }

    /// Gives the exit status and standard error.
    pub fn attempt(&self, words: &str) -> (Option<i32>, String) {
        let Output { status, stderr, .. } = self.viewer(words).output().unwrap();
        (status.code(), String::from_utf8(stderr).unwrap())
    }

    /// Draws a small picture unless `words` name a size, and gives standard error.
    pub fn run(&self, words: &str) -> String {
        let (status, messages) = self.attempt(&format!("--size 96x64 --shadows off --ao off {words}"));
        assert_eq!(status, Some(0), "{words}: {messages}");
        messages
    }

    pub fn state(&self, words: &str) -> Value {
        self.run(&format!("{words} --no-taa --state state.json"));
        self.json("state.json")
    }

    pub fn picture(&self, words: &str) -> Vec<[u8; 3]> {
        self.run(&format!("{words} --screenshot picture.png"));
        pixels(&self.read("picture.png"))
    }
}

pub fn pixels(png: &[u8]) -> Vec<[u8; 3]> {
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    assert_eq!(reader.next_frame(&mut bytes).unwrap().color_type, png::ColorType::Rgb);
    bytes.as_chunks().0.to_vec()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}
