//! EXIF orientation, in every format that can hold it.

use std::path::PathBuf;

use hailort_genai::{Fit, Picture, Rotation};
use image::{RgbImage, imageops};

use crate::make::{self, Tiff};
use crate::support::*;

/// What a camera stores for `upright`, when it writes this orientation.
pub fn stored(upright: &RgbImage, orientation: u8) -> RgbImage {
    match orientation {
        2 => imageops::flip_horizontal(upright),
        3 => imageops::rotate180(upright),
        4 => imageops::flip_vertical(upright),
        5 => imageops::flip_horizontal(&imageops::rotate90(upright)),
        6 => imageops::rotate270(upright),
        7 => imageops::flip_horizontal(&imageops::rotate270(upright)),
        8 => imageops::rotate90(upright),
        _ => upright.clone(),
    }
}

fn files(image: &RgbImage, orientation: u8) -> [(&'static str, Vec<u8>); 6] {
    let exif = make::exif(orientation, false);
    let prefixed = [&b"Exif\0\0"[..], &make::exif(orientation, true)].concat();
    let chunk = [(b"eXIf", &exif[..])];
    let png = |before, after| {
        make::png(
            image.dimensions(),
            (png::ColorType::Rgb, 8),
            before,
            image,
            after,
        )
    };
    let jpeg = make::jpeg(image, |encoder| {
        encoder.add_app_segment(1, &prefixed).unwrap()
    });
    let tiff = Tiff::rgb(image).tag(Tiff::ORIENTATION, &[orientation.into()]);
    [
        ("JPEG", jpeg),
        ("PNG", png(&chunk, &[])),
        ("PNG with EXIF last", png(&[], &chunk)),
        ("WebP", make::webp_with_exif(image, exif.clone())),
        ("WebP with a prefix", make::webp_with_exif(image, prefixed)),
        ("TIFF", tiff.write(image)),
    ]
}

#[test]
fn every_orientation_comes_out_upright() {
    // 0 and 9 are not orientations, and change nothing.
    for orientation in 0..=9 {
        for (name, file) in files(&stored(&quarters(96, 64), orientation), orientation) {
            let picture = Picture::from_bytes(&file).unwrap();
            assert_eq!((picture.width(), picture.height()), (96, 64));
            assert_quarters(&shown(&picture), 2, (name, orientation));
            assert_quarters(
                &prepare(&picture, 24, 16, Fit::Contain),
                2,
                (name, orientation),
            );
        }
    }
}

#[test]
fn crops_and_turns_are_measured_on_the_upright_picture() {
    let upright = waves(31, 20);
    let expected = imageops::rotate90(&*imageops::crop_imm(&upright, 3, 5, 17, 9));
    for orientation in 1..=8 {
        let [_, (_, file), ..] = files(&stored(&upright, orientation), orientation);
        let picture = Picture::from_bytes(&file).unwrap();
        let picture = picture.crop(3, 5, 17, 9).unwrap();
        assert_eq!(
            shown(&picture.rotate(Rotation::Clockwise90)),
            expected,
            "{orientation}"
        );
    }
}

#[test]
fn the_orientation_may_be_any_type_of_integer() {
    let image = stored(&quarters(48, 32), 6);
    let values: [(u8, &[u8]); 3] = [(1, &[6, 0, 0, 0]), (4, &[0, 0, 0, 6]), (8, &[0, 6, 0, 0])];
    for (kind, value) in values {
        let start = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0";
        let exif = [start, &[kind, 0, 0, 0, 1][..], value, &[0; 4]].concat();
        let color = (png::ColorType::Rgb, 8);
        for file in [
            make::jpeg(&image, |encoder| encoder.add_app_segment(1, &exif).unwrap()),
            make::png(
                image.dimensions(),
                color,
                &[(b"eXIf", &exif[6..])],
                &image,
                &[],
            ),
            make::webp_with_exif(&image, exif[6..].to_vec()),
        ] {
            assert_quarters(&decoded(&file), 2, kind);
        }
    }
}

#[test]
fn the_first_exif_segment_with_an_orientation_counts() {
    let segment = |orientation| [&b"Exif\0\0"[..], &make::exif(orientation, false)].concat();
    let empty = b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0".to_vec();
    for segments in [
        [segment(6), empty.clone()],
        [empty, segment(6)],
        [segment(6), segment(1)],
    ] {
        let file = make::jpeg(&stored(&quarters(48, 32), 6), |encoder| {
            for segment in &segments {
                encoder.add_app_segment(1, segment).unwrap();
            }
        });
        assert_quarters(&decoded(&file), 2, &segments);
    }
}

#[test]
fn malformed_exif_leaves_the_picture_as_it_is() {
    let file = make::jpeg(&quarters(64, 48), |encoder| {
        encoder
            .add_app_segment(1, b"Exif\0\0II*\0\xff\xff\xff\xff")
            .unwrap();
    });
    assert_quarters(&decoded(&file), 2, "malformed");
}

/// The files are `Landscape_0.jpg` to `Landscape_8.jpg` of recurser/exif-orientation-examples.
#[test]
#[ignore = "needs photographs in HAILORT_TEST_PICTURES"]
fn real_photographs_come_out_upright() {
    let folder = std::env::var_os("HAILORT_TEST_PICTURES").expect("HAILORT_TEST_PICTURES");
    let path = |index: u8| PathBuf::from(&folder).join(format!("Landscape_{index}.jpg"));
    let upright = image::open(path(1)).unwrap().into_rgb8();
    for (width, height) in [(512, 288), (336, 336), (384, 256)] {
        let reference = lanczos(&upright, width, height);
        for index in 0..=8 {
            let frame = prepare(
                &Picture::open(path(index)).unwrap(),
                width,
                height,
                Fit::Stretch,
            );
            // Each of the others has its own number drawn on it.
            let min = if index == 1 { 35.0 } else { 24.0 };
            assert_psnr(&frame, &reference, min, (index, width));
        }
    }
}
