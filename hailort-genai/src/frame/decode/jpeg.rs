//! JPEG, decoded at the smallest scale that loses nothing the frame can show.

use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::Format::Jpeg;
use super::{Decoded, Result, container, exif_orientation, quarter};
use crate::frame::geometry::{Orientation, Size};
use crate::frame::picture::Raw;
use crate::frame::{PictureProblem, limits};

type Decoder<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];

pub(super) fn header(bytes: &[u8]) -> Result<(Size, Orientation)> {
    let (mut decoder, size) = open(bytes)?;
    let scans = bytes.get(first_data(&mut decoder)..).unwrap_or_default();
    // Coded data cannot hold the end marker. Phones append whole videos after it.
    let has_end = scans.windows(2).rev().any(|pair| pair == END_OF_IMAGE);
    // Every block takes at least a bit, so a header cannot claim memory that its file won't use.
    let min_len = size.0 as usize * size.1 as usize / (64 * 8);
    if !has_end || scans.len() < min_len {
        return Err(Jpeg.truncated(bytes));
    }
    Ok((size, exif_orientation(decoder.exif().map(Vec::as_slice))))
}

pub(super) fn decode(bytes: &[u8], min_scale: f64) -> Result<Decoded> {
    let (mut decoder, stored) = open(bytes)?;
    let (color, channels) = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => (ColorSpace::Luma, 1),
        _ => (ColorSpace::RGB, 3),
    };
    let reduced = |scale: f64| {
        let reduce = |side: u32| (f64::from(side) * scale).ceil() as u32;
        (reduce(stored.0), reduce(stored.1))
    };

    let is_plain = matches!(
        decoder.input_colorspace(),
        Some(ColorSpace::Luma | ColorSpace::YCbCr)
    );
    if is_plain && min_scale <= 0.25 {
        let size = reduced(0.25);
        if let Some(pixels) = quarter::decode(bytes, (size.0 as usize, size.1 as usize), channels) {
            let raw = Raw::interleaved(channels, size, pixels.into());
            return Ok(Decoded { raw, scale: 0.25 });
        }
    }

    // Only strict mode reports missing or corrupt data; the lenient one paints it grey.
    let options = decoder.options().jpeg_set_out_colorspace(color);
    decoder.set_options(options.set_strict_mode(true));

    let reduction = [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half]
        .into_iter()
        .find(|&scale| ratio(scale) >= min_scale && decoder.scaled_dimensions(scale).is_some());
    let scale = reduction.map_or(1.0, ratio);
    let size = reduced(scale);
    let len = size.0 as usize * size.1 as usize * channels;
    limits::check_memory(len as u64 + working_memory(&mut decoder, reduction.map(|_| len)))?;

    // A file of several scans may stop after any of them, and the decoder does not mind. It is
    // only soft if the last few are missing, but grey in part if the first ones are.
    if decoder.buffers_all_coefficients() == Some(true) {
        let components = decoder.info().map_or(0, |info| info.components.into());
        if container::jpeg_detailed_components(bytes, first_data(&mut decoder)) < components {
            return Err(Jpeg.truncated(bytes));
        }
    }

    let mut pixels = vec![0; len];
    match reduction {
        Some(scale) => decoder.decode_scaled_into(scale, &mut pixels),
        None => decoder.decode_into(&mut pixels),
    }
    .map_err(|error| explain(bytes, &error))?;
    let raw = Raw::interleaved(channels, size, pixels.into());
    Ok(Decoded { raw, scale })
}

/// Reads the headers leniently, since stray bytes between them do no harm.
fn open(bytes: &[u8]) -> Result<(Decoder<'_>, Size)> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder
        .decode_headers()
        .map_err(|error| explain(bytes, &error))?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let size = (width as u32, height as u32);
    limits::check_picture(size.0, size.1)?;
    Ok((decoder, size))
}

/// The offset of the coded data, for a decoder that has read only the headers.
fn first_data(decoder: &mut Decoder<'_>) -> usize {
    decoder.inner_reader().position().unwrap_or(0) as usize
}

fn ratio(scale: JpegScale) -> f64 {
    scale.numerator() as f64 / scale.denominator() as f64
}

/// The decoder's own buffers, at two bytes a sample: the planes of a reduced picture, and every
/// coefficient of a progressive one.
fn working_memory(decoder: &mut Decoder<'_>, reduced_len: Option<usize>) -> u64 {
    let coefficients = match decoder.buffers_all_coefficients() {
        Some(true) => decoder.raw_output().layout(),
        _ => None,
    };
    let planes = coefficients.iter().flatten();
    let samples: u64 = planes.map(|p| p.width as u64 * p.height as u64).sum();
    2 * (samples + reduced_len.unwrap_or(0) as u64)
}

fn explain(bytes: &[u8], error: &DecodeErrors) -> PictureProblem {
    match error {
        _ if error.is_recoverable_eof() => Jpeg.truncated(bytes),
        DecodeErrors::Unsupported(scheme) => Jpeg.unsupported(format_args!("{scheme:?}")),
        _ => Jpeg.damaged(error),
    }
}
