//! Converts one part to a container: load, recentre, build unless it is up to date, and store.

use glam::DVec3;
use vgeo_format::{ContentId, FORMAT_VERSION, Head};
use xxhash_rust::xxh3::Xxh3;

use super::{
    ConvertError, ConvertOptions,
    folder::{Folder, container_name},
    journal::Journal,
    schedule::{JobError, Reservation},
    textures::{PartAlpha, TextureTable},
};
use crate::{
    BuildError, BuildOptions, BuildReport, Mesh,
    build::{build, build_with_hints},
    default_precision, estimate_build_memory,
    hints::MaterialHints,
    plan::{Bounds, Failure, MeshSize, Model, Part, Repairs, SourceMaterial},
    samples,
};

/// Peak memory for loading: every attribute, with `f64` positions, held twice while lists are concatenated.
pub(super) fn load_memory(size: MeshSize) -> u64 {
    size.vertices.saturating_mul(64).saturating_add(size.triangles.saturating_mul(64))
}

/// Peak memory for loading and then building.
pub(super) fn job_memory(size: MeshSize) -> u64 {
    estimate_build_memory(size.triangles, size.vertices).max(load_memory(size))
}

/// The bounds and precision that fix one origin and grid for all parts of a model, so that a shared vertex decodes to
/// the same position in each.
#[derive(Clone, Copy)]
pub(super) struct SharedGrid {
    bounds: Bounds,
    precision: f64,
}

impl SharedGrid {
    /// The grid that `part` would get on its own. `None` for a degenerate part, which would force the finest possible
    /// grid on the others.
    pub fn of(part: &Part) -> Result<Option<Self>, JobError> {
        let mut loaded = part.load()?;
        if loaded.is_degenerate() {
            return Ok(None);
        }
        let bounds = loaded.bounds();
        loaded.recentre(bounds.origin());
        Ok(Some(Self { bounds, precision: default_precision(&loaded.mesh) }))
    }

    pub fn union(self, other: Self) -> Self {
        Self { bounds: self.bounds.union(other.bounds), precision: self.precision.min(other.precision) }
    }

    /// The finest of the parts' precisions, limited so that the grid still reaches the farthest part.
    fn precision(self) -> f64 {
        let origin = self.bounds.origin();
        let reach = (self.bounds.min - origin).abs().max((self.bounds.max - origin).abs()).max_element();
        self.precision.max(reach / f64::from(1 << 26))
    }
}

/// The result of converting a part that loaded without error.
pub(super) enum Outcome {
    Stored(Box<Stored>),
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
    pub failures: Vec<Failure>,
    pub repairs: Repairs,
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
        if !self.has_textures {
            (loaded.mesh.tangents, loaded.mesh.second_uvs) = (Vec::new(), Vec::new());
        }
        let mut alpha = PartAlpha::new(&loaded.materials, self.textures);
        let solid_slots = if self.keep_alpha { Vec::new() } else { alpha.classify(&mut loaded) };
        // If some parts of a merge failed and the rest is degenerate, report a failure instead of skipping it.
        let lost = loaded.failures.first().map(|lost| format!("the rest is degenerate, and this failed: {lost}"));
        let degenerate = |cause: String| match lost {
            Some(lost) => Err(JobError::Failed(lost)),
            None => Ok(Outcome::Degenerate(cause)),
        };
        if loaded.is_degenerate() {
            return degenerate("every triangle is degenerate".into());
        }
        reservation.grow_to(job_memory(loaded.size()))?;
        let origin = grid.map_or_else(|| loaded.bounds(), |grid| grid.bounds).origin();
        loaded.recentre(origin);
        let mut options = *options;
        options.precision = options.precision.or(grid.map(SharedGrid::precision));

        let opacity = |layout: &_, corners| alpha.opacity(layout, corners);
        let image_sides = self.textures.image_sides(&loaded.materials);
        let hints = MaterialHints { image_sides, opacity: if alpha.is_opaque() { None } else { Some(&opacity) } };
        let key = self.key(&loaded.mesh, &format!("{options:?} {image_sides:?} {}", alpha.fingerprint()));
        let (bytes, report, found_in) = match self.journal.find(key) {
            Some((entry, bytes)) => (bytes, entry.report, Some(entry.file)),
            None => match build_with_hints(loaded.mesh, &options, hints, on_progress) {
                Err(error @ BuildError::AllDegenerate { .. }) => return degenerate(error.to_string()),
                built => built.map(|built| (built.bytes, built.report, None))?,
            },
        };
        let content_id = Head::parse(&bytes)?.content_id;
        let file = container_name(&model.name, content_id);
        let known = self.journal.wrote_earlier(&file);
        let store = || {
            if found_in.as_ref() != Some(&file) {
                let is_ours =
                    |found: &[u8]| known || Head::parse(found).is_ok_and(|head| head.content_id == content_id);
                self.folder.store(&file, &bytes, is_ours)?;
            }
            if found_in.is_none() || !known { self.journal.record(key, &file, &bytes, &report) } else { Ok(()) }
        };
        if let Err(error) = store() {
            return Ok(Outcome::WriteFailed(error));
        }
        Ok(Outcome::Stored(Box::new(Stored {
            file,
            content_id,
            origin,
            materials: loaded.materials,
            solid_slots,
            report,
            up_to_date: known && found_in.is_some(),
            failures: loaded.failures,
            repairs: loaded.repairs,
        })))
    }

    /// `settings` describes the builder's other inputs.
    fn key(&self, mesh: &Mesh, settings: &str) -> ContentId {
        use bytemuck::cast_slice as bytes;
        let Mesh { positions, normals, uvs, second_uvs, tangents, colors, triangles, slots } = mesh;
        let mut hash = self.builder.clone();
        for list in [
            settings.as_bytes(),
            bytes(positions),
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
