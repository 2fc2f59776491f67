//! Camera links. The options of any accepted link can be written as a link and read back unchanged.

#![no_main]

use vgeo_viewer::{
    Options,
    link::{self, Audience, Link},
};

const SEEDS: [&str; 3] = [
    "vgeo:?scene=town/scene.json&eye=1,2.5,-3e4&at=0,0,0&fov=45&tau=0.5&no-taa&freeze=0&catch=0.001",
    "https://a.test/b/index.html?scene=c.vgeo&vram=64MiB&ram=1GB&size=640x480&raster=compute32&cull=none#top",
    "http://me:word@a.test/c.vgeo?key=a%2Fb&tau=2&side=back&mirrored=tint&sun=0,1,0&colors=normals&up=z",
];

fn read(text: &str) -> Option<Options> {
    Link::parse(text).ok()??.options().ok()
}

libfuzzer_sys::fuzz_target!(init: vgeo_fuzz::write_seeds("link", SEEDS), |text: &str| {
    let Some(options) = read(text) else { return };
    let is_remote = |text: &str| ["http://", "https://"].iter().any(|scheme| text.starts_with(scheme));
    let source = options.source.as_deref().unwrap_or(link::SAMPLE);
    assert!(!is_remote(text) || is_remote(source) || source == link::SAMPLE, "a page's link names a local file");
    link::write(&options, None, Audience::Anyone);
    let options = Options { source: None, ..options };
    assert_eq!(read(&link::write(&options, None, Audience::Chosen)), Some(options));
});
