//! JPEG's many encodings, at every scale that they are decoded at.

use hailort_genai::{Fit, FrameSpec, Picture};
use image::{DynamicImage, RgbImage, imageops};
use jpeg_encoder::ColorType;
use jpeg_encoder::SamplingFactor::{self, F_1_1, F_1_2, F_2_1, F_2_2, F_4_1};

use crate::support::*;
use crate::{blank, make};

/// Odd, and no multiple of any block or scale.
const SIZE: (u32, u32) = (403, 301);

/// Checks frames that are decoded whole, and at a half, a quarter and an eighth.
#[track_caller]
fn assert_shows(file: &[u8], expected: &RgbImage, case: impl std::fmt::Debug) {
    let picture = Picture::from_bytes(file).unwrap();
    for (width, height) in [(300, 200), (160, 120), (90, 70), (50, 37)] {
        let frame = prepare(&picture, width, height, Fit::Stretch);
        assert_psnr(
            &frame,
            &lanczos(expected, width, height),
            35.0,
            (&case, width),
        );
    }
}

fn encoded(image: &RgbImage, sampling: SamplingFactor, kind: &str) -> Vec<u8> {
    make::jpeg(image, |encoder| {
        encoder.set_sampling_factor(sampling);
        encoder.set_restart_interval(if kind.contains("restarts") { 7 } else { 0 });
        encoder.set_optimized_huffman_tables(kind == "separate scans");
        encoder.set_progressive(kind.contains("progressive"));
    })
}

#[test]
fn every_sampling_in_every_kind_of_scan() {
    let image = waves(SIZE.0, SIZE.1);
    for sampling in [F_1_1, F_2_1, F_1_2, F_2_2, F_4_1] {
        for kind in ["baseline", "restarts", "separate scans", "progressive"] {
            let file = encoded(&image, sampling, kind);
            assert_shows(&file, &image, (sampling, kind));
        }
    }
}

#[test]
fn grey() {
    let gray = DynamicImage::from(waves(SIZE.0, SIZE.1)).into_luma8();
    let file = make::jpeg_of(&gray, SIZE, ColorType::Luma, |_| {});
    assert_shows(&file, &DynamicImage::from(gray).into_rgb8(), "grey");
}

#[test]
fn cmyk_and_ycck() {
    let image = waves(SIZE.0, SIZE.1);
    let inks = image.pixels().flat_map(|p| [!p[0], !p[1], !p[2], 51]);
    let inks: Vec<_> = inks.collect();
    let mut expected = image.clone();
    expected.iter_mut().for_each(|value| *value -= *value / 5);
    for color in [ColorType::Cmyk, ColorType::CmykAsYcck] {
        assert_shows(&make::jpeg_of(&inks, SIZE, color, |_| {}), &expected, color);
    }
}

#[test]
fn stray_bytes_between_segments_do_no_harm() {
    let image = waves(SIZE.0, SIZE.1);
    for progressive in [false, true] {
        let file = make::jpeg(&image, |encoder| encoder.set_progressive(progressive));
        for (kind, stray) in [(0xDB, 0x00), (0xC4, 0x55), (0xDA, 0xFF), (0xD9, 0x00)] {
            let (before, after) = file.split_at(make::marker(&file, kind));
            assert_shows(
                &[before, &[stray; 20], after].concat(),
                &image,
                (progressive, kind),
            );
        }
    }
}

#[test]
fn a_webcams_frame_may_leave_out_the_standard_tables() {
    let image = waves(SIZE.0, SIZE.1);
    let file = make::jpeg(&image, |encoder| encoder.set_sampling_factor(F_2_1));
    let (tables, scan) = (make::marker(&file, 0xC4), make::marker(&file, 0xDA));
    assert_shows(
        &[&file[..tables], &file[scan..]].concat(),
        &image,
        "no tables",
    );
}

#[test]
fn a_crop_lands_in_the_same_place_at_a_reduced_scale() {
    let image = waves(SIZE.0, SIZE.1);
    let part = imageops::crop_imm(&image, 37, 21, 333, 259).to_image();
    for progressive in [false, true] {
        let file = make::jpeg(&image, |encoder| encoder.set_progressive(progressive));
        let picture = Picture::from_bytes(&file).unwrap();
        let picture = picture.crop(37, 21, 333, 259).unwrap();
        for (width, height) in [(150, 120), (80, 60)] {
            let frame = prepare(&picture, width, height, Fit::Stretch);
            assert_psnr(
                &frame,
                &lanczos(&part, width, height),
                38.0,
                (progressive, width),
            );
        }
    }
}

