//! A stored page: for each group, its links to finer groups and then its encoded clusters.

use crate::{
    EncodedGroup, FormatError, Head, PageRecord,
    codec::GroupDecoder,
    error::require,
    gpu::{ClusterHeader, Link, SPARE_WORDS, pack, words_of},
    wire::{Fields, Put},
};

/// Appends a group to page `index`, given each cluster's link, and gives the words that it will take on the GPU.
pub(crate) fn put_group(
    out: &mut Vec<u8>,
    index: u32,
    group: &EncodedGroup,
    cluster_links: impl Iterator<Item = Option<Link>>,
) -> Option<u32> {
    let mut links: Vec<Link> = Vec::new();
    let mut choices = Vec::new();
    for link in cluster_links {
        choices.put_varint(link.map_or(0, |link| {
            1 + links.iter().position(|known| *known == link).unwrap_or_else(|| {
                links.push(link);
                links.len() - 1
            })
        }));
    }
    out.put_varint(links.len());
    for link in &links {
        out.put_varint(link.page - index);
        out.put_varint(link.group);
        out.put_lod(&link.lod());
    }
    if !links.is_empty() {
        out.put(&choices);
    }
    out.put(&group.bytes);
    Some(group.vram_words? + links.len() as u32 * words_of::<Link>())
}

/// Turns stored pages into the [GPU's layout](crate::gpu). It holds scratch memory, so keep one for each thread.
#[derive(Default)]
pub struct PageDecoder {
    groups: GroupDecoder,
}

impl PageDecoder {
    /// Checks and decodes a page. Whatever the bytes were, every count, index and offset in the result is in range.
    pub fn decode(&mut self, head: &Head, record: &PageRecord, stored: &[u8]) -> Result<Vec<u32>, FormatError> {
        const MISSIZED: &str = "a page does not decode to its stated length";
        const HEADER_WORDS: u32 = words_of::<ClusterHeader>();
        record.extent.check(stored, "a page")?;
        let mut fields = Fields(stored);
        let words = record.vram_bytes as usize / 4;
        let mut page = Vec::with_capacity(words + SPARE_WORDS);
        page.resize((record.clusters() * HEADER_WORDS) as usize, 0);
        let mut header_at = 0;
        for group in &record.groups {
            let links_at = page.len() as u32;
            let links = fields.up_to(group.clusters, "a group has more links than clusters")?;
            for _ in 0..links {
                let ahead = fields.up_to(head.page_count() - 1 - record.index, "a link names no page")?;
                let place = fields.up_to(u32::MAX, "a link names no group")?;
                page.extend(bytemuck::cast_slice::<_, u32>(&[Link::new(&fields.lod()?, record.index + ahead, place)]));
            }
            let choices = (0..group.clusters)
                .map(|_| if links == 0 { Ok(0) } else { fields.up_to(links, "a cluster names no link") })
                .collect::<Result<Vec<_>, _>>()?;

            let (channels, clusters) = self.groups.decode(&mut fields, &head.streams, group.clusters)?;
            for (cluster, choice) in clusters.zip(choices) {
                let mut header = pack(&head.layout, channels, &cluster, &mut page)?;
                require(page.len() <= words, MISSIZED)?;
                header.data -= header_at;
                header.link = choice.checked_sub(1).map_or(0, |link| links_at + link * words_of::<Link>() - header_at);
                header.layout |= u32::from(group.level) << 24;
                header.page = record.index;
                page[header_at as usize..][..HEADER_WORDS as usize].copy_from_slice(bytemuck::cast_slice(&[header]));
                header_at += HEADER_WORDS;
            }
        }
        fields.finish()?;
        require(page.len() == words, MISSIZED)?;
        Ok(page)
    }
}
