//! Applies changes to a pool and a table in memory, and takes the cut from those alone, as the shaders do.

use std::{
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use glam::Vec3;
use vgeo_build::accuracy::{Triangle, cut_triangles, open_edges};
use vgeo_format::{
    Cluster,
    gpu::{ClusterHeader, Entry, Link, RootHeader, words_of},
    source::{ByteSource, Bytes, MemorySource},
};
use vgeo_residency::{Budgets, GeometryId, GeometryState, Residency, TextureId, Want};

pub const AMPLE: Budgets = Budgets { ram_bytes: 64 << 20, vram_bytes: 16 << 20 };
pub const NEAR: Vec3 = Vec3::new(0.0, 0.3, 1.4);

/// Closed meshes about a metre in radius, with small pages.
pub static CONTAINERS: LazyLock<[Bytes; 3]> = LazyLock::new(|| {
    use vgeo_build::samples::{rock, torus};
    let options = vgeo_build::BuildOptions { page_bytes: 1024, ..Default::default() };
    [rock(150_000, 1), rock(30_000, 2), torus(120, 60)]
        .map(|mesh| vgeo_build::build(mesh, &options).unwrap().bytes.into())
});

pub fn in_memory(index: usize) -> Arc<dyn ByteSource> {
    Arc::new(MemorySource::new(format!("container {index}"), CONTAINERS[index].clone()))
}

pub struct Machine {
    pub residency: Residency,
    /// All at the origin.
    pub geometries: Vec<GeometryId>,
    pool: Vec<u32>,
    pub(crate) table: Vec<u32>,
    /// Each with its index in `TEXTURES`.
    pub textures: Vec<(TextureId, usize)>,
    pub(crate) atlas: Vec<Vec<u8>>,
    last_eye: Vec3,
}

/// One frame's cut of each open geometry.
pub type Cuts = Vec<Vec<Triangle>>;

impl Machine {
    /// Pixels per radian over τ.
    const SHARPNESS: f32 = 250.0;

    pub fn new(budgets: Budgets, sources: impl IntoIterator<Item = Arc<dyn ByteSource>>) -> Self {
        let mut residency = Residency::new(budgets);
        let geometries = sources.into_iter().map(|source| residency.open(source.into())).collect();
        Self {
            residency,
            geometries,
            pool: Vec::new(),
            table: Vec::new(),
            textures: Vec::new(),
            atlas: Vec::new(),
            last_eye: Vec3::NAN,
        }
    }

    pub(crate) fn apply_changes(&mut self) {
        let mut changes = self.residency.update();
        self.apply_atlas_changes(&mut changes);
        if let Some(rebuild) = changes.rebuild {
            let old = std::mem::replace(&mut self.pool, vec![0; rebuild.pool_bytes as usize / 4]);
            for kept in rebuild.moves {
                self.pool[kept.to as usize..][..kept.words as usize]
                    .copy_from_slice(&old[kept.from as usize..][..kept.words as usize]);
            }
        }
        for upload in changes.uploads {
            self.pool[upload.address as usize..][..upload.words.len()].copy_from_slice(&upload.words);
        }
        self.table.resize(self.residency.table_length() as usize, 0);
        for (id, address) in changes.table {
            self.table[id as usize] = address;
        }
        let (stats, budgets) = (self.residency.stats(), self.residency.budgets());
        assert!(
            stats.ram_bytes <= budgets.ram_bytes && stats.vram_bytes <= budgets.vram_bytes,
            "{stats:?} {budgets:?}"
        );
    }

    fn read<T: bytemuck::Pod>(&self, address: u32) -> T {
        bytemuck::cast_slice(&self.pool[address as usize..][..words_of::<T>() as usize])[0]
    }

    fn visit(&self, eye: Vec3, first_block: u32, address: u32, wants: &mut Vec<Want>, cut: &mut Vec<Cluster>) {
        let projected = |sphere: [f32; 4], error: f32| {
            error * Self::SHARPNESS / (eye.distance(Vec3::from_slice(&sphere)) - sphere[3]).max(0.05)
        };
        let entry: Entry = self.read(address);
        let (priority, id) = (projected(entry.sphere, entry.error), first_block + entry.block);
        if priority <= 1.0 {
            return;
        }
        wants.extend((entry.block != 0).then_some(Want { block: id, priority }));
        let block = self.table[id as usize];
        for child in 0..if block == 0 { 0 } else { entry.count } {
            if entry.is_group == 0 {
                self.visit(eye, first_block, block + child * words_of::<Entry>(), wants, cut);
                continue;
            }
            let cluster = block + entry.offset + child * words_of::<ClusterHeader>();
            let link = Some(self.read::<ClusterHeader>(cluster).link)
                .filter(|&link| link != 0)
                .map(|link| self.read::<Link>(cluster + link));
            if !link.is_some_and(|link| {
                projected(link.sphere, link.error) > 1.0 && self.table[(first_block + link.page) as usize] != 0
            }) {
                cut.push(Cluster::unpack(&self.pool[cluster as usize..], 0));
            }
        }
    }

    /// One frame, which must keep to the budgets and give closed cuts.
    pub fn frame(&mut self, eye: Vec3) -> Cuts {
        self.apply_changes();
        let (mut wants, mut cuts) = (Vec::new(), Vec::new());
        for &id in &self.geometries {
            let Some(GeometryState::Open { head, first_block }) = self.residency.state(id) else { continue };
            let (root, mut cut) = (self.table[first_block as usize], Vec::new());
            for entry in 0..self.read::<RootHeader>(root).entries {
                self.visit(
                    eye,
                    first_block,
                    root + words_of::<RootHeader>() + entry * words_of::<Entry>(),
                    &mut wants,
                    &mut cut,
                );
            }
            let triangles = cut_triangles(&head.layout, &cut);
            assert!(!triangles.is_empty() && open_edges(&triangles) == 0, "the cut is not closed");
            cuts.push(triangles);
        }
        self.visit_textures(eye, &mut wants);
        // The GPU lists a block once, with its highest priority.
        wants.sort_by(|a, b| a.block.cmp(&b.block).then(b.priority.total_cmp(&a.priority)));
        wants.dedup_by_key(|want| want.block);
        self.residency.report(&wants, std::mem::replace(&mut self.last_eye, eye) == eye);
        cuts
    }

    pub fn run_until(&mut self, eye: Vec3, is_done: impl Fn(&Residency) -> bool) -> Cuts {
        let start = Instant::now();
        let mut quiet_frames = 0;
        loop {
            let cuts = self.frame(eye);
            quiet_frames = if is_done(&self.residency) { quiet_frames + 1 } else { 0 };
            if quiet_frames == 6 {
                return cuts;
            }
            assert!(start.elapsed() < Duration::from_secs(120), "it never ends: {:?}", self.residency.stats());
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn settle(&mut self, eye: Vec3) -> Cuts {
        self.run_until(eye, |residency| {
            let stats = residency.stats();
            stats.pending + stats.opening + stats.failed_pages + stats.failed_tiles + stats.failed_geometries == 0
                && residency.is_idle()
        })
    }
}

/// A path that swoops between touching the meshes and five metres away.
pub fn flight(frame: u32) -> Vec3 {
    let time = frame as f32 * 0.13;
    Vec3::new(time.cos(), (0.7 * time).sin(), time.sin()).normalize() * (3.2 + 2.0 * (1.3 * time).sin())
}
