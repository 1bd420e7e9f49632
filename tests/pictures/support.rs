//! Scenes, and ways to compare frames.

use std::fmt::Debug;
use std::path::Path;
use std::process::Command;

use hailort_genai::{Error, Fit, Frame, FrameSpec, Picture, PictureProblem};
use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};

pub const RED: [u8; 3] = [255, 0, 0];
pub const GREEN: [u8; 3] = [0, 255, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
pub const WHITE: [u8; 3] = [255; 3];
pub const BLACK: [u8; 3] = [0; 3];

/// Red and green above blue and white, so that every turn and mirror looks different.
pub fn quarters(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        let index = usize::from(x >= width / 2) + 2 * usize::from(y >= height / 2);
        Rgb([RED, GREEN, BLUE, WHITE][index])
    })
}

/// Smooth waves under fine grain. A shift of a fraction of a pixel shows in its PSNR.
pub fn waves(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        let grain = ((y * width + x).wrapping_mul(0x9E37_79B1) >> 28) as f32;
        let (x, y) = (x as f32, y as f32);
        let light = 50.0 * ((x / 9.0).sin() + (y / 11.0).cos()) + grain;
        Rgb([x / 61.0, y / 47.0, (x + y) / 83.0].map(|at| (120.0 + light + 18.0 * at.sin()) as u8))
    })
}

pub fn prepare(picture: &Picture<'_>, width: u32, height: u32, fit: Fit) -> RgbImage {
    pixels(&FrameSpec::new(width, height).prepare(picture, fit).unwrap())
}

/// The picture at its own size.
pub fn shown(picture: &Picture<'_>) -> RgbImage {
    prepare(picture, picture.width(), picture.height(), Fit::Stretch)
}

pub fn decoded(file: &[u8]) -> RgbImage {
    shown(&Picture::from_bytes(file).unwrap())
}

/// Opens and prepares a file, as a request would.
pub fn attempt(file: &[u8], width: u32, height: u32) -> hailort_genai::Result<Frame> {
    FrameSpec::new(width, height).prepare(&Picture::from_bytes(file)?, Fit::Stretch)
}

pub fn pixels(frame: &Frame) -> RgbImage {
    let spec = frame.spec();
    assert_eq!(frame.as_bytes().len(), spec.byte_len());
    RgbImage::from_raw(spec.width(), spec.height(), frame.as_bytes().to_vec()).unwrap()
}

pub fn lanczos(image: &RgbImage, width: u32, height: u32) -> RgbImage {
    imageops::resize(image, width, height, FilterType::Lanczos3)
}

#[track_caller]
pub fn assert_psnr(actual: &RgbImage, expected: &RgbImage, min: f64, case: impl Debug) {
    assert_eq!(actual.dimensions(), expected.dimensions(), "{case:?}");
    let errors = actual.iter().zip(expected.iter());
    let sum: f64 = errors.map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum();
    let psnr = 10.0 * (255.0 * 255.0 * actual.len() as f64 / sum).log10();
    assert!(psnr >= min, "{case:?}: {psnr:.1} dB, under {min}");
}

#[track_caller]
pub fn assert_near(actual: &Rgb<u8>, expected: [u8; 3], tolerance: u8, case: impl Debug) {
    let near = (0..3).all(|channel| actual[channel].abs_diff(expected[channel]) <= tolerance);
    assert!(near, "{case:?}: {actual:?} is not {expected:?}");
}

#[track_caller]
pub fn assert_flat(image: &RgbImage, expected: [u8; 3], tolerance: u8, case: impl Debug) {
    for pixel in image.pixels() {
        assert_near(pixel, expected, tolerance, &case);
    }
}

/// Checks the middle of each quarter against [`quarters`].
#[track_caller]
pub fn assert_quarters(image: &RgbImage, tolerance: u8, case: impl Debug) {
    let (width, height) = image.dimensions();
    for (x, y, expected) in [(1, 1, RED), (3, 1, GREEN), (1, 3, BLUE), (3, 3, WHITE)] {
        let pixel = image.get_pixel(width * x / 4, height * y / 4);
        assert_near(pixel, expected, tolerance, &case);
    }
}

#[track_caller]
pub fn problem<T: Debug>(result: hailort_genai::Result<T>) -> PictureProblem {
    match result {
        Err(Error::Picture { problem, .. }) => problem,
        other => panic!("expected a problem with the picture, got {other:?}"),
    }
}

#[track_caller]
pub fn assert_says<T: Debug, E: ToString>(result: Result<T, E>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

/// A command that runs the shell code `set_up`, and then `program`, under the emulator if any.
pub fn shell_command(set_up: &str, program: &Path) -> Command {
    let script = format!("{set_up} && exec $CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER \"$@\"");
    let mut command = Command::new("sh");
    command.args(["-c", &script, "sh"]).arg(program);
    command
}
