//! Fits, crops, turns and the filter.

use hailort_genai::{Fit, Picture, Rotation};
use image::{GrayImage, RgbImage, imageops};

use crate::support::*;

#[test]
fn contain_is_the_default_and_centres_between_black_bars() {
    let picture = Picture::from(RgbImage::from_pixel(336, 336, RED.into()));
    let frame = prepare(&picture, 512, 288, Fit::default());
    for (x, _, pixel) in frame.enumerate_pixels() {
        assert_eq!(pixel.0, if (112..400).contains(&x) { RED } else { BLACK });
    }
    let frame = prepare(&picture, 10, 20, Fit::Contain);
    for (_, y, pixel) in frame.enumerate_pixels() {
        assert_eq!(pixel.0, if (5..15).contains(&y) { RED } else { BLACK });
    }
}

#[test]
fn cover_keeps_the_middle() {
    let image = waves(300, 100);
    let middle = imageops::crop_imm(&image, 100, 0, 100, 100).to_image();
    assert_eq!(prepare(&image.into(), 100, 100, Fit::Cover), middle);
}

#[test]
fn stretch_is_close_to_lanczos_in_both_directions() {
    let image = waves(400, 300);
    for (width, height) in [(128, 72), (512, 288), (100, 400), (400, 100)] {
        let frame = prepare(&(&image).into(), width, height, Fit::Stretch);
        assert_psnr(
            &frame,
            &lanczos(&image, width, height),
            40.0,
            (width, height),
        );
    }
}

#[test]
fn fine_lines_become_grey_and_not_a_pattern() {
    let lines = GrayImage::from_fn(960, 540, |x, _| [if x % 2 == 0 { 0 } else { 255 }].into());
    let frame = prepare(&lines.into(), 256, 144, Fit::Stretch);
    let inside = imageops::crop_imm(&frame, 1, 0, 254, 144).to_image();
    assert_flat(&inside, [128; 3], 4, "lines");
}

#[test]
fn turns_are_clockwise_and_add_up() {
    let image = waves(7, 4);
    let turned = |rotation| Picture::from(&image).rotate(rotation);
    assert_eq!(
        shown(&turned(Rotation::Clockwise90)),
        imageops::rotate90(&image)
    );
    assert_eq!(
        shown(&turned(Rotation::Clockwise180)),
        imageops::rotate180(&image)
    );
    assert_eq!(
        shown(&turned(Rotation::Clockwise270)),
        imageops::rotate270(&image)
    );
    assert_eq!(
        shown(&turned(Rotation::Clockwise270).rotate(Rotation::Clockwise90)),
        image
    );
}

#[test]
fn nothing_outside_a_crop_reaches_the_frame() {
    let picture = Picture::from(quarters(200, 200))
        .crop(100, 0, 100, 100)
        .unwrap();
    for side in [7, 300] {
        assert_flat(&prepare(&picture, side, side, Fit::Stretch), GREEN, 0, side);
    }
}

#[test]
fn extreme_aspect_ratios() {
    for (width, height) in [(65_535, 1), (1, 65_535), (1, 1)] {
        let picture = Picture::from(RgbImage::from_pixel(width, height, RED.into()));
        for fit in [Fit::Cover, Fit::Stretch] {
            assert_flat(
                &prepare(&picture, 64, 36, fit),
                RED,
                1,
                (width, height, fit),
            );
        }
        let frame = prepare(&picture, 63, 35, Fit::Contain);
        assert_near(frame.get_pixel(31, 17), RED, 1, (width, height));
    }
}

#[test]
fn a_picture_too_wide_to_resize_at_once_has_no_seams() {
    let ramp = |width| RgbImage::from_fn(width, 50, |_, y| [y as u8 * 5; 3].into());
    let wide = prepare(&ramp(20_000).into(), 8, 150, Fit::Stretch);
    assert_psnr(
        &wide,
        &prepare(&ramp(8).into(), 8, 150, Fit::Stretch),
        55.0,
        "ramp",
    );
}
