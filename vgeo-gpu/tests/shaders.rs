//! Every shader is valid for every backend, without a GPU.

use naga::{
    back::{hlsl, msl, pipeline_constants::process_overrides},
    valid::{Capabilities, ValidationFlags, Validator},
};
use vgeo_gpu::shaders;

#[test]
fn every_shader_is_plain_webgpu_and_translates_to_msl_and_hlsl() {
    let libraries = [("drawn", shaders::drawn_library(2)), ("surface", shaders::surface_library(1))];
    for (name, source) in shaders::ALL.iter().map(|shader| (shader.name(), shader.wgsl().to_owned())).chain(libraries) {
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));
        let mut capabilities = Capabilities::SHADER_FLOAT16_IN_FLOAT32;
        if name.contains("atomic64") {
            capabilities |= Capabilities::SHADER_INT64 | Capabilities::SHADER_INT64_ATOMIC_MIN_MAX;
        }
        if name.contains("loads64") {
            capabilities |= Capabilities::SHADER_INT64_ATOMIC_ALL_OPS;
        }
        let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
        let info = info.unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));

        let (module, info) = process_overrides(&module, &info, None, &Default::default()).unwrap();

        // Metal has no such device.
        if name.contains("atomic64+loads64") {
            continue;
        }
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

#[test]
fn the_libraries_keep_to_their_prefix_and_to_six_storage_buffers() {
    let module = naga::front::wgsl::parse_str(&shaders::surface_library(0)).unwrap();
    let functions = module.functions.iter().map(|(_, function)| &function.name);
    let variables = module.global_variables.iter().map(|(_, variable)| &variable.name);
    let constants = module.constants.iter().map(|(_, constant)| &constant.name);
    for name in functions.chain(variables).chain(constants).flatten() {
        assert!(name.to_lowercase().starts_with("vgeo"), "{name}");
    }
    let is_storage =
        |(_, variable): &(_, &naga::GlobalVariable)| matches!(variable.space, naga::AddressSpace::Storage { .. });
    assert!(module.global_variables.iter().filter(is_storage).count() <= 6);
}
