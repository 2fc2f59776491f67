//! The shading modes, against small snapshots. `VGEO_BLESS=1` writes the snapshots anew.
//!
//! They show the source's own triangles, so no change to the builder moves them.

use std::{collections::HashSet, env, fs, path::Path};

use crate::support::{Folder, pixels};

const WIDTH: usize = 96;
const FULL_DETAIL: &str = ". --tau 0.001";

/// The share of 3 × 3 blocks whose mean colours differ enough to notice.
fn noticeable(a: &[[u8; 3]], b: &[[u8; 3]]) -> f64 {
    let differs = |&corner: &usize| {
        let gap = |channel: usize| {
            let block = (0..9).map(|index| corner + index / 3 * WIDTH + index % 3);
            block.map(|at| f64::from(a[at][channel]) - f64::from(b[at][channel])).sum::<f64>() / 9.0
        };
        // The eye is most sensitive to green.
        [0.3, 0.55, 0.15].iter().enumerate().map(|(channel, weight)| weight * gap(channel).powi(2)).sum::<f64>().sqrt()
            > 10.0
    };
    (0..a.len() - 2 * WIDTH - 2).filter(differs).count() as f64 / a.len() as f64
}

#[test]
fn each_mode_looks_as_its_snapshot_does() {
    let (folder, mut seen) = (Folder::new(), Vec::<(&str, Vec<[u8; 3]>)>::new());
    let mut changed = Vec::new();
    for (name, words) in [
        ("plain", "--no-taa"),
        ("effects", "--no-taa --shadows on --ao on --sun -1,0.7,0.2"),
        ("normals", "--no-taa --colors normals"),
        ("instance", "--no-taa --colors instance"),
        ("level", "--no-taa --colors level"),
        ("overdraw", "--no-taa --colors overdraw --cull none --side double"),
        ("tint", "--no-taa --mirrored tint"),
        ("backs", "--no-taa --side back"),
    ] {
        let picture = folder.picture(&format!("{FULL_DETAIL} {words}"));
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/viewer/snapshots/{name}.png"));
        if env::var_os("VGEO_BLESS").is_some() {
            fs::write(&file, folder.read("picture.png")).unwrap();
        }
        let share = noticeable(&picture, &pixels(&fs::read(file).unwrap()));
        changed.extend((share > 0.015).then(|| format!("{name}: {:.1}%", 100.0 * share)));
        for (other, its) in &seen {
            assert!(noticeable(&picture, its) > 0.015, "the comparison cannot tell {name} from {other}");
        }
        seen.push((name, picture));
    }
    assert!(changed.is_empty(), "these have changed: {changed:?}; if that is meant, run this test with VGEO_BLESS=1");
}

/// These colours follow the builder's choices, so they are counted rather than compared.
#[test]
fn pages_clusters_and_triangles_are_ever_smaller_patches() {
    let folder = Folder::new();
    let borders = |mode: &str| {
        let picture = folder.picture(&format!("{FULL_DETAIL} --no-taa --colors {mode}"));
        let hue = |pixel: &[u8; 3]| glam::Vec3::from(pixel.map(f32::from)).normalize_or_zero();
        picture.windows(2).filter(|pair| hue(&pair[0]).distance(hue(&pair[1])) > 0.08).count()
    };
    let counts = ["instance", "page", "cluster", "triangle"].map(borders);
    assert!(counts.is_sorted() && HashSet::from(counts).len() == 4, "{counts:?}");
}

#[test]
fn only_what_is_too_coarse_is_red() {
    let folder = Folder::new();
    let red = |words: &str| {
        let picture = folder.picture(&format!(". --no-taa --colors clamped --tau 0.5 {words}"));
        picture.iter().filter(|[red, green, _]| *red / 2 > *green).count()
    };
    assert!(red("--frames 1") > 500 && red("") == 0);
}

#[test]
fn a_settled_picture_holds_still() {
    let folder = Folder::new();
    // The difference is amplified 16 times, so this is a change of more than 8/255.
    let moving = |words: &str| {
        folder
            .picture(&format!(". --colors difference {words}"))
            .iter()
            .filter(|pixel| pixel.iter().any(|&channel| channel > 128))
            .count()
    };
    assert_eq!((moving("--frames 44 --tau 4"), moving("--no-taa")), (0, 0));
    assert!(moving("--frames 1") > 1000);
}
