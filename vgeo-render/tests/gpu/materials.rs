//! The scene's table of materials: sharing, editing and removing.

use vgeo_render::{glam::*, *};

use crate::{
    raster::{shown_halves, two_slot_panel},
    stage::*,
};

#[test]
fn an_edit_reaches_every_geometry_that_shares_the_material() {
    let mut stage = Stage { look: Some(Look::default()), ..Stage::new() };
    let [shared, other] = [7, 8].map(|id| stage.scene().add_material(Material::default(), id).unwrap());
    let panel = two_slot_panel();
    for (materials, y) in [([shared, other], 1.0), ([shared, other], -1.0)] {
        let geometry = stage.scene().add_geometry_with_materials(panel.source(), &materials).unwrap();
        stage.scene().add_instance(geometry, DAffine3::from_translation(DVec3::Y * y), 0).unwrap();
    }
    assert_eq!(shown_halves(&mut stage, -1.0), [false, false]);

    let red = Material { base_color: [1.0, 0.0, 0.0, 1.0], double_sided: true, ..Material::default() };
    stage.scene().set_material(shared, red.clone()).unwrap();
    assert!(!stage.scene().is_settled() && stage.scene().material(shared) == Some(&red));
    assert_eq!(shown_halves(&mut stage, -1.0), [false, true]);
    for y in [8, 56] {
        let [red, green, blue, _] = stage.picture()[y * 64 + 48];
        assert!(red > 80 && green < red / 2 && blue < red / 2, "row {y}");
    }
}

#[test]
fn a_material_is_removed_only_when_no_geometry_has_it() {
    let mut stage = Stage::new();
    let scene = stage.scene();
    let material = scene.add_material(Material::default(), 0).unwrap();
    let geometry = scene.add_geometry_with_materials(ROCK.source(), &[material]).unwrap();
    assert_eq!(scene.remove_material(material), Err(CutError::InUse));
    let broken = Material { roughness: f32::NAN, ..Material::default() };
    assert_eq!(scene.set_material(material, broken), Err(CutError::InvalidMaterial("roughness")));
    scene.remove_geometry(geometry).unwrap();
    scene.remove_material(material).unwrap();
    assert_eq!(scene.add_geometry_with_materials(ROCK.source(), &[material]), Err(CutError::Removed));

    let plain = scene.add_geometry(ROCK.source(), &[SlotMaterial::default()]).unwrap();
    let owned = scene.materials_of(plain).unwrap()[0];
    scene.remove_geometry(plain).unwrap();
    assert!(scene.material(owned).is_none());
}

#[test]
fn thousands_of_materials_added_while_streaming_move_no_block() {
    let mut stage = Stage::new();
    stage.place(&ROCK, &[DAffine3::IDENTITY]);
    let view = View::look_at(2.0 * DVec3::Z, DVec3::ZERO, 60.0, uvec2(96, 96));
    stage.settle(&view);
    let expected = stage.depth();
    for round in 0..4 {
        for id in 0..200 << round {
            stage.scene().add_material(Material::default(), id).unwrap();
        }
        stage.frame(&view);
        assert!(stage.depth() == expected, "round {round}");
    }
}
