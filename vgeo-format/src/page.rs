//! A stored page: for each group, its links to finer groups and then its encoded clusters.

use crate::{
    EncodedGroup, FormatError, Head, PageRecord,
    codec::GroupDecoder,
    error::require,
    gpu::{ClusterHeader, Link, PADDING_WORDS, pack, words_of},
    wire::{FieldReader, Put},
};

/// Appends a group to page `index`, given each cluster's link, and returns its length on the GPU in words.
pub(crate) fn put_group(
    out: &mut Vec<u8>,
    index: u32,
    group: &EncodedGroup,
    cluster_links: impl Iterator<Item = Option<Link>>,
) -> Option<u32> {
    let mut links: Vec<Link> = Vec::new();
    let mut link_numbers = Vec::new();
    for link in cluster_links {
        // Distinct links are numbered from 1, and 0 means that the cluster has none.
        let Some(link) = link else {
            link_numbers.put_varint(0);
            continue;
        };
        if let Some(known) = links.iter().position(|known| *known == link) {
            link_numbers.put_varint(known + 1);
        } else {
            links.push(link);
            link_numbers.put_varint(links.len());
        }
    }
    out.put_varint(links.len());
    for link in &links {
        out.put_varint(link.page - index);
        out.put_varint(link.group);
        out.put_lod(&link.lod());
    }
    if !links.is_empty() {
        out.put(&link_numbers);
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
    /// Checks and decodes a page. For any input, every count, index and offset in the result is in range.
    pub fn decode(&mut self, head: &Head, record: &PageRecord, stored: &[u8]) -> Result<Vec<u32>, FormatError> {
        /// A larger page gets a temporary decoder, because the scratch memory that it needs is outside the budgets.
        const MAX_RETAINED_CLUSTERS: u32 = 256;
        const WRONG_LENGTH: &str = "a page does not have its stated packed length";
        const HEADER_WORDS: u32 = words_of::<ClusterHeader>();
        record.extent.check(stored, "a page")?;
        let groups =
            if record.clusters() > MAX_RETAINED_CLUSTERS { &mut GroupDecoder::default() } else { &mut self.groups };
        let mut fields = FieldReader(stored);
        let words = record.vram_bytes as usize / 4;
        let mut page = Vec::with_capacity(words + PADDING_WORDS);
        page.resize((record.clusters() * HEADER_WORDS) as usize, 0);
        let mut header_at = 0;
        for group in &record.groups {
            let links_at = page.len() as u32;
            let links = fields.varint_up_to(group.clusters, "a group has more links than clusters")?;
            for _ in 0..links {
                let pages_ahead = fields.varint_up_to(head.page_count() - 1 - record.index, "a link names no page")?;
                let finer_group = fields.varint_up_to(u32::MAX, "a link names no group")?;
                page.extend(bytemuck::cast_slice::<_, u32>(&[Link::new(
                    &fields.lod()?,
                    record.index + pages_ahead,
                    finer_group,
                )]));
            }
            let link_numbers = (0..group.clusters)
                .map(|_| if links == 0 { Ok(0) } else { fields.varint_up_to(links, "a cluster names no link") })
                .collect::<Result<Vec<_>, _>>()?;

            let (channels, clusters) = groups.decode(&mut fields, &head.layout, &head.streams, group.clusters)?;
            for (cluster, link_number) in clusters.zip(link_numbers) {
                let mut header = pack(&head.layout, channels, &cluster, &mut page)?;
                require(page.len() <= words, WRONG_LENGTH)?;
                header.data -= header_at;
                header.link =
                    link_number.checked_sub(1).map_or(0, |link| links_at + link * words_of::<Link>() - header_at);
                header.layout |= u32::from(group.level) << 24;
                header.page = record.index;
                page[header_at as usize..][..HEADER_WORDS as usize].copy_from_slice(bytemuck::cast_slice(&[header]));
                header_at += HEADER_WORDS;
            }
        }
        fields.finish()?;
        require(page.len() == words, WRONG_LENGTH)?;
        Ok(page)
    }
}
