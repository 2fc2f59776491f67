//! The conversion: select this shard's parts, choose each model's grid, build the containers and then the
//! textures, and write the report and the scene.

use std::{collections::BTreeMap, fs, path::Path};

use glam::DAffine3;
use vgeo_format::{Camera, ContentId, Manifest, Material};
use xxhash_rust::xxh3::Xxh3;

use super::{
    ConvertError, ConvertOptions, GeometryReport, InstanceReport, MemberReport, Progress, Report, SceneSummary, Shard,
    folder::{self, Folder},
    job::{ALL_DEGENERATE, Outcome, PartConverter, Stored, job_memory, load_memory},
    joining,
    journal::Journal,
    progress::ProgressCounter,
    scene, scene_options,
    schedule::{Budget, Event},
    shared_grid::choose_shared_grids,
    textures::TextureTable,
};
use crate::{
    BuildOptions,
    plan::{ConversionPlan, Failure, Model, Part, Repairs},
};

/// What a conversion wrote.
#[derive(Debug)]
pub struct Converted {
    /// The report. If it has failures, the scene lacks those parts.
    pub report: Report,
    /// How many of its geometries an earlier run had built.
    pub up_to_date: usize,
    /// How many of its textures an earlier run had built.
    pub textures_up_to_date: usize,
    /// The scene, which a shard does not write.
    pub scene: Option<SceneSummary>,
}

/// The fixed cost of a job, in triangles, for balancing shards.
const JOB_OVERHEAD: u64 = 500;

/// One part to convert. `index` counts over all parts of the plan, and `model` indexes its models.
struct Job<'a> {
    index: usize,
    model: usize,
    part: &'a Part,
}

