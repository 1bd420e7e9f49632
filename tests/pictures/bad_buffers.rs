//! Sizes, strides and crops that cannot be right.

use hailort_genai::PixelFormat::{I420, Nv12, Rgb};
use hailort_genai::{Fit, Frame, FrameSpec, Picture, PictureProblem, PixelFormat, Rotation};
use image::RgbImage;

use crate::make::PIXEL_FORMATS;
use crate::support::*;

#[test]
fn a_buffer_of_the_wrong_length() {
    for len in [0, 599, 601, 800] {
        let actual = format!("has {len}");
        let parts = ["20×10 rgb", "600 bytes", &actual];
        assert_says(Picture::from_raw(Rgb, 20, 10, &vec![0; len]), &parts);
        assert_says(Frame::from_rgb(20, 10, vec![0; len]), &parts);
    }
    assert_says(
        Picture::from_raw_strided(Rgb, 20, 10, 64, &[0; 635]),
        &["640 bytes", "has 635"],
    );
}

#[test]
fn a_stride_in_pixels_or_out_of_all_reason() {
    for stride in [0, 20, 59, usize::MAX / 10 + 1, usize::MAX] {
        let given = format!("stride of {stride} ");
        let parts = [&given, "60 to", "in bytes"];
        assert_says(
            Picture::from_raw_strided(Rgb, 20, 10, stride, &[0; 600]),
            &parts,
        );
        assert_says(
            Picture::from_planes(Rgb, 20, 10, &[(&[0; 600], stride)]),
            &parts,
        );
        assert_says(Rgb.frame_len(20, 10, Some(stride)), &parts);
    }
}

#[test]
fn wrong_planes() {
    let (y, half): (&[u8], &[u8]) = (&[0; 200], &[0; 50]);
    let planes = |format, planes| Picture::from_planes(format, 20, 10, planes);
    let (two, short) = (
        [(y, 20), (half, 10)],
        [(y, 20), (half, 10), (&half[1..], 10)],
    );
    assert_says(planes(I420, &two), &["3 plane(s), not 2"]);
    assert_says(planes(Nv12, &two), &["stride of 10", "plane 1"]);
    assert_says(planes(I420, &short), &["plane 2 needs 50", "has 49"]);
}

#[test]
fn zero_and_overflowing_sizes() {
    for format in PIXEL_FORMATS {
        assert_says(Picture::from_raw(format, 0, 10, &[]), &["0×10"]);
        assert_says(Picture::from_raw(format, 10, 0, &[]), &["10×0"]);
        for side in [1 << 16, 1 << 31, u32::MAX] {
            let refused = problem(Picture::from_raw(format, side, side, &[]));
            assert!(matches!(refused, PictureProblem::TooLarge { .. }));
        }
    }
    assert_says(Frame::from_rgb(0, 0, []), &["0×0"]);
    assert_says(Frame::from_rgb(u32::MAX, u32::MAX, [0; 3]), &["has 3"]);
    let empty = Picture::from(RgbImage::new(0, 5));
    assert_says(FrameSpec::new(8, 8).prepare(&empty, Fit::Cover), &["0×5"]);
}

#[test]
fn an_impossible_frame() {
    let picture = Picture::from(quarters(4, 4));
    let prepare = |width, height| FrameSpec::new(width, height).prepare(&picture, Fit::Contain);
    assert_says(prepare(0, 288), &["0×288"]);
    assert_says(prepare(u32::MAX, 288), &["4294967295×288", "8192"]);
}

#[test]
fn a_crop_outside_the_picture() {
    let picture = Picture::from(quarters(40, 30)).rotate(Rotation::Clockwise90);
    let crop = |x, y, width, height| picture.clone().crop(x, y, width, height);
    assert_says(crop(1, 2, 30, 20), &["30×20 at (1, 2)", "30×40 picture"]);
    assert_says(crop(0, u32::MAX, 2, 2), &["(0, 4294967295)"]);
    assert_says(crop(3, 3, 0, 2), &["0×2"]);
}

#[test]
fn an_unknown_pixel_format_lists_the_known_ones() {
    assert_says(
        "mjpeg".parse::<PixelFormat>(),
        &["\"mjpeg\"", "bgr, ", "i420"],
    );
    assert_eq!("yuv420".parse::<PixelFormat>().unwrap(), I420);
}
