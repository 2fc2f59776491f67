//! Every program is valid for every backend, without a GPU.

use naga::{
    back::{hlsl, msl},
    valid::{Capabilities, ValidationFlags, Validator},
};
use vgeo_render::wgsl::Program;

#[test]
fn every_program_is_plain_webgpu_and_translates_to_msl_and_hlsl() {
    let cut = vgeo_cut::wgsl::PROGRAMS.map(|(name, source)| (name.to_owned(), source.to_owned()));
    for (name, source) in cut.into_iter().chain(Program::ALL.map(|program| (format!("{program:?}"), program.source())))
    {
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));
        let capabilities = match name.as_str() {
            "Compute64" => Capabilities::SHADER_INT64 | Capabilities::SHADER_INT64_ATOMIC_MIN_MAX,
            _ => Capabilities::empty(),
        };
        let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
        let info = info.unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));

        let options = msl::Options { lang_version: (2, 4), ..Default::default() };
        let (text, translated) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(!text.contains("packed_int3") && !text.contains("packed_uint3"), "{name}: Metal cannot cast these");
        assert!(translated.entry_point_names.iter().all(Result::is_ok), "{name}");
        let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_6, ..Default::default() };
        let translated =
            hlsl::Writer::new(&mut String::new(), &options, &Default::default()).write(&module, &info, None).unwrap();
        assert!(translated.entry_point_names.iter().all(Result::is_ok), "{name}");
    }
}
