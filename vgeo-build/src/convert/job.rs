//! Converts one part to its container: load, recentre, build unless it is up to date, and store.

use std::mem::take;

use glam::DVec3;
use vgeo_format::{AlphaMode, ContentId, FORMAT_VERSION, Head};
use xxhash_rust::xxh3::Xxh3;

use super::{
    ConvertError, ConvertOptions,
    folder::{Folder, container_name},
    journal::Journal,
    regions::store_in_regions,
    schedule::{JobError, Reservation},
    shared_grid::SharedGrid,
    textures::{PartAlpha, TextureTable},
};
use crate::{
    BuildError, BuildOptions, BuildReport, Mesh,
    build::{build, build_with_hints},
    estimate_build_memory,
    hints::{BuildHints, SlotMaterial, Slots},
    plan::{Failure, LoadedPart, MaterialTable, MeshSize, Model, Part, Repairs, SourceMaterial},
    samples,
};

pub(super) const ALL_DEGENERATE: &str = "every triangle is degenerate";

/// Peak memory for loading: every attribute, with `f64` positions, held twice while lists are concatenated.
pub(super) fn load_memory(size: MeshSize) -> u64 {
    size.vertices.saturating_mul(64).saturating_add(size.triangles.saturating_mul(64))
}

/// Peak memory for loading and then building.
pub(super) fn job_memory(size: MeshSize) -> u64 {
    estimate_build_memory(size.triangles, size.vertices).max(load_memory(size))
}

/// The result of converting a part that loaded without error.
pub(super) enum Outcome {
    Stored {
        containers: Vec<Stored>,
        /// What of a merged part failed to load.
        failures: Vec<Failure>,
        /// The sources of what it left out as degenerate.
        skipped: Vec<String>,
        repaired: Repairs,
    },
    /// It has only degenerate triangles. Holds the message.
    Degenerate(String),
    /// The folder cannot be written, which ends the conversion.
    WriteFailed(ConvertError),
}

/// A container that is in the output folder.
pub(super) struct Stored {
    pub file: String,
    pub content_id: ContentId,
    /// The container's origin, in model space.
    pub origin: DVec3,
    pub materials: Vec<SourceMaterial>,
    /// The slots whose materials are masked or blended, and whose triangles are all solid.
    pub solid_slots: Vec<u16>,
    pub report: BuildReport,
    /// Whether an earlier run had built it.
    pub up_to_date: bool,
    pub slot_members: Vec<u32>,
}

/// What all containers of a part are built with.
struct PartSettings<'a> {
    name: &'a str,
    options: &'a BuildOptions,
    alpha: &'a PartAlpha<'a>,
    solid_slots: &'a [u16],
    may_flip: bool,
    on_progress: &'a (dyn Fn(u64) + Sync),
}

/// Why a mesh gave no container.
pub(super) enum Unstored {
    Build(BuildError),
    Write(ConvertError),
}

pub(super) struct PartConverter<'a> {
    folder: &'a Folder,
    journal: &'a Journal,
    textures: &'a TextureTable,
    /// Whether textures are converted. Without them, tangents and second UVs have no use.
    has_textures: bool,
    keep_alpha: bool,
    /// A hasher seeded with the builder's version. Every journal key starts from it.
    builder: Xxh3,
}

impl<'a> PartConverter<'a> {
    pub fn new(folder: &'a Folder, journal: &'a Journal, textures: &'a TextureTable, options: &ConvertOptions) -> Self {
        let mut builder = Xxh3::new();
        builder.update(format!("{} {FORMAT_VERSION}", env!("CARGO_PKG_VERSION")).as_bytes());
        // The version number misses changes between releases, so also hash the builder's output for a small sample.
        builder.update(
            &build(samples::torus(24, 12), &BuildOptions::default()).map(|built| built.bytes).unwrap_or_default(),
        );
        Self { folder, journal, textures, has_textures: options.textures, keep_alpha: options.keep_alpha, builder }
    }

    /// Converts one part. An error fails only this part.
    pub fn convert(
        &self,
        model: &Model,
        part: &Part,
        grid: Option<SharedGrid>,
        options: &BuildOptions,
        reservation: &mut Reservation,
        on_progress: &(dyn Fn(u64) + Sync),
    ) -> Result<Outcome, JobError> {
        let mut loaded = part.load()?;
        self.textures.add_coverage(part, &loaded);
        let (alpha, solid_slots) = self.classify(&mut loaded);
        let (failures, repaired) = (take(&mut loaded.failures), take(&mut loaded.repairs));
        let skipped = take(&mut loaded.degenerate);
        // If some parts of a merge failed and the rest is degenerate, report a failure instead of skipping it.
        let lost = failures.first().map(|lost| format!("the rest is degenerate, and this failed: {lost}"));
        let degenerate = |cause: String| match lost {
            Some(lost) => Err(JobError::Failed(lost)),
            None => Ok(Outcome::Degenerate(cause)),
        };
        if loaded.is_degenerate() {
            return degenerate(ALL_DEGENERATE.into());
        }
        reservation.grow_to(job_memory(loaded.size()))?;
        let (name, may_flip) = (&model.name, part.may_flip);
        let settings = PartSettings { name, options, alpha: &alpha, solid_slots: &solid_slots, may_flip, on_progress };
        let origin = grid.map_or_else(|| loaded.bounds(), |grid| grid.bounds).origin();
        let stored = match self.store(loaded, origin, grid.map(SharedGrid::precision), &settings) {
            Err(Unstored::Build(BuildError::PartTooSmall { .. })) => {
                // The builder has consumed the mesh, and splitting it takes copies.
                reservation.grow_to(job_memory(part.size).saturating_add(load_memory(part.size)))?;
                let mut whole = part.load()?;
                self.classify(&mut whole);
                store_in_regions(whole, |region, origin| self.store(region, origin, None, &settings))
            }
            stored => stored.map(|stored| vec![stored]),
        };
        match stored {
            Ok(containers) => Ok(Outcome::Stored { containers, failures, skipped, repaired }),
            Err(Unstored::Build(error @ BuildError::AllDegenerate { .. })) => degenerate(error.to_string()),
            Err(Unstored::Build(error)) => Err(error.into()),
            Err(Unstored::Write(error)) => Ok(Outcome::WriteFailed(error)),
        }
    }

