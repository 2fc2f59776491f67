//! Seeded damage to small files of every format. Each must load as a valid mesh or be refused with its name in the
//! message, and never panic.

use serde_json::{Value, json};
use vgeo_build::samples;

use super::{support::*, writers::*};

/// Returns whether the file loaded.
fn try_file(scratch: &Scratch, name: &str, bytes: &[u8]) -> bool {
    match load_all(&scratch.write(name, bytes)) {
        Ok(parts) => parts.iter().flat_map(soup).flatten().for_each(|corner| assert!(corner.is_finite())),
        Err(message) => {
            assert!(message.contains(name), "{message}");
            return false;
        }
    }
    true
}

#[test]
fn damaged_bytes_load_or_are_refused() {
    const WORDS: [&[u8]; 10] =
        [b"-1", b"0", b"4294967296", b"1e39", b"nan", b"\n", b"\\\n", b"/", b" ", b"\xff\xff\xff\x7f"];
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(2));
    let mut files = every_format(&samples::torus(4, 3));
    let polygons =
        "v 0 0 0 1 0 0\nv 4 0 0\nv 4 4 0\nv 2 1 0\nv 0 4 0\nvt 0 1\nvn 0 0 1\nusemtl a\nf 1/1 2//1 3/1/1 -2 -1\n";
    files.push(("polygons.obj", polygons.repeat(3).into()));
    for (name, clean) in files {
        let mut loads = 0;
        for _ in 0..600 {
            let mut bytes = clean.clone();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..=bytes.len());
                let end = (at + random.usize(..5)).min(bytes.len());
                match random.u8(..8) {
                    0 => bytes.truncate(at),
                    1 | 2 => drop(bytes.splice(at..end, random.choice(WORDS).unwrap().iter().copied())),
                    3 | 4 => bytes[at..end].fill_with(|| random.digit(10) as u8),
                    _ => random.fill(&mut bytes[at..end]),
                }
            }
            loads += usize::from(try_file(&scratch, name, &bytes));
        }
        assert!((1..600).contains(&loads), "{loads} of the damaged copies of {name} load");
    }
}

#[test]
fn any_gltf_number_may_be_wrong() {
    fn numbers(value: &Value, pointer: String, found: &mut Vec<String>) {
        match value {
            Value::Number(_) => found.push(pointer),
            Value::Array(list) => {
                list.iter().enumerate().for_each(|(at, value)| numbers(value, format!("{pointer}/{at}"), found))
            }
            Value::Object(map) => map.iter().for_each(|(key, value)| numbers(value, format!("{pointer}/{key}"), found)),
            _ => {}
        }
    }
    let (scratch, mesh) = (Scratch::new(), samples::torus(4, 3));
    let mut rich = Gltf::of(&mesh);
    let sparse = json!({"count": 2, "indices": {"bufferView": 1, "componentType": U32}, "values": {"bufferView": 0, "byteOffset": 0}});
    rich.json["accessors"][0]["sparse"] = sparse;
    rich.json["bufferViews"][0]["byteStride"] = 12.into();
    rich.json["meshes"][0]["primitives"][0] =
        json!({"attributes": {"POSITION": 0, "NORMAL": 0, "COLOR_0": 0}, "indices": 1, "mode": 4});
    rich.root(json!({"mesh": 0, "rotation": [0, 0, 0, 1], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}}}));

    for clean in [rich, Gltf::meshopt(&mesh, "EXT_meshopt_compression", "TRIANGLES"), Gltf::draco(&mesh)] {
        assert!(try_file(&scratch, "a.glb", &clean.glb()));
        let mut pointers = Vec::new();
        numbers(&clean.json, String::new(), &mut pointers);
        for pointer in pointers {
            for wrong in
                [0.0, 1.0, 2.0, 3.0, 5.0, 6.0, 256.0, 5120.0, 5123.0, 3e9, 2f64.powi(32), 2f64.powi(53), 1e300, -1.0]
            {
                let mut gltf = clean.clone();
                *gltf.json.pointer_mut(&pointer).unwrap() = wrong.into();
                try_file(&scratch, "a.glb", &gltf.glb());
            }
        }
    }
}
