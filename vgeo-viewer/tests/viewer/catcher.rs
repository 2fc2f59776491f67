//! The catcher, on pictures made to have a dropout or only to look like it.

use std::sync::{LazyLock, Mutex};

use glam::DVec3;
use serde_json::{Value, json};
use vgeo_render::wgpu::{self, util::DeviceExt};
use vgeo_viewer::{
    Pose,
    catcher::{Catcher, FrameInfo},
    state::{CutReading, FrameRecord},
};

use crate::support::{Folder, number, pixels};

const SIDE: u32 = 64;

/// One test at a time: another's poll could take a readback's callback, and run it after this one's wait has ended.
static GPU: LazyLock<Mutex<(wgpu::Device, wgpu::Queue)>> = LazyLock::new(|| {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    pollster::block_on(async {
        instance.request_adapter(&Default::default()).await.unwrap().request_device(&Default::default()).await
    })
    .map(Mutex::new)
    .unwrap()
});

/// Twelve frames, whose grey at a pixel is `grey(frame, x, y)`, from a camera that turns by `turn` a frame.
fn watch(turn: f64, stops: bool, grey: impl Fn(u32, u32, u32) -> u8) -> Catcher {
    let (device, queue) = &*GPU.lock().unwrap();
    let mut catcher = Catcher::new(device);
    for frame in 0..12 {
        let pixels: Vec<u8> = (0..SIDE * SIDE).flat_map(|index| [grey(frame, index % SIDE, index / SIDE); 4]).collect();
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_SRC,
            dimension: wgpu::TextureDimension::D2,
            mip_level_count: 1,
            sample_count: 1,
            view_formats: &[],
        };
        let picture = device.create_texture_with_data(queue, &descriptor, Default::default(), &pixels);
        let pose =
            Pose { eye: DVec3::ZERO, at: DVec3::NEG_Z, fov: 60.0 }.looked(glam::DVec2::X * turn * f64::from(frame));
        let info = FrameInfo {
            record: FrameRecord { frame: frame.into(), ..FrameRecord::default() },
            pose,
            jitters: true,
            stops,
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        catcher.watch(&mut encoder, &picture.create_view(&Default::default()), info);
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        catcher.check_frames(0.01, CutReading { clusters_drawn: 100 + frame, ..Default::default() }, |_| String::new());
    }
    catcher
}

fn caught_frames(catcher: &Catcher) -> Vec<u64> {
    catcher.caught.iter().map(|caught| caught.frame).collect()
}

/// A sixteenth of the picture.
fn in_patch(x: u32, y: u32) -> bool {
    (16..32).contains(&x) && (32..48).contains(&y)
}

#[test]
fn a_dropout_is_caught_with_its_five_frames_whether_darker_or_brighter() {
    for (turn, hole) in [(0.0, 20), (0.0, 230), (0.02, 230)] {
        let catcher = watch(turn, false, |frame, x, y| if frame == 6 && in_patch(x, y) { hole } else { 120 });
        assert_eq!((caught_frames(&catcher), catcher.caught[0].dropped), (vec![6], 1.0 / 16.0));
        assert_eq!(catcher.caught[0].frames.map(|record| record.cut.clusters_drawn), [104, 105, 106, 107, 108]);
        assert_eq!(catcher.log.iter().filter(|record| record.dropped.is_some()).count(), 8);
    }
    let beside_a_step =
        watch(
            0.0,
            false,
            |frame, x, y| if frame == 6 && in_patch(x, y) || frame > 6 && x.max(y) < 8 { 20 } else { 120 },
        );
    assert_eq!(caught_frames(&beside_a_step), [6]);
    let flicker = watch(0.0, false, |frame, x, y| if frame % 2 == 0 && in_patch(x, y) { 20 } else { 120 });
    assert_eq!(flicker.count, 8);
}

#[test]
fn steps_fades_jitter_specks_and_moving_things_are_not() {
    let step = watch(0.0, false, |frame, x, y| if frame >= 6 && in_patch(x, y) { 20 } else { 120 });
    let fade = watch(0.0, false, |frame, _, _| (frame * 23) as u8);
    let jitter = watch(0.0, false, |frame, x, _| if x > 30 + u32::from(frame % 3 == 0) { 255 } else { 0 });
    let speck = watch(0.0, false, |frame, x, y| if frame == 6 && x < 4 && y < 4 { 0 } else { 255 });
    let pillar = watch(0.075, false, |frame, x, _| if x / 4 == 14 - frame { 230 } else { 60 });
    let two_steps =
        watch(0.0, false, |frame, x, y| if frame == 6 && in_patch(x, y) || frame > 6 && x >= 48 { 20 } else { 120 });
    let all = [step, fade, jitter, speck, pillar, two_steps];
    assert_eq!(all.map(|catcher| (catcher.count, catcher.log.len())), [(0, 12); 6]);
}

#[test]
fn it_stops_at_the_first_dropout_with_five_pictures() {
    let catcher = watch(0.0, true, |frame, x, y| if frame % 5 == 4 && in_patch(x, y) { 20 } else { 120 });
    assert_eq!(caught_frames(&catcher), [4]);
    assert_eq!(catcher.stop.unwrap().pictures.len(), 5);
}

#[test]
fn the_program_catches_a_surface_that_vanishes_for_a_frame_but_not_for_good() {
    let folder = Folder::new();
    // At the coarsest τ the torus closes up or shrinks, far beyond what is ever allowed.
    let tour = |taus: &[f64]| {
        let legs = taus.iter().map(|tau| json!({ "eye": [0, 2.5, 0.1], "at": [0, 0, 0], "tau": tau }));
        let first = json!({ "eye": [0, 2.5, 0.1], "at": [0, 0, 0], "tau": 1, "frames": 30 });
        folder.write("tour.json", [first].into_iter().chain(legs).collect::<Value>().to_string());
        let outputs = "--screenshot caught.png --depth caught.pfm --export-cut caught.ply";
        folder
            .state(&format!("torus.vgeo --tour tour.json --frames 1 --catch 0.01 --freeze --colors normals {outputs}"))
    };
    assert_eq!(tour(&[1e6; 5])["caught"], json!([]));

    // The second tour ends with the two frames that tell the dropout.
    for taus in [&[1e6, 1.0, 1.0, 1.0, 1.0, 1.0][..], &[1e6, 1.0, 1.0]] {
        let state = tour(taus);
        let caught = &state["caught"][0];
        let clusters = |index: usize| number(&caught["frames"][index]["clusters_drawn"]);
        assert!(
            state["status"] == "stopped" && clusters(2) == 1.0 && clusters(1) > 1.0 && clusters(3) > 1.0,
            "{state}"
        );
        assert_eq!([&state["frame"]["number"], &state["camera"]["link"]], [&caught["frame"], &caught["link"]]);
        assert_eq!(state["cut"]["clusters_drawn"], 1);
        let again = format!("{} --depth again.pfm --export-cut again.ply", caught["link"].as_str().unwrap());
        assert_eq!(folder.picture(&again), pixels(&folder.read("caught.png")));
        assert!(
            ["pfm", "ply"]
                .iter()
                .all(|end| folder.read(&format!("again.{end}")) == folder.read(&format!("caught.{end}")))
        );
    }
}
