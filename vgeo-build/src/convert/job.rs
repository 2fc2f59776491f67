//! One part's way to its container: load, recentre, build unless that is done already, store.

use glam::DVec3;
use vgeo_format::{ContentId, FORMAT_VERSION, Head, Material};
use xxhash_rust::xxh3::Xxh3;

use super::{
    ConvertError,
    folder::{Folder, container_name},
    journal::Journal,
    schedule::{Reservation, Stop},
};
use crate::{
    BuildError, BuildOptions, BuildReport, Mesh, build, build_with_progress, default_precision, estimate_build_memory,
    plan::{Bounds, Failure, MeshSize, Model, Part},
    samples,
};

/// The most that loading takes: every attribute with `f64` positions, twice over while lists are joined.
pub(super) fn load_memory(size: MeshSize) -> u64 {
    size.vertices.saturating_mul(64).saturating_add(size.triangles.saturating_mul(64))
}

/// The most that loading and then building take.
pub(super) fn job_memory(size: MeshSize) -> u64 {
    estimate_build_memory(size.triangles, size.vertices).max(load_memory(size))
}

/// What the parts of a model must agree on, so that a vertex that they share decodes alike in all.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    bounds: Bounds,
    precision: f64,
}

impl Frame {
    /// What `part` would choose alone. A degenerate part has no say: it would ask for the finest grid there is.
    pub fn of(part: &Part) -> Result<Option<Self>, Stop> {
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

    /// The finest of the parts' precisions, but none so fine that the grid would not reach the farthest part.
    fn precision(self) -> f64 {
        let origin = self.bounds.origin();
        let reach = (self.bounds.min - origin).abs().max((self.bounds.max - origin).abs()).max_element();
        self.precision.max(reach / f64::from(1 << 26))
    }
}

/// What became of a sound part.
pub(super) enum Made {
    Stored(Box<Stored>),
    /// It has nothing to draw, for this reason.
    Degenerate(String),
    /// The folder cannot be written, which ends the conversion.
    Unstorable(ConvertError),
}

/// A container in the folder.
pub(super) struct Stored {
    pub file: String,
    pub content_id: ContentId,
    /// Where its own origin lies in the model.
    pub origin: DVec3,
    pub materials: Vec<Material>,
    pub report: BuildReport,
    /// Whether an earlier run had built it.
    pub up_to_date: bool,
    pub failures: Vec<Failure>,
}

pub(super) struct Workshop<'a> {
    folder: &'a Folder,
    journal: Journal,
    /// Has hashed what tells this builder from others.
    builder: Xxh3,
}

impl<'a> Workshop<'a> {
    pub fn new(folder: &'a Folder, journal: Journal) -> Self {
        let mut builder = Xxh3::new();
        builder.update(format!("{} {FORMAT_VERSION}", env!("CARGO_PKG_VERSION")).as_bytes());
        // Between releases the version stands still while the builder changes; what it makes of a sample does not.
        builder.update(
            &build(samples::torus(24, 12), &BuildOptions::default()).map(|built| built.bytes).unwrap_or_default(),
        );
        Self { folder, journal, builder }
    }

    /// An error costs only this part.
    pub fn make(
        &self,
        model: &Model,
        part: &Part,
        frame: Option<Frame>,
        options: &BuildOptions,
        reservation: &mut Reservation,
        on_progress: &(dyn Fn(u64) + Sync),
    ) -> Result<Made, Stop> {
        let mut loaded = part.load()?;
        // What is left of a merge that lost pieces is not skipped quietly.
        let lost = loaded.failures.first().map(|lost| format!("the rest is degenerate, and this failed: {lost}"));
        let degenerate = |cause: String| lost.map_or(Ok(Made::Degenerate(cause)), |lost| Err(Stop::Failed(lost)));
        if loaded.is_degenerate() {
            return degenerate("every triangle is degenerate".into());
        }
        reservation.grow_to(job_memory(loaded.size()))?;
        let origin = frame.map_or_else(|| loaded.bounds(), |frame| frame.bounds).origin();
        loaded.recentre(origin);
        let mut options = *options;
        options.precision = options.precision.or(frame.map(Frame::precision));

        let key = self.key(&loaded.mesh, &options);
        let (bytes, report, found_in) = match self.journal.find(key) {
            Some((entry, bytes)) => (bytes, entry.report, Some(entry.file)),
            None => match build_with_progress(loaded.mesh, &options, on_progress) {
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
            return Ok(Made::Unstorable(error));
        }
        Ok(Made::Stored(Box::new(Stored {
            file,
            content_id,
            origin,
            materials: loaded.materials,
            report,
            up_to_date: known && found_in.is_some(),
            failures: loaded.failures,
        })))
    }

    fn key(&self, mesh: &Mesh, options: &BuildOptions) -> ContentId {
        use bytemuck::cast_slice as bytes;
        let Mesh { positions, normals, uvs, colors, triangles, slots } = mesh;
        let options = format!("{options:?}");
        let mut hash = self.builder.clone();
        for list in [
            options.as_bytes(),
            bytes(positions),
            bytes(normals),
            bytes(uvs),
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
