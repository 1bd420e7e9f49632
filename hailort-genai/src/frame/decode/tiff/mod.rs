//! TIFF's first page, through the `tiff` crate, since `image` reads few of its colour models.

mod cost;
mod file;
mod samples;

use std::borrow::Cow;
use std::ops::Range;

use tiff::ColorType;
use tiff::decoder::{DecodingResult, Limits};
use tiff::tags::Tag;

use super::Format::Tiff;
use super::{Job, Result};
use crate::frame::geometry::{Orientation, Size};
use crate::frame::pixels::Raw;
use crate::frame::stop::{Failure, Stop, Stopped};
use crate::frame::{PictureProblem, limits};
use file::{File, call};
use samples::{Alpha, Model, Palette, Samples};

const DNG_VERSION: Tag = Tag::Unknown(50_706);

const COMPRESSION_LZW: u16 = 5;
const COMPRESSION_OLD_JPEG: u16 = 6;
const COMPRESSION_JPEG: u16 = 7;

const PHOTOMETRIC_GRAY: u16 = 1;
const PHOTOMETRIC_PALETTE: u16 = 3;
const PHOTOMETRIC_YCBCR: u16 = 6;

const LOWEST_BIT_FIRST: u16 = 2;

pub(super) fn header(bytes: &[u8]) -> Result<(Size, Orientation)> {
    let mut file = File::open(bytes, Stop::Never)?;
    refuse_unsupported(&mut file)?;
    let orientation = file.number(Tag::Orientation).unwrap_or(1);
    Ok((file.size, Orientation::from_exif(orientation)))
}

/// Names the variants that the decoder would misread, or would call damaged.
fn refuse_unsupported(file: &mut File<'_>) -> Result<()> {
    let subfile_flags = file.number(Tag::NewSubfileType).unwrap_or(0);
    let is_thumbnail = subfile_flags & 1 == 1 || file.number(Tag::SubfileType) == Some(2);
    // A camera's raw file starts with a thumbnail, and has the sensor's data in a subdirectory.
    let is_from_camera = file.has(Tag::Make) && file.has(Tag::SubIfd);
    if file.has(DNG_VERSION) || (is_thumbnail && is_from_camera) {
        let what = "camera raw (such as DNG)".into();
        return Err(PictureProblem::Unsupported { what });
    }
    if is_thumbnail {
        return Err(Tiff.unsupported("its first page is a thumbnail"));
    }

    let chunks = file.chunks()?;
    let compression = file.number(Tag::Compression);
    if compression == Some(COMPRESSION_OLD_JPEG) {
        return Err(Tiff.unsupported("old-style JPEG compression"));
    }
    if compression == Some(COMPRESSION_LZW) && is_old_lzw(file, chunks[0].clone()) {
        return Err(Tiff.unsupported("old-style LZW compression"));
    }
    // A missing tag means that the chroma is halved both ways.
    let is_subsampled = file.number(Tag::PhotometricInterpretation) == Some(PHOTOMETRIC_YCBCR)
        && file.numbers::<u16>(Tag::ChromaSubsampling) != [1, 1];
    if is_subsampled && compression != Some(COMPRESSION_JPEG) {
        return Err(Tiff.unsupported("subsampled YCbCr"));
    }
    Ok(())
}

/// LZW data starts with the 9-bit code 256. Old writers stored its lowest bit first.
fn is_old_lzw(file: &mut File<'_>, chunk: Range<usize>) -> bool {
    let [first, mut second, ..] = file.bytes[chunk] else {
        return false;
    };
    if file.number(Tag::FillOrder) == Some(LOWEST_BIT_FIRST) {
        second = second.reverse_bits();
    }
    first == 0 && second & 1 == 1
}