/// Converts `plan` into `folder`, on the current thread pool. `on_progress` is called on this thread, as each
/// part ends and several times a second meanwhile.
///
/// A part that fails does not stop the others, and one of only degenerate triangles is skipped with a note. The options
/// that [`write_scene`](super::write_scene) last gave the folder's scene are applied again. An error leaves the
/// folder's report and scene as they were.
pub fn convert(
    mut plan: ConversionPlan,
    folder: &Path,
    options: &ConvertOptions,
    mut on_progress: impl FnMut(Progress),
) -> Result<Converted, ConvertError> {
    let budget = Budget { memory: options.memory, shared: plan.shared_bytes };
    if !options.split {
        joining::join(&mut plan, budget);
    }
    let jobs = jobs_of_shard(&plan, options.shard.unwrap_or(Shard::WHOLE));
    let counter = ProgressCounter::new(jobs.iter().map(|job| job.part.size.triangles));
    on_progress(counter.read(&plan.failures));
    if plan.models.is_empty() {
        return Err(ConvertError::NothingConverted(plan.failures));
    }
    check_limits(&plan).map_err(|cause| ConvertError::no_scene(folder, cause))?;

    let writer = options.shard.map_or("all".into(), |shard| shard.number().to_string());
    let folder = Folder::new(folder, &writer);
    let report_path = folder.path.join(Report::file_name(options.shard));
    let scene_path = options.shard.is_none().then(|| folder.path.join(Manifest::FILE_NAME));
    fs::create_dir_all(&folder.path).map_err(ConvertError::io(&folder.path))?;
    scene_path.iter().chain([&report_path]).try_for_each(|path| folder::check_replaceable(path))?;
    let saved_options = scene_options::load(&folder)?;
    let journal = Journal::open(&folder, &writer)?;
    folder.remove_partial_files()?;

    let mut textures = TextureTable::new(&plan, options, budget, || on_progress(counter.read(&[])));
    textures.read_alpha_maps(jobs.iter().map(|job| job.part), || on_progress(counter.read(&[])));
    let converter = PartConverter::new(&folder, &journal, &textures, options);
    let grids = choose_shared_grids(&plan.models, jobs.iter().map(|job| job.model), budget);
    let build_options: Vec<_> = plan.models.iter().map(|model| in_object_units(&options.build, model)).collect();
    let mut report = empty_report(&plan, options, &textures);
    let mut image_failures = BTreeMap::new();
    let mut repairs = Repairs::default();
    let (mut failures, mut degenerate, mut up_to_date) = (Vec::new(), BTreeMap::new(), 0);
    budget.run(
        jobs.iter()
            .map(|&Job { part, .. }| job_memory(part.size).max(textures.coverage_memory(part, load_memory(part.size))))
            .zip(0..),
        |job, reservation| {
            let Job { model, part, .. } = jobs[job];
            let advance = |triangles| counter.advance(job, triangles);
            converter.convert(&plan.models[model], part, grids[model], &build_options[model], reservation, &advance)
        },
        |event| {
            let mut failed = Vec::new();
            if let Event::Finished(number, result) = event {
                let job = &jobs[number];
                match result {
                    Ok(Outcome::Stored { containers, failures, skipped, repaired }) => {
                        let skipped = skipped.into_iter().map(|source| Failure::new(source, ALL_DEGENERATE));
                        degenerate.extend((0..).map(|within_part| (job.index, within_part)).zip(skipped));
                        failed = failures;
                        repairs.merge(&repaired);
                        for mut stored in containers {
                            up_to_date += usize::from(stored.up_to_date);
                            let materials = std::mem::take(&mut stored.materials);
                            let materials = textures.bind(materials, &stored.solid_slots, &mut image_failures);
                            let model = &plan.models[job.model];
                            report.geometries.push(describe(
                                job,
                                model,
                                stored,
                                materials,
                                options.world_from_source(),
                            ));
                        }
                    }
                    Ok(Outcome::Degenerate(cause)) => {
                        degenerate.insert((job.index, 0), Failure::new(&job.part.source, cause));
                    }
                    Ok(Outcome::WriteFailed(error)) => return Err(error),
                    Err(cause) => failed.push(Failure::new(&job.part.source, cause)),
                }
                counter.finish(number);
                failures.extend(failed.iter().map(|failure| (job.index, failure.clone())));
            }
            on_progress(counter.read(&failed));
            Ok(())
        },
    )?;
    failures.sort_by_key(|&(index, _)| index);
    report.failures.extend(failures.into_iter().map(|(_, failure)| failure));
    report.geometries.sort_by_key(|geometry| geometry.index);
    let parts = plan.models.iter().flat_map(|model| &model.parts);
    textures.complete_coverage(parts, |part| load_memory(part.size), || on_progress(counter.read(&[])));
    drop(plan);

    if report.geometries.is_empty() && options.shard.is_none() {
        let degenerate: Vec<_> = degenerate.into_values().collect();
        on_progress(counter.read(&degenerate));
        return Err(ConvertError::NothingConverted([report.failures, degenerate].concat()));
    }
    report.notes.extend(repairs.notes());
    report.notes.extend(degenerate.values().next().map(|Failure { source, .. }| {
        format!("geometries of only degenerate triangles skipped: {}; the first is {source}", degenerate.len())
    }));
    let flipped: u64 = report.geometries.iter().map(|geometry| geometry.build.flipped_triangles).sum();
    report.notes.extend((flipped > 0).then(|| format!("faces turned to agree with their neighbours: {flipped}")));
    let textures_up_to_date =
        textures.convert(&folder, &journal, &mut report, image_failures, |texels_done, texels| {
            on_progress(Progress { texels, texels_done, ..counter.read(&[]) });
        })?;
    let scene = scene_path.map(|path| scene::prepare(&[(&report_path, &report)], &saved_options, &path)).transpose()?;
    folder.write_sealed(&report_path, &folder::json(&report_path, &report)?)?;
    let scene = scene.map(|scene| scene.write(&folder)).transpose()?;
    Ok(Converted { report, up_to_date, textures_up_to_date, scene })
}

/// Checks that the scene fits a manifest's limits, before hours are spent on building it.
fn check_limits(plan: &ConversionPlan) -> Result<(), String> {
    let geometries: usize = plan.models.iter().map(|model| model.parts.len()).sum();
    let instances = plan.models.iter().map(|model| model.parts.len() * model.placements.len()).sum();
    let counts =
        [("geometries", geometries, Manifest::MAX_GEOMETRIES), ("instances", instances, Manifest::MAX_INSTANCES)];
    match counts.into_iter().find(|(_, count, limit)| count > limit) {
        Some((what, count, limit)) => Err(format!("{count} {what} are more than the limit of {limit} for a scene")),
        None => Ok(()),
    }
}

