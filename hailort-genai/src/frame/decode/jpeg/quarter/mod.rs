//! A fast path for the JPEGs that cameras write, at a quarter of their size.
//!
//! At that scale a block of 8×8 pixels becomes 2×2, which takes 4 of its 64 coefficients. A
//! general decoder spends most of its time on the values of the other 60; this one only steps
//! over them, several at once.
//!
//! It takes one interleaved, 8-bit, Huffman-coded scan of grey or YCbCr. On anything else, and on
//! the least irregularity, it gives `None`, and the general decoder gives the picture or the error.

mod bits;
mod huffman;
mod scan;

use super::segments::{END_OF_IMAGE, FIRST_RESTART};
use crate::frame::stop::Stop;
use bits::Bits;
use scan::{Component, Scan};

/// Decodes to packed grey or RGB, with each side a quarter of the stored one, rounded up. It also
/// gives `None` once `stop` is set.
pub(super) fn decode(
    bytes: &[u8],
    size: (usize, usize),
    channels: usize,
    stop: Stop<'_>,
) -> Option<Vec<u8>> {
    let scan = Scan::parse(bytes)?;
    let (width, height) = (scan.width.div_ceil(4), scan.height.div_ceil(4));
    if (width, height) != size || scan.components.len() != channels {
        return None;
    }
    // A unit is the blocks of every component for one patch of the picture.
    let (across, down) = scan.components[0].blocks;
    let units_in_row = width.div_ceil(2 * across);
    let new_strip = |component| Strip::new(component, units_in_row);
    let mut strips: Vec<_> = scan.components.iter().map(new_strip).collect();

    let mut pixels = vec![0; width * height * channels];
    let mut bits = Bits::new(scan.data);
    let (mut units, mut restarts) = (0, 0u8);
    for rows in pixels.chunks_mut(width * channels * 2 * down) {
        if stop.is_set() {
            return None;
        }
        for unit in 0..units_in_row {
            if units == scan.restart_interval && units > 0 {
                bits = Bits::new(bits.finish(FIRST_RESTART + restarts)?);
                (units, restarts) = (0, (restarts + 1) % 8);
                strips.iter_mut().for_each(|strip| strip.dc = 0);
            }
            for strip in &mut strips {
                bits = strip.read_unit(bits, unit)?;
            }
            units += 1;
        }
        if bits.overran() {
            return None;
        }
        for (y, row) in rows.chunks_exact_mut(width * channels).enumerate() {
            match &strips[..] {
                [luma, cb, cr] if across == 1 => {
                    to_rgb::<1>(luma.row(y), cb.row(y / down), cr.row(y / down), row);
                }
                [luma, cb, cr] => to_rgb::<2>(luma.row(y), cb.row(y / down), cr.row(y / down), row),
                _ => row.copy_from_slice(&strips[0].row(y)[..width]),
            }
        }
    }
    bits.finish(END_OF_IMAGE).map(|_| pixels)
}

/// One component's samples, for one row of units.
struct Strip<'a> {
    component: &'a Component,
    /// The last block's first coefficient, from which the next one's is coded.
    dc: i32,
    samples: Vec<u8>,
    stride: usize,
}

impl<'a> Strip<'a> {
    fn new(component: &'a Component, units_in_row: usize) -> Self {
        let stride = units_in_row * component.blocks.0 * 2;
        Self {
            component,
            dc: 0,
            samples: vec![0; stride * component.blocks.1 * 2],
            stride,
        }
    }

    fn row(&self, y: usize) -> &[u8] {
        &self.samples[y * self.stride..][..self.stride]
    }

    /// Takes the reader by value, so that it stays in registers.
    #[inline]
    fn read_unit<'b>(&mut self, mut bits: Bits<'b>, unit: usize) -> Option<Bits<'b>> {
        let Component { blocks, dc, ac, .. } = self.component;
        for y in 0..blocks.1 {
            for x in 0..blocks.0 {
                // Real values have 12 bits. The limit keeps `quadrants` from overflowing.
                self.dc += dc.read_dc(&mut bits)?;
                if self.dc.abs() >= 1 << 12 {
                    return None;
                }
                let [top, bottom] =
                    quadrants(self.dc, ac.read_ac(&mut bits)?, self.component.steps);
                let at = 2 * (y * self.stride + unit * blocks.0 + x);
                self.samples[at..][..2].copy_from_slice(&top);
                self.samples[at + self.stride..][..2].copy_from_slice(&bottom);
            }
        }
        Some(bits)
    }
}

