//! From reports to a manifest.

use std::{fs, path::PathBuf};

use glam::{DAffine3, DQuat, DVec3};
use vgeo_build::{
    convert::{ConvertOptions, SceneOptions, write_scene},
    plan::{ConversionPlan, Model},
    samples,
};
use vgeo_format::{AlphaMode, Heads, Material};

use super::support::*;

fn village() -> ConversionPlan {
    let model = |name: &str, rings: u32, material: &str, nodes: &[&str]| {
        let alpha_mode = if material.contains("Fog") { AlphaMode::Blend } else { AlphaMode::Opaque };
        let materials = vec![Material { name: material.into(), alpha_mode, ..Material::default() }];
        let placements = nodes.iter().map(|node| placed(node, [rings.into(), 0.0, 0.0])).collect();
        Model::generated(name, (16 * rings).into(), materials, placements, move || samples::torus(rings, 8))
    };
    plan([
        model("wall", 10, "stone", &["north", "south", "gate [old]"]),
        model("card", 4, "M_Fog_01", &["mist"]),
        model("tower", 40, "stone", &["tower"]),
        model("well", 20, "water", &["well"]),
    ])
}

fn shard(scratch: &Scratch, shard: &str) -> PathBuf {
    convert_into(
        village(),
        &scratch.path(""),
        &ConvertOptions { shard: Some(shard.parse().unwrap()), ..Default::default() },
    );
    scratch.path(&format!("build.{}.json", shard.split('/').next().unwrap()))
}

#[test]
fn shards_join_to_the_scene_of_one_run() {
    let whole = Scratch::new();
    convert_into(village(), &whole.path(""), &Default::default());
    for shards in
        [&["3/3", "1/3", "2/3"][..], &["0/2", "1/2"], &["0/1", "1/1"], &["1/6", "2/6", "3/6", "4/6", "5/6", "6/6"]]
    {
        let scratch = Scratch::new();
        let reports: Vec<_> = shards.iter().map(|text| shard(&scratch, text)).collect();
        assert!(!scratch.path("scene.json").exists());
        write_scene(&reports, &SceneOptions::default(), &scratch.path("scene.json")).unwrap();
        assert_eq!(fs::read(scratch.path("scene.json")).unwrap(), fs::read(whole.path("scene.json")).unwrap());
    }
}

#[test]
fn a_manifest_drops_only_digits_that_move_nothing() {
    let (scratch, mut random, mut rock) =
        (Scratch::new(), fastrand::Rng::with_seed(3), model("rock", samples::rock(300, 1)));
    rock.placements =
        (-60..60).map(|at| placed("", [5_412_345.678_912_3, 0.1 * f64::from(at), random.f64()])).collect();
    for (placement, power) in rock.placements.iter_mut().zip(-60..) {
        let turn = DQuat::from_rotation_y(random.f64() * 6.0);
        placement.world_from_object *=
            DAffine3::from_scale_rotation_translation(DVec3::splat(1.2f64.powi(power)), turn, DVec3::ZERO);
    }
    let exact = rock.placements.clone();
    convert_into(plan([rock]), &scratch.path(""), &Default::default());
    let (manifest, head) = (manifest(&scratch.path("")), containers(&scratch.path(""))[0].head().clone());
    for (instance, placement) in manifest.instances.iter().zip(exact) {
        let [found, wanted] =
            [instance.world_from_object(), placement.world_from_object].map(|to| to.transform_point3(DVec3::ONE));
        let step = head.layout.position_step() * placement.world_from_object.matrix3.y_axis.y;
        assert!(found.distance(wanted) <= step / 100.0 + 2e-9, "{found} for {wanted}");
        assert!(instance.matrix[..9].iter().all(|entry| format!("{:e}", entry.abs()).find('e').unwrap() <= 9));
    }
}

#[test]
fn a_missing_shard_is_named() {
    let scratch = Scratch::new();
    let error =
        write_scene(&[shard(&scratch, "2/3")], &SceneOptions::default(), &scratch.path("scene.json")).unwrap_err();
    assert!(error.to_string().contains("no report is given for 1/3, 3/3"), "{error}");
}

