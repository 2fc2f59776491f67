//! At every size on screen, the cut looks like the finest level.

use std::f32::consts::{PI, TAU};

use glam::{DVec3, Vec3, dvec3, vec3};
use vgeo_build::accuracy::{Difference, Picture, Shot, mesh_triangles, open_edges};
use vgeo_build::{Mesh, samples};
use vgeo_format::Container;

use crate::shapes::*;
use crate::support::*;

const COLORS: [Vec3; 3] = [Vec3::splat(0.8), vec3(0.8, 0.02, 0.02), vec3(0.05, 0.3, 0.2)];
const FRONT: DVec3 = dvec3(0.2, 0.15, 1.0);

/// For each of `sizes`, in pixels across the mesh's diagonal: how the cut with `tau` pixels of error differs from the finest level, and how
/// many triangles it has for each pixel that it covers.
fn measure(container: &Container, toward_eye: DVec3, sizes: &[usize], tau: f64) -> Vec<(usize, Difference, f64)> {
    let (layout, finest) = (container.head().layout, container.cut_within(0.0).unwrap());
    let corners = cut(container, 0.0).into_flattened();
    let [min, max] = [DVec3::min, DVec3::max].map(|pick| corners.iter().copied().reduce(pick).unwrap());
    let at_size = |&size: &usize| {
        let pixel = min.distance(max) / size as f64;
        let shot = Shot { center: (min + max) / 2.0, toward_eye, pixel, side: size + 4, double_sided: false };
        let coarse = container.cut_within((tau * pixel) as f32).unwrap();
        let [picture, truth] = [&coarse, &finest].map(|cut| Picture::of_cut(&layout, cut, &COLORS, &shot));
        let triangles: usize = coarse.iter().map(|cluster| cluster.triangles.len()).sum();
        (size, picture.difference_from(&truth), triangles as f64 / truth.covered_pixels())
    };
    sizes.iter().map(at_size).collect()
}

fn assert_pictures(
    name: &str,
    mesh: &Mesh,
    views: &[DVec3],
    sizes: &[usize],
    is_right: impl Fn(Difference, f64) -> bool,
) {
    let container = container(mesh);
    let all = Vec::from_iter(views.iter().flat_map(|&view| measure(&container, view, sizes, 1.0)));
    let rows =
        Vec::from_iter(all.iter().map(|(size, it, per_pixel)| format!("{size} px: {it:.4?}, {per_pixel:.2} a pixel")));
    assert!(
        all.iter().all(|&(_, difference, per_pixel)| is_right(difference, per_pixel)),
        "{name}:\n{}",
        rows.join("\n")
    );
}

#[test]
fn the_measures_see_a_missing_part_a_wrong_colour_and_a_turned_face() {
    let squares = |gap: f32, tilt: f32| {
        let square = |x: f32| sheet([1, 1], move |u, v| vec3(x + u * (1.0 - gap), v, u * tilt));
        container(&in_slots([square(-1.0), square(gap)]))
    };
    let shot = Shot { center: dvec3(0.0, 0.5, 0.0), toward_eye: DVec3::Z, pixel: 0.02, side: 110, double_sided: false };
    let picture = |container: Container, colors: &[Vec3]| {
        Picture::of_cut(&container.head().layout, &container.cut_within(0.0).unwrap(), colors, &shot)
    };
    let truth = picture(squares(0.0, 0.0), &COLORS);
    assert!((truth.covered_pixels() - 5000.0).abs() < 5.0);
    let same = Difference { wrong: 0.0, see_through: 0.0, coverage: 1.0, wrong_normals: 0.0 };
    assert_eq!(truth.difference_from(&truth), same);
    let holed = picture(squares(0.1, 0.0), &COLORS).difference_from(&truth);
    assert!((holed.coverage - 0.9).abs() < 0.005 && (holed.see_through - 0.1).abs() < 0.01, "{holed:?}");
    let recoloured = picture(squares(0.0, 0.0), &[COLORS[0], COLORS[2]]).difference_from(&truth);
    assert!((0.42..0.5).contains(&recoloured.wrong) && recoloured.wrong_normals == 0.0, "{recoloured:?}");
    assert_eq!(picture(squares(0.0, 0.12), &COLORS).difference_from(&truth).wrong_normals, 1.0);
    assert_eq!(picture(squares(0.0, 0.06), &COLORS).difference_from(&truth).wrong_normals, 0.0);
}

#[test]
fn layers_keep_their_order() {
    let label = [tube(2.0, TAU, [0.0, 4.0], [128, 8]), tube(2.003, PI / 2.0, [1.0, 3.0], [32, 4])];
    let cladding = [dome(10.0, [96, 24]), dome(10.02, [110, 27])];
    let three = [
        hills([-3.0, 3.0], 2.0, 0.0, [120, 80]),
        hills([-2.0, 2.0], 1.5, 0.005, [90, 70]),
        hills([-1.0, 1.0], 1.0, 0.01, [50, 50]),
    ];
    // The middle one of three sinks under the top one, and the bottom one can show in a band around that.
    for (name, mesh, most) in [
        ("label", in_slots(label), 0.005),
        ("cladding", in_slots(cladding), 0.005),
        ("three layers", in_slots(three), 0.02),
    ] {
        assert_pictures(name, &mesh, &[FRONT], &[200, 100, 50], |difference, _| difference.wrong <= most);
        assert_honest(name, &container(&mesh), 1000);
    }
}