#[test]
fn the_smallest_files() {
    for (width, height) in [(1, 1), (4, 4), (5, 17), (17, 5), (33, 9)] {
        for sampling in [F_1_1, F_2_2] {
            let image = RgbImage::from_pixel(width, height, RED.into());
            let file = make::jpeg(&image, |encoder| encoder.set_sampling_factor(sampling));
            let frame = pixels(&attempt(&file, 1, 1).unwrap());
            assert_flat(&frame, RED, 2, (width, height, sampling));
        }
    }
}

#[test]
fn an_end_marker_after_a_cut_never_gives_a_half_grey_frame() {
    let image = waves(96, 64);
    for kind in ["baseline", "restarts", "separate scans", "progressive"] {
        let file = encoded(&image, F_2_2, kind);
        for len in (make::marker(&file, 0xDA)..file.len() - 8).step_by(37) {
            let patched = [&file[..len], &[0xFF, 0xD9]].concat();
            for (width, height) in [(96, 64), (24, 16)] {
                // Without its last scans, a progressive file is still valid, and only softer.
                if let Ok(frame) = attempt(&patched, width, height) {
                    assert_eq!(kind, "progressive", "cut at {len}");
                    assert_psnr(&pixels(&frame), &lanczos(&image, width, height), 27.0, len);
                }
            }
        }
    }
}

#[test]
fn a_thumbnails_end_marker_does_not_hide_a_cut() {
    let thumbnail = make::jpeg(&quarters(16, 16), |_| {});
    let file = make::jpeg(&waves(96, 64), |encoder| {
        encoder.add_app_segment(1, &thumbnail).unwrap();
    });
    assert_says(
        Picture::from_bytes(&file[..file.len() - 50]),
        &["cut short"],
    );
}

const EVERY_KIND: [&str; 5] = [
    "baseline",
    "restarts",
    "separate scans",
    "progressive",
    "progressive with restarts",
];

#[test]
fn a_whole_file_needs_no_end_marker() {
    let mut files = EVERY_KIND
        .map(|kind| encoded(&waves(96, 64), F_2_2, kind))
        .to_vec();
    // These two end in zeros that are their own data.
    files.extend([false, true].map(|is_progressive| blank::jpeg(64, is_progressive)));
    for (index, file) in files.iter().enumerate() {
        for (width, height) in [(96, 64), (16, 16)] {
            let expected = attempt(file, width, height).unwrap();
            for missing in [1, 2] {
                let frame = attempt(&file[..file.len() - missing], width, height);
                assert!(frame.unwrap() == expected, "file {index}");
            }
        }
    }
    let padded = [&files[0][..files[0].len() - 2], &[0; 500]].concat();
    assert_eq!(decoded(&padded), decoded(&files[0]));
}

#[test]
fn a_cut_is_an_error_wherever_it_falls_and_even_if_zeros_follow() {
    for kind in EVERY_KIND {
        let file = encoded(&waves(40, 16), F_1_1, kind);
        for len in file.len() - 300..file.len() - 2 {
            assert_says(Picture::from_bytes(&file[..len]), &["cut short"]);
            if len % 16 == 0 {
                let padded = [&file[..len], &[0; 4000]].concat();
                assert!(Picture::from_bytes(&padded).is_err(), "{kind} cut at {len}");
            }
        }
    }
}

#[test]
fn a_large_file_with_a_cut_is_refused_when_it_is_prepared() {
    let file = blank::jpeg(4104, false);
    let picture = Picture::from_bytes(&file[..file.len() / 4]).unwrap();
    assert_says(
        FrameSpec::new(8, 8).prepare(&picture, Fit::Cover),
        &["cut short"],
    );
}

#[test]
fn codings_that_are_not_read_are_named() {
    for (marker, bits, name) in [
        (0xC0, 12, "12-bit"),
        (0xC1, 12, "12-bit"),
        (0xC2, 12, "12-bit"),
        (0xC3, 16, "lossless"),
        (0xC5, 8, "hierarchical"),
        (0xC9, 8, "arithmetic"),
    ] {
        let mut file = make::jpeg(&quarters(16, 16), |_| {});
        let at = make::marker(&file, 0xC0);
        (file[at + 1], file[at + 4]) = (marker, bits);
        assert_says(Picture::from_bytes(&file), &[name, "is not supported"]);
    }
}
