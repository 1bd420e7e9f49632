//! Writers for the files and buffers that the tests read.

use std::collections::BTreeMap;
use std::io::Cursor;

use hailort_genai::PixelFormat;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, ExtendedColorType, ImageEncoder, ImageFormat, RgbImage};

pub fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// The picture in every format, by name.
pub fn every_format(image: &RgbImage) -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("JPEG", jpeg(image, |_| {})),
        ("JPEG", jpeg(image, |encoder| encoder.set_progressive(true))),
        ("PNG", encode(image.clone(), ImageFormat::Png)),
        ("WebP", encode(image.clone(), ImageFormat::WebP)),
        ("GIF", encode(image.clone(), ImageFormat::Gif)),
        ("BMP", encode(image.clone(), ImageFormat::Bmp)),
        ("TIFF", Tiff::rgb(image).write(image)),
    ]
}

pub type JpegEncoder<'a> = jpeg_encoder::Encoder<&'a mut Vec<u8>>;

pub fn jpeg(image: &RgbImage, set_up: impl FnOnce(&mut JpegEncoder<'_>)) -> Vec<u8> {
    jpeg_of(
        image,
        image.dimensions(),
        jpeg_encoder::ColorType::Rgb,
        set_up,
    )
}

pub fn jpeg_of(
    samples: &[u8],
    (width, height): (u32, u32),
    color: jpeg_encoder::ColorType,
    set_up: impl FnOnce(&mut JpegEncoder<'_>),
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 95);
    set_up(&mut encoder);
    let (width, height) = (width as u16, height as u16);
    encoder.encode(samples, width, height, color).unwrap();
    file
}

/// The offset of the first JPEG marker of a kind.
pub fn marker(file: &[u8], kind: u8) -> usize {
    let found = file.windows(2).position(|pair| pair == [0xFF, kind]);
    found.unwrap()
}

/// An EXIF block that holds only an orientation.
pub fn exif(orientation: u8, big_endian: bool) -> Vec<u8> {
    let (before, after): (&[u8], &[u8]) = match big_endian {
        true => (b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", &[0; 6]),
        false => (b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[0; 7]),
    };
    [before, &[orientation], after].concat()
}

/// A PNG with `before` and `after` as extra chunks on either side of its pixels.
pub fn png(
    (width, height): (u32, u32),
    (color, bits): (png::ColorType, u8),
    before: &[(&[u8; 4], &[u8])],
    samples: &[u8],
    after: &[(&[u8; 4], &[u8])],
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(color);
    encoder.set_depth(png::BitDepth::from_u8(bits).unwrap());
    if let Some((_, palette)) = before.iter().find(|(kind, _)| *kind == b"PLTE") {
        encoder.set_palette(*palette);
    }
    let mut writer = encoder.write_header().unwrap();
    for (kind, data) in before.iter().filter(|(kind, _)| *kind != b"PLTE") {
        writer
            .write_chunk(png::chunk::ChunkType(**kind), data)
            .unwrap();
    }
    if !samples.is_empty() {
        writer.write_image_data(samples).unwrap();
    }
    for (kind, data) in after {
        writer
            .write_chunk(png::chunk::ChunkType(**kind), data)
            .unwrap();
    }
    drop(writer);
    file
}

pub fn webp_with_exif(image: &RgbImage, exif: Vec<u8>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = WebPEncoder::new_lossless(&mut file);
    encoder.set_exif_metadata(exif).unwrap();
    let (width, height) = image.dimensions();
    let color = ExtendedColorType::Rgb8;
    encoder.write_image(image, width, height, color).unwrap();
    file
}

/// A big-endian TIFF's tags, all of them shorts.
pub struct Tiff(BTreeMap<u16, Vec<u16>>);

impl Tiff {
    pub const WHITE_IS_ZERO: u16 = 0;
    pub const GRAY: u16 = 1;
    pub const RGB: u16 = 2;
    pub const PALETTE: u16 = 3;
    pub const CMYK: u16 = 5;
    pub const YCBCR: u16 = 6;
    pub const LAB: u16 = 8;

    pub const COMPRESSION: u16 = 259;
    pub const FILL_ORDER: u16 = 266;
    pub const ORIENTATION: u16 = 274;
    pub const PLANAR: u16 = 284;
    pub const COLOR_MAP: u16 = 320;
    pub const EXTRA_SAMPLES: u16 = 338;
    pub const SAMPLE_FORMAT: u16 = 339;
    pub const SUBSAMPLING: u16 = 530;
    pub const DNG_VERSION: u16 = 50_706;

    pub fn new((width, height): (u16, u16), model: u16, channels: u16, bits: u16) -> Self {
        Self(BTreeMap::new())
            .tag(256, &[width])
            .tag(257, &[height])
            .tag(258, &vec![bits; channels.into()])
            .tag(262, &[model])
            .tag(277, &[channels])
            .tag(278, &[height])
    }

    pub fn rgb(image: &RgbImage) -> Self {
        Self::new(
            (image.width() as u16, image.height() as u16),
            Self::RGB,
            3,
            8,
        )
    }

    pub fn tag(mut self, tag: u16, values: &[u16]) -> Self {
        self.0.insert(tag, values.to_vec());
        self
    }

    /// Writes the tags, then one strip for each plane.
    pub fn write(self, samples: &[u8]) -> Vec<u8> {
        const FIRST_STRIP: u16 = 2048;
        let planes = match self.0.contains_key(&Self::PLANAR) {
            true => self.0[&277][0],
            false => 1,
        };
        let len = u16::try_from(samples.len()).unwrap() / planes;
        let starts: Vec<_> = (0..planes).map(|plane| FIRST_STRIP + plane * len).collect();
        let tags = self.tag(273, &starts).tag(279, &vec![len; planes.into()]).0;

        let mut file = [&b"MM\0*\0\0\0\x08"[..], &(tags.len() as u16).to_be_bytes()].concat();
        let (mut long_values, long_start) = (Vec::new(), 14 + 12 * tags.len());
        for (tag, values) in tags {
            file.extend(
                [tag, 3, 0, values.len() as u16]
                    .map(u16::to_be_bytes)
                    .concat(),
            );
            let mut bytes: Vec<_> = values.into_iter().flat_map(u16::to_be_bytes).collect();
            if bytes.len() > 4 {
                file.extend(((long_start + long_values.len()) as u32).to_be_bytes());
                long_values.extend(bytes);
            } else {
                bytes.resize(4, 0);
                file.extend(bytes);
            }
        }
        file.extend([0; 4]);
        file.extend(long_values);
        file.resize(FIRST_STRIP.into(), 0);
        file.extend(samples);
        file
    }
}

pub const PIXEL_FORMATS: [PixelFormat; 10] = {
    use PixelFormat::*;
    [Rgb, Bgr, Rgba, Bgra, Rgbx, Bgrx, Gray, I420, Nv12, Yuyv]
};

/// The weights of red and blue in luma.
pub const BT601: (f64, f64) = (0.299, 0.114);
pub const BT709: (f64, f64) = (0.2126, 0.0722);
pub const BT2020: (f64, f64) = (0.2627, 0.0593);

pub fn yuv(rgb: [u8; 3], (kr, kb): (f64, f64), full_range: bool) -> [u8; 3] {
    let [r, g, b] = rgb.map(|value| f64::from(value) / 255.0);
    let y = kr * r + (1.0 - kr - kb) * g + kb * b;
    let (u, v) = ((b - y) / (1.0 - kb) / 2.0, (r - y) / (1.0 - kr) / 2.0);
    let (black, luma, chroma) = match full_range {
        true => (0.0, 255.0, 255.0),
        false => (16.0, 219.0, 224.0),
    };
    [black + y * luma, 128.0 + u * chroma, 128.0 + v * chroma].map(|value| value.round() as u8)
}

/// The rows of each plane of `image` in `format`. YUV is limited-range BT.601, and grey is green.
pub fn planes(image: &RgbImage, format: PixelFormat) -> Vec<Vec<Vec<u8>>> {
    let (width, height) = image.dimensions();
    let rgb = |x: u32, y: u32| image.get_pixel(x.min(width - 1), y.min(height - 1)).0;
    let luma = |x, y| yuv(rgb(x, y), BT601, false)[0];
    let chroma = |channel: usize, x: u32, top: u32, bottom: u32| {
        let around = [(x, top), (x + 1, top), (x, bottom), (x + 1, bottom)];
        let values = around.map(|(x, y)| u32::from(yuv(rgb(x, y), BT601, false)[channel]));
        ((values.iter().sum::<u32>() + 2) / 4) as u8
    };
    let plane = |x_step: usize, y_step: usize, sample: &dyn Fn(u32, u32) -> Vec<u8>| {
        let row = |y| {
            (0..width)
                .step_by(x_step)
                .flat_map(|x| sample(x, y))
                .collect()
        };
        (0..height).step_by(y_step).map(row).collect()
    };
    let packed = |order: &[usize], fourth: u8| {
        let pick = |[r, g, b]: [u8; 3]| order.iter().map(|&at| [r, g, b, fourth][at]).collect();
        vec![plane(1, 1, &|x, y| pick(rgb(x, y)))]
    };
    let luma_plane = || plane(1, 1, &|x, y| vec![luma(x, y)]);
    let half = |channels: &[usize]| {
        plane(2, 2, &|x, y| {
            channels.iter().map(|&at| chroma(at, x, y, y + 1)).collect()
        })
    };
    match format {
        PixelFormat::Rgb => packed(&[0, 1, 2], 0),
        PixelFormat::Bgr => packed(&[2, 1, 0], 0),
        PixelFormat::Rgba => packed(&[0, 1, 2, 3], 255),
        PixelFormat::Bgra => packed(&[2, 1, 0, 3], 255),
        PixelFormat::Rgbx => packed(&[0, 1, 2, 3], 0),
        PixelFormat::Bgrx => packed(&[2, 1, 0, 3], 0),
        PixelFormat::Gray => packed(&[1], 0),
        PixelFormat::I420 => vec![luma_plane(), half(&[1]), half(&[2])],
        PixelFormat::Nv12 => vec![luma_plane(), half(&[1, 2])],
        PixelFormat::Yuyv => vec![plane(2, 1, &|x, y| {
            vec![
                luma(x, y),
                chroma(1, x, y, y),
                luma(x + 1, y),
                chroma(2, x, y, y),
            ]
        })],
        other => panic!("no writer for {other}"),
    }
}

pub fn raw(image: &RgbImage, format: PixelFormat) -> Vec<u8> {
    planes(image, format).concat().concat()
}

/// Pads rows to `stride` with bytes that would show in a frame.
pub fn pad(rows: &[Vec<u8>], stride: usize) -> Vec<u8> {
    let padded = rows
        .iter()
        .map(|row| [row.clone(), vec![0xA5; stride - row.len()]].concat());
    padded.collect::<Vec<_>>().concat()
}
