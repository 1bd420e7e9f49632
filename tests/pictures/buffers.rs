//! Camera buffers.

use hailort_genai::{ColorMatrix, ColorRange, Fit, Picture, PixelFormat};
use image::{RgbImage, imageops};

use crate::make::{self, BT601, BT709, BT2020, PIXEL_FORMATS};
use crate::support::*;

fn in_color() -> impl Iterator<Item = PixelFormat> {
    PIXEL_FORMATS
        .into_iter()
        .filter(|&format| format != PixelFormat::Gray)
}

fn flat_i420(width: u32, height: u32, [y, u, v]: [u8; 3]) -> Vec<u8> {
    let len = (width * height) as usize;
    [vec![y; len], vec![u; len / 4], vec![v; len / 4]].concat()
}

#[test]
fn red_is_red_in_every_pixel_format() {
    for format in in_color() {
        let bytes = make::raw(&RgbImage::from_pixel(65, 49, RED.into()), format);
        let picture = Picture::from_raw(format, 65, 49, &bytes).unwrap();
        // Eight-bit YUV has no exact red: BT.601's nearest is 254.4.
        let is_yuv = matches!(
            format,
            PixelFormat::I420 | PixelFormat::Nv12 | PixelFormat::Yuyv
        );
        for (width, height) in [(512, 288), (20, 10)] {
            let frame = prepare(&picture, width, height, Fit::Stretch);
            assert_flat(&frame, RED, is_yuv.into(), format);
        }
    }
}

#[test]
fn grey_fills_every_channel() {
    let picture = Picture::from_raw(PixelFormat::Gray, 2, 1, &[7, 200]).unwrap();
    assert_eq!(*shown(&picture), [7, 7, 7, 200, 200, 200]);
}

#[test]
fn alpha_is_laid_over_white_in_either_order() {
    for (format, bytes) in [
        (PixelFormat::Rgba, [255, 0, 0, 51]),
        (PixelFormat::Bgra, [0, 0, 255, 51]),
    ] {
        let picture = Picture::from_raw(format, 1, 1, &bytes).unwrap();
        assert_flat(&shown(&picture), [255, 204, 204], 0, format);
    }
}

#[test]
fn odd_sizes_and_odd_crops_stay_in_place() {
    let image = waves(203, 151);
    let part = imageops::crop_imm(&image, 31, 17, 150, 101).to_image();
    for format in in_color() {
        let bytes = make::raw(&image, format);
        let picture = Picture::from_raw(format, 203, 151, &bytes).unwrap();
        let frame = prepare(&picture, 90, 61, Fit::Stretch);
        assert_psnr(&frame, &lanczos(&image, 90, 61), 42.0, format);
        assert_psnr(
            &shown(&picture.crop(31, 17, 150, 101).unwrap()),
            &part,
            42.0,
            format,
        );
    }
}

#[test]
fn rows_padded_as_rpicam_vid_pads_them() {
    let image = waves(100, 50);
    for format in PIXEL_FORMATS {
        let planes = make::planes(&image, format);
        let stride = planes[0][0].len().next_multiple_of(64);
        let padded = planes.iter().enumerate().map(|(index, rows)| {
            let is_half = format == PixelFormat::I420 && index > 0;
            make::pad(rows, if is_half { stride / 2 } else { stride })
        });
        let padded = padded.collect::<Vec<_>>().concat();
        assert_eq!(
            format.frame_len(100, 50, Some(stride)).unwrap(),
            padded.len()
        );

        let packed = make::raw(&image, format);
        let packed = Picture::from_raw(format, 100, 50, &packed).unwrap();
        let expected = prepare(&packed, 40, 30, Fit::Cover);
        let longer = [&padded[..], &[0; 4096]].concat();
        for bytes in [&padded[..], &padded[..padded.len() - 9], &longer] {
            let picture = Picture::from_raw_strided(format, 100, 50, stride, bytes).unwrap();
            assert_eq!(picture, packed);
            assert_eq!(prepare(&picture, 40, 30, Fit::Cover), expected, "{format}");
        }
    }
}

#[test]
fn each_matrix_and_range() {
    let matrices = [
        (ColorMatrix::Bt601, BT601),
        (ColorMatrix::Bt709, BT709),
        (ColorMatrix::Bt2020, BT2020),
    ];
    for (matrix, weights) in matrices {
        for range in [ColorRange::Limited, ColorRange::Full] {
            for color in [RED, GREEN, BLUE, WHITE, BLACK, [200, 120, 40]] {
                let bytes = flat_i420(8, 8, make::yuv(color, weights, range == ColorRange::Full));
                let picture = Picture::from_raw(PixelFormat::I420, 8, 8, &bytes).unwrap();
                let picture = picture.color_matrix(matrix).color_range(range);
                assert_flat(
                    &prepare(&picture, 70, 4, Fit::Stretch),
                    color,
                    2,
                    (matrix, range),
                );
            }
        }
    }
}

#[test]
fn the_default_matrix_follows_the_whole_buffers_size() {
    let color = [200, 120, 40];
    for (width, height, weights) in [(1278, 718, BT601), (1280, 2, BT709), (2, 720, BT709)] {
        let bytes = flat_i420(width, height, make::yuv(color, weights, false));
        let picture = Picture::from_raw(PixelFormat::I420, width, height, &bytes).unwrap();
        assert_flat(
            &shown(&picture.crop(0, 0, 2, 2).unwrap()),
            color,
            1,
            (width, height),
        );
    }
}

#[test]
fn an_owned_picture_outlives_its_buffer_and_crosses_threads() {
    fn shareable<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let bytes = make::raw(&quarters(32, 32), PixelFormat::Nv12);
    let picture = Picture::from_raw(PixelFormat::Nv12, 32, 32, &bytes).unwrap();
    let picture = shareable(picture.into_owned());
    drop(bytes);
    assert_eq!(format!("{picture:?}"), "Picture(32×32 nv12)");
    let frame = std::thread::spawn(move || shown(&picture)).join().unwrap();
    assert_quarters(&frame, 2, "owned");
}
