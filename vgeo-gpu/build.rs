//! Links the WESL modules in `shaders/` into one WGSL text for each shader and variant.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

use wesl::{ManglerKind, Wesl};

/// Each shader's module, and the conditions that its `@if` attributes test. Every combination is a variant.
const SHADERS: &[(&str, &[&str])] = &[
    ("transfer::scatter", &[]),
    ("transfer::gather", &[]),
    ("cut::reset", &[]),
    ("cut::instances", &[]),
    ("cut::entries", &[]),
    ("cut::clusters", &[]),
    ("pyramid::build", &["from_texture"]),
    ("raster::clear", &[]),
    ("raster::small", &["atomic64"]),
    ("raster::large", &["atomic64"]),
    ("raster::hardware", &[]),
    ("raster::resolve", &[]),
    ("surface::pick", &[]),
    ("environment::prefilter", &["from_panorama"]),
    ("shading::shadow_copy", &[]),
    ("shading::ambient_occlusion", &[]),
    ("shading::lighting", &["is_last_pass", "textured"]),
    ("shading::debug", &["is_last_pass"]),
    ("post::taa", &["hdr"]),
    ("post::finish", &["hdr"]),
    ("post::difference", &[]),
    ("post::present", &[]),
];

/// The modules that hosts put before their own WGSL.
const LIBRARIES: [(&str, &str); 2] = [("drawn", "scene::library"), ("surface", "surface::library")];
/// A library's user chooses the bind group, and declares this constant.
const GROUP_DECLARATION: &str = "const VGEO_GROUP = 0;";

fn link(mut compiler: Wesl<impl wesl::Resolver>, module: &str) -> Result<String, Box<dyn Error>> {
    // Names stay as they are written: hosts call the libraries' by name, and a driver's messages stay readable.
    compiler.set_mangler(ManglerKind::None);
    match compiler.compile(&format!("package::{module}").parse()?) {
        Ok(linked) => Ok(linked.to_string()),
        // Printed here, since `main` would show it escaped.
        Err(error) => panic!("{module}: {error}"),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut functions, mut all) = (String::new(), String::new());
    for (module, conditions) in SHADERS {
        let (function, mut variants) = (module.replace("::", "_"), String::new());
        for bits in 0..1 << conditions.len() {
            let (mut compiler, mut name) = (Wesl::new("shaders"), function.clone());
            for (bit, condition) in conditions.iter().enumerate() {
                let is_set = bits >> bit & 1 == 1;
                compiler.set_feature(condition, is_set);
                if is_set {
                    write!(name, "+{condition}")?;
                }
            }
            fs::write(out.join(format!("{name}.wgsl")), link(compiler, module)?)?;
            write!(variants, r#"Shader {{ name: "{name}", wgsl: include_str!("{name}.wgsl") }},"#)?;
        }
        let parameters: String = conditions.iter().map(|condition| format!("{condition}: bool,")).collect();
        let set_bits =
            conditions.iter().enumerate().map(|(bit, condition)| format!("usize::from({condition}) << {bit}"));
        let index = set_bits.reduce(|bits, bit| format!("{bits} | {bit}")).unwrap_or("0".into());
        writeln!(functions, "/// `shaders/{}.wesl`.", module.replace("::", "/"))?;
        writeln!(functions, "#[allow(clippy::identity_op)]")?;
        writeln!(functions, "pub fn {function}({parameters}) -> Shader {{ [{variants}][{index}] }}")?;
        all += &variants;
    }
    writeln!(functions, "/// Every variant of every shader.\npub const ALL: &[Shader] = &[{all}];")?;
    fs::write(out.join("shaders.rs"), functions)?;

    for (name, module) in LIBRARIES {
        let mut compiler = Wesl::new("shaders");
        // A host may call anything, so nothing is left out.
        compiler.use_stripping(false);
        let text = link(compiler, module)?;
        assert!(text.contains(GROUP_DECLARATION), "{module} has no `{GROUP_DECLARATION}`");
        fs::write(out.join(format!("{name}.wgsl")), text.replace(GROUP_DECLARATION, ""))?;
    }
    Ok(())
}