#[test]
fn packed_parts_fuse_into_a_closed_surface_of_few_triangles() {
    for (name, mesh, most_through, most_per_pixel) in [("wall", wall(), 0.001, 0.5), ("rubble", rubble(), 0.01, 16.0)] {
        assert_pictures(name, &mesh, &[FRONT, dvec3(-0.8, 0.3, -0.7)], &[100, 50, 25], |difference, per_pixel| {
            difference.see_through <= most_through && difference.wrong <= 0.03 && per_pixel <= most_per_pixel
        });
        let container = container(&mesh);
        assert_honest(name, &container, 1000);
        assert!(level_errors(&container).into_iter().all(|error| open_edges(&cut(&container, error)) == 0), "{name}");
    }
}

#[test]
fn thin_parts_keep_their_coverage_from_every_side() {
    let views = [FRONT, dvec3(1.0, 0.4, 0.8), dvec3(0.1, 1.0, 0.5)];
    for (name, mesh) in [("railing", railing()), ("grille", grille()), ("gravel", gravel())] {
        assert_pictures(name, &mesh, &views, &[160, 80, 40], |difference, _| (difference.coverage - 1.0).abs() <= 0.1);
        let container = container(&mesh);
        assert!(level_errors(&container).into_iter().all(|error| open_edges(&cut(&container, error)) == 0), "{name}");
    }
}

#[test]
fn a_mast_stays_while_it_shows() {
    let is_filled = |cell: glam::IVec3| cell.y == 0 || (cell.x, cell.z) == (15, 15);
    let along = |at: i32| (at - i32::from(at > 15)) as f32 * 0.1 + f32::from(at > 15) * 0.03;
    let place = |at: glam::IVec3| vec3(along(at.x), [0.0, 0.3, 4.0][at.y as usize], along(at.z));
    let container = container(&solid(glam::IVec3::new(31, 2, 31), is_filled, place));
    // At the last of these it is a seventh of a pixel wide.
    for error in [0.03, 0.06, 0.1, 0.2] {
        let top = cut(&container, error).into_flattened().into_iter().map(|corner| corner.y).fold(0.0, f64::max);
        assert!(top > 4.0 - f64::from(error), "{top} at {error}");
    }
}

#[test]
fn relief_keeps_its_shade() {
    let relief = sheet([160, 160], |u, v| vec3(u, v, 0.002 * (40.0 * PI * u).sin() * (40.0 * PI * v).sin()));
    for (mesh, most) in [(relief, 0.04), (samples::rock(60_000, 1), 0.1)] {
        // A model that fills a wide view has about this error, as that is projected from the near side of each sphere.
        for (size, difference, _) in measure(&container(&mesh), FRONT, &[200, 160, 50], 0.5) {
            assert!(difference.wrong_normals <= most, "{size} px: {difference:?}");
        }
    }
}

#[test]
fn ribs_get_no_dark_streaks() {
    let radius = |u: f32| 2.0 + 0.03 * ((u * 400.0).round() / 2.0).floor().rem_euclid(2.0);
    let ribs = sheet([400, 10], |u, v| glam::Quat::from_rotation_y(TAU * u) * vec3(0.0, 4.0 * v, radius(u)));
    assert_pictures("ribs", &flat_shaded(&ribs), &[FRONT], &[150, 100], |difference, _| difference.wrong <= 0.03);
}

#[test]
fn borders_that_nearly_meet_do_not_crack() {
    let mut random = fastrand::Rng::with_seed(1);
    // Each tile has its own vertices along the borders, and its own rounding.
    let tile = |(x, up): (i8, u32)| {
        let shift = random_point(&mut random).as_vec3() * 2e-4;
        moved(&hills([x.into(), f32::from(x) + 1.0], 2.0, 0.0, [24, up]), |at| at + shift)
    };
    let tiles = joined((-3..3).zip([96, 72, 96, 120, 96, 64]).map(tile));
    assert_pictures("tiles", &tiles, &[FRONT], &[200, 100, 50], |difference, _| difference.see_through <= 0.001);
    let container = container(&tiles);
    assert_eq!(cut(&container, 0.0).len(), tiles.triangles.len());
    // Only the outline is open.
    assert!(open_edges(&cut(&container, 0.05)) * 6 < open_edges(&mesh_triangles(&tiles)));
}

#[test]
fn what_is_enclosed_goes_only_once_the_whole_is_small() {
    let inner = moved(&samples::box_cloud(1500, 1), |at| at * 0.5);
    let container = container(&in_slots([samples::rock(6000, 1), inner]));
    let inner_triangles = |error| {
        crate::attributes::corners(&container, error).into_iter().filter(|corners| corners[0].slot == 1).count()
    };
    assert!(inner_triangles(0.004) > 4000, "{}", inner_triangles(0.004));
    assert!(inner_triangles(0.03) < 50, "{}", inner_triangles(0.03));
}
