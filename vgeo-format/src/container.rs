//! A whole container in memory, and cut selection on the CPU, which is the reference for the GPU's.

use bytes::Bytes;

use crate::{
    Cluster, Extent, FormatError, GroupRecord, Head, Lod, PageDecoder, PageRecord,
    gpu::{ClusterHeader, Entry, RootHeader, words_of},
};

/// A container whose head and hierarchy are read. Pages are decoded on demand.
#[derive(Clone, Debug)]
pub struct Container {
    bytes: Bytes,
    head: Head,
    pages: Vec<PageRecord>,
}

/// Identifies a cluster within its container.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct ClusterId {
    /// Its page.
    pub page: u32,
    /// Its index among that page's clusters.
    pub index: u32,
}

impl Container {
    /// Checks and reads the head and the hierarchy.
    pub fn parse(bytes: Bytes) -> Result<Self, FormatError> {
        let head = Head::parse(&bytes)?;
        head.check_length(bytes.len() as u64)?;
        let mut container = Self { bytes, pages: vec![head.root.clone()], head };
        for piece in &container.head.pieces {
            let pages = piece.decode(container.stored(&piece.extent))?;
            container.pages.extend(pages);
        }
        Ok(container)
    }

    /// Its head.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// All its pages' records.
    pub fn pages(&self) -> &[PageRecord] {
        &self.pages
    }

    /// All its groups' records, coarse to fine.
    pub fn groups(&self) -> impl Iterator<Item = &GroupRecord> + Clone {
        self.pages.iter().flat_map(|page| &page.groups)
    }

    /// The bytes that all its pages and hierarchy take on the GPU.
    pub fn vram_bytes(&self) -> u64 {
        let entries = (self.groups().count() + self.head.pieces.len()) as u64;
        self.pages.iter().map(|page| u64::from(page.vram_bytes)).sum::<u64>()
            + 4 * (entries * u64::from(words_of::<Entry>()) + u64::from(words_of::<RootHeader>()))
    }

    fn stored(&self, extent: &Extent) -> &[u8] {
        &self.bytes[extent.offset as usize..][..extent.length as usize]
    }

    /// Decodes one of [`Container::pages`] into the GPU's layout.
    pub fn decode_page(&self, decoder: &mut PageDecoder, page: &PageRecord) -> Result<Vec<u32>, FormatError> {
        decoder.decode(&self.head, page, self.stored(&page.extent))
    }

    /// The coarsest cut that is within `error` of the source, in object units.
    pub fn cut_within(&self, error: f32) -> Result<Vec<Cluster>, FormatError> {
        self.cut(|lod| lod.error > error)
    }

    /// The cut that refines every group whose simplified version is `too_coarse`. The test must be monotonic: if it is
    /// true for a [`Lod`], it must be true for every `Lod` that encloses that one.
    pub fn cut(&self, too_coarse: impl Fn(&Lod) -> bool) -> Result<Vec<Cluster>, FormatError> {
        Ok(self.cut_resident(too_coarse, |_| true)?.into_iter().map(|(_, cluster)| cluster).collect())
    }

    /// Like [`Self::cut`], but uses only pages that are `resident`. A resident page's parents must be resident too.
    pub fn cut_resident(
        &self,
        too_coarse: impl Fn(&Lod) -> bool,
        resident: impl Fn(u32) -> bool,
    ) -> Result<Vec<(ClusterId, Cluster)>, FormatError> {
        let refines =
            |page: u32, lod: &Lod| (page == 0 || resident(page)) && (lod.error == Lod::ROOT_ERROR || too_coarse(lod));
        let mut decoder = PageDecoder::default();
        let mut cut = Vec::new();
        for page in self.pages.iter().filter(|page| page.groups.iter().any(|group| refines(page.index, &group.lod))) {
            let words = self.decode_page(&mut decoder, page)?;
            let owners = page.groups.iter().flat_map(|group| std::iter::repeat_n(group, group.clusters as usize));
            for (index, group) in owners.enumerate() {
                let link = ClusterHeader::link_of(&words, index);
                if refines(page.index, &group.lod) && !link.is_some_and(|link| refines(link.page, &link.lod())) {
                    cut.push((ClusterId { page: page.index, index: index as u32 }, Cluster::unpack(&words, index)));
                }
            }
        }
        Ok(cut)
    }
}
