//! Combines build reports into a manifest and its heads file.
//!
//! A container may have changed since its report was written, so each head is read from the container's file.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use vgeo_format::{ContentId, Geometry, Head, HeadsFile, Instance, MAX_HEAD_BYTES, Manifest, Material, Member};

use super::{
    ConvertError, GeometryReport, InstanceReport, Report, SceneOptions, Shard, camera, exclusion::exclude,
    folder::Folder, rounding, scene_options, scene_textures::SceneTextures,
};
use crate::plan::{Failure, MaterialTable, PartError};

/// What a written scene holds.
#[derive(Clone, Default, Debug)]
pub struct SceneSummary {
    /// The manifest.
    pub path: PathBuf,
    /// The options that it was written with.
    pub options: SceneOptions,
    /// Its geometries.
    pub containers: usize,
    /// Their bytes.
    pub bytes: u64,
    /// Their triangles, as read from the source.
    pub source_triangles: u64,
    /// Its texture files.
    pub textures: usize,
    /// Their bytes.
    pub texture_bytes: u64,
    /// Its instances.
    pub instances: usize,
    /// How many instances were excluded, wholly or in part.
    pub excluded: usize,
    /// The exclusion globs that matched nothing.
    pub unmatched_exclusions: Vec<String>,
    /// The failures listed in the reports.
    pub failures: Vec<Failure>,
    /// The images that the reports list as left out.
    pub image_failures: Vec<Failure>,
}

/// Writes the scene of the reports at `reports` to `path`, whose folder must hold the containers, at any depth.
///
/// The reports are those of whole conversions, or of all their shards, in any order. Nothing is written if a shard is
/// missing, or a container or texture is missing, cut short or not the one reported; the error names each.
pub fn write_scene(
    reports: &[impl AsRef<Path> + Sync],
    options: &SceneOptions,
    path: &Path,
) -> Result<SceneSummary, ConvertError> {
    let read: Vec<_> = reports.par_iter().map(|path| Report::read(path.as_ref())).collect();
    let read = read.into_iter().collect::<Result<Vec<_>, _>>()?;
    let reports: Vec<_> = reports.iter().map(AsRef::as_ref).zip(&read).collect();
    prepare(&reports, options, path)?.write(&Folder::containing(path, "scene"))
}

/// A scene that is ready to be written.
pub(super) struct PreparedScene {
    json: Vec<u8>,
    heads: (HeadsFile, Vec<u8>),
    summary: SceneSummary,
}

impl PreparedScene {
    pub fn write(self, folder: &Folder) -> Result<SceneSummary, ConvertError> {
        super::folder::check_replaceable(&self.summary.path)?;
        let (entry, heads) = &self.heads;
        folder.store(&entry.file, heads, |found| found.get(..8) == heads.get(..8))?;
        if self.summary.path.ends_with(Manifest::FILE_NAME) {
            scene_options::save(folder, &self.summary.options)?;
        }
        folder.write_sealed(&self.summary.path, &self.json)?;
        Ok(self.summary)
    }
}

/// A geometry that goes into the scene.
#[derive(Clone)]
pub(super) struct Listed<'a> {
    pub geometry: &'a GeometryReport,
    conversion: ContentId,
    /// The container's path, relative to the manifest's folder.
    file: String,
    pub instances: Vec<&'a InstanceReport>,
    /// The slots that are excluded from all these instances.
    pub hidden_slots: BTreeSet<u16>,
}

impl Listed<'_> {
    /// The members of one of its instances that are not excluded. `index` is that instance's in the manifest.
    fn members(&self, instance: &InstanceReport, index: u32) -> impl Iterator<Item = Member> {
        let members = self.geometry.members.iter().zip(&instance.member_nodes);
        members.filter(|(member, _)| member.slots.iter().any(|slot| !self.hidden_slots.contains(slot))).map(
            move |(member, node)| Member {
                instance: index,
                node: node.clone(),
                mesh: member.mesh.clone(),
                slots: member.slots.clone(),
            },
        )
    }
}

