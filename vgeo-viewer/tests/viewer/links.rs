//! Camera links round-trip every option, and leak no secret.

use fastrand::Rng;
use glam::{DVec3, uvec2};
use url::Url;
use vgeo_viewer::{
    Options,
    link::{self, Audience, Link},
    options::{Backdrop, Choice, Size},
};

const SOURCES: [&str; 6] = [
    "sample:",
    "/home/é ü/a&b=c#d?e+f%20.vgeo",
    r"C:\Scans\old town\scene.json",
    "--screenshot=out.png",
    "http://localhost:8080/",
    "https://example.com/a%20b/scene.json?signature=x%2By&expires=1",
];

fn choice<T: Choice>(rng: &mut Rng) -> T {
    T::ALL[rng.usize(..T::ALL.len())].1
}

fn random_options(rng: &mut Rng) -> Options {
    let mut vector = || DVec3::from([(); 3].map(|()| (rng.f64() - 0.5) * 10f64.powi(rng.i32(-12..18))));
    let [eye, at, sun] = [vector(), vector(), vector()];
    Options {
        eye: Some(eye),
        at: Some(at),
        sun: rng.bool().then_some(sun),
        source: Some(SOURCES[rng.usize(..SOURCES.len())].into()),
        fov: Some(1.0 + 170.0 * rng.f64()),
        size: rng.bool().then(|| Size(uvec2(rng.u32(1..=8192), rng.u32(1..=8192)))),
        tau: 0.01 + 20.0 * rng.f64(),
        vram: rng.bool().then(|| rng.u64(1..1 << 40)),
        ram: rng.bool().then(|| rng.u64(1..1 << 40)),
        shadows: rng.bool().then(|| choice(rng)),
        ao: rng.bool().then(|| choice(rng)),
        no_taa: rng.bool(),
        no_haze: rng.bool(),
        environment: rng.bool().then(|| "https://example.com/a%20b/sky.hdr?signature=x%2By".into()),
        background: [Backdrop::Sky, Backdrop::Transparent, Backdrop::Color([rng.u8(..), 0, 255])][rng.usize(..3)],
        exposure: 0.1 + rng.f64(),
        up: choice(rng),
        no_panel: rng.bool(),
        colors: choice(rng),
        raster: choice(rng),
        cull: choice(rng),
        side: choice(rng),
        mirrored: choice(rng),
        pin_jitter: rng.bool(),
        timing: choice(rng),
        catch: rng.bool().then(|| rng.f64()),
        freeze: rng.bool(),
    }
}

fn read(text: &str) -> anyhow::Result<Option<Options>> {
    Link::parse(text)?.map(|link| link.options()).transpose()
}

#[test]
fn every_option_comes_back_to_the_last_bit() {
    let (mut rng, page) = (Rng::with_seed(1), Url::parse("https://example.org/view/index.html?old=1#top").unwrap());
    for _ in 0..300 {
        let options = random_options(&mut rng);
        let is_on_a_server = options.source.as_ref().unwrap().starts_with("http");
        let text = link::write(&options, (is_on_a_server && rng.bool()).then_some(&page), Audience::Chosen);
        assert!(text.is_ascii() && !text.contains([' ', '#', '"', '<']), "{text}");
        assert_eq!(read(&format!(" {text}&utm_source=mail\n")).unwrap(), Some(options), "{text}");
    }
}

#[test]
fn a_damaged_link_is_refused_or_means_something_that_can_be_said_again() {
    let (mut rng, mut accepted) = (Rng::with_seed(2), 0);
    let splinters = [
        "&", "=", "%", "%00", "%ff", "?", "#", ",", "-", "e999", "NaN", "é", "&--", "&help", "&scene=", "&state=x",
        "//[",
    ];
    for _ in 0..3000 {
        let mut text = link::write(&random_options(&mut rng), None, Audience::Chosen);
        for _ in 0..rng.u32(1..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..6));
            text.replace_range(start..end, if rng.bool() { splinters[rng.usize(..splinters.len())] } else { "" });
        }
        if let Ok(Some(options)) = read(&text) {
            let options = Options { source: None, ..options };
            assert_eq!(read(&link::write(&options, None, Audience::Chosen)).unwrap(), Some(options), "{text}");
            accepted += 1;
        }
    }
    assert!((300..2700).contains(&accepted), "{accepted}");
    assert!(read(&format!("vgeo:?scene={}", "a".repeat(1 << 20))).is_err());
}

#[test]
fn a_link_names_no_output_and_a_pages_link_no_path() {
    let link = Link::parse("vgeo:?screenshot=a.png&state=b.json&tau=2&no-taa&freeze=0").unwrap().unwrap();
    assert_eq!(link.flags, ["--tau=2", "--no-taa"]);
    let source = |text| read(text).map(|options| options.map(|options| options.source.unwrap()));
    assert_eq!(source("http://a.test/b/?scene=/etc/c.vgeo").unwrap().unwrap(), "http://a.test/etc/c.vgeo");
    assert_eq!(source("http://a.test/b/index.html?tau=2").unwrap().unwrap(), "http://a.test/b/");
    assert_eq!(source("http://a.test/b/c.vgeo?tau=2").unwrap().unwrap(), "http://a.test/b/c.vgeo");
    let signed = source("http://a.test/c.vgeo?key=a%2Fb+c~&tau=2&no-taa&expires=1&eye=1,2,3");
    assert_eq!(signed.unwrap().unwrap(), "http://a.test/c.vgeo?key=a%2Fb+c~&expires=1");
    assert!(source("http://a.test/?scene=file:///c.vgeo").is_err());
    for plain in ["http://a.test/c.vgeo?signature=1", "town/scene.json", r"C:\a?eye=1", "sample:"] {
        assert_eq!(source(plain).unwrap(), None);
    }
}

#[test]
fn a_password_is_in_no_link_and_a_signature_in_no_report() {
    let options =
        Options { source: Some("https://me:secret@a.test/b/c.json?signature=1".into()), ..Options::default() };
    let [chosen, anyone] = [Audience::Chosen, Audience::Anyone].map(|audience| link::write(&options, None, audience));
    assert_eq!(chosen, "https://a.test/b/?scene=https://a.test/b/c.json%3Fsignature%3D1");
    assert_eq!(anyone, "https://a.test/b/?scene=https://a.test/b/c.json");
}

#[test]
fn an_http_link_neither_reads_nor_reveals_a_local_environment() {
    let from_page = read("https://example.com/view/?scene=a.vgeo&environment=/etc/sky.hdr").unwrap().unwrap();
    assert_eq!(from_page.environment.as_deref(), Some("https://example.com/etc/sky.hdr"));
    assert!(read("https://example.com/?scene=a.vgeo&environment=file:///etc/sky.hdr").is_err());

    let local = Options { environment: Some("/home/me/sky.hdr".into()), ..from_page };
    assert!(!link::write(&local, None, Audience::Chosen).contains("environment"));
    let signed = Options { environment: Some("https://me:secret@example.com/sky.hdr?key=secret".into()), ..local };
    assert!(!link::write(&signed, None, Audience::Anyone).contains("secret"));
    assert_eq!(link::without_secrets(&signed).environment.as_deref(), Some("https://example.com/sky.hdr"));
}