/// The 2×2 inverse DCT. `ac` and `steps`, the quantization, are in zigzag order.
#[inline]
fn quadrants(dc: i32, ac: [i32; 5], steps: [i32; 5]) -> [[u8; 2]; 2] {
    // The sums are eight times the levels. This adds the mid-grey of 128, and a half for rounding.
    let mean = dc * steps[0] + (128 * 8 + 4);
    let (across, down, diagonal) = (ac[1] * steps[1], ac[2] * steps[2], ac[4] * steps[4]);
    let level = |sum: i32| (sum >> 3).clamp(0, 255) as u8;
    let row = |mean: i32, across: i32| [level(mean + across), level(mean - across)];
    [
        row(mean + down, across + diagonal),
        row(mean - down, across - diagonal),
    ]
}

/// JFIF's conversion, for a row with `N` pixels to each chroma sample.
fn to_rgb<const N: usize>(luma: &[u8], cb: &[u8], cr: &[u8], rgb: &mut [u8]) {
    let whole = rgb.len() / (3 * N);
    let (rgb, rest) = rgb.split_at_mut(whole * 3 * N);
    let groups = rgb.chunks_exact_mut(3 * N).zip(luma.chunks_exact(N));
    for ((rgb, luma), (&cb, &cr)) in groups.zip(cb.iter().zip(cr)) {
        convert(rgb, luma, cb, cr);
    }
    if !rest.is_empty() {
        convert(rest, &luma[whole * N..], cb[whole], cr[whole]);
    }
}

/// Converts the pixels that share one chroma sample.
#[inline(always)]
fn convert(rgb: &mut [u8], luma: &[u8], cb: u8, cr: u8) {
    let (cb, cr) = (i32::from(cb) - 128, i32::from(cr) - 128);
    // The factors are 1.402, 0.344136, 0.714136 and 1.772, each times 65,536.
    let offsets = [91_881 * cr, -22_554 * cb - 46_802 * cr, 116_130 * cb];
    for (pixel, &luma) in rgb.chunks_exact_mut(3).zip(luma) {
        for (channel, offset) in pixel.iter_mut().zip(offsets) {
            *channel = (i32::from(luma) + ((offset + (1 << 15)) >> 16)).clamp(0, 255) as u8;
        }
    }
}

#[cfg(test)]
mod tests {
    use image::codecs::jpeg::JpegEncoder;
    use image::{Rgb, RgbImage};

    use super::*;

    /// Ramps under a fine checker, which fills every block to its last coefficient.
    fn jpeg(quality: u8) -> Vec<u8> {
        let image = RgbImage::from_fn(64, 48, |x, y| {
            Rgb([x + 40, y + 90, 150].map(|level| (level + (x + y) % 2 * 60) as u8))
        });
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut bytes, quality);
        encoder.encode_image(&image).unwrap();
        bytes
    }

    #[test]
    fn each_pixel_is_the_mean_of_sixteen() {
        for quality in [75, 90, 100] {
            let rgb = decode(&jpeg(quality), (16, 12), 3, Stop::Never).unwrap();
            for (index, pixel) in rgb.chunks_exact(3).enumerate() {
                let expected = [index % 16 * 4 + 71, index / 16 * 4 + 121, 180];
                let near = |(&a, b): (&u8, usize)| usize::from(a).abs_diff(b) <= 4;
                assert!(pixel.iter().zip(expected).all(near), "{index}: {pixel:?}");
            }
        }
    }

    #[test]
    fn a_scan_that_ends_early_is_declined() {
        let bytes = jpeg(90);
        for len in (0..bytes.len() - 3).step_by(7) {
            let cut = [&bytes[..len], &[0xFF, 0xD9]].concat();
            assert_eq!(decode(&cut, (16, 12), 3, Stop::Never), None, "{len}");
        }
    }

    #[test]
    fn a_changed_byte_gives_a_whole_picture_or_none() {
        let bytes = jpeg(75);
        for at in 0..bytes.len().min(800) {
            for value in [0x00, 0x11, 0x7F, 0xFF] {
                let mut changed = bytes.clone();
                changed[at] = value;
                assert!(
                    decode(&changed, (16, 12), 3, Stop::Never)
                        .is_none_or(|rgb| rgb.len() == 16 * 12 * 3)
                );
            }
        }
    }
}