pub(super) fn prepare(
    reports: &[(&Path, &Report)],
    options: &SceneOptions,
    path: &Path,
) -> Result<PreparedScene, ConvertError> {
    check_shards(reports)?;
    let folder = Folder::containing(path, "").path;
    let mut summary = SceneSummary { path: path.into(), options: options.clone(), ..SceneSummary::default() };
    let mut textures = SceneTextures::default();
    let mut listed = list_geometries(reports, &folder, &mut textures)?;
    exclude(&mut listed, &options.exclude, &mut summary);
    if listed.is_empty() {
        let globs = Vec::from_iter(options.exclude.iter().cloned().map(String::from));
        let cause = match summary.excluded {
            0 => "the reports list no geometry".into(),
            _ => format!("every instance is excluded by {globs:?}"),
        };
        return Err(ConvertError::no_scene(path, cause));
    }
    let heads = read_heads(&listed, &folder)?;

    let (mut manifest, mut materials) = (Manifest::default(), MaterialTable::default());
    for (listed, (head, _)) in listed.iter().zip(&heads) {
        let Listed { geometry, conversion, file, instances, hidden_slots } = listed;
        let (index, mut name) = (manifest.geometries.len() as u32, geometry.name.clone());
        for instance in instances {
            let (first, mut node) = (manifest.members.len(), instance.node.clone());
            manifest.members.extend(listed.members(instance, manifest.instances.len() as u32));
            // The whole is named after its first member, and the manifest should not name what was excluded.
            if let Some(member) = manifest.members.get(first).filter(|_| !hidden_slots.is_empty()) {
                (node, name) = (member.node.clone(), member.mesh.clone());
            }
            manifest.instances.push(Instance { geometry: index, matrix: instance.matrix, node });
        }
        let material = |(slot, material): (usize, &Material)| match hidden_slots.contains(&(slot as u16)) {
            true => materials.index_of(&Material::hidden()),
            false => materials.index_of(&textures.bind(*conversion, material)),
        };
        let all_levels = [head.bounds.min, head.bounds.max].map(|corner| head.layout.position(corner.into()).into());
        manifest.geometries.push(Geometry {
            name,
            file: file.clone(),
            offset: 0,
            length: head.container_bytes,
            content_id: head.content_id,
            bounds: geometry.build.bounds.unwrap_or(all_levels),
            materials: geometry.materials.iter().enumerate().map(material).collect(),
        });
    }
    rounding::round_matrices(
        &mut manifest.instances,
        &Vec::from_iter(heads.iter().map(|(head, _)| head.layout.position_step())),
    );
    manifest.materials = materials.into_materials();
    manifest.textures = textures.into_checked(&folder)?;
    let triangles: Vec<u64> = heads.iter().map(|(head, _)| head.source_triangles).collect();
    let authored = options.camera.or_else(|| reports.iter().find_map(|(_, report)| report.camera));
    manifest.camera = Some(authored.unwrap_or_else(|| camera::default_camera(&manifest, &triangles)));
    manifest.sun = options.sun.or_else(|| reports.iter().find_map(|(_, report)| report.sun));
    let heads = HeadsFile::pack(heads.iter().map(|(_, bytes)| bytes));
    manifest.heads = Some(heads.0.clone());

    summary.describe(&manifest, &triangles, reports);
    let json = manifest.to_json().map_err(|error| ConvertError::no_scene(path, error))?;
    if json.len().max(heads.1.len()) as u64 > Manifest::MAX_BYTES {
        return Err(ConvertError::no_scene(path, "the manifest or its heads would be longer than the limit of 1 GiB"));
    }
    Ok(PreparedScene { json, heads, summary })
}

impl SceneSummary {
    fn describe(&mut self, manifest: &Manifest, triangles: &[u64], reports: &[(&Path, &Report)]) {
        let Manifest { geometries, instances, .. } = manifest;
        (self.containers, self.instances) = (geometries.len(), instances.len());
        self.bytes = geometries.iter().map(|geometry| geometry.length).sum();
        self.source_triangles = triangles.iter().copied().fold(0, u64::saturating_add);
        self.textures = manifest.textures.len();
        self.texture_bytes = manifest.textures.iter().map(|texture| texture.length).sum();
        // Every shard reports the files and images that could not be opened, so remove duplicates.
        let distinct = |list: fn(&Report) -> &Vec<Failure>| {
            let mut seen = BTreeSet::new();
            let failures = reports.iter().flat_map(|(_, report)| list(report));
            failures.filter(|failure| seen.insert((&failure.source, &failure.cause))).cloned().collect()
        };
        self.failures = distinct(|report| &report.failures);
        self.image_failures = distinct(|report| &report.image_failures);
    }
}

