//! Whether a still view of the town keeps its cut and its depth.

use std::path::Path;

use anyhow::ensure;
use vgeo_render::{Culling, View, glam::uvec2};

use crate::{converting, rig::Rig, table::Table, town};

const FRAMES: u32 = 600;

pub fn run(table: &mut Table, folder: &Path) -> anyhow::Result<()> {
    let (mut rig, scene) = (Rig::new(table)?, converting::open(folder)?);
    rig.runtime.scene_mut().add_scene(&scene)?;
    let view = town::authored_view(&scene.manifest, uvec2(3441, 1440))?;
    rig.settle(&View { culling: Culling::Frustum, ..view })?;
    let unculled = rig.target.read_depth(&rig.runtime)?;
    rig.settle(&view)?;
    let first = rig.target.stats();
    for frame in 0..FRAMES {
        rig.frame(&view)?;
        ensure!(rig.target.stats() == first, "frame {frame} of a still view has other counts");
        ensure!(
            rig.target.read_depth(&rig.runtime)? == unculled,
            "frame {frame} differs from that without occlusion culling"
        );
    }
    table.row("town, still, 3441×1440", format_args!("{FRAMES} frames with the same counts and depth"));
    Ok(())
}
