//! Manifests as they are written, as people save them, and as an attacker would.

use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};
use vgeo_format::{AlphaMode, ContentId, Heads, HeadsFile, Instance, Location, Manifest, ManifestError};

/// Version 1 as docs/manifest.md describes it. Every later release must read all of it.
const VERSION_1: &str = r#"{"format":"vgeo-scene","version":1,
"camera":{"eye":[5000000.123456789,1.7,-3],"at":[0,1,0],"fov":45},"sun":[0.6,0.7,0.36],
"heads":{"file":"heads-0.vgeoheads","length":900},
"materials":[{"name":"Blätter","base_color":[0.1,0.5,0.1,1],"double_sided":true,"alpha_mode":"mask","alpha_cutoff":0.25,
"images":{"base_color":"leaf.png"}},{}],
"geometries":[{"name":"oak","file":"trees/old oak.vgeo","offset":5000000000,"length":1234,
"content_id":"000102030405060708090a0b0c0d0e0f","bounds":[[-1,0,-1],[1,9.5,1]],"materials":[1,0]}],
"instances":[[0,[1,0,0,0,1,0,0,0,1,5000000.123456789,0,0],"first"],
{"geometry":0,"matrix":[-1,0,0,0.5,1,0,0,0,1,0,0,1e2]}]}"#;

fn example() -> Manifest {
    Manifest::parse(VERSION_1.as_bytes()).unwrap()
}

fn edited(pointer: &str, value: Value) -> Result<Manifest, ManifestError> {
    let mut json: Value = serde_json::from_str(VERSION_1).unwrap();
    *json.pointer_mut(pointer).unwrap() = value;
    Manifest::parse(json.to_string().as_bytes())
}

#[test]
fn version_1_reads_whole_and_round_trips() {
    let manifest = example();
    let (geometry, leaves) = (&manifest.geometries[0], &manifest.materials[0]);
    assert_eq!((geometry.offset, geometry.length, &*geometry.materials), (5_000_000_000, 1234, &[1, 0][..]));
    assert_eq!(geometry.content_id, ContentId(0x000102030405060708090a0b0c0d0e0f));
    assert_eq!((&*leaves.name, leaves.alpha_mode, leaves.double_sided), ("Blätter", AlphaMode::Mask, true));
    assert_eq!(manifest.materials[1], Default::default());
    let [first, second] = &manifest.instances[..] else { panic!("two instances") };
    assert_eq!((first.world_from_object().translation.x, &*first.node), (5000000.123456789, "first"));
    assert_eq!((first.is_mirrored(), second.is_mirrored()), (false, true));
    assert_eq!(second.world_bounds(geometry), [[-1.0, 0.0, 99.0].into(), [5.75, 9.5, 101.0].into()]);
    assert_eq!(Manifest::parse(&manifest.to_json().unwrap()).unwrap(), manifest);
}

#[test]
fn a_large_manifest_is_terse_and_loses_nothing() {
    let (mut manifest, mut rng) = (example(), Rng::with_seed(3));
    let mut single = || f64::from(f32::from_bits(rng.u32(..0x5d00_0000)));
    let oak = &mut manifest.geometries[0];
    (oak.file, oak.bounds[1][0]) = (format!("oak-{}.vgeo", oak.content_id), 0.1f32.into());
    let instance = |node: &str| Instance { geometry: 0, matrix: [(); 12].map(|()| single()), node: node.into() };
    manifest.instances = ["oak", "", "other"].into_iter().cycle().take(6000).map(instance).collect();
    manifest.instances.retain(|instance| !instance.matrix.iter().any(|number| (7e-26..8e-26).contains(number)));
    let written = |manifest: &Manifest| {
        let text = manifest.to_json().unwrap();
        assert!(Manifest::parse(&text).unwrap() == *manifest);
        serde_json::from_slice::<Value>(&text).unwrap()
    };
    let json = written(&manifest);
    assert_eq!((&json["f32"]["matrix"], &json["geometries"][0]["bounds"][1][0]), (&json!(true), &json!(0.1)));
    assert_eq!((json["geometries"][0].get("content_id"), json["instances"][0].get(2)), (None, None));

    for needs_f64 in [5000000.123, 7.038531e-26f32.into()] {
        manifest.instances[9].matrix[9] = needs_f64;
        assert_eq!(written(&manifest)["f32"]["matrix"], false);
    }
    manifest.instances.truncate(1);
    let json = written(&manifest);
    assert_eq!((json.get("f32"), &json["instances"][0][2]), (None, &json!("oak")));
}

