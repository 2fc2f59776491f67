//! The real window, on an X server of its own, worked by real keys and a real pointer.
//!
//! The tests read the window's state by pressing the key that copies the camera link, which also prints it.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use vgeo_render::Colors;
use vgeo_viewer::{Options, Pose, link::Link, options::Choice};

use crate::support::{CAMERA, Folder};

const PATIENCE: Duration = Duration::from_secs(120);
/// Points in the window: on the picture, and near the right end of the slider for τ.
const ON_PICTURE: [u32; 2] = [100, 60];
const ON_SLIDER: [u32; 2] = [160, 50];

/// A process that ends with the test, and the lines that it prints.
struct PipedProcess(Child, Receiver<String>);

impl PipedProcess {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self(child, lines)
    }
}

impl Drop for PipedProcess {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Desktop {
    viewer: PipedProcess,
    _server: PipedProcess,
    display: String,
    window: String,
    folder: Folder,
}

fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(found) = attempt() {
            return found;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("waited in vain for {what}");
}

fn pose(options: &Options) -> Pose {
    Pose { eye: options.eye.unwrap(), at: options.at.unwrap(), fov: options.fov.unwrap() }
}

impl Desktop {
    fn start(words: &str) -> Self {
        let folder = Folder::new();
        let mut xvfb = Command::new("Xvfb");
        // Otherwise the X server resets whenever xdotool disconnects, and refuses a viewer that connects just then.
        xvfb.args("-noreset -displayfd 1 -screen 0 320x200x24 -nolisten tcp -fbdir".split(' ')).arg(folder.path("."));
        let server = PipedProcess::start(&mut xvfb);
        let display = format!(":{}", server.1.recv_timeout(PATIENCE).unwrap());
        let viewer =
            PipedProcess::start(folder.viewer(words).env("DISPLAY", &display).env("WINIT_X11_SCALE_FACTOR", "1"));
        let mut desktop = Self { viewer, _server: server, display, window: String::new(), folder };
        // The title has the scene's name once that is open.
        let find = || desktop.xdotool("search --onlyvisible --name scene.json").lines().next().map(String::from);
        desktop.window = eventually("the window", find);
        desktop.xdotool(&format!("windowmove {0} 0 0 windowfocus {0}", desktop.window));
        desktop
    }

    fn xdotool(&self, words: &str) -> String {
        let output = Command::new("xdotool").args(words.split(' ')).env("DISPLAY", &self.display).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    /// The options of the window's camera link. Asking also waits until it has seen all earlier input.
    fn link(&self) -> Options {
        self.xdotool("key c");
        Link::parse(&self.viewer.1.recv_timeout(PATIENCE).unwrap()).unwrap().unwrap().options().unwrap()
    }

    fn link_when(&self, what: &str, holds: impl Fn(&Options) -> bool) -> Options {
        eventually(what, || Some(self.link()).filter(&holds))
    }

    /// Does each step in a frame of its own, as a user would.
    fn slowly(&self, steps: &[String]) -> Options {
        steps.iter().map(|step| (self.xdotool(step), self.link()).1).reduce(|_, last| last).unwrap()
    }

    fn drag(&self, button: u32, [x, y]: [u32; 2], by: u32) -> Options {
        let to = |offset: u32| format!("mousemove {} {y}", x + offset);
        self.slowly(&[to(0), format!("mousedown {button}"), to(by / 2), to(by), format!("mouseup {button}")])
    }

    /// How many of the screen's pixels have the torus's orange.
    fn orange_pixels(&self) -> usize {
        let screen = self.folder.read("Xvfb_screen0");
        let pixels = screen[screen.len() - 4 * 320 * 200..].as_chunks().0;
        pixels.iter().filter(|[blue, green, red, _]| *red > 120 && *blue < red / 2 && *green < red / 5 * 4).count()
    }
}

#[test]
fn the_window_follows_keys_pointer_slider_size_and_links() {
    let desktop = Desktop::start(". --size 200x100 --tau 4 --shadows off --ao off --no-taa");
    let home = pose(&desktop.link());
    assert_eq!(home, Pose::from(CAMERA));

    let slid = desktop.drag(1, ON_SLIDER, 30);
    assert_eq!((slid.tau, pose(&slid)), (16.0, home), "the slider, and not the camera, takes a drag on it");
    desktop.xdotool("key h");
    eventually("the picture", || (desktop.orange_pixels() > 500).then_some(()));

    let looked = pose(&desktop.drag(1, ON_PICTURE, 40));
    assert!(looked.eye == home.eye && looked.forward().cross(home.forward()).y > 0.05, "{looked:?}");
    let orbited = pose(&desktop.drag(3, ON_PICTURE, 60));
    assert!(
        orbited.eye.distance(looked.eye) > 0.5
            && orbited.at.distance(looked.eye + looked.forward() * orbited.distance()) < 1e-6
    );

    desktop.xdotool("key 1");
    desktop.link_when("the authored viewpoint", |link| pose(link) == home);
    let flown = pose(&desktop.slowly(&["keydown w".into(), "keyup w".into()]));
    assert!((flown.eye - home.eye).normalize().distance(home.forward()) < 1e-6, "{flown:?}");
    desktop.xdotool("click 5");
    desktop.link_when("the wheel", |link| (pose(link).eye - flown.eye).dot(flown.forward()) < -0.01);

    desktop.xdotool("key 1 v");
    let copied = desktop.link_when("the authored viewpoint", |link| pose(link) == home);
    assert_eq!(copied.colors, Colors::Cluster);
    // Asking for the link would replace the one on the clipboard, so the trace tells when these keys have been seen.
    desktop.xdotool("key v bracketleft s t t");
    let trace = eventually("the trace", || {
        serde_json::from_slice::<serde_json::Value>(&fs::read(desktop.folder.path("vgeo-trace-1.json")).ok()?).ok()
    });
    assert_eq!(trace["otherData"]["tau"], 8.0);
    desktop.xdotool("key ctrl+v");
    assert_eq!(desktop.link(), copied);
    desktop.xdotool(&format!("key{}", " v".repeat(Colors::ALL.len() - 1)));

    for (width, height) in [(1, 1), (320, 200)] {
        desktop.xdotool(&format!("windowsize {} {width} {height}", desktop.window));
        desktop.link_when("the new size", |link| link.size.unwrap().0.to_array() == [width, height]);
    }
    eventually("a larger picture", || (desktop.orange_pixels() > 2500).then_some(()));
}
