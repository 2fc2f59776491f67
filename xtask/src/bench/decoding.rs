//! Page decoding on one core.

use std::{hint::black_box, time::Instant};

use vgeo_render::format::{Container, PageDecoder};

use crate::{
    Options,
    table::{Table, median},
};

const ROUNDS: usize = 15;

pub fn run(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    for (name, mesh) in options.meshes()? {
        let container = Container::parse(vgeo_build::build(mesh, &Default::default())?.bytes.into())?;
        let triangles: u64 = container.head().levels.iter().map(|level| level.triangles).sum();
        let mut decoder = PageDecoder::default();
        let mut rates = Vec::new();
        for _ in 0..ROUNDS {
            let start = Instant::now();
            for page in container.pages() {
                black_box(container.decode_page(&mut decoder, page)?);
            }
            rates.push(triangles as f64 * 1e-6 / start.elapsed().as_secs_f64());
        }
        table.row(format_args!("decoding, {name}"), format_args!("{:.1}M stored triangles a second", median(rates)));
    }
    Ok(())
}
