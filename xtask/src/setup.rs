//! System packages that the tasks need besides Rust. Missing ones are installed with apt; on other systems, the error
//! gives the command that installs them.

use std::{
    env, fs,
    io::IsTerminal,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, bail};

use crate::workspace::{run, target_folder};

const LINUX: bool = cfg!(target_os = "linux");
/// Each system's package manager and how it installs, in the order of [`Need::packages`].
const MANAGERS: [(&str, &str); 3] = [("apt-get", "install"), ("dnf", "install"), ("pacman", "-S")];

/// Something that a system package provides.
#[derive(Clone, Copy)]
pub enum Need {
    CppCompiler,
    GpuAdapter,
    WindowLibraries,
    Xvfb,
    Xdotool,
    Clang,
    Chromium,
}

impl Need {
    fn name(self) -> &'static str {
        match self {
            Self::CppCompiler => "a C++ compiler",
            Self::GpuAdapter => "a Vulkan driver",
            Self::WindowLibraries => "the window libraries",
            Self::Xvfb => "Xvfb",
            Self::Xdotool => "xdotool",
            Self::Clang => "clang, for WebAssembly",
            Self::Chromium => "Chromium",
        }
    }

    /// The package names on Debian, Fedora and Arch.
    fn packages(self) -> [&'static str; 3] {
        match self {
            Self::CppCompiler => ["g++", "gcc-c++", "gcc"],
            Self::GpuAdapter => [
                "libvulkan1 mesa-vulkan-drivers",
                "vulkan-loader mesa-vulkan-drivers",
                "vulkan-icd-loader vulkan-swrast",
            ],
            Self::WindowLibraries => [
                "libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0",
                "libX11-xcb libXcursor libXi libxkbcommon-x11",
                "libx11 libxcursor libxi libxkbcommon-x11",
            ],
            Self::Xvfb => ["xvfb xauth", "xorg-x11-server-Xvfb", "xorg-server-xvfb"],
            Self::Xdotool => ["xdotool"; 3],
            Self::Clang => ["clang llvm"; 3],
            Self::Chromium => ["chromium"; 3],
        }
    }

    fn is_met(self) -> bool {
        match self {
            // Rust on Windows already needs the Visual C++ tools.
            Self::CppCompiler => cfg!(windows) || env::var_os("CXX").is_some() || output("c++", "--version").is_some(),
            _ if !LINUX => true,
            Self::GpuAdapter => has_libraries(&["libvulkan.so.1"]) && has_vulkan_driver(),
            Self::WindowLibraries => {
                has_libraries(&["libX11-xcb.so.1", "libXcursor.so.1", "libXi.so.6", "libxkbcommon-x11.so.0"])
            }
            Self::Xvfb => find_program("Xvfb").is_some(),
            Self::Xdotool => find_program("xdotool").is_some(),
            Self::Clang => find_program("clang").and(find_program("llvm-ar")).is_some(),
            Self::Chromium => chromium().is_some(),
        }
    }
}

/// Installs those of `needs` that are missing, or fails with the command that installs them.
pub fn ensure(needs: &[Need]) -> anyhow::Result<()> {
    let missing: Vec<Need> = needs.iter().copied().filter(|need| !need.is_met()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.iter().map(|need| need.name()).collect::<Vec<_>>().join(", ");
    if cfg!(target_os = "macos") {
        bail!("this needs {names}. Install it with:\n    xcode-select --install");
    }
    let system = MANAGERS.iter().position(|(manager, _)| find_program(manager).is_some()).unwrap_or(0);
    let packages = missing.iter().map(|need| need.packages()[system]).collect::<Vec<_>>().join(" ");
    let (manager, install) = MANAGERS[system];
    if manager == "apt-get" && find_program(manager).is_some() {
        eprintln!("This needs {names}: installing {packages}.");
        match apt_install(&packages) {
            Ok(()) => return Ok(()),
            Err(error) => eprintln!("{error:#}"),
        }
    }
    bail!("this needs {names}. Install with:\n    sudo {manager} {install} {packages}")
}

/// The nginx that the tests start.
///
/// Installing Debian's package would also start a web server on port 80, so it is only unpacked, under `target/`.
pub fn nginx() -> anyhow::Result<PathBuf> {
    let folder = target_folder().join("nginx");
    let unpacked = folder.join("usr/sbin/nginx");
    let installed = env::var_os("VGEO_NGINX").map(PathBuf::from).or_else(|| find_program("nginx"));
    if let Some(nginx) = installed.or_else(|| unpacked.is_file().then(|| unpacked.clone())) {
        return Ok(nginx);
    }
    let advice = "the tests need nginx: install it, as with `brew install nginx` or `sudo dnf install nginx`, or set \
                  VGEO_NGINX to its path";
    find_program("apt-get").context(advice)?;
    eprintln!("The tests need nginx: unpacking it into {}.", folder.display());
    unpack_nginx(&folder).context(advice)?;
    Ok(unpacked)
}

fn unpack_nginx(folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    // Older releases keep the program in nginx-light.
    let download = || run(Command::new("apt-get").args(["download", "nginx", "nginx-light"]).current_dir(folder));
    download().or_else(|_| run(as_root("apt-get").args(["update", "-qq"])).and_then(|()| download()))?;
    for entry in fs::read_dir(folder)? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(folder))?;
        }
    }
    Ok(())
}

/// The browser that the page is tested in.
pub fn chromium() -> Option<PathBuf> {
    let installed = || ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(find_program);
    env::var_os("CHROMIUM").map(PathBuf::from).or_else(installed)
}

/// Whether a window can be opened.
pub fn has_display() -> bool {
    !LINUX || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn apt_install(packages: &str) -> anyhow::Result<()> {
    // One unreachable repository fails the update, but the installation may still succeed.
    let updated = run(as_root("apt-get").args(["update", "-qq"]));
    // sudo clears the environment, so set the variable through `env`.
    let mut install = as_root("env");
    install.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    install.args(["install", "-y", "-qq", "--no-install-recommends"]).args(packages.split(' '));
    run(&mut install).map_err(|error| updated.err().unwrap_or(error))
}

fn as_root(program: &str) -> Command {
    if output("id", "-u").is_some_and(|id| id.trim() == "0") {
        return Command::new(program);
    }
    let mut sudo = Command::new("sudo");
    sudo.args((!std::io::stdin().is_terminal()).then_some("--non-interactive")).arg(program);
    sudo
}

/// Whether a usable Vulkan driver is installed: lavapipe, or any driver if there is a GPU device.
fn has_vulkan_driver() -> bool {
    let names_in = |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut drivers = ["/usr/share/vulkan/icd.d", "/etc/vulkan/icd.d"].into_iter().flat_map(names_in);
    let has_device = ["/dev/dri/renderD128", "/dev/nvidiactl"].iter().any(|device| Path::new(device).exists());
    ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].iter().any(|name| env::var_os(name).is_some())
        || drivers.any(|name| has_device || name.as_encoded_bytes().starts_with(b"lvp_icd"))
}

/// Whether `ldconfig` lists all these libraries. Without `ldconfig`, they are assumed to be there.
fn has_libraries(names: &[&str]) -> bool {
    let list = find_program("ldconfig").and_then(|ldconfig| output(ldconfig, "-p"));
    list.is_none_or(|list| names.iter().all(|name| list.contains(name)))
}

fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into(), "/sbin".into()]);
    folders.map(|folder| folder.join(name).with_extension(env::consts::EXE_EXTENSION)).find(|file| file.is_file())
}

fn output(program: impl AsRef<Path>, argument: &str) -> Option<String> {
    let output = Command::new(program.as_ref()).arg(argument).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
