//! A small site, read back as a user's converter would read it.

use vgeo_build::{
    accuracy::{Bvh, Triangle, open_edges},
    import::import,
};
use vgeo_render::glam::{DVec3, Vec2, Vec3};
use zune_jpeg::{JpegDecoder, zune_core::bytestream::ZCursor};

use super::{color::blurred_color_at, image::srgb_from_linear, *};

#[test]
fn a_small_site_is_one_surface_whose_images_hold_its_colours() {
    let folder = tempfile::tempdir().unwrap();
    let written = generate(folder.path(), 100_000, 0.004).unwrap();
    let plan = import(&[folder.path()], false);
    assert!(plan.failures.is_empty() && plan.models.len() == written.tiles && written.islands > 10_000);
    assert_eq!(plan.camera.map(|camera| camera.eye), Some(CAMERA.eye));

    let (mut surface, mut errors) = (Vec::<Triangle>::new(), Vec::new());
    for model in &plan.models {
        let mesh = model.parts[0].load().unwrap().mesh;
        let jpeg = fs::read(folder.path().join(&model.name).with_extension("jpg")).unwrap();
        let texels = JpegDecoder::new(ZCursor::new(jpeg)).decode().unwrap();
        for triangle in &mesh.triangles {
            let corners = triangle.map(|vertex| Vec3::from(mesh.positions[vertex as usize]));
            surface.push(corners.map(DVec3::from));
            let uv = triangle.iter().map(|&vertex| Vec2::from(mesh.uvs[vertex as usize])).sum::<Vec2>() / 3.0;
            let texel = (uv * written.image_side as f32).as_uvec2();
            let found = texels[3 * (texel.y * written.image_side + texel.x) as usize + 1];
            let expected = blurred_color_at(corners.iter().sum::<Vec3>() / 3.0, written.texel_metres).y;
            errors.push((f32::from(found) - 255.0 * srgb_from_linear(expected)).abs());
        }
    }
    assert_eq!(surface.len() as u64, written.triangles);
    // Only the rim is open: four sides of 100 faces, with two cells each.
    assert_eq!(open_edges(&surface), 800);
    let mean = errors.iter().sum::<f32>() / errors.len() as f32;
    assert!(mean < 4.0, "the nearest texel is off by {mean} of 255 on average");

    let bvh = Bvh::new(&surface);
    for (name, Camera { eye, at, .. }) in poses() {
        let toward = (DVec3::from(at) - DVec3::from(eye)).normalize();
        let hit = bvh.cast(eye.into(), toward).unwrap_or_else(|| panic!("the view {name} misses the site"));
        assert!(hit.front, "the view {name} sees the back of the surface");
    }
}

#[test]
fn the_full_site_has_sixty_full_images_whose_texels_hold_all_the_colour() {
    assert_eq!(images_for(50_000_000, 4e9), (60, 8192));
    let mut faces = Face::all();
    let atlas = Atlas::new(split_into_tiles(&mut faces, 60)[30], 9, 8192, &mut fastrand::Rng::with_seed(1)).unwrap();
    for &position in atlas.islands.iter().flat_map(|island| &island.positions) {
        assert_eq!(blurred_color_at(position, atlas.texel_metres), blurred_color_at(position, 0.0));
    }
}
