//! A model of the corpus, and the viewer run on it in a scratch folder.

use std::{
    env,
    f64::consts::{PI, TAU},
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use glam::DVec3;
use serde_json::Value;
use vgeo_render::format::{Manifest, Material};

use crate::{camera::Camera, picture::Picture};

/// The folder of the models, if there is a corpus.
pub fn corpus() -> Option<PathBuf> {
    Some(std::path::absolute(env::var_os("VGEO_CORPUS")?).unwrap().join("textured"))
}

pub struct Model {
    pub gltf: PathBuf,
    scratch: tempfile::TempDir,
    /// The folder that the viewer runs in, and finds environments in.
    environments: PathBuf,
}

impl Model {
    /// `None` if there is no corpus.
    pub fn open(name: &str) -> Option<Self> {
        let gltf = corpus()?.join(name).join(name).with_extension("gltf");
        Some(Self::new(|_| gltf))
    }

    /// `locate` gives the model's path. It is passed a scratch folder, in which it may write one.
    pub fn new(locate: impl FnOnce(&Path) -> PathBuf) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { gltf: locate(scratch.path()), environments: scratch.path().into(), scratch }
    }

    /// The model as a reader that ignores one glTF property would see it. It uses this one's files and environments.
    pub fn without(&self, property: &str) -> Self {
        let mut json: Value = serde_json::from_slice(&fs::read(&self.gltf).unwrap()).unwrap();
        remove(&mut json, property);
        let scratch = tempfile::tempdir_in(&self.scratch).unwrap();
        // The viewer reads images by relative paths only.
        let [from, to] = [scratch.path(), self.gltf.parent().unwrap()].map(|folder| folder.canonicalize().unwrap());
        let way: PathBuf = from.iter().skip(1).map(|_| OsStr::new("..")).chain(to.iter().skip(1)).collect();
        for list in ["buffers", "images"] {
            for file in json[list].as_array_mut().unwrap() {
                file["uri"] = way.join(file["uri"].as_str().unwrap()).to_str().into();
            }
        }
        let gltf = scratch.path().join("edited.gltf");
        fs::write(&gltf, json.to_string()).unwrap();
        Self { gltf, scratch, environments: self.environments.clone() }
    }

    /// Writes a panorama of the radiance from each direction, which `--environment NAME` then finds.
    pub fn write_environment(&self, name: &str, radiance: impl Fn(DVec3) -> DVec3) {
        let texel = |x: u32, y: u32| {
            let (around, down) = (((f64::from(x) + 0.5) / 128.0 - 0.5) * TAU, (f64::from(y) + 0.5) / 64.0 * PI);
            let direction = DVec3::new(around.cos() * down.sin(), down.cos(), around.sin() * down.sin());
            image::Rgb(radiance(direction).as_vec3().to_array())
        };
        image::Rgb32FImage::from_fn(128, 64, texel).save(self.environments.join(name)).unwrap();
    }

    /// The viewer's picture of the glTF file. `flags` are split at spaces.
    pub fn draw(&self, camera: Camera, flags: &str) -> Picture {
        self.run(&self.gltf, camera, flags)
    }

    /// The picture of the scene that an earlier [`draw`](Self::draw) converted, with its manifest changed.
    pub fn draw_edited(&self, camera: Camera, flags: &str, edit: impl FnOnce(&mut Manifest)) -> Picture {
        let converted = fs::read_dir(self.scratch.path().join("cache")).unwrap().next().unwrap().unwrap().path();
        let mut manifest = Manifest::parse(&fs::read(converted.join(Manifest::FILE_NAME)).unwrap()).unwrap();
        edit(&mut manifest);
        let edited = converted.join("edited.json");
        fs::write(&edited, manifest.to_json().unwrap()).unwrap();
        self.run(&edited, camera, flags)
    }

    /// The same, with every material changed.
    pub fn draw_with_materials(&self, camera: Camera, flags: &str, edit: impl FnMut(&mut Material)) -> Picture {
        self.draw_edited(camera, flags, |manifest| manifest.materials.iter_mut().for_each(edit))
    }

    fn run(&self, source: &Path, camera: Camera, flags: &str) -> Picture {
        let folder = &self.environments;
        let flags = format!("{} --shadows off --ao off --no-haze --screenshot picture.png {flags}", camera.flags());
        let mut viewer = Command::new(env!("CARGO_BIN_EXE_vgeo-viewer"));
        viewer.arg(source).args(flags.split_whitespace()).current_dir(folder);
        viewer.env("VGEO_CACHE", self.scratch.path().join("cache")).env("XDG_RUNTIME_DIR", folder);
        let output = viewer.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !messages.contains("warning"), "{flags}: {messages}");
        let picture = Picture::read(&folder.join("picture.png"), camera);
        picture.keep("viewer");
        picture
    }
}

fn remove(json: &mut Value, property: &str) {
    match json {
        Value::Object(fields) => {
            fields.remove(property);
            fields.values_mut().for_each(|field| remove(field, property));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, property)),
        _ => {}
    }
}
