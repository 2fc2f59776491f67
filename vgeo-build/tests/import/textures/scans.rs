//! Which meshes count as scans, and so are unlit.

use std::fmt::Write;

use vgeo_build::convert::{ConvertOptions, Lighting};

use super::support::*;
use crate::support::Scratch;

/// A textured sheet. As it stands, it is like a scan.
#[derive(Clone, Copy)]
struct Sheet {
    cells: u32,
    is_irregular: bool,
    has_quads: bool,
    uv_repeats: f64,
    has_colors: bool,
    comment: &'static str,
    statements: &'static str,
}

const SCAN: Sheet = Sheet {
    cells: 30,
    is_irregular: true,
    has_quads: false,
    uv_repeats: 1.0,
    has_colors: false,
    comment: "",
    statements: "Kd 0.8 0.8 0.8\nKs 1 1 1\nTr 1\nmap_Kd a.png",
};

impl Sheet {
    fn is_unlit(self, options: &ConvertOptions) -> bool {
        let mut random = fastrand::Rng::with_seed(1);
        let mut obj = format!("# {}\nmtllib a.mtl\nusemtl m\n", self.comment);
        let side = self.cells + 1;
        for (x, y) in (0..side * side).map(|at| (f64::from(at % side), f64::from(at / side))) {
            let [dx, dy, dz] = [(); 3].map(|()| if self.is_irregular { 0.4 * random.f64() } else { 0.0 });
            let color = if self.has_colors { format!("{} 0.5 0.5", random.f32()) } else { String::new() };
            let height = (x - f64::from(self.cells) / 2.0).powi(2) / 9.0 + y.sin();
            let [u, v] = [x, y].map(|along| along * self.uv_repeats / f64::from(self.cells));
            writeln!(obj, "v {} {} {} {color}\nvt {u} {v}", x + dx, y + dy, height + dz).unwrap();
        }
        for first in (0..self.cells * self.cells).map(|cell| 1 + cell / self.cells * side + cell % self.cells) {
            let [a, b, c, d] = [first, first + 1, first + side + 1, first + side].map(|at| format!("{at}/{at}"));
            obj += &if self.has_quads {
                format!("f {a} {b} {c} {d}\n")
            } else {
                format!("f {a} {b} {c}\nf {a} {c} {d}\n")
            };
        }
        let scratch = Scratch::new();
        scratch.write("a.png", flat_png([90, 80, 200]));
        scratch.write("a.mtl", format!("newmtl m\n{}", self.statements));
        Scene::with(&scratch, &scratch.write("a.obj", obj), options).manifest.materials[0].unlit
    }
}

#[test]
fn scans_are_unlit_and_anything_with_a_mark_of_modelling_is_lit() {
    let named = Sheet { cells: 2, is_irregular: false, comment: "Generated with Agisoft Metashape", ..SCAN };
    for (index, scan) in [SCAN, named, Sheet { has_colors: true, statements: "", ..SCAN }].into_iter().enumerate() {
        assert!(scan.is_unlit(&Default::default()), "scan {index}");
    }
    let models = [
        Sheet { cells: 10, ..SCAN },
        Sheet { is_irregular: false, ..SCAN },
        Sheet { has_quads: true, ..SCAN },
        Sheet { uv_repeats: 1.5, ..SCAN },
        Sheet { statements: "map_Kd a.png\nnorm a.png", ..SCAN },
        Sheet { statements: "map_Kd a.png\nmap_Ks a.png", ..SCAN },
        Sheet { statements: "Kd 1 0 0", ..SCAN },
        Sheet { statements: "map_Kd gone.png", ..SCAN },
        Sheet { statements: "", ..named },
    ];
    for (index, model) in models.into_iter().enumerate() {
        assert!(!model.is_unlit(&Default::default()), "model {index}");
    }
}

#[test]
fn the_options_override_the_rule() {
    let lighting = |lighting| ConvertOptions { lighting, ..Default::default() };
    assert!(!SCAN.is_unlit(&lighting(Lighting::Lit)));
    assert!(Sheet { has_quads: true, ..SCAN }.is_unlit(&lighting(Lighting::Unlit)));
    assert!(!SCAN.is_unlit(&ConvertOptions { textures: false, ..Default::default() }));
}