pub(super) fn decode(bytes: &[u8], job: Job<'_>) -> Result<Raw<'static>, Failure> {
    let (plain, palette) = simplify(bytes, job)?;
    let mut file = File::open(&plain, job.stop)?;

    let color = call(bytes, || file.decoder.colortype())?;
    let model = color_model(color, palette)?;
    let (channels, bits) = (usize::from(color.num_samples()), color.bit_depth());
    let alpha = match file.number(Tag::ExtraSamples) {
        _ if channels == model.channels() => Alpha::None,
        Some(0) => Alpha::None,
        Some(1) => Alpha::Premultiplied,
        _ => Alpha::Straight,
    };

    let layout = call(bytes, || file.decoder.image_buffer_layout())?;
    if layout.planes > 1 && file.has(Tag::TileOffsets) {
        // The decoder miscounts the padding in the bottom tiles of every plane but the first.
        return Err(Tiff.unsupported("tiles in separate planes").into());
    }
    let size = file.size;
    let decoded_len = layout.complete_len as u64;
    let mut needed = decoded_len;
    if !samples::is_plain(&model, channels, bits, &layout) {
        needed += 3 * u64::from(size.0) * u64::from(size.1);
    }
    if let Cow::Owned(copy) = &plain {
        needed += copy.len() as u64;
    }
    job.check_memory(needed)?;
    let cost = cost::estimate(&mut file, decoded_len, job.stop)?;
    job.check_memory(needed + cost.working_memory)?;

    let mut budget = Limits::default();
    budget.decoding_buffer_size = limits::MAX_MEMORY as usize;
    budget.intermediate_buffer_size = limits::MAX_MEMORY as usize;
    let mut decoder = file.decoder.with_limits(budget);
    decoder.inner().allowance = cost.bytes_to_read;
    let mut data = DecodingResult::U8(Vec::new());
    let layout = match call(bytes, || decoder.read_image_to_buffer(&mut data)) {
        Err(_) if decoder.inner().allowance == 0 => Err(cost::overlapping()),
        other => other,
    };
    let samples = Samples {
        layout: layout?,
        data,
        size,
        bits,
        channels,
    };
    samples.into_raw(&model, alpha, job.stop)
}

fn color_model(color: ColorType, palette: Option<Palette>) -> Result<Model> {
    match color {
        ColorType::Gray(_) | ColorType::Multiband { num_samples: 2, .. } => {
            Ok(palette.map_or(Model::Gray, Model::Palette))
        }
        ColorType::RGB(_) | ColorType::RGBA(_) => Ok(Model::Rgb),
        ColorType::CMYK(_) | ColorType::CMYKA(_) => Ok(Model::Cmyk),
        ColorType::YCbCr(8) => Ok(Model::YCbCr),
        _ => Err(Tiff.unsupported(format_args!("{color:?}"))),
    }
}

/// Rewrites what the decoder does not know into what it does: a palette's indices become grey
/// levels, and the reversed bits that scanners write are put in the usual order.
fn simplify<'a>(
    bytes: &'a [u8],
    job: Job<'_>,
) -> Result<(Cow<'a, [u8]>, Option<Palette>), Failure> {
    let mut file = File::open(bytes, job.stop)?;
    let is_reversed = file.number(Tag::FillOrder) == Some(LOWEST_BIT_FIRST);
    let has_palette = file.number(Tag::PhotometricInterpretation) == Some(PHOTOMETRIC_PALETTE);
    if !is_reversed && !has_palette {
        return Ok((Cow::Borrowed(bytes), None));
    }

    job.check_memory(bytes.len() as u64)?;
    let mut plain = bytes.to_vec();
    if is_reversed {
        reverse_bits(&mut plain, file.chunks()?, job.stop)?;
    }
    let mut palette = None;
    if has_palette {
        palette = Some(call(bytes, || file.decoder.get_tag_u16_vec(Tag::ColorMap))?);
        let at = file
            .offset_of_short(Tag::PhotometricInterpretation)
            .ok_or_else(|| Tiff.damaged("its colour model is not stored as a short"))?;
        plain[at..at + 2].copy_from_slice(&file.encode(PHOTOMETRIC_GRAY));
    }
    Ok((Cow::Owned(plain), palette))
}

/// Reverses the bits of each byte in the chunks once, however many chunks it lies in.
fn reverse_bits(
    file: &mut [u8],
    mut chunks: Vec<Range<usize>>,
    stop: Stop<'_>,
) -> Result<(), Stopped> {
    const BYTES_PER_CHECK: usize = 1 << 20;
    chunks.sort_unstable_by_key(|chunk| chunk.start);
    let mut done = 0;
    for chunk in chunks {
        if chunk.end <= done {
            continue;
        }
        for piece in file[chunk.start.max(done)..chunk.end].chunks_mut(BYTES_PER_CHECK) {
            stop.check()?;
            piece
                .iter_mut()
                .for_each(|byte| *byte = byte.reverse_bits());
        }
        done = chunk.end;
    }
    Ok(())
}
