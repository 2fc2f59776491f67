//! Measures how far the drawn surface lies from the stored source, in pixels.

use std::collections::BTreeMap;

use rayon::prelude::*;
use vgeo_build::accuracy::{Bvh, cut_triangles, percentile, transformed};
use vgeo_render::{
    View,
    format::{Container, Lod, Scene},
    glam::{DVec3, UVec2},
};

use crate::rig::Rig;

pub const SAMPLES: u32 = 2000;
/// The search radius around a point, in pixels. Larger distances are clamped to it.
const SEARCH_RADIUS_PX: f64 = 16.0;

/// A drawn point, and the manifest's index of the instance that it is on.
pub struct Sample {
    pub instance: usize,
    pub position: DVec3,
}

/// Evenly spread pixels: the R2 sequence.
pub fn sample_pixels(size: UVec2) -> impl Iterator<Item = UVec2> {
    (1..=SAMPLES).map(move |index| {
        ((f64::from(index) * vgeo_render::glam::dvec2(0.754_877_666, 0.569_840_291)).fract() * size.as_dvec2())
            .as_uvec2()
    })
}

/// Measures the settled `view`, by picking one pixel in each frame.
pub fn of_picture(rig: &mut Rig, scene: &Scene, view: &View) -> anyhow::Result<String> {
    let mut samples = Vec::new();
    for pixel in sample_pixels(view.size) {
        rig.target.pick(pixel);
        rig.frame(view)?;
        let hit = rig.target.take_picked().and_then(|picked| picked.hit);
        samples.extend(hit.map(|hit| Sample { instance: hit.user_id as usize, position: hit.position }));
    }
    of_samples(scene, view, &samples)
}

pub fn of_samples(scene: &Scene, view: &View, samples: &[Sample]) -> anyhow::Result<String> {
    let mut by_geometry = BTreeMap::<u32, Vec<&Sample>>::new();
    for sample in samples {
        by_geometry.entry(scene.manifest.instances[sample.instance].geometry).or_default().push(sample);
    }
    let of_geometry = |(geometry, samples): (u32, Vec<&Sample>)| -> anyhow::Result<Vec<f64>> {
        let container = Container::parse(scene.containers[geometry as usize].source.read_all_blocking()?)?;
        samples.into_par_iter().map(|sample| distance_px(scene, &container, view, sample)).collect()
    };
    let distances = by_geometry.into_par_iter().map(of_geometry).collect::<anyhow::Result<Vec<_>>>()?.concat();
    let [half, most, all] = [0.5, 0.99, 1.0].map(|fraction| percentile(distances.iter().copied(), fraction));
    Ok(format!("median {half:.2} px, 99% within {most:.2} px, farthest {all:.2} px, of {} points", distances.len()))
}

fn distance_px(scene: &Scene, container: &Container, view: &View, sample: &Sample) -> anyhow::Result<f64> {
    let world_from_object = scene.manifest.instances[sample.instance].world_from_object();
    let pixel = (sample.position - view.eye).dot(view.forward()) / view.pixels_per_unit();
    let object_from_world = world_from_object.inverse();
    let point = object_from_world.transform_point3(sample.position);
    let object_pixel = pixel * vgeo_build::convert::largest_stretch(&object_from_world);
    // To avoid decoding a distant mesh at full detail, use a level whose error is within 1/50 of a pixel.
    let is_near =
        |lod: &Lod| lod.center.as_dvec3().distance(point) <= f64::from(lod.radius) + SEARCH_RADIUS_PX * object_pixel;
    let cut = container.cut(|lod| is_near(lod) && f64::from(lod.error) > 0.02 * object_pixel)?;
    let mut triangles = cut_triangles(&container.head().layout, &cut);
    triangles.retain(|corners| {
        let (min, max) = (corners[0].min(corners[1]).min(corners[2]), corners[0].max(corners[1]).max(corners[2]));
        point.clamp(min, max).distance(point) <= SEARCH_RADIUS_PX * object_pixel
    });
    Ok((Bvh::new(&transformed(&triangles, world_from_object)).distance(sample.position) / pixel).min(SEARCH_RADIUS_PX))
}
