//! glTF 2.0, as JSON or GLB. [`probe`] reads the JSON and checks every range; a primitive's bytes are read when it is
//! loaded.

mod accessor;
mod buffers;
mod compressed;
mod failures;
mod flat;
mod json;
mod material;
mod nodes;
mod non_finite;
mod object;
mod parse;
mod primitive;
mod skin;
mod textures;
mod tree;

use std::{mem::take, ops::Range, path::Path, sync::Arc};

pub(super) use compressed::ViewCache;

use self::{
    accessor::Accessor,
    buffers::{Buffer, Buffers},
    failures::Failures,
    json::{Document, Uint},
    material::GltfMaterial,
    nodes::PosedMesh,
    textures::Textures,
};
use super::{
    error::{ImportError, Result, check_limit},
    file::SourceFile,
};
use crate::plan::{ConversionPlan, Model};

/// The extensions that change how a material looks, and that vgeo does not draw.
const IGNORED_MATERIAL_EXTENSIONS: [&str; 6] = [
    "KHR_materials_anisotropy",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_iridescence",
    "KHR_materials_sheen",
    "KHR_materials_volume",
];

/// The data of a file that is needed to load its primitives.
struct Gltf {
    meshes: Vec<json::Mesh>,
    accessors: Vec<json::Accessor>,
    buffers: Arc<Buffers>,
    /// `None` for one that is null.
    materials: Vec<Option<GltfMaterial>>,
}

pub(super) fn probe(file: &SourceFile, cache: &Arc<ViewCache>) -> Result<ConversionPlan> {
    let mut notes = Vec::new();
    let (mut document, binary_chunk) = parse::parse(file, &mut notes)?;
    let gltf = Arc::new(Gltf::new(file, &mut document, binary_chunk, cache, &mut notes));
    let scene = nodes::flatten(&document, &gltf)?;
    let primitives = scene.meshes.values().map(|posed| gltf.meshes[posed.mesh].primitives.len() as u64).sum();
    check_limit("primitives", primitives, vgeo_format::Manifest::MAX_GEOMETRIES as u64)?;
    let (mut failures, mut skipped) = (Failures::default(), 0);
    let models = scene.meshes.into_values().map(|posed| model(&file.path, &gltf, posed, &mut failures, &mut skipped));
    let models: Vec<Model> = models.filter(|model| !model.parts.is_empty()).collect();
    let mut plan = ConversionPlan { models, failures: failures.into_list(), ..ConversionPlan::default() };

    let note = |what: &str, count: usize| (count > 0).then(|| format!("{what}: {count}"));
    let skipped = note("primitives of points or lines skipped", skipped);
    let dropped = note("instances dropped for a transform that is not finite", scene.non_finite_instances);
    if plan.models.is_empty() {
        let cause = skipped.or(dropped).unwrap_or_else(|| "the scene places no mesh".into());
        return if plan.failures.is_empty() { Err(ImportError::NoTriangles(Some(cause))) } else { Ok(plan) };
    }
    (plan.camera, plan.sun, plan.notes) = (scene.camera, scene.sun, notes);
    let skins = note("damaged skins ignored", scene.skins.damaged_count());
    let missing = note("missing cameras and lights ignored", scene.missing_cameras_and_lights);
    plan.notes.extend([skipped, dropped, skins, missing].into_iter().flatten());
    let is_used = |name: &&str| document.extensions_used.iter().any(|used| used == name);
    plan.notes.extend(IGNORED_MATERIAL_EXTENSIONS.into_iter().filter(is_used).map(|name| format!("{name} is ignored")));
    Ok(plan)
}

