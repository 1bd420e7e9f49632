//! From a frame back to its picture, and crops to a box.

use hailort_genai::{Fit, Frame, FrameSpec, Picture, PictureProblem, Rotation};
use image::{Rgb, RgbImage, imageops};

use crate::make;
use crate::orientation::stored;
use crate::support::*;

/// Each pixel's red is twice its column, and its green is twice its row. Blue marks the picture.
fn ruler() -> RgbImage {
    RgbImage::from_fn(120, 80, |x, y| Rgb([2 * x as u8, 2 * y as u8, 255]))
}

#[test]
fn each_point_of_a_frame_leads_back_to_the_pixel_that_it_shows() {
    for orientation in 1..=8 {
        let image = stored(&ruler(), orientation);
        let exif = make::exif(orientation, false);
        let color = (png::ColorType::Rgb, 8);
        let file = make::png(image.dimensions(), color, &[(b"eXIf", &exif)], &image, &[]);
        let picture = Picture::from_bytes(&file).unwrap();
        let picture = picture.crop(9, 4, 100, 61).unwrap();
        for degrees in [0, 90, 180, 270] {
            let turned = picture
                .clone()
                .rotate(Rotation::from_degrees(degrees).unwrap());
            let cropped = turned.crop(5, 2, 50, 56).unwrap();
            for fit in [Fit::Contain, Fit::Cover, Fit::Stretch] {
                for (width, height) in [(41, 20), (20, 41)] {
                    let frame = FrameSpec::new(width, height)
                        .prepare(&cropped, fit)
                        .unwrap();
                    assert_matches_ruler(&frame, (orientation, degrees, fit, width));
                }
            }
        }
    }
}

#[track_caller]
fn assert_matches_ruler(frame: &Frame, case: impl std::fmt::Debug) {
    let mut checked = 0;
    for (x, y, pixel) in pixels(frame)
        .enumerate_pixels()
        .filter(|(.., pixel)| pixel[2] > 0)
    {
        let found = frame.to_picture(f64::from(x) + 0.5, f64::from(y) + 0.5);
        let shown = [pixel[0], pixel[1]].map(|level| f64::from(level) / 2.0 + 0.5);
        let error = (found.0 - shown[0]).abs().max((found.1 - shown[1]).abs());
        assert!(
            error < 0.8,
            "{case:?}: ({x}, {y}) shows {shown:?}, not {found:?}"
        );
        checked += 1;
    }
    assert!(checked > 300, "{case:?}");
}

#[test]
fn a_point_on_a_bar_or_outside_goes_to_the_nearest_edge() {
    let frame = FrameSpec::new(100, 40)
        .prepare(&ruler().into(), Fit::Contain)
        .unwrap();
    assert_eq!(frame.to_picture(3, 10), (0.0, 20.0));
    assert_eq!(frame.to_picture(95.5_f32, -7), (120.0, 0.0));
    let [left, _, right, _] = frame.thousandths_to_picture([0, 0, 150, 1000]);
    assert_eq!((left, right), (0.0, 0.0));
}

#[test]
fn a_ready_frame_is_its_own_picture_and_equals_a_prepared_one() {
    let prepared = FrameSpec::new(60, 40)
        .prepare(&ruler().into(), Fit::Cover)
        .unwrap();
    let ready = Frame::from_rgb(60, 40, prepared.as_bytes()).unwrap();
    assert_eq!(ready.to_picture(15, 10), (15.0, 10.0));
    assert_eq!(prepared.to_picture(15, 10), (30.0, 20.0));
    assert_eq!(ready, prepared);
}

#[test]
fn a_models_box_in_thousandths_lands_on_the_subject() {
    let is_subject = |x, y| x < 150 && (200..500).contains(&y);
    let image = RgbImage::from_fn(400, 600, |x, y| {
        Rgb(if is_subject(x, y) { RED } else { BLUE })
    });
    for (width, height) in [(336, 336), (512, 288)] {
        for rotation in [
            Rotation::None,
            Rotation::Clockwise90,
            Rotation::Clockwise180,
        ] {
            let picture = Picture::from(&image).rotate(rotation);
            let frame = FrameSpec::new(width, height)
                .prepare(&picture, Fit::Contain)
                .unwrap();

            // This is the box that a perfect model would write.
            let mut corners = [1000, 1000, 0, 0];
            for (x, y, _) in pixels(&frame)
                .enumerate_pixels()
                .filter(|(.., p)| p[0] > 127)
            {
                corners[0] = corners[0].min(x * 1000 / width);
                corners[1] = corners[1].min(y * 1000 / height);
                corners[2] = corners[2].max((x + 1) * 1000 / width);
                corners[3] = corners[3].max((y + 1) * 1000 / height);
            }
            let found = frame.thousandths_to_picture(corners);
            for (found, expected) in found.into_iter().zip([0.0, 200.0, 150.0, 500.0]) {
                assert!(
                    (found - expected).abs() < 2.5,
                    "{rotation:?}: {found} for {expected}"
                );
            }
        }
    }
}

#[test]
fn a_clamped_crop_keeps_every_pixel_that_the_box_touches() {
    let image = ruler();
    for ([x, y, width, height], kept) in [
        ([10.0, 20.0, 30.0, 40.0], [10, 20, 30, 40]),
        ([-5.0, -0.5, 15.2, 3.0], [0, 0, 11, 3]),
        ([100.7, 79.9, 1e9, f64::INFINITY], [100, 79, 20, 1]),
    ] {
        let picture = Picture::from(&image)
            .crop_clamped(x, y, width, height)
            .unwrap();
        let expected = imageops::crop_imm(&image, kept[0], kept[1], kept[2], kept[3]);
        assert_eq!(shown(&picture), expected.to_image());
    }
    let turned = Picture::from(&image).rotate(Rotation::Clockwise90);
    let picture = turned.crop_clamped(-1, 100_u32, 500, 500).unwrap();
    assert_eq!((picture.width(), picture.height()), (80, 20));
}

#[test]
fn a_box_that_misses_the_picture_is_refused() {
    let picture = Picture::from(ruler());
    for [x, width] in [
        [120.0, 5.0],
        [-9.0, 9.0],
        [4.5, 0.0],
        [9.0, -3.0],
        [f64::NAN, 5.0],
    ] {
        let refused = problem(picture.clone().crop_clamped(x, 0, width, 10));
        assert!(
            matches!(refused, PictureProblem::BoxOutside { .. }),
            "{refused}"
        );
    }
    assert_says(
        picture.crop_clamped(-50, 7.5, 40, 30),
        &["40×30 at (-50, 7.5)", "120×80"],
    );
}
