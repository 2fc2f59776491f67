//! Runs the real binaries in a scratch folder.

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;
use vgeo_build::{Mesh, samples};

/// A folder in which commands run.
pub struct Shell(tempfile::TempDir);

pub struct Finished {
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Runs `command`, and asserts its exit status.
    #[track_caller]
    pub fn of(mut command: Command, status: i32) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{command:?}\n{stderr}");
        Self { stdout, stderr }
    }

    /// Asserts no result, and one message with the file and the cause.
    #[track_caller]
    pub fn assert_names(&self, file: &str, cause: &str) {
        let Self { stdout, stderr } = self;
        let names_both = stderr.contains(file.rsplit('/').next().unwrap()) && stderr.contains(cause);
        assert!(stdout.is_empty() && stderr.lines().count() == 1 && names_both, "{file}: {cause}\n{stderr}");
    }
}

impl Shell {
    /// A folder with `torus.obj`, of 2,304 triangles.
    pub fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write_obj("torus.obj", &samples::torus(48, 24));
        shell
    }

    /// The same, with the torus converted into `out`.
    pub fn converted() -> Self {
        let shell = Self::new();
        shell.run("vgeo-convert torus.obj -o out", 0);
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_obj(&self, name: &str, mesh: &Mesh) {
        let vertices = mesh.positions.iter().map(|[x, y, z]| format!("v {x} {y} {z}\n"));
        let faces = mesh.triangles.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1));
        self.write(name, vertices.chain(faces).collect::<String>());
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// The path of the first container in `out`.
    pub fn container(&self) -> String {
        format!("out/{}", self.json("out/scene.json")["geometries"][0]["file"].as_str().unwrap())
    }

    /// Arguments are separated by spaces, and `~` stands for a space within one.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(match words.next() {
            Some("vgeo-convert") => env!("CARGO_BIN_EXE_vgeo-convert"),
            Some("vgeo-scene") => env!("CARGO_BIN_EXE_vgeo-scene"),
            _ => env!("CARGO_BIN_EXE_vgeo-inspect"),
        });
        command.args(words.map(|word| word.replace('~', " "))).current_dir(self.0.path());
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str, status: i32) -> Finished {
        Finished::of(self.command(line), status)
    }

    #[track_caller]
    pub fn inspect(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("vgeo-inspect --json {arguments}"), 0).stdout).unwrap()
    }

    /// Asserts exit status 1, and [the message](Ran::assert_names).
    #[track_caller]
    pub fn refuses(&self, line: &str, file: &str, cause: &str) {
        self.run(line, 1).assert_names(file, cause);
    }
}
