//! Checks that the last commit works from outside the checkout: installed from a git URL, and as packaged crates.

use std::{
    fs,
    io::Cursor,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};

use crate::workspace::{cargo, run, target_folder};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// `vgeo-render` and the workspace crates that it depends on.
const RUNTIME_CRATES: [&str; 5] = ["vgeo-format", "vgeo-residency", "vgeo-gpu", "vgeo-cut", "vgeo-render"];
const RED_TETRAHEDRON: &str = "\
v 1 1 1 1 0 0\nv 1 -1 -1 1 0 0\nv -1 1 -1 1 0 0\nv -1 -1 1 1 0 0\nf 1 2 3\nf 1 4 2\nf 1 3 4\nf 2 4 3\n";

/// A temporary folder outside the checkout, with a clone of the checkout in `vgeo`.
struct Scratch(tempfile::TempDir);

/// Installs the programs, converts a mesh with them, and has the viewer and two new crates draw it.
pub fn check() -> anyhow::Result<()> {
    let scratch = Scratch(tempfile::tempdir()?);
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    run(Command::new("git").args(["clone", "--quiet"]).arg(checkout).arg(scratch.path("vgeo")))?;
    let url = format!("file:///{}", scratch.path("vgeo").to_string_lossy().replace('\\', "/").trim_start_matches('/'));

    scratch.install_and_run_programs(&url)?;
    scratch.draw_with("from-git", &format!("vgeo-render = {{ git = {url:?} }}\n"))?;
    scratch.draw_with("from-packages", &scratch.unpack_crates()?)?;
    println!("The installed viewer, a crate on the git URL and a crate on the packages each drew their picture.");
    Ok(())
}

impl Scratch {
    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    /// Runs cargo in a folder. All builds use the checkout's target folder and, like it, no debug information, so
    /// that most dependencies are already compiled.
    fn cargo<const COUNT: usize>(&self, folder: &str, arguments: [&str; COUNT]) -> anyhow::Result<()> {
        let mut command = cargo(arguments);
        command.env("CARGO_TARGET_DIR", target_folder()).env("CARGO_PROFILE_DEV_DEBUG", "false");
        run(command.current_dir(self.path(folder)))
    }

    /// Installs the programs and runs each. The scene that they convert stays in `scene`, for the later checks.
    fn install_and_run_programs(&self, url: &str) -> anyhow::Result<()> {
        self.cargo("", ["install", "--debug", "--locked", "--root", ".", "--git", url, "vgeo-viewer", "vgeo-tools"])?;
        fs::write(self.path("mesh.obj"), RED_TETRAHEDRON)?;
        for (program, arguments) in [
            ("vgeo-convert", "mesh.obj -o scene"),
            ("vgeo-scene", "scene/build.json --camera 1,2,5,0,0,0"),
            ("vgeo-inspect", "scene --verify"),
            ("vgeo-serve", "--version"),
            ("vgeo-viewer", "scene --size 160x90 --screenshot viewer.png"),
        ] {
            run(Command::new(self.path("bin").join(program)).args(arguments.split(' ')).current_dir(self.path("")))?;
        }
        check_picture(&self.path("viewer.png"))
    }

    /// Packages every crate, and returns the Cargo.toml lines that use the runtime crates as if they were published.
    fn unpack_crates(&self) -> anyhow::Result<String> {
        self.cargo("vgeo", ["package", "--workspace", "--exclude", "xtask", "--no-verify"])?;
        let mut lines = format!("vgeo-render = \"{VERSION}\"\n[patch.crates-io]\n");
        for name in RUNTIME_CRATES {
            let archive = target_folder().join("package").join(format!("{name}-{VERSION}.crate"));
            run(Command::new("tar").arg("-xzf").arg(archive).current_dir(self.path("")))?;
            lines += &format!("{name}.path = \"../{name}-{VERSION}\"\n");
        }
        Ok(lines)
    }

    /// Makes a crate of the `minimal` example, with these lines after its other dependencies, and runs it.
    fn draw_with(&self, name: &str, dependency: &str) -> anyhow::Result<()> {
        let folder = self.path(name);
        fs::create_dir_all(folder.join("src"))?;
        fs::copy(self.path("vgeo/vgeo-render/examples/minimal.rs"), folder.join("src/main.rs"))?;
        fs::copy(self.path("vgeo/Cargo.lock"), folder.join("Cargo.lock"))?;
        let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n");
        let dependencies = format!("[dependencies]\npng = \"0.18\"\npollster = \"1\"\n{dependency}");
        fs::write(folder.join("Cargo.toml"), package + &dependencies)?;
        self.cargo(name, ["run", "--", "../scene", "out.png"])?;
        check_picture(&folder.join("out.png"))
    }
}

/// The tetrahedron must be in the middle of the picture, and not in its corner.
fn check_picture(path: &Path) -> anyhow::Result<()> {
    let mut reader = png::Decoder::new(Cursor::new(fs::read(path)?)).read_info()?;
    let mut pixels = vec![0; reader.output_buffer_size().context("the picture is too large")?];
    let frame = reader.next_frame(&mut pixels)?;
    let middle = frame.height as usize / 2 * frame.line_size + frame.width as usize / 2 * frame.color_type.samples();
    let is_red = |start: usize| pixels[start] / 2 > pixels[start + 1];
    ensure!(is_red(middle) && !is_red(0), "{} does not show the mesh", path.display());
    Ok(())
}
