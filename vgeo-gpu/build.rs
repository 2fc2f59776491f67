//! Links the WESL modules in `shaders/` into one WGSL text for each shader and variant.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

use wesl::{
    ManglerKind, Wesl,
    syntax::{GlobalDeclaration, TranslationUnit},
};

/// A shader: the name of its function in `shaders.rs`, its module, the `@if` conditions that always hold in it, and those
/// that the function's arguments choose. All other conditions are false.
type Entry = (&'static str, &'static str, &'static [&'static str], &'static [&'static str]);

const SHADERS: &[Entry] = &[
    ("transfer_scatter", "transfer::scatter", &[], &[]),
    ("transfer_gather", "transfer::gather", &[], &[]),
    ("cut_reset", "cut::reset", &[], &[]),
    ("cut_instances", "cut::instances", &[], &[]),
    ("cut_entries", "cut::entries", &[], &[]),
    ("cut_clusters", "cut::clusters", &[], &[]),
    ("pyramid_build", "pyramid::build", &[], &["from_texture"]),
    ("raster_clear", "raster::clear", &[], &[]),
    ("raster_clear_layers", "raster::clear_layers", &[], &[]),
    ("raster_bin", "raster::bin", &["fills_bins"], &[]),
    ("raster_small", "raster::small", &[], &["atomic64", "binned"]),
    ("raster_large", "raster::large", &[], &["atomic64", "binned"]),
    ("masked_small", "raster::small", &["binned", "alpha", "masked"], &["atomic64", "loads64"]),
    ("masked_large", "raster::large", &["alpha", "masked"], &["atomic64", "loads64"]),
    ("blended_small", "raster::small", &["binned", "alpha"], &[]),
    ("blended_large", "raster::large", &["alpha"], &[]),
    ("raster_hardware", "raster::hardware", &[], &[]),
    ("masked_hardware", "raster::hardware", &["alpha"], &["dithers"]),
    ("raster_resolve", "raster::resolve", &[], &[]),
    ("surface_pick", "surface::pick", &[], &[]),
    ("environment_prefilter", "environment::prefilter", &[], &["from_panorama"]),
    ("shading_shadow_copy", "shading::shadow_copy", &[], &[]),
    ("shading_ambient_occlusion", "shading::ambient_occlusion", &[], &[]),
    ("shading_lighting", "shading::lighting", &[], &["is_last_pass", "layered"]),
    ("shading_present_layers", "shading::present_layers", &[], &[]),
    ("shading_debug", "shading::debug", &[], &["is_last_pass"]),
    ("post_taa", "post::taa", &[], &["hdr"]),
    ("post_finish", "post::finish", &[], &["hdr"]),
    ("post_difference", "post::difference", &[], &[]),
    ("post_present", "post::present", &[], &[]),
];

/// The modules that hosts put before their own WGSL.
const LIBRARIES: [(&str, &str); 2] = [("drawn", "scene::library"), ("surface", "surface::library")];
/// What is removed from a linked library. Its user chooses the bind group and declares that constant, and the function
/// is there only to make the linker load the library's modules.
const LINK_ONLY: [&str; 2] = ["VGEO_GROUP", "library_modules"];

fn link(mut compiler: Wesl<impl wesl::Resolver>, module: &str) -> Result<TranslationUnit, Box<dyn Error>> {
    // Names stay as they are written: hosts call the libraries' by name, and a driver's messages stay readable.
    compiler.set_mangler(ManglerKind::None);
    match compiler.compile(&format!("package::{module}").parse()?) {
        Ok(linked) => Ok(linked.syntax),
        // Printed here, since `main` would show it escaped.
        Err(error) => panic!("{module}: {error}"),
    }
}

fn declares(declaration: &GlobalDeclaration, name: &str) -> bool {
    match declaration {
        GlobalDeclaration::Declaration(value) => *value.ident.name() == name,
        GlobalDeclaration::Function(function) => *function.ident.name() == name,
        _ => false,
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut functions, mut all) = (String::new(), String::new());
    for (function, module, fixed, conditions) in SHADERS {
        let mut variants = String::new();
        for bits in 0..1 << conditions.len() {
            let (mut compiler, mut name) = (Wesl::new("shaders"), function.to_string());
            compiler.set_features(fixed.iter().map(|condition| (condition, true)));
            for (bit, condition) in conditions.iter().enumerate() {
                let is_set = bits >> bit & 1 == 1;
                compiler.set_feature(condition, is_set);
                if is_set {
                    write!(name, "+{condition}")?;
                }
            }
            fs::write(out.join(format!("{name}.wgsl")), link(compiler, module)?.to_string())?;
            write!(variants, r#"Shader::new("{name}", include_str!("{name}.wgsl")),"#)?;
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
        let mut library = link(compiler, module)?;
        let declarations = &mut library.global_declarations;
        for unwanted in LINK_ONLY {
            let at = declarations.iter().position(|found| declares(found, unwanted));
            declarations.remove(at.ok_or_else(|| format!("{module} has no `{unwanted}`"))?);
        }
        fs::write(out.join(format!("{name}.wgsl")), library.to_string())?;
    }
    Ok(())
}
