//! TIFF's samples, in any depth, arrangement and colour model, to 8-bit RGB over white.

use tiff::decoder::{BufferLayoutPreference, DecodingResult};

use crate::frame::decode::Format::Tiff;
use crate::frame::geometry::Size;
use crate::frame::pixels::Raw;
use crate::frame::stop::{Failure, Stop, Stopped};

/// Every red, then every green, then every blue.
pub(super) type Palette = Vec<u16>;

pub(super) enum Model {
    Gray,
    Palette(Palette),
    Rgb,
    Cmyk,
    YCbCr,
}

impl Model {
    /// The samples in a pixel, apart from alpha.
    pub fn channels(&self) -> usize {
        match self {
            Self::Gray | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr => 3,
            Self::Cmyk => 4,
        }
    }

    fn rgb(&self, samples: &[f32; 5]) -> [f32; 3] {
        let [a, b, c, d, _] = *samples;
        match self {
            Self::Gray => [a; 3],
            Self::Palette(palette) => {
                let len = palette.len() / 3;
                let index = (a * (len - 1) as f32 + 0.5) as usize;
                [0, 1, 2].map(|channel| f32::from(palette[channel * len + index]) / 65_535.0)
            }
            Self::Rgb => [a, b, c],
            Self::Cmyk => [a, b, c].map(|ink| (1.0 - ink) * (1.0 - d)),
            Self::YCbCr => {
                let (cb, cr) = (b - 128.0 / 255.0, c - 128.0 / 255.0);
                let green = a - 0.344_136 * cb - 0.714_136 * cr;
                [a + 1.402 * cr, green, a + 1.772 * cb]
            }
        }
    }
}

/// The meaning of the sample that follows the colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Alpha {
    None,
    Straight,
    Premultiplied,
}

/// Whether a page decodes to packed 8-bit grey or RGB, which is used with no second copy.
pub(super) fn is_plain(
    model: &Model,
    channels: usize,
    bits: u8,
    layout: &BufferLayoutPreference,
) -> bool {
    matches!(model, Model::Gray | Model::Rgb)
        && channels == model.channels()
        && bits == 8
        && layout.planes == 1
}

/// A decoded page.
pub(super) struct Samples {
    pub data: DecodingResult,
    pub layout: BufferLayoutPreference,
    pub size: Size,
    pub bits: u8,
    pub channels: usize,
}

impl Samples {
    pub fn into_raw(
        self,
        model: &Model,
        alpha: Alpha,
        stop: Stop<'_>,
    ) -> Result<Raw<'static>, Failure> {
        let bits = usize::from(self.bits);
        if matches!(model, Model::Palette(palette) if bits > 16 || palette.len() != 3 << bits) {
            return Err(Tiff
                .damaged("its palette does not match its bit depth")
                .into());
        }
        let is_plain = is_plain(model, self.channels, self.bits, &self.layout);
        let rgb = match self.data {
            DecodingResult::U8(data) if is_plain => {
                return Ok(Raw::interleaved(self.channels, self.size, data.into()));
            }
            DecodingResult::U8(ref data) if 8 % bits == 0 => {
                self.convert(model, alpha, stop, |at| {
                    // Samples of under 8 bits share a byte, with the first in its highest bits.
                    let (bit, max) = (at * bits, u8::MAX >> (8 - bits));
                    let value = (data[bit / 8] >> (8 - bits - bit % 8)) & max;
                    f32::from(value) / f32::from(max)
                })
            }
            DecodingResult::U16(ref data) if bits == 16 => {
                self.convert(model, alpha, stop, |at| f32::from(data[at]) / 65_535.0)
            }
            DecodingResult::U32(ref data) if bits == 32 => {
                self.convert(model, alpha, stop, |at| data[at] as f32 / u32::MAX as f32)
            }
            DecodingResult::F16(ref data) if bits == 16 => {
                self.convert(model, alpha, stop, |at| data[at].to_f32())
            }
            DecodingResult::F32(ref data) if bits == 32 => {
                self.convert(model, alpha, stop, |at| data[at])
            }
            _ => {
                let format = self.layout.sample_format;
                return Err(Tiff
                    .unsupported(format!("{bits}-bit {format:?} samples"))
                    .into());
            }
        };
        Ok(Raw::interleaved(3, self.size, rgb?.into()))
    }

    /// `sample` gives the sample at an index, from 0 to 1. Rows start on whole bytes.
    fn convert(
        &self,
        model: &Model,
        alpha: Alpha,
        stop: Stop<'_>,
        sample: impl Fn(usize) -> f32,
    ) -> Result<Vec<u8>, Stopped> {
        let (width, height) = (self.size.0 as usize, self.size.1 as usize);
        let in_samples = |bytes: Option<std::num::NonZeroUsize>| {
            bytes.map_or(0, |bytes| bytes.get() * 8 / usize::from(self.bits))
        };
        let row_step = in_samples(self.layout.row_stride);
        let (pixel_step, channel_step) = match self.layout.planes {
            1 => (self.channels, 1),
            _ => (1, in_samples(self.layout.plane_stride)),
        };

        let mut rgb = Vec::with_capacity(width * height * 3);
        let mut pixel = [0.0; 5];
        for y in 0..height {
            stop.check()?;
            for x in 0..width {
                let first = y * row_step + x * pixel_step;
                for (channel, value) in pixel.iter_mut().take(self.channels).enumerate() {
                    *value = sample(first + channel * channel_step).clamp(0.0, 1.0);
                }
                let opacity = pixel[model.channels()];
                rgb.extend(model.rgb(&pixel).map(|value| {
                    let over_white = match alpha {
                        Alpha::None => value,
                        Alpha::Straight => value * opacity + 1.0 - opacity,
                        Alpha::Premultiplied => value + 1.0 - opacity,
                    };
                    (over_white * 255.0 + 0.5) as u8
                }));
            }
        }
        Ok(rgb)
    }
}
