//! PNG, WebP, GIF and BMP, through the `image` crate. An animation gives its first picture.

use std::io::ErrorKind;

use image::codecs::{bmp::BmpDecoder, gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{ColorType, ImageDecoder, ImageError, ImageResult, Limits};

use super::container::{self, Contents};
use super::reader::Reader;
use super::{Format, Job, Result, contain_panic, exif};
use crate::frame::geometry::{Orientation, Size};
use crate::frame::pixels::{Raw, alpha};
use crate::frame::stop::{Failure, Stop, Stopped};
use crate::frame::{PictureProblem, PixelFormat, limits};

type Decoder<'a> = Box<dyn ImageDecoder + 'a>;

pub(super) fn header(format: Format, bytes: &[u8]) -> Result<(Size, Orientation)> {
    let (decoder, contents) = open(format, bytes, Stop::Never)?;
    let orientation = contents.exif.and_then(exif::orientation);
    Ok((decoder.dimensions(), orientation.unwrap_or_default()))
}

/// Every step after the decoder works in place, so that there is one copy of the pixels.
pub(super) fn decode(format: Format, bytes: &[u8], job: Job<'_>) -> Result<Raw<'static>, Failure> {
    let (decoder, contents) = open(format, bytes, job.stop)?;
    let (size, color) = (decoder.dimensions(), decoder.color_type());
    job.check_memory(decoder.total_bytes() + contents.working_memory)?;
    let mut samples = vec![0; decoder.total_bytes() as usize];
    contain_panic(format, || {
        let result = decoder.read_image_boxed(&mut samples);
        result.map_err(|error| explain(format, bytes, error))
    })?;

    let channels = usize::from(color.channel_count());
    let row_len = size.0 as usize * channels;
    if matches!(
        color,
        ColorType::L16 | ColorType::La16 | ColorType::Rgb16 | ColorType::Rgba16
    ) {
        narrow_to_8_bits(&mut samples, row_len, job.stop)?;
    }
    match channels {
        2 => {
            flatten_gray(&mut samples, size.0 as usize, job.stop)?;
            Ok(Raw::interleaved(1, size, samples.into()))
        }
        4 => {
            // Screenshot tools declare an alpha channel and leave it at zero. Browsers ignore it.
            let ignores_alpha = format == Format::Bmp && is_invisible(&samples, row_len, job.stop)?;
            if !ignores_alpha {
                flatten_rgba(&mut samples, row_len, job.stop)?;
            }
            let mut raw = Raw::interleaved(4, size, samples.into());
            raw.format = PixelFormat::Rgbx;
            Ok(raw)
        }
        _ => Ok(Raw::interleaved(channels, size, samples.into())),
    }
}

/// Reads the headers, and refuses a file that is too large or cut short.
fn open<'a>(
    format: Format,
    bytes: &'a [u8],
    stop: Stop<'a>,
) -> Result<(Decoder<'a>, Contents<'a>)> {
    let png = match format {
        Format::Png => container::png(bytes),
        _ => None,
    };
    // The PNG decoder unpacks metadata as it reads the headers, so its limit must be known first.
    let png_memory = png.as_ref().map_or(16 << 20, |png| png.working_memory);
    limits::check_memory(bytes.len() as u64 + png_memory)?;
    let opened = contain_panic(format, || {
        let decoder = new_decoder(format, Reader::new(bytes, stop), png_memory / 2);
        decoder.map_err(|error| explain(format, bytes, error))
    });

    let (mut size, mut has_alpha) = ((0, 0), false);
    if let Ok(decoder) = &opened {
        size = decoder.dimensions();
        has_alpha = decoder.color_type().has_alpha();
        limits::check_picture(size.0, size.1)?;
    }
    let contents = match format {
        Format::Png => png,
        Format::WebP => container::webp(bytes, size, has_alpha),
        Format::Gif => container::gif(bytes, size),
        _ => Some(Contents::default()),
    };
    // A cut is reported before the decoder's own error, which would only be a result of it.
    let contents = contents.ok_or_else(|| format.truncated(bytes))?;
    Ok((opened?, contents))
}

fn new_decoder(format: Format, reader: Reader<'_>, png_limit: u64) -> ImageResult<Decoder<'_>> {
    Ok(match format {
        Format::Png => {
            let mut limits = Limits::no_limits();
            limits.max_alloc = Some(png_limit);
            Box::new(PngDecoder::with_limits(reader, limits)?)
        }
        Format::WebP => Box::new(WebPDecoder::new(reader)?),
        Format::Gif => Box::new(GifDecoder::new(reader)?),
        _ => Box::new(BmpDecoder::new(reader)?),
    })
}

/// Rounds 16-bit samples, in the machine's byte order, to 8 bits. A row has `row_len` of them.
fn narrow_to_8_bits(samples: &mut Vec<u8>, row_len: usize, stop: Stop<'_>) -> Result<(), Stopped> {
    merge_pairs(samples, row_len, stop, |first, second| {
        let value = u32::from(u16::from_ne_bytes([first, second]));
        ((value + 128) / 257) as u8
    })
}

/// Turns pairs of grey and alpha into grey over white.
fn flatten_gray(samples: &mut Vec<u8>, width: usize, stop: Stop<'_>) -> Result<(), Stopped> {
    merge_pairs(samples, width, stop, alpha::over_white)
}

/// Replaces each pair of bytes with one, which halves the length.
fn merge_pairs(
    bytes: &mut Vec<u8>,
    pairs_in_row: usize,
    stop: Stop<'_>,
    merge: impl Fn(u8, u8) -> u8,
) -> Result<(), Stopped> {
    let pairs = bytes.len() / 2;
    let slice = bytes.as_mut_slice();
    for row_start in (0..pairs).step_by(pairs_in_row) {
        stop.check()?;
        for at in row_start..row_start + pairs_in_row {
            slice[at] = merge(slice[2 * at], slice[2 * at + 1]);
        }
    }
    bytes.truncate(pairs);
    Ok(())
}

/// Lays RGBA pixels over white, after which their fourth byte means nothing.
fn flatten_rgba(samples: &mut [u8], row_len: usize, stop: Stop<'_>) -> Result<(), Stopped> {
    for row in samples.chunks_exact_mut(row_len) {
        stop.check()?;
        if alpha::is_opaque(row) {
            continue;
        }
        for pixel in row.chunks_exact_mut(4) {
            pixel[0] = alpha::over_white(pixel[0], pixel[3]);
            pixel[1] = alpha::over_white(pixel[1], pixel[3]);
            pixel[2] = alpha::over_white(pixel[2], pixel[3]);
        }
    }
    Ok(())
}

/// Whether every RGBA pixel has an alpha of zero.
fn is_invisible(samples: &[u8], row_len: usize, stop: Stop<'_>) -> Result<bool, Stopped> {
    for row in samples.chunks_exact(row_len) {
        stop.check()?;
        if row.chunks_exact(4).any(|pixel| pixel[3] != 0) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn explain(format: Format, bytes: &[u8], error: ImageError) -> PictureProblem {
    match error {
        ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            format.truncated(bytes)
        }
        ImageError::Unsupported(error) => format.unsupported(error),
        ImageError::Limits(_) => format.damaged("a part of it claims an absurd size"),
        other => match std::error::Error::source(&other) {
            Some(cause) => format.damaged(cause),
            None => format.damaged(other),
        },
    }
}
