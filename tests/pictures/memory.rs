//! The limit on memory, for each format at the largest size that is accepted.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use hailort_genai::{Error, Fit, FrameSpec, Picture, PictureProblem};
use png::BitDepth::{Eight, Sixteen};
use png::ColorType::{GrayscaleAlpha, Rgb, Rgba};

use crate::blank;

/// A name, a writer of a square file with the given side, and the level of the picture's pixels.
type Kind = (&'static str, fn(u32) -> Vec<u8>, u8);

const KINDS: [Kind; 14] = [
    ("JPEG", |side| blank::jpeg(side, false), 128),
    ("progressive JPEG", |side| blank::jpeg(side, true), 128),
    ("PNG", |side| blank::png(side, Rgb, Eight), 0),
    ("transparent PNG", |side| blank::png(side, Rgba, Eight), 255),
    ("16-bit PNG", |side| blank::png(side, Rgba, Sixteen), 255),
    (
        "grey PNG",
        |side| blank::png(side, GrayscaleAlpha, Eight),
        255,
    ),
    ("WebP", |side| blank::webp(side, false), 0),
    ("transparent WebP", |side| blank::webp(side, true), 255),
    ("GIF", |side| blank::gif(side, 0), 255),
    ("GIF with a margin", |side| blank::gif(side, 1), 255),
    ("BMP", blank::bmp, 0),
    ("TIFF", |side| blank::tiff(side, 3, 8), 0),
    ("transparent TIFF", |side| blank::tiff(side, 4, 8), 255),
    ("16-bit TIFF", |side| blank::tiff(side, 3, 16), 0),
];

/// Prepares a file, and gives the level in the middle of its frame.
fn level(file: Vec<u8>, crop: Option<u32>) -> hailort_genai::Result<u8> {
    let mut picture = Picture::from_vec(file)?;
    if let Some(side) = crop {
        picture = picture.crop(0, 0, side, side)?;
    }
    let frame = FrameSpec::new(512, 288).prepare(&picture, Fit::Cover)?;
    Ok(frame.as_bytes()[(144 * 512 + 256) * 3])
}

#[test]
fn the_blank_files_are_valid() {
    for (name, write, expected) in KINDS {
        let picture = Picture::from_vec(write(200)).expect(name);
        let frame = FrameSpec::new(1, 1).prepare(&picture, Fit::Cover);
        assert_eq!(frame.expect(name).as_bytes(), [expected; 3], "{name}");
    }
}

#[test]
fn the_limit_counts_every_copy() {
    for (name, file) in [
        ("PNG", blank::png(16_384, Rgba, Eight)),
        ("GIF", blank::gif(16_384, 0)),
        ("GIF with a margin", blank::gif(12_000, 1)),
        ("WebP", blank::webp(14_000, false)),
        ("TIFF", blank::tiff(14_000, 4, 8)),
    ] {
        match level(file, None) {
            Err(Error::Picture {
                problem: PictureProblem::TooMuchMemory { .. },
                ..
            }) => {}
            other => panic!("{name}: {other:?}"),
        }
    }
}

/// The limit of 1 GiB, and 32 MiB for the test program itself.
const ADDRESS_SPACE_KIB: u32 = (1024 + 32) * 1024;
const KIND_VARIABLE: &str = "HAILORT_TEST_LARGEST";

/// Runs itself again for each kind of file, under `ulimit -v`. An allocation over that limit fails.
///
/// `HAILORT_TEST_LARGEST` may also be the path of a file, which is then the only one prepared.
#[test]
#[ignore = "takes 1 GiB, and many minutes without --release"]
fn each_format_at_its_largest_fits_the_limit() {
    if let Ok(kind) = env::var(KIND_VARIABLE) {
        return prepare_largest(&kind);
    }
    for (name, ..) in KINDS {
        let output = Command::new("sh")
            .args([
                "-c",
                &format!("ulimit -v {ADDRESS_SPACE_KIB} && exec \"$@\""),
                "sh",
            ])
            .arg(env::current_exe().unwrap())
            .args(["at_its_largest", "--ignored", "--nocapture"])
            .env(KIND_VARIABLE, name)
            // Each further arena of glibc would reserve 64 MiB of addresses that it does not use.
            .env("MALLOC_ARENA_MAX", "1")
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && report.contains("VmPeak"),
            "{name}: {report}"
        );
        eprint!("{report}");
    }
}

fn prepare_largest(kind: &str) {
    if Path::new(kind).is_file() {
        level(fs::read(kind).unwrap(), None).unwrap();
        return eprintln!("{kind}: {}", peak());
    }
    let (name, write, expected) = KINDS.into_iter().find(|(name, ..)| *name == kind).unwrap();
    // A JPEG takes the most memory when a small crop keeps it from being decoded at a reduced size.
    let crop = name.ends_with("JPEG").then_some(512);
    let mut side = if name.ends_with("WebP") {
        16_383
    } else {
        16_384
    };
    loop {
        match level(write(side), crop) {
            Err(Error::Picture {
                problem: PictureProblem::TooMuchMemory { needed, limit, .. },
                ..
            }) => {
                side = (f64::from(side) * (limit as f64 / needed as f64).sqrt()) as u32;
            }
            result => {
                assert_eq!(result.unwrap(), expected);
                return eprintln!("{name} of {side}×{side}: {}", peak());
            }
        }
    }
}

fn peak() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmPeak"));
    line.unwrap().to_owned()
}