#[test]
fn the_probe_names_each_container_that_is_not_as_reported() {
    let scratch = Scratch::new();
    convert_into(village(), &scratch.path(""), &Default::default());
    let before = manifest(&scratch.path(""));
    let [wall, card, tower, well] = [0, 1, 2, 3].map(|at| scratch.path(&before.geometries[at].file));
    fs::remove_file(wall).unwrap();
    fs::copy(well, card).unwrap();
    fs::File::options().write(true).open(tower).unwrap().set_len(before.geometries[2].length - 1).unwrap();

    let error = write_scene(&[scratch.path("build.json")], &SceneOptions::default(), &scratch.path("scene.json"))
        .unwrap_err()
        .to_string();
    let expected = ["\"wall\"): missing", "\"card\"): rebuilt", "\"tower\"): truncated"];
    assert!(
        error.lines().count() == 3 && error.lines().zip(expected).all(|(line, part)| line.contains(part)),
        "{error}"
    );
    assert_eq!(manifest(&scratch.path("")), before);
}

#[test]
fn exclusions_match_nodes_meshes_and_materials() {
    let scratch = Scratch::new();
    convert_into(village(), &scratch.path(""), &Default::default());
    assert_eq!(manifest(&scratch.path("")).materials.len(), 3);

    let exclude = |globs: &[&str]| {
        let options =
            SceneOptions { exclude: globs.iter().map(|glob| glob.parse().unwrap()).collect(), ..Default::default() };
        write_scene(&[scratch.path("build.json")], &options, &scratch.path("scene.json"))
    };
    let summary = exclude(&["*Fog*", "[ns]orth", "t?wer", "gate [old]", "sout"]).unwrap();
    assert_eq!((summary.excluded, summary.unmatched_exclusions), (4, vec!["sout".into()]));
    let manifest = manifest(&scratch.path(""));
    let left = manifest.instances.iter().map(|instance| {
        let geometry = &manifest.geometries[instance.geometry as usize];
        [&instance.node, &geometry.name, &manifest.materials[geometry.materials[0] as usize].name]
    });
    assert_eq!(left.collect::<Vec<_>>(), [["south", "wall", "stone"], ["well", "well", "water"]]);
    assert!(exclude(&["*"]).unwrap_err().to_string().contains("every instance is excluded"));
}

#[test]
fn a_scene_above_several_conversions_finds_their_files_and_heads() {
    let scratch = Scratch::new();
    convert_into(village(), &scratch.path("a"), &Default::default());
    convert_into(plan([model("rock", samples::rock(100, 1))]), &scratch.path("b/c"), &Default::default());
    let reports = [scratch.path("a/build.json"), scratch.path("b/c/build.json")];
    write_scene(&reports, &SceneOptions::default(), &scratch.path("scene.json")).unwrap();
    let manifest = manifest(&scratch.path(""));
    let heads =
        Heads::unpack(fs::read(scratch.path(&manifest.heads.as_ref().unwrap().file)).unwrap().into(), &manifest);
    assert_eq!(
        containers(&scratch.path("")).iter().filter_map(|container| heads.get(container.head().content_id)).count(),
        5
    );

    let error = write_scene(&reports, &SceneOptions::default(), &scratch.path("a/scene.json")).unwrap_err();
    assert!(error.to_string().contains("not in or below"), "{error}");
}

#[test]
fn the_default_camera_looks_at_the_detail_and_not_at_the_terrain() {
    let (scratch, center) = (Scratch::new(), DVec3::new(30_000.0, 0.0, -20_000.0));
    let mut terrain = samples::torus(20, 10);
    terrain.positions.as_flattened_mut().iter_mut().for_each(|value| *value *= 50_000.0);
    let mut statues = model("statue", samples::rock(1000, 1));
    statues.placements = (-2..=2).map(|at| placed("", (center + DVec3::X * 4.0 * f64::from(at)).into())).collect();
    convert_into(plan([model("terrain", terrain), statues]), &scratch.path(""), &Default::default());
    let camera = manifest(&scratch.path("")).camera.unwrap();
    assert!(
        center.distance(camera.at.into()) < 5.0 && (8.0..40.0).contains(&center.distance(camera.eye.into())),
        "{camera:?}"
    );
}
