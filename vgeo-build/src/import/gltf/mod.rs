//! glTF 2.0, as JSON or GLB. [`probe`] reads the JSON and checks every range; a primitive's bytes are read when it is
//! loaded.

mod accessor;
mod buffers;
mod compressed;
mod json;
mod material;
mod nodes;
mod parse;
mod primitive;
mod textures;

use std::{mem::take, ops::Range, path::Path, sync::Arc};

pub(super) use compressed::ViewCache;

use self::{
    accessor::Accessor,
    buffers::{Buffer, Buffers},
    json::{Document, Uint},
    material::GltfMaterial,
    textures::Textures,
};
use super::error::{ImportError, Result, check_limit};
use crate::plan::{ConversionPlan, Failure, Model};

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
    materials: Vec<GltfMaterial>,
}

pub(super) fn probe(path: &Path, cache: &Arc<ViewCache>) -> Result<ConversionPlan> {
    let (mut document, binary_chunk) = parse::parse(path)?;
    let mut notes = Vec::new();
    let gltf = Arc::new(Gltf::new(path, &mut document, binary_chunk, cache, &mut notes));
    let scene = nodes::flatten(&document, &gltf)?;
    let placed = gltf.meshes.iter().zip(&scene.placements).filter(|(_, placements)| !placements.is_empty());
    let primitives = placed.map(|(mesh, _)| mesh.primitives.len() as u64).sum();
    check_limit("primitives", primitives, vgeo_format::Manifest::MAX_GEOMETRIES as u64)?;
    let mut plan = ConversionPlan { camera: scene.camera, sun: scene.sun, notes, ..ConversionPlan::default() };
    let (mut skipped, mut morphed) = (0, 0);

    for (mesh, placements) in scene.placements.into_iter().enumerate().filter(|(_, placed)| !placed.is_empty()) {
        let json::Mesh { name, primitives } = &gltf.meshes[mesh];
        let label = name.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
        let mut parts = Vec::new();
        for (index, primitive) in primitives.iter().enumerate() {
            let source = format!("{}: mesh {mesh}{label}, primitive {index}", path.display());
            let shared = gltf.clone();
            let load = move || shared.load(&shared.meshes[mesh].primitives[index]);
            match primitive.is_surface().then(|| super::part(source.clone(), gltf.size(primitive)?, load)) {
                None | Some(Err(ImportError::NoTriangles(_))) => skipped += 1,
                Some(Err(error)) => plan.failures.push(Failure::new(source, error)),
                Some(Ok(part)) => {
                    let material = primitive.material.and_then(|index| gltf.materials.get(index.0 as usize));
                    parts.push(part.with_images_of(material.map(|imported| &imported.material)));
                }
            }
            morphed += usize::from(!primitive.targets.is_empty());
        }
        if !parts.is_empty() {
            let name = name.clone().unwrap_or_else(|| format!("{} {mesh}", super::stem(path)));
            plan.models.push(Model { name, parts, placements });
        }
    }

    let note = |what: &str, count: usize| (count > 0).then(|| format!("{what}: {count}"));
    let skipped = note("primitives of points or lines skipped", skipped);
    if plan.models.is_empty() && plan.failures.is_empty() {
        return Err(ImportError::NoTriangles(skipped.or_else(|| Some("the scene places no mesh".into()))));
    }
    let ignored = [skipped, note("skins ignored", scene.skinned), note("primitives whose morphs are ignored", morphed)];
    plan.notes.extend(ignored.into_iter().flatten());
    let is_used = |name: &&str| document.extensions_used.iter().any(|used| used == name);
    plan.notes.extend(IGNORED_MATERIAL_EXTENSIONS.into_iter().filter(is_used).map(|name| format!("{name} is ignored")));
    Ok(plan)
}

impl Gltf {
    fn new(
        path: &Path,
        document: &mut Document,
        binary_chunk: Option<Range<u64>>,
        cache: &Arc<ViewCache>,
        notes: &mut Vec<String>,
    ) -> Self {
        let open = |(index, buffer): (usize, json::Buffer)| match (buffer.uri, &binary_chunk) {
            (Some(uri), _) => Buffer::open(path, &uri),
            (None, Some(chunk)) if index == 0 => Buffer::File(path.into(), chunk.clone()),
            (None, _) => Buffer::Unreadable("it has no data".into()),
        };
        let buffers = take(&mut document.buffers).into_iter().enumerate().map(open).collect();
        let buffers =
            Buffers { buffers, views: take(&mut document.buffer_views), cache_keys: Vec::new(), cache: cache.clone() };
        let (meshes, accessors) = (take(&mut document.meshes), take(&mut document.accessors));
        let mut gltf = Self { meshes, accessors, buffers: Arc::new(buffers), materials: Vec::new() };
        let cache_keys = gltf.register_shared_views(document);
        Arc::get_mut(&mut gltf.buffers).expect("no image shares the buffers yet").cache_keys = cache_keys;

        let mut textures = Textures::new(path, document, &gltf.buffers);
        let material = |(index, json)| GltfMaterial::new(json, index, &mut textures, notes);
        gltf.materials = document.materials.iter().enumerate().map(material).collect();
        gltf
    }

    /// Registers with the cache each compressed view that more than four accessor reads use, and returns every view's
    /// key.
    fn register_shared_views(&self, document: &Document) -> Vec<Option<usize>> {
        let primitives = self.meshes.iter().flat_map(|mesh| &mesh.primitives);
        let instancing = document.nodes.iter().filter_map(|node| node.extensions.as_ref()?.instancing.as_ref());
        let used = primitives.flat_map(|primitive| primitive.attributes.values().chain(&primitive.indices));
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