/// A part for each of a mesh's primitives, but for those that fail, and the points and lines that `skipped` counts.
fn model(path: &Path, gltf: &Arc<Gltf>, posed: PosedMesh, failures: &mut Failures, skipped: &mut usize) -> Model {
    let (mesh, pose) = (posed.mesh, Arc::new(posed.pose));
    let json::Mesh { name, primitives, .. } = &gltf.meshes[mesh];
    let label = name.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
    let sizes: Vec<_> =
        primitives.iter().map(|primitive| primitive.is_surface().then(|| gltf.size(primitive))).collect();
    let is_flat = sizes.iter().flatten().flatten().map(|size| size.triangles).sum::<u64>() <= flat::MAX_FLAT_TRIANGLES;
    let mut parts = Vec::new();
    for (index, (primitive, size)) in primitives.iter().zip(sizes).enumerate() {
        let Some(size) = size else {
            *skipped += 1;
            continue;
        };
        if let Some(error) = gltf.buffer_error(primitive) {
            failures.add(path.display(), error);
            continue;
        }
        let source = format!("{}: mesh {mesh}{label}, primitive {index}", path.display());
        let (shared, pose) = (gltf.clone(), pose.clone());
        let load = move || shared.load(&shared.meshes[mesh].primitives[index], &pose, is_flat);
        match size.and_then(|size| super::part(source.clone(), size, load)) {
            Ok(part) => parts.push(part.with_images_of(gltf.material_of(primitive).map(|imported| &imported.material))),
            Err(ImportError::NoTriangles(_)) => *skipped += 1,
            Err(error) => failures.add(source, error),
        }
    }
    let name = name.clone().unwrap_or_else(|| format!("{} {mesh}", super::stem(path)));
    Model { name, parts, placements: posed.placements }
}

impl Gltf {
    fn new(
        file: &SourceFile,
        document: &mut Document,
        binary_chunk: Option<Range<u64>>,
        cache: &Arc<ViewCache>,
        notes: &mut Vec<String>,
    ) -> Self {
        let open = |(index, buffer): (usize, json::Buffer)| match (buffer.uri, &binary_chunk) {
            (Some(uri), _) => Buffer::open(file, &uri),
            (None, Some(chunk)) if index == 0 => Buffer::File(file.clone(), chunk.clone()),
            (None, _) => Buffer::Unreadable("it has no data".into()),
        };
        let declared_lengths = document.buffers.iter().map(|buffer| buffer.byte_length.0.0).collect();
        let buffers = take(&mut document.buffers).into_iter().enumerate().map(open).collect();
        let buffers = Buffers {
            buffers,
            declared_lengths,
            views: take(&mut document.buffer_views),
            cache_keys: Vec::new(),
            cache: cache.clone(),
        };
        let (meshes, accessors) = (take(&mut document.meshes), take(&mut document.accessors));
        let mut gltf = Self { meshes, accessors, buffers: Arc::new(buffers), materials: Vec::new() };
        let cache_keys = gltf.register_shared_views(document);
        Arc::get_mut(&mut gltf.buffers).expect("no image shares the buffers yet").cache_keys = cache_keys;

        let mut textures = Textures::new(file, document, &gltf.buffers);
        let material = |(index, json): (usize, &Option<json::Material>)| {
            Some(GltfMaterial::new(json.as_ref()?, index, &mut textures, notes))
        };
        gltf.materials = document.materials.iter().enumerate().map(material).collect();
        gltf
    }

    /// Registers with the cache each compressed view that more than four accessor reads use, and returns every view's
    /// key.
    fn register_shared_views(&self, document: &Document) -> Vec<Option<usize>> {
        let primitives = self.meshes.iter().flat_map(|mesh| &mesh.primitives);
        let instancing = document.nodes.iter().filter_map(|node| node.extensions.as_ref()?.instancing.as_ref());
        let used = primitives.flat_map(|primitive| {
            let morphs = primitive.targets.0.iter().flat_map(|target| target.values());
            primitive.attributes.values().chain(&primitive.indices).chain(morphs)
        });
        let mut reads = vec![0usize; self.buffers.views.len()];
        for accessor in used.chain(instancing.flat_map(|instancing| instancing.attributes.values())) {
            let view = self.accessors.get(accessor.0 as usize).and_then(|accessor| accessor.buffer_view);
            if let Some(reads) = view.and_then(|view| reads.get_mut(view.0 as usize)) {
                *reads += 1;
            }
        }
        let key = |(index, view): (usize, &json::View)| {
            let length = compressed::check(view.meshopt().filter(|_| reads[index] > 4)?).ok()?;
            self.buffers.check(Uint(index as u64), length).ok().map(|()| self.buffers.cache.register(length))
        };
        self.buffers.views.iter().enumerate().map(key).collect()
    }

    fn accessor(&self, index: Uint, width: u64) -> Result<Accessor<'_>> {
        Accessor::new(&self.accessors, &self.buffers, index, width)
    }
}
