//! The steps of opening a scene, in as few round trips as its name allows.

use std::{collections::HashMap, sync::Arc};

use glam::DAffine3;

use super::{ContainerSource, Opened, Scene, SceneChoice, SceneError, SceneIndex};
use crate::{
    Geometry, Head, Heads, Instance, Location, LocationError, MAX_HEAD_BYTES, Manifest, ManifestError,
    location::{has_extension, moved_within_origin, relative_parts},
    manifest::without_bom,
    source::{ByteSource, Delivery, Failure, FailureKind, Fetched, SourceError, Storage, Window},
};

pub(super) async fn open(storage: &Storage, location: &Location) -> Result<Opened, SceneError> {
    let name = location.file_name();
    let file = async { open_file(storage, location).await.map(|scene| Opened::Scene(scene.into())) };
    let folder = open_folder(storage, location);
    match location {
        Location::Path(path) if path.is_dir() => folder.await,
        Location::Path(_) => file.await,
        Location::Url(url)
            if url.cannot_be_a_base() || has_extension(&name, "vgeo") || has_extension(&name, "json") =>
        {
            file.await
        }
        Location::Url(_) if name.is_empty() => folder.await,
        // A URL does not say whether it is a folder. The likelier reading goes first, and gives the message.
        Location::Url(_) if name.contains('.') => either(file, folder).await,
        Location::Url(_) => either(folder, file).await,
    }
}

async fn either<T>(
    likelier: impl Future<Output = Result<T, SceneError>>,
    other: impl Future<Output = Result<T, SceneError>>,
) -> Result<T, SceneError> {
    match likelier.await {
        // Read as a file, a folder may give its list of scenes, which is foreign JSON.
        Err(
            error @ (SceneError::Source(_)
            | SceneError::Empty { .. }
            | SceneError::Container { .. }
            | SceneError::Manifest { cause: ManifestError::Foreign, .. }),
        ) => other.await.map_err(|_| error),
        outcome => outcome,
    }
}

async fn open_file(storage: &Storage, location: &Location) -> Result<Scene, SceneError> {
    let name = location.file_name();
    if !has_extension(&name, "json") {
        let source = storage.open(location);
        let start = source.read_async(0..MAX_HEAD_BYTES as u64).await?;
        if has_extension(&name, "vgeo") || !without_bom(&start.bytes).trim_ascii_start().starts_with(b"{") {
            return lone_container(source, &name, start);
        }
    }
    let text = storage.read_whole(location, Manifest::MAX_BYTES).await.map_err(|failure| failed(location, failure))?;
    open_manifest(storage, location, text).await
}

async fn open_folder(storage: &Storage, folder: &Location) -> Result<Opened, SceneError> {
    let manifest = folder.child(Manifest::FILE_NAME).map_err(|error| misnamed(folder, error))?;
    let missing = match storage.read_whole(&manifest, Manifest::MAX_BYTES).await {
        Ok(text) => return Ok(Opened::Scene(open_manifest(storage, &manifest, text).await?.into())),
        Err(failure) if failure.kind == FailureKind::Missing => failure.cause,
        Err(failure) => return Err(failed(&manifest, failure)),
    };
    let choices =
        list(storage, folder).await?.scenes.into_iter().map(|name| {
            Ok(SceneChoice { location: folder.child(&name).map_err(|error| misnamed(folder, error))?, name })
        });
    let choices = choices.collect::<Result<Vec<_>, SceneError>>()?;
    match &*choices {
        [] => Err(SceneError::Empty { name: folder.to_string(), cause: missing }),
        [only] => Ok(Opened::Scene(open_file(storage, &only.location).await?.into())),
        _ => Ok(Opened::Choice(choices)),
    }
}

async fn list(storage: &Storage, folder: &Location) -> Result<SceneIndex, SceneError> {
    #[cfg(not(target_arch = "wasm32"))]
    if let Location::Path(path) = folder {
        return Ok(SceneIndex::of_folder(path).map_err(|error| SourceError::new(folder, error))?);
    }
    let index = folder.child(SceneIndex::FILE_NAME).map_err(|error| misnamed(folder, error))?;
    match storage.read_whole(&index, SceneIndex::MAX_BYTES).await {
        Ok(text) => serde_json::from_slice(without_bom(&text.bytes))
            .map_err(|error| SourceError::new(index, format_args!("not an index of scenes: {error}")).into()),
        Err(failure) if failure.kind == FailureKind::Missing => Ok(SceneIndex::default()),
        Err(failure) => Err(failed(&index, failure)),
    }
}

