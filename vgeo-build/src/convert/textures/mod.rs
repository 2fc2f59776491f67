//! The textures of a conversion.
//!
//! They are planned before any mesh is built, and built after all are, because only then is it known which of their
//! texels the scene uses. Each belongs to one shard.

mod alpha_map;
mod job;
mod part_alpha;
mod pixels;
mod table;
mod usage;

use std::collections::{BTreeMap, HashSet};

use self::job::{ImageConverter, Outcome};
pub(super) use self::{part_alpha::PartAlpha, table::TextureTable};
use super::{
    error::ConvertError,
    folder::Folder,
    journal::Journal,
    progress::ProgressCounter,
    report::{Report, TextureReport},
    schedule::Event,
};
use crate::plan::Failure;

impl TextureTable {
    /// Builds this shard's textures, and lists them in `report`, which must already list the geometries. It returns how
    /// many were up to date.
    ///
    /// `failures` are those that [`bind`](Self::bind) found. `on_progress` gets the texels done, and all of them.
    pub fn convert(
        mut self,
        folder: &Folder,
        journal: &Journal,
        report: &mut Report,
        mut failures: BTreeMap<String, String>,
        mut on_progress: impl FnMut(u64, u64),
    ) -> Result<usize, ConvertError> {
        let jobs = self.needed_textures(report);
        let counter = ProgressCounter::new(jobs.iter().map(|&index| self.textures[index].texels()));
        let converter = (!jobs.is_empty()).then(|| ImageConverter::new(folder, journal));
        let mut up_to_date_count = 0;
        self.budget.run(
            jobs.iter().map(|&index| self.textures[index].memory()).zip(0..),
            |job, _| {
                let converter = converter.as_ref().expect("there is a job");
                converter.convert(&self.textures[jobs[job]], &|texels| counter.advance(job, texels))
            },
            |event| {
                if let Event::Finished(job, result) = event {
                    let image = &self.textures[jobs[job]].source.image;
                    match result {
                        Ok(Outcome::Stored { mut entry, up_to_date }) => {
                            up_to_date_count += usize::from(up_to_date);
                            entry.name = image.name().into();
                            report.textures.push(TextureReport {
                                index: jobs[job] as u32,
                                source: image.source().into(),
                                entry,
                            });
                        }
                        Ok(Outcome::WriteFailed(error)) => return Err(error),
                        Err(cause) => {
                            // As a colour and as data it may fail in two ways. Keep the same one in every run.
                            let kept = failures.entry(image.source().into()).or_insert_with(|| cause.clone());
                            *kept = cause.min(kept.clone());
                        }
                    }
                    counter.finish(job);
                }
                on_progress(counter.done(), counter.total());
                Ok(())
            },
        )?;
        report.textures.sort_by_key(|texture| texture.index);
        failures.append(&mut self.failures);
        report.image_failures = failures.into_iter().map(|(source, cause)| Failure { source, cause }).collect();
        let note = |file| format!("this image lies outside its model's folder, and is now part of the scene: {file}");
        report.notes.extend(self.outside_files.iter().map(note));
        Ok(up_to_date_count)
    }

    /// This shard's textures that some geometry uses. A shard cannot see the others' geometries, and goes by coverage.
    fn needed_textures(&self, report: &Report) -> Vec<usize> {
        let materials = report.geometries.iter().flat_map(|geometry| &geometry.materials);
        let bound: HashSet<u32> =
            materials.flat_map(|material| material.textures.values()).map(|binding| binding.texture).collect();
        let is_needed = |&index: &usize| {
            let texture = &self.textures[index];
            texture.is_owned
                && texture.coverage().is_some()
                && (report.shard.is_some() || bound.contains(&(index as u32)))
        };
        (0..self.textures.len()).filter(is_needed).collect()
    }
}