    /// Drops what will not be drawn. Returns the part's alpha, and the slots whose materials become opaque.
    fn classify(&self, loaded: &mut LoadedPart) -> (PartAlpha<'a>, Vec<u16>) {
        if !self.has_textures {
            (loaded.mesh.tangents, loaded.mesh.second_uvs) = (Vec::new(), Vec::new());
        }
        let mut alpha = PartAlpha::new(&loaded.materials, self.textures);
        let solid_slots = if self.keep_alpha { Vec::new() } else { alpha.classify(loaded) };
        (alpha, solid_slots)
    }

    /// Builds one container, unless it is up to date, and stores it.
    fn store(
        &self,
        mut loaded: LoadedPart,
        origin: DVec3,
        default_precision: Option<f64>,
        settings: &PartSettings,
    ) -> Result<Stored, Unstored> {
        let &PartSettings { name, options, alpha, solid_slots, may_flip, on_progress } = settings;
        let residuals = loaded.recentre(origin);
        let opacity = |layout: &_, corners| alpha.opacity(layout, corners);
        let image_sides = self.textures.image_sides(&loaded.materials);
        let slots = slot_materials(&loaded.materials, solid_slots);
        let settings = (options, image_sides, alpha.fingerprint(), &slots, default_precision, may_flip);
        let key = self.key(&loaded.mesh, &residuals, &format!("{settings:?}"));
        let opacity = if alpha.is_opaque() { None } else { Some(&opacity as _) };
        let hints = BuildHints {
            image_sides,
            opacity,
            slots: Slots(&slots),
            residuals: &residuals,
            default_precision,
            may_flip,
        };
        let (bytes, report, found_in) = match self.journal.find(key) {
            Some((entry, bytes)) => (bytes, entry.report, Some(entry.file)),
            None => {
                let built = build_with_hints(loaded.mesh, options, hints, on_progress).map_err(Unstored::Build)?;
                (built.bytes, built.report, None)
            }
        };
        let content_id = Head::parse(&bytes).map_err(|error| Unstored::Build(error.into()))?.content_id;
        let file = container_name(name, content_id);
        let known = self.journal.wrote_earlier(&file);
        if found_in.as_ref() != Some(&file) {
            let is_ours = |found: &[u8]| known || Head::parse(found).is_ok_and(|head| head.content_id == content_id);
            self.folder.store(&file, &bytes, is_ours).map_err(Unstored::Write)?;
        }
        if found_in.is_none() || !known {
            self.journal.record(key, &file, &bytes, &report).map_err(Unstored::Write)?;
        }
        Ok(Stored {
            file,
            content_id,
            origin,
            materials: loaded.materials,
            solid_slots: solid_slots.to_vec(),
            report,
            up_to_date: known && found_in.is_some(),
            slot_members: loaded.slot_members,
        })
    }

    /// `settings` describes the builder's other inputs.
    fn key(&self, mesh: &Mesh, residuals: &[[f32; 3]], settings: &str) -> ContentId {
        use bytemuck::cast_slice as bytes;
        let Mesh { positions, normals, uvs, second_uvs, tangents, colors, triangles, slots } = mesh;
        let mut hash = self.builder.clone();
        for list in [
            settings.as_bytes(),
            bytes(positions),
            bytes(residuals),
            bytes(normals),
            bytes(uvs),
            bytes(second_uvs),
            bytes(tangents),
            bytes(colors),
            bytes(triangles),
            bytes(slots),
        ] {
            hash.update(&(list.len() as u64).to_le_bytes());
            hash.update(list);
        }
        ContentId(hash.digest128())
    }
}

fn slot_materials(materials: &[SourceMaterial], solid_slots: &[u16]) -> Vec<SlotMaterial> {
    let mut table = MaterialTable::default();
    let describe = |(slot, material): (usize, &SourceMaterial)| SlotMaterial {
        id: table.index_of(material),
        is_opaque: material.transmission == 0.0
            && (material.alpha_mode == AlphaMode::Opaque || solid_slots.contains(&(slot as u16))),
        is_double_sided: material.double_sided,
    };
    materials.iter().enumerate().map(describe).collect()
}
