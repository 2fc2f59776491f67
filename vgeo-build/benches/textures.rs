//! Converts images on one thread, and prints each one's speed, size and quality.
//!
//!     cargo bench -p vgeo-build --bench textures -- [--pictures DIR] [--color | --normal | --data] IMAGE...
//!
//! `--data` reads an image as occlusion, roughness and metalness. `--pictures` saves level 0 as it decodes, and as it
//! would without loss.

use std::{env, error::Error, fs, path::Path, time::Duration};

use cpu_time::ProcessTime;
use glam::UVec2;
use serde_json::{Value, json};
use vgeo_build::{convert::convert, import::import};
use vgeo_format::texture::{BORDER_TEXELS, CELL_TEXELS, TILE_TEXELS, TextureHead, TextureKind, Tile};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NEAREST: u32 = 9728;
const LINEAR: u32 = 9729;

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let (mut kind, mut pictures) = (TextureKind::Color, None);
    let mut arguments = env::args().skip(1);
    println!("| image | texels, M | M texels a second | bits a texel, with mips | level 0 alone | dB | ms a tile |");
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--color" => kind = TextureKind::Color,
            "--normal" => kind = TextureKind::Normal,
            "--data" => kind = TextureKind::Data,
            "--pictures" => pictures = arguments.next(),
            image => measure(image.as_ref(), kind, pictures.as_ref().map(AsRef::as_ref))?,
        }
    }
    Ok(())
}

fn measure(image: &Path, kind: TextureKind, pictures: Option<&Path>) -> Result<()> {
    let (file, time) = converted(image, kind, LINEAR)?;
    let head = TextureHead::parse(&file)?;
    let start = ProcessTime::now();
    let found = finest_level(&file)?;
    let tiles = head.grid.level_tiles(0).element_product();
    let decode_ms = 1000.0 * start.elapsed().as_secs_f64() / f64::from(tiles);
    // An image that is magnified without filtering is stored exactly.
    let exact = finest_level(&converted(image, kind, NEAREST)?.0)?;

    let channels = if kind == TextureKind::Normal { 2 } else { 3 };
    let errors = found.iter().zip(&exact).flat_map(|(a, b)| (0..channels).map(|at| f64::from(a[at].abs_diff(b[at]))));
    let texels = found.len() as f64;
    let psnr =
        10.0 * (255.0f64.powi(2) * texels * channels as f64 / errors.map(|error| error * error).sum::<f64>()).log10();
    let finest_start = head.tile_range(head.grid.first_tile(0)).ok_or("a tile is left out")?.start;
    let [all_bits, finest_bits] = [head.length, head.length - finest_start].map(|bytes| 8.0 * bytes as f64 / texels);
    let (name, millions) = (image.file_name().unwrap_or_default().display(), texels / 1e6);
    let rate = millions / time.as_secs_f64();
    println!("| {name} | {millions:.1} | {rate:.1} | {all_bits:.2} | {finest_bits:.2} | {psnr:.1} | {decode_ms:.2} |");

    for (folder, (label, texels)) in pictures.into_iter().cycle().zip([("decoded", found), ("exact", exact)]) {
        let size = head.grid.level_size(0);
        let mut encoder =
            png::Encoder::new(fs::File::create(folder.join(format!("{name}.{label}.png")))?, size.x, size.y);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(texels.as_flattened())?;
    }
    Ok(())
}

/// The texture file of a triangle that shows all of `image`, and the CPU time of the whole conversion.
fn converted(image: &Path, kind: TextureKind, filter: u32) -> Result<(Vec<u8>, Duration)> {
    let scratch = tempfile::tempdir()?;
    let (model, out) = (scratch.path().join("model.gltf"), scratch.path().join("out"));
    let name = Path::new("image").with_extension(image.extension().unwrap_or_default());
    fs::copy(image, scratch.path().join(&name))?;
    let vertices: [f32; 9] = [0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 2.0, 0.0];
    fs::write(scratch.path().join("model.bin"), bytemuck::cast_slice(&vertices))?;
    fs::write(&model, gltf(&name, kind, filter).to_string())?;

    let start = ProcessTime::now();
    let report = convert(import(&[model], false), &out, &Default::default(), |_| {})?.report;
    let time = start.elapsed();
    let texture = report.textures.first().ok_or_else(|| format!("{:?}", report.image_failures))?;
    Ok((fs::read(out.join(&texture.entry.file))?, time))
}

/// The triangle's UVs are its x and y.
fn gltf(image: &Path, kind: TextureKind, filter: u32) -> Value {
    let texture = json!({"index": 0});
    let material = match kind {
        TextureKind::Color => json!({"emissiveTexture": texture}),
        TextureKind::Normal => json!({"normalTexture": texture}),
        TextureKind::Data => {
            json!({"occlusionTexture": texture, "pbrMetallicRoughness": {"metallicRoughnessTexture": texture}})
        }
    };
    let accessor = |kind: &str| json!({"bufferView": 0, "componentType": 5126, "count": 3, "type": kind});
    json!({
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "model.bin"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36, "byteStride": 12}],
        "accessors": [accessor("VEC3"), accessor("VEC2")],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "materials": [material],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"magFilter": filter}],
        "images": [{"uri": image}],
    })
}

fn finest_level(file: &[u8]) -> Result<Vec<[u8; 4]>> {
    let head = TextureHead::parse(file)?;
    let (size, tiles) = (head.grid.level_size(0), head.grid.level_tiles(0));
    let mut texels = vec![[0; 4]; size.element_product() as usize];
    for position in (0..tiles.y).flat_map(|y| (0..tiles.x).map(move |x| UVec2::new(x, y))) {
        let index = head.grid.index_of(Tile { level: 0, position });
        let range = head.tile_range(index).ok_or("a tile is left out")?;
        let cell = head.decode_tile(index, &file[range.start as usize..range.end as usize])?;
        let first = position * TILE_TEXELS;
        let extent = (size - first).min(UVec2::splat(TILE_TEXELS));
        for y in 0..extent.y {
            let row = &cell.as_chunks().0[((y + BORDER_TEXELS) * CELL_TEXELS + BORDER_TEXELS) as usize..]
                [..extent.x as usize];
            texels[((first.y + y) * size.x + first.x) as usize..][..row.len()].copy_from_slice(row);
        }
    }
    Ok(texels)
}
