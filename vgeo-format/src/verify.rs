//! Checks what streaming does not: that a container's pages agree with one another and form a valid DAG.

use std::collections::BTreeSet;

use crate::{Cluster, Container, FormatError, GridBox, Level, PageDecoder, error::require, gpu::ClusterHeader};

impl Container {
    /// Decodes every page, and checks its checksum, its structure and the DAG's invariants.
    pub fn verify(&self) -> Result<(), FormatError> {
        let (head, pages) = (self.head(), self.pages());
        let mut decoder = PageDecoder::default();
        let mut levels = vec![Level::default(); head.levels.len()];
        let mut reached = BTreeSet::from([(0, 0)]);
        for page in pages {
            let words = self.decode_page(&mut decoder, page)?;
            let mut clusters = 0..;
            for (group_index, group) in (0..).zip(&page.groups) {
                require(reached.remove(&(page.index, group_index)), "a group cannot be reached from the root")?;
                require(head.bounds.contains(group.bounds), "a group leaves the container's box")?;
                let level =
                    levels.get_mut(usize::from(group.level)).ok_or(FormatError::Malformed("a level is not listed"))?;
                level.groups += 1;
                level.clusters += group.clusters;
                for index in clusters.by_ref().take(group.clusters as usize) {
                    let cluster = Cluster::unpack(&words, index);
                    level.triangles += cluster.triangles.len() as u64;
                    let bounds = GridBox::around(cluster.vertices.iter().map(|vertex| vertex.position));
                    require(group.bounds.contains(bounds), "a cluster leaves its group's box")?;

                    let Some(link) = ClusterHeader::link_of(&words, index) else { continue };
                    let finer_page = &pages[link.page as usize];
                    let finer = finer_page
                        .groups
                        .get(link.group as usize)
                        .ok_or(FormatError::Malformed("a link names no group"))?;
                    require(finer.lod == link.lod(), "a link disagrees with its group")?;
                    require(finer.level < group.level, "a link does not lead to a finer level")?;
                    require(group.lod.encloses(&finer.lod), "errors or spheres do not nest")?;
                    require(
                        link.page == page.index || finer_page.parents.contains(&page.index),
                        "a page omits a parent",
                    )?;
                    level.error = level.error.max(finer.lod.error);
                    reached.insert((link.page, link.group));
                }
            }
        }
        require(reached.is_empty(), "a link leads backward")?;
        require(levels == head.levels, "the level table disagrees with the pages")
    }
}