#[test]
fn other_ways_of_saving_give_the_same_manifest() {
    let mut json: Value = serde_json::from_str(VERSION_1).unwrap();
    for pointer in ["", "/camera", "/heads", "/materials/0", "/geometries/0", "/instances/1"] {
        json.pointer_mut(pointer).unwrap()["later"] = json!({ "key": [1, null] });
    }
    let sorted_and_spaced = format!("\u{feff} {json:#}\t\n").replace('\n', "\r\n");
    assert_eq!(Manifest::parse(sorted_and_spaced.as_bytes()).unwrap(), example());

    let utf16: Vec<u8> = format!("\u{feff}{VERSION_1}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(Manifest::parse(&utf16).unwrap_err().to_string().contains("UTF-8"));
}

#[test]
fn each_broken_rule_is_named() {
    for (pointer, value, expected) in [
        ("/format", json!("gltf"), "not a vgeo scene manifest"),
        ("/instances/0/0", json!(1), "instances[0]: there is no geometry 1"),
        ("/instances/1/matrix/3", json!(1e300), "instances[1]: matrix holds 1e300"),
        ("/instances/1/matrix", json!([1, 2, 3]), "length 12"),
        ("/geometries/0/materials/0", json!(2), "geometries[0]: there is no material 2"),
        ("/geometries/0/offset", json!(u64::MAX), "past the end"),
        ("/geometries/0/content_id", json!(null), "geometries[0]: it has no content_id"),
        ("/geometries/0/length", json!(0), "length is 0"),
        ("/geometries/0/bounds/0/1", json!(10), "greatest corner first"),
        ("/materials/0/base_color/0", json!(1e30), "base_color"),
        ("/camera/fov", json!(180), "fov"),
        ("/camera/eye", json!([0, 1, 0]), "own eye"),
        ("/sun", json!([0, 0, 0]), "no direction"),
        ("/heads/length", json!(1u64 << 40), "longer than"),
    ] {
        let message = edited(pointer, value).unwrap_err().to_string();
        assert!(message.contains(expected), "{pointer}: {message}");
    }
    let later = br#"{"geometries":"another shape","format":"vgeo-scene","version":10}"#;
    assert!(matches!(Manifest::parse(later), Err(ManifestError::Version(10))));

    let mut manifest = example();
    manifest.instances[0].matrix[0] = f64::NAN;
    assert!(manifest.to_json().is_err());
}

#[test]
fn limits_and_nesting_are_refused() {
    let start = r#"{"format":"vgeo-scene","version":1,"geometries":[],"instances":[],"#;
    let many = format!(r#"{start}"materials":[{}{{}}]}}"#, "{},".repeat(Manifest::MAX_MATERIALS));
    assert!(Manifest::parse(many.as_bytes()).unwrap_err().to_string().contains("limit of 1048576"));
    for key in ["sun", "unknown"] {
        assert!(Manifest::parse(format!(r#"{start}"{key}":{}"#, "[".repeat(1 << 20)).as_bytes()).is_err());
    }
}

#[test]
fn damaged_text_gives_an_error_or_a_valid_manifest() {
    let (text, mut rng) = (example().to_json().unwrap(), Rng::with_seed(1));
    for length in 0..text.len() - 1 {
        assert!(Manifest::parse(&text[..length]).is_err());
    }
    for _ in 0..20_000 {
        let mut damaged = text.clone();
        damaged[rng.usize(..text.len())] = *rng.choice(b"0129e-.,/\\:\"[]{}\xff").unwrap();
        if let Ok(manifest) = Manifest::parse(&damaged) {
            assert_eq!(Manifest::parse(&manifest.to_json().unwrap()).unwrap(), manifest);
        }
    }
}

#[test]
fn no_file_lies_outside_the_manifests_folder() {
    let outside = [
        "",
        ".",
        "../a.vgeo",
        "a/../../b",
        ".. /a",
        ".\t./a",
        "/etc/passwd",
        "//example.com/a",
        r"..\a",
        r"\\host\share",
        "C:a",
        "file:///etc/passwd",
        "http://example.com/a",
        "a\0b",
    ];
    for file in outside {
        for pointer in ["/geometries/0/file", "/heads/file"] {
            assert!(edited(pointer, json!(file)).unwrap_err().to_string().contains("not a path below"), "{file:?}");
        }
    }

    let (url, path): (Location, Location) =
        ("https://example.com/a/scene.json?key=1".parse().unwrap(), "a/scene.json".parse().unwrap());
    let mut rng = Rng::with_seed(2);
    for _ in 0..20_000 {
        let pieces = [".", "..", "/", "%2e", "%2f", "\\", "?", "#", "@", ":", " ", "\n", "b", "é"];
        let file: String = (0..rng.usize(1..6)).map(|_| rng.choice(pieces).unwrap()).collect();
        let Ok(beside) = url.sibling(&file) else { continue };
        assert!(beside.to_string().starts_with("https://example.com/a/"), "{file:?} gave {beside}");
        assert!(matches!(&beside, Location::Url(url) if url.query() == Some("key=1") && url.fragment().is_none()));
        let local = path.sibling(&file).unwrap();
        assert!(local.as_path().unwrap().starts_with("a") && !local.as_path().unwrap().iter().any(|part| part == ".."));
        assert_eq!(beside.file_name(), local.file_name());
    }
}

#[test]
fn locations_parse_and_hide_secrets() {
    let location = |text: &str| text.parse::<Location>();
    let signed = location("HTTPS://me:secret@example.com:8443/a%20b/scene.json?token=secret#view").unwrap();
    assert_eq!(format!("{signed:?}"), "Location(https://example.com:8443/a%20b/scene.json)");
    assert_eq!(
        signed.sibling("./50% é#.vgeo").unwrap().to_string(),
        "https://example.com:8443/a%20b/50%25%20%C3%A9%23.vgeo"
    );
    assert_eq!(signed.sibling("..;/a+[1]").unwrap().to_string(), "https://example.com:8443/a%20b/..%3B/a%2B%5B1%5D");
    assert_eq!(location(r"C:\scenes").unwrap().as_path(), Some(Path::new(r"C:\scenes")));
    assert_eq!(location("scene.json").unwrap().sibling("a.vgeo").unwrap().as_path(), Some(Path::new("a.vgeo")));
    assert!(location("s3://bucket/a").unwrap_err().to_string().starts_with("s3://"));
    assert!(location("http://").is_err());
}

#[test]
fn the_file_of_heads_gives_only_intact_heads() {
    let (head, other) = (b"the wanted head", b"another");
    let mut manifest = example();
    manifest.geometries[0].content_id = ContentId::of_head(head);
    let (entry, bytes) = HeadsFile::pack([&other[..], head, head]);
    assert_eq!((entry.length, &entry), (8 + 4 + 7 + 4 + 15, &HeadsFile::pack([&other[..], head]).0));
    assert_ne!(entry.file, HeadsFile::pack([head]).0.file);

    let find = |bytes: Vec<u8>| Heads::unpack(bytes.into(), &manifest).get(ContentId::of_head(head));
    assert_eq!(find(bytes.clone()).unwrap(), &head[..]);
    for at in 0..bytes.len() {
        assert_eq!(find(bytes[..at].to_vec()), None);
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        assert_eq!(find(damaged).is_some(), (12..19).contains(&at), "a flip at {at}");
    }
}
