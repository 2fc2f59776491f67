//! The manifest and its file of heads. A manifest that parses can be written, and reads back the same.

#![no_main]

use vgeo_format::{Heads, Manifest};

const SEED: &str = r#"{"format":"vgeo-scene","version":1,"camera":{"eye":[1,2,3],"at":[0,0,0],"fov":50},"sun":[0,1,0],
"heads":{"file":"a.vgeoheads","length":9},"materials":[{"name":"a","alpha_mode":"blend","images":{"normal":"a.png"}}],
"geometries":[{"file":"b/a.vgeo","offset":4,"length":9,"content_id":"ff","bounds":[[0,0,0],[1,1,1]],"materials":[0]}],
"instances":[[0,[1,0,0,0,1,0,0,0,1,5412345.678,0,0],"a"]]}"#;

libfuzzer_sys::fuzz_target!(init: vgeo_fuzz::write_seeds("manifest", [SEED, "VGEOHDS1\x01\0\0\0a"]), |bytes: &[u8]| {
    Heads::unpack(bytes.to_vec().into(), &Manifest::default());
    if let Ok(manifest) = Manifest::parse(bytes) {
        let written = manifest.to_json().expect("a valid manifest can be written");
        assert_eq!(Manifest::parse(&written).expect("a written manifest parses"), manifest);
    }
});