fn check_shards(reports: &[(&Path, &Report)]) -> Result<(), ConvertError> {
    let mut conversions = BTreeMap::new();
    for &(path, report) in reports {
        let shard = report.shard.unwrap_or(Shard::WHOLE);
        conversions
            .entry((report.conversion, shard.count()))
            .or_insert((path, BTreeSet::new()))
            .1
            .insert(shard.index());
    }
    let others = if conversions.len() > 1 { " (the other reports are of other sources or options)" } else { "" };
    let incomplete = conversions.iter().filter_map(|(&(_, count), (path, given))| {
        let missing: Vec<_> =
            (1..=count).filter(|index| !given.contains(index)).map(|k| format!("{k}/{count}")).collect();
        let cause =
            format!("this conversion has {count} shards, and no report is given for {}{others}", missing.join(", "));
        (!missing.is_empty()).then(|| Failure::new(path.display(), cause))
    });
    let incomplete: Vec<_> = incomplete.collect();
    if incomplete.is_empty() { Ok(()) } else { Err(ConvertError::NoScene(incomplete)) }
}

/// Lists each geometry once, in the order that an unsharded run would give, and adds the reports' textures.
fn list_geometries<'a>(
    reports: &[(&Path, &'a Report)],
    folder: &Path,
    textures: &mut SceneTextures,
) -> Result<Vec<Listed<'a>>, ConvertError> {
    let canonical = |folder: &Path| fs::canonicalize(folder).map_err(ConvertError::io(folder));
    let root = canonical(folder)?;
    let (mut listed, mut ranks) = (BTreeMap::new(), BTreeMap::new());
    for &(path, report) in reports {
        let own = canonical(&Folder::containing(path, "").path)?;
        let below = own.strip_prefix(&root).map_err(|_| {
            let cause = format!("its containers are not in or below {}, where the scene would be", folder.display());
            ConvertError::no_scene(path, cause)
        })?;
        let prefix: String = below.iter().map(|name| format!("{}/", name.display())).collect();
        textures.add_report(path, report, &prefix)?;
        let next_rank = ranks.len();
        let rank = *ranks.entry(report.conversion).or_insert(next_rank);
        let of_parts = report.geometries.chunk_by(|a, b| a.index == b.index);
        for (within_part, geometry) in of_parts.flat_map(|geometries| geometries.iter().enumerate()) {
            match listed.entry((rank, geometry.index, within_part)) {
                Entry::Vacant(entry) => {
                    let file = format!("{prefix}{}", geometry.file);
                    entry.insert(Listed {
                        geometry,
                        conversion: report.conversion,
                        file,
                        instances: geometry.instances.iter().collect(),
                        hidden_slots: BTreeSet::new(),
                    });
                }
                Entry::Occupied(entry) => {
                    let other: &Listed = entry.get();
                    if (other.geometry.content_id, &other.geometry.instances)
                        != (geometry.content_id, &geometry.instances)
                    {
                        let cause =
                            format!("another report has a different build of {:?}; one is stale", geometry.name);
                        return Err(ConvertError::no_scene(path, cause));
                    }
                }
            }
        }
    }
    Ok(listed.into_values().collect())
}

/// Reads each container's head, and returns it both parsed and as bytes.
fn read_heads(listed: &[Listed], folder: &Path) -> Result<Vec<(Head, Vec<u8>)>, ConvertError> {
    let results = listed.par_iter().map(|Listed { geometry, file, .. }| {
        let path = folder.join(file);
        read_head(&path, geometry)
            .map_err(|cause| Failure::new(format_args!("{} (mesh {:?})", path.display(), geometry.name), cause))
    });
    let (heads, faults): (Vec<_>, Vec<_>) = results.partition_map(|results| match results {
        Ok(head) => rayon::iter::Either::Left(head),
        Err(fault) => rayon::iter::Either::Right(fault),
    });
    if faults.is_empty() { Ok(heads) } else { Err(ConvertError::NoScene(faults)) }
}

fn read_head(path: &Path, reported: &GeometryReport) -> Result<(Head, Vec<u8>), PartError> {
    if !path.is_file() && path.try_exists().is_ok() {
        return Err("missing; the conversion is unfinished, or was not copied whole".into());
    }
    let file = File::open(path)?;
    let mut start = Vec::with_capacity(MAX_HEAD_BYTES);
    (&file).take(MAX_HEAD_BYTES as u64).read_to_end(&mut start)?;
    let head = Head::parse(&start)?;
    if head.content_id != reported.content_id {
        return Err(
            format!("rebuilt or replaced since the report was written: its id is now {}", head.content_id).into()
        );
    }
    head.check_length(file.metadata()?.len())?;
    let bytes = start[..head.head_bytes as usize].to_vec();
    Ok((head, bytes))
}
