//! Every file format, in the colour models and depths that it commonly holds.

use hailort_genai::{Fit, Picture};
use image::codecs::gif::GifEncoder;
use image::{DynamicImage, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use png::ColorType;

use crate::make::{self, Tiff};
use crate::support::*;

const GRAY: [u8; 3] = [85; 3];
/// Red at an opacity of 0.2, over white.
const PINK: [u8; 3] = [255, 204, 204];

fn row(file: &[u8]) -> Vec<[u8; 3]> {
    decoded(file).pixels().map(|pixel| pixel.0).collect()
}

#[test]
fn every_format_is_known_by_its_content() {
    let folder = tempfile::tempdir().unwrap();
    for (name, file) in make::every_format(&quarters(63, 47)) {
        let path = folder.path().join("wrongly named.txt");
        std::fs::write(&path, file).unwrap();
        let picture = Picture::open(&path).unwrap();
        assert!(format!("{picture:?}").starts_with(&format!("Picture(63×47 {name}, ")));
        assert_quarters(&prepare(&picture, 336, 336, Fit::Stretch), 2, name);
    }
}

#[test]
fn bytes_after_the_end_of_a_file_are_ignored() {
    for (name, file) in make::every_format(&quarters(64, 48)) {
        let longer = [&file[..], b"\0\0\0\x18ftypmp42\xff\xd8\xff\xd9 and more"].concat();
        assert_eq!(decoded(&longer), decoded(&file), "{name}");
    }
}

#[test]
fn a_file_of_several_megabytes_is_read_whole() {
    let image = quarters(1001, 700);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.bmp");
    std::fs::write(&path, make::encode(image.clone(), ImageFormat::Bmp)).unwrap();
    assert!(shown(&Picture::open(&path).unwrap()) == image);
}

#[test]
fn png_colour_models_and_depths() {
    let png = |color, bits, before: &[(&[u8; 4], &[u8])], samples: &[u8]| {
        row(&make::png((2, 1), (color, bits), before, samples, &[]))
    };
    let gray = |bits, samples: &[u8]| png(ColorType::Grayscale, bits, &[], samples);
    assert_eq!(gray(1, &[0b0100_0000]), [BLACK, WHITE]);
    assert_eq!(gray(2, &[0b0111_0000]), [GRAY, WHITE]);
    assert_eq!(gray(4, &[0x5F]), [GRAY, WHITE]);
    assert_eq!(gray(8, &[85, 255]), [GRAY, WHITE]);
    assert_eq!(gray(16, &[85, 0, 255, 255]), [GRAY, WHITE]);

    let gray_alpha = |bits, samples: &[u8]| png(ColorType::GrayscaleAlpha, bits, &[], samples);
    assert_eq!(gray_alpha(8, &[85, 255, 0, 0]), [GRAY, WHITE]);
    assert_eq!(
        gray_alpha(16, &[85, 0, 255, 255, 0, 0, 0, 0]),
        [GRAY, WHITE]
    );

    let deep = [255, 255, 0, 9, 0, 0, 0, 0, 0, 0, 255, 255];
    assert_eq!(png(ColorType::Rgb, 16, &[], &deep), [RED, BLUE]);
    let deep = [255, 0, 0, 51, 0, 0, 255, 255]
        .map(|byte| [byte; 2])
        .concat();
    assert_eq!(png(ColorType::Rgba, 16, &[], &deep), [PINK, BLUE]);

    let palette = [RED, BLUE].concat();
    let chunks: [(_, &[u8]); 2] = [(b"PLTE", &palette), (b"tRNS", &[51])];
    assert_eq!(
        png(ColorType::Indexed, 4, &chunks[..1], &[0x10]),
        [BLUE, RED]
    );
    assert_eq!(png(ColorType::Indexed, 8, &chunks, &[0, 1]), [PINK, BLUE]);
    let red_is_clear: [(_, &[u8]); 1] = [(b"tRNS", &[0, 255, 0, 0, 0, 0])];
    assert_eq!(
        png(ColorType::Rgb, 8, &red_is_clear, &palette),
        [WHITE, BLUE]
    );
}

#[test]
fn tiff_grey_and_palettes() {
    let tiff = |model, channels, bits| Tiff::new((2, 1), model, channels, bits);
    let gray = |bits, samples: &[u8]| row(&tiff(Tiff::GRAY, 1, bits).write(samples));
    assert_eq!(gray(1, &[0b0100_0000]), [BLACK, WHITE]);
    assert_eq!(gray(4, &[0x5F]), [GRAY, WHITE]);
    assert_eq!(gray(8, &[85, 255]), [GRAY, WHITE]);
    assert_eq!(gray(16, &[85, 0, 255, 255]), [GRAY, WHITE]);

    let scan = tiff(Tiff::WHITE_IS_ZERO, 1, 1).tag(Tiff::FILL_ORDER, &[2]);
    assert_eq!(row(&scan.write(&[0b01])), [BLACK, WHITE]);
    let two_rows = Tiff::new((1, 2), Tiff::GRAY, 1, 1).write(&[0x7F, 0x80]);
    assert_eq!(row(&two_rows), [BLACK, WHITE]);
    let alpha = tiff(Tiff::GRAY, 2, 8).tag(Tiff::EXTRA_SAMPLES, &[2]);
    assert_eq!(row(&alpha.write(&[85, 255, 0, 0])), [GRAY, WHITE]);
    let float = tiff(Tiff::GRAY, 1, 32).tag(Tiff::SAMPLE_FORMAT, &[3]);
    let samples = [1.0 / 3.0, 7.5].map(f32::to_be_bytes).concat();
    assert_eq!(row(&float.write(&samples)), [GRAY, WHITE]);

    for (bits, samples) in [(4, &[0x1F][..]), (8, &[1, 255])] {
        let mut map = vec![0; 3 << bits];
        (map[1], map[(3 << bits) - 1]) = (u16::MAX, u16::MAX);
        let palette = tiff(Tiff::PALETTE, 1, bits).tag(Tiff::COLOR_MAP, &map);
        assert_eq!(row(&palette.write(samples)), [RED, BLUE]);
    }
}

#[test]
fn tiff_colour_models() {
    let tiff = |model, channels, bits| Tiff::new((2, 1), model, channels, bits);
    let deep = [255, 255, 0, 9, 0, 0, 0, 0, 0, 0, 255, 255];
    assert_eq!(row(&tiff(Tiff::RGB, 3, 16).write(&deep)), [RED, BLUE]);
    let planar = tiff(Tiff::RGB, 3, 8).tag(Tiff::PLANAR, &[2]);
    assert_eq!(row(&planar.write(&[255, 0, 0, 255, 0, 0])), [RED, GREEN]);
    let inks = [0, 255, 255, 0, 0, 0, 0, 170];
    assert_eq!(row(&tiff(Tiff::CMYK, 4, 8).write(&inks)), [RED, GRAY]);

    for (kind, red, expected) in [(0, 255, RED), (1, 51, PINK), (2, 255, PINK)] {
        let alpha = tiff(Tiff::RGB, 4, 8).tag(Tiff::EXTRA_SAMPLES, &[kind]);
        let file = alpha.write(&[red, 0, 0, 51, 0, 0, 255, 255]);
        assert_eq!(row(&file), [expected, BLUE], "extra sample {kind}");
    }
}

#[test]
fn a_tiff_can_hold_a_jpeg() {
    let tiff = Tiff::new((64, 48), Tiff::YCBCR, 3, 8)
        .tag(Tiff::COMPRESSION, &[7])
        .tag(Tiff::SUBSAMPLING, &[1, 1]);
    let file = tiff.write(&make::jpeg(&quarters(64, 48), |_| {}));
    assert_quarters(&decoded(&file), 2, "JPEG in TIFF");
}

#[test]
fn a_lossy_webp() {
    assert_flat(&decoded(LOSSY_RED_WEBP), RED, 2, "lossy");
}

#[test]
fn a_grey_bmp_uses_its_palette() {
    let gray = image::GrayImage::from_pixel(3, 1, [85].into());
    assert_eq!(row(&make::encode(gray, ImageFormat::Bmp)), [GRAY; 3]);
}

#[test]
fn transparency_is_laid_over_white() {
    let image = RgbaImage::from_raw(2, 1, vec![0, 255, 0, 0, 255, 0, 0, 51]).unwrap();
    for format in [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Bmp] {
        assert_eq!(row(&make::encode(image.clone(), format)), [WHITE, PINK]);
    }
    assert_eq!(row(&make::encode(image, ImageFormat::Gif)), [WHITE, RED]);
}

#[test]
fn the_colour_of_invisible_pixels_does_not_bleed() {
    let colors = [Rgba([0, 0, 0, 0]), Rgba([255; 4])];
    let image = RgbaImage::from_fn(40, 40, |x, _| colors[x as usize % 2]);
    assert_flat(
        &prepare(&image.into(), 9, 9, Fit::Stretch),
        WHITE,
        0,
        "stripes",
    );
}

#[test]
fn a_bmp_whose_alpha_is_all_zero_is_opaque() {
    let image = RgbaImage::from_pixel(2, 1, Rgba([255, 0, 0, 0]));
    assert_eq!(row(&make::encode(image, ImageFormat::Bmp)), [RED; 2]);
}

#[test]
fn an_animation_gives_its_first_picture() {
    let frame = |color| image::Frame::new(RgbaImage::from_pixel(2, 1, Rgba(color)));
    let mut file = Vec::new();
    let frames = [frame([255, 0, 0, 255]), frame([0, 0, 255, 255])];
    GifEncoder::new(&mut file).encode_frames(frames).unwrap();
    assert_eq!(row(&file), [RED; 2]);
    assert_says(Picture::from_bytes(&file[..file.len() - 3]), &["cut short"]);
}

#[test]
fn the_image_crates_types_convert() {
    let color = DynamicImage::from(quarters(8, 6));
    for image in [
        color.clone(),
        color.to_rgba8().into(),
        color.to_rgb16().into(),
        color.to_rgba16().into(),
        color.to_rgb32f().into(),
        color.to_rgba32f().into(),
    ] {
        assert_eq!(shown(&Picture::from(&image)), quarters(8, 6));
        assert_eq!(shown(&Picture::from(image)), quarters(8, 6));
    }
    let gray = DynamicImage::from(RgbImage::from_pixel(3, 3, Rgb(GRAY)));
    for image in [
        DynamicImage::from(gray.to_luma8()),
        gray.to_luma16().into(),
        gray.to_luma_alpha8().into(),
    ] {
        assert_flat(&shown(&Picture::from(&image)), GRAY, 0, image.color());
    }
}

/// 16×16 pixels of red, from libwebp. The `image` crate writes only lossless WebP.
const LOSSY_RED_WEBP: &[u8] = b"\
    \x52\x49\x46\x46\x40\x00\x00\x00\x57\x45\x42\x50\x56\x50\x38\x20\x34\x00\x00\x00\x10\x02\
    \x00\x9d\x01\x2a\x10\x00\x10\x00\x00\x80\x08\x25\xa0\x02\x74\xba\x01\xf8\x01\xfa\x00\x03\
    \xc8\x00\xfe\xfd\x57\xb3\xff\xeb\x96\xb4\x13\xdb\x3f\xf5\xcb\xbf\xff\xba\xcf\x9e\x31\x77\
    \x9f\xff\xee\xa1\x00\x00";