fn jobs_of_shard(plan: &ConversionPlan, shard: Shard) -> Vec<Job<'_>> {
    let parts = plan.models.iter().enumerate().flat_map(|(at, model)| model.parts.iter().map(move |part| (at, part)));
    let weights: Vec<u64> = parts.clone().map(|(_, part)| part.size.triangles.saturating_add(JOB_OVERHEAD)).collect();
    let owned = shard.owns(&weights);
    parts.enumerate().map(|(index, (model, part))| Job { index, model, part }).filter(|job| owned[job.index]).collect()
}

/// Converts the options' distances to object units, dividing by the largest scale of any placement.
fn in_object_units(options: &BuildOptions, model: &Model) -> BuildOptions {
    let stretches = model.placements.iter().map(|placement| vgeo_format::largest_stretch(&placement.world_from_object));
    let stretch = stretches.filter(|stretch| stretch.is_normal()).reduce(f64::max).unwrap_or(1.0);
    let mut options = *options;
    for distance in [&mut options.precision, &mut options.weld].into_iter().flatten() {
        *distance /= stretch;
    }
    options
}

fn empty_report(plan: &ConversionPlan, options: &ConvertOptions, textures: &TextureTable) -> Report {
    // Do not hash paths: they may differ between the machines that run the shards.
    let mut hash = Xxh3::new();
    hash.update(format!("{:?} {:?} {}", options.build, options.up, options.scale).as_bytes());
    hash.update(format!("{:?} {} {}", options.lighting, options.keep_alpha, textures.fingerprint()).as_bytes());
    for model in &plan.models {
        hash.update(model.name.as_bytes());
        model.parts.iter().for_each(|part| hash.update(bytemuck::bytes_of(&[part.size.triangles, part.size.vertices])));
        hash.update(&(model.placements.len() as u64).to_le_bytes());
    }
    let world_from_source = options.world_from_source();
    let point = |point: [f64; 3]| world_from_source.transform_point3(point.into()).into();
    Report {
        format: Report::FORMAT.into(),
        version: Report::VERSION,
        conversion: ContentId(hash.digest128()),
        shard: options.shard,
        camera: plan.camera.map(|camera| Camera { eye: point(camera.eye), at: point(camera.at), fov: camera.fov }),
        sun: plan.sun.map(|sun| (world_from_source.transform_vector3(sun.into()) / options.scale.abs()).into()),
        notes: plan.notes.clone(),
        failures: plan.failures.clone(),
        geometries: Vec::new(),
        textures: Vec::new(),
        image_failures: Vec::new(),
    }
}

fn describe(
    job: &Job,
    model: &Model,
    stored: Stored,
    materials: Vec<Material>,
    world_from_source: DAffine3,
) -> GeometryReport {
    let model_from_container = DAffine3::from_translation(stored.origin);
    let names = if job.part.members.len() > 1 { &job.part.members[..] } else { &[] };
    let mut members =
        Vec::from_iter(names.iter().map(|names| MemberReport { mesh: names.mesh.clone(), slots: vec![] }));
    for (slot, &member) in (0..=u16::MAX).zip(&stored.slot_members) {
        if let Some(member) = members.get_mut(member as usize) {
            member.slots.push(slot);
        }
    }
    let instances = model.placements.iter().enumerate().map(|(index, placement)| InstanceReport {
        member_nodes: names.iter().filter_map(|names| names.nodes.get(index).cloned()).collect(),
        node: placement.node.clone(),
        matrix: (world_from_source * placement.world_from_object * model_from_container).to_cols_array(),
    });
    GeometryReport {
        index: job.index,
        name: model.name.clone(),
        source: job.part.source.clone(),
        file: stored.file,
        content_id: stored.content_id,
        origin: stored.origin.into(),
        build: stored.report,
        materials,
        members,
        instances: instances.collect(),
    }
}