async fn open_manifest(storage: &Storage, location: &Location, text: Delivery) -> Result<Scene, SceneError> {
    let name = location.to_string();
    let manifest = Manifest::parse(&text.bytes).map_err(|cause| SceneError::Manifest { name: name.clone(), cause })?;
    let base = base(location, text);
    let beside = |file: &str| base.sibling(file).map_err(|error| misnamed(location, error));

    // The file of heads only saves requests, so a scene opens without it.
    let mut heads = Heads::default();
    if let Some(entry) = &manifest.heads {
        let location = beside(&entry.file)?;
        match storage.read_whole(&location, entry.length).await {
            Ok(file) => heads = Heads::unpack(file.bytes, &manifest),
            Err(failure) => log::warn!("{location}: {}; each container's head is read instead", failure.cause),
        }
    }

    let mut files = HashMap::<String, Arc<dyn ByteSource>>::new();
    let mut part_of = |file: &str, offset, length| -> Result<Arc<dyn ByteSource>, SceneError> {
        let location = beside(file)?;
        let file = files.entry(file.to_owned()).or_insert_with(|| storage.open(&location));
        Ok(Arc::new(Window::new(file.clone(), offset, length)))
    };
    let mut containers = Vec::with_capacity(manifest.geometries.len());
    for &Geometry { ref file, offset, length, content_id, .. } in &manifest.geometries {
        let source = part_of(file, offset, length)?;
        containers.push(ContainerSource { source, content_id, head: heads.get(content_id) });
    }
    let textures = manifest.textures.iter().map(|texture| part_of(&texture.file, texture.offset, texture.length));
    let textures = textures.collect::<Result<_, _>>()?;
    Ok(Scene { name, manifest, containers, textures })
}

/// A redirect within the origin moves the scene, as from `latest/` to `v3/`. One to another origin is a store's way
/// to hand out one signed file, so the other files are asked for where the manifest was.
fn base(asked: &Location, text: Delivery) -> Location {
    if let Location::Url(asked) = asked
        && let Some(mut moved) = text.final_url.and_then(|to| moved_within_origin(asked, &to))
    {
        if moved.query().is_none() {
            moved.set_query(asked.query());
        }
        return Location::Url(moved);
    }
    asked.clone()
}

/// The scene of the container in `source`, whose file is called `file_name` and begins with `start`.
pub(super) fn lone_container(
    source: Arc<dyn ByteSource>,
    file_name: &str,
    start: Fetched,
) -> Result<Scene, SceneError> {
    let name = source.name().to_owned();
    let head = Head::parse(&start.bytes)
        .and_then(|head| head.check_length(start.source_length).map(|()| head))
        .map_err(|cause| SceneError::Container { name: name.clone(), cause })?;
    let geometry = Geometry {
        name: file_name.into(),
        file: if relative_parts(file_name).is_ok() { file_name.into() } else { format!("{}.vgeo", head.content_id) },
        offset: 0,
        length: head.container_bytes,
        content_id: head.content_id,
        bounds: [head.bounds.min, head.bounds.max].map(|corner| head.layout.position(corner.into()).into()),
        materials: Vec::new(),
    };
    let instances = vec![Instance::new(0, DAffine3::IDENTITY, "")];
    let manifest = Manifest { geometries: vec![geometry], instances, ..Manifest::default() };
    manifest.validate().map_err(|cause| SceneError::Manifest { name: name.clone(), cause })?;
    let head_bytes = start.bytes.slice(..head.head_bytes as usize);
    let containers = vec![ContainerSource { source, content_id: head.content_id, head: Some(head_bytes) }];
    Ok(Scene { name, manifest, containers, textures: Vec::new() })
}

fn failed(location: &Location, failure: Failure) -> SceneError {
    SourceError::new(location, failure.cause).into()
}

fn misnamed(location: &Location, error: LocationError) -> SceneError {
    SourceError::new(location, error).into()
}
