//! The time to prepare one 512×288 frame from each kind of input. It needs no device.
//!
//! With `HAILORT_BENCH_DIR` set, the inputs are read from that folder, and each result is saved
//! there as `<name>.png`. That is how `frames_vs_peers.py` gives every contender the same input.

use std::hint::black_box;
use std::path::PathBuf;
use std::{env, fs};

use criterion::Criterion;
use hailort_genai::{ColorMatrix, Fit, Frame, FrameSpec, Picture, PixelFormat};
use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage};

const SPEC: FrameSpec = FrameSpec::new(512, 288);

fn folder() -> Option<PathBuf> {
    env::var_os("HAILORT_BENCH_DIR").map(PathBuf::from)
}

/// The file called `name` in the folder, if there is one, or else what `make` gives.
fn input(name: &str, make: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    match folder().map(|folder| folder.join(name)) {
        Some(path) if path.exists() => fs::read(path).expect("a readable input"),
        _ => make(),
    }
}

/// Gradients with grain, which a JPEG encoder compresses about as well as a photograph.
fn scene(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        let hash = (y * width + x).wrapping_mul(0x9E37_79B1);
        let grain = (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B) >> 28;
        let levels = [
            x * 200 / width,
            y * 200 / height,
            (x / 64 + y / 64) % 2 * 160,
        ];
        Rgb(levels.map(|level| (level + grain) as u8))
    })
}

fn jpeg(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, 90)
        .encode_image(&scene(width, height))
        .expect("a scene that JPEG can hold");
    bytes
}

/// Measures `prepare` on the input, which is made only if a filter leaves this benchmark in.
fn measure(
    criterion: &mut Criterion,
    name: &str,
    make: impl Fn() -> Vec<u8>,
    prepare: impl Fn(&[u8]) -> hailort_genai::Result<Frame>,
) {
    let mut bytes = None;
    criterion.bench_function(name, |bencher| {
        let bytes = bytes.get_or_insert_with(|| input(name, &make));
        bencher.iter(|| prepare(black_box(bytes)).expect("a good picture"));
    });
    if let (Some(folder), Some(bytes)) = (folder(), bytes) {
        prepare(&bytes)
            .and_then(|frame| frame.save(folder.join(format!("{name}.png"))))
            .expect("a folder that can be written");
    }
}

fn camera_buffers(criterion: &mut Criterion) {
    for name in ["rgb", "bgr", "bgra", "gray", "i420", "nv12", "yuyv"] {
        let format: PixelFormat = name.parse().expect("a build with the `yuv` feature");
        let make = || {
            let len = format.frame_len(1920, 1080, None).expect("a valid size");
            let mut bytes = scene(1920, 1440).into_raw();
            bytes.truncate(len);
            if format == PixelFormat::Bgra {
                bytes.chunks_exact_mut(4).for_each(|pixel| pixel[3] = 255);
            }
            bytes
        };
        measure(criterion, &format!("1080p-{name}"), make, |bytes| {
            // Every matrix costs the same, and OpenCV has only this one.
            let picture = Picture::from_raw(format, 1920, 1080, bytes)?;
            SPEC.prepare(&picture.color_matrix(ColorMatrix::Bt601), Fit::Stretch)
        });
    }
}

fn files(criterion: &mut Criterion) {
    for (name, width, height, fit) in [
        ("1080p-jpeg", 1920, 1080, Fit::Stretch),
        ("12mp-jpeg", 4000, 3000, Fit::Stretch),
        ("12mp-jpeg-contain", 4000, 3000, Fit::Contain),
    ] {
        let prepare = |bytes: &[u8]| SPEC.prepare(&Picture::from_bytes(bytes)?, fit);
        measure(criterion, name, || jpeg(width, height), prepare);
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    camera_buffers(&mut criterion);
    files(&mut criterion);
    criterion.final_summary();
}
