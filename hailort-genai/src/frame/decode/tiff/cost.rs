//! Bounds on the work and the memory that a TIFF's chunks take. A chunk is a strip or a tile.
//!
//! The `tiff` crate believes each chunk. Chunks may overlap, reach far outside the picture, or hold
//! a JPEG of any size, so a small file could otherwise take minutes and gigabytes.

use std::ops::Range;

use tiff::tags::Tag;

use super::COMPRESSION_JPEG;
use super::file::{File, TAG_VALUE_MEMORY};
use crate::frame::PictureProblem;
use crate::frame::decode::Format::Tiff;
use crate::frame::decode::reader::FIRST_READ;
use crate::frame::decode::{Result, jpeg};
use crate::frame::geometry::Size;
use crate::frame::stop::{Failure, Stop};

/// Chunks may unpack to this many times the picture's bytes, plus [`PADDING_ALLOWED`]. The excess
/// is the padding of tiles, and samples that are not shown.
const MAX_EXPANSION: u64 = 8;
const PADDING_ALLOWED: u64 = 128 << 20;

/// The tables that JPEG chunks share are read again for each. All that JPEG allows take under 3 KB.
const MAX_JPEG_TABLES: usize = 4096;

pub(super) struct Cost {
    /// The most bytes that the decoder takes beside the pixels that it returns.
    pub working_memory: u64,
    /// The most bytes that the decoder needs to read, unless the chunks overlap absurdly.
    pub bytes_to_read: u64,
}

/// `decoded_len` is the length of the page's samples.
pub(super) fn estimate(
    file: &mut File<'_>,
    decoded_len: u64,
    stop: Stop<'_>,
) -> Result<Cost, Failure> {
    let chunks = file.chunks()?;
    let count = chunks.len() as u64;
    let (width, mut height) = file.decoder.chunk_dimensions();
    if !file.has(Tag::TileOffsets) {
        // A single strip often claims the largest number of rows that there is.
        height = height.min(file.size.1);
    }

    let is_planar = file.number(Tag::PlanarConfiguration) == Some(2);
    let samples = if is_planar {
        1
    } else {
        file.number(Tag::SamplesPerPixel).unwrap_or(1)
    };
    let bits = file.number(Tag::BitsPerSample).unwrap_or(1);
    let row_len = (u64::from(width) * u64::from(samples) * u64::from(bits)).div_ceil(8);
    let chunk_len = row_len.saturating_mul(height.into());
    let unpacked_len = chunk_len.saturating_mul(count);
    if unpacked_len > MAX_EXPANSION * decoded_len + PADDING_ALLOWED {
        return Err(Tiff
            .damaged("its strips or tiles are far larger than the picture")
            .into());
    }

    // Blank chunks may share their bytes, so the file's length alone is too little. The factor of
    // two is for the decoder's reading ahead.
    let bytes_to_read = 2 * (file.bytes.len() as u64 + unpacked_len) + FIRST_READ as u64 * count;
    // The decoder and this module each hold the start and the end of every chunk.
    let mut working_memory = row_len + count * (TAG_VALUE_MEMORY as u64 + 4 * 8);

    if file.number(Tag::Compression) == Some(COMPRESSION_JPEG) {
        let lens = chunks.iter().map(|chunk| chunk.len() as u64);
        if lens.clone().sum::<u64>() > bytes_to_read {
            return Err(overlapping().into());
        }
        check_jpegs(file, &chunks, (width, height), stop)?;
        // A chunk is copied to a growing buffer, with its metadata. It is decoded to a byte for
        // each sample, perhaps from coefficients of over twice that size.
        let pixels = (u64::from(width) + 16) * (u64::from(height) + 16);
        let components = file.number(Tag::SamplesPerPixel).unwrap_or(1).min(4);
        working_memory += 4 * lens.max().unwrap_or(0) + 4 * pixels * u64::from(components);
    }
    Ok(Cost {
        working_memory,
        bytes_to_read,
    })
}

pub(super) fn overlapping() -> PictureProblem {
    Tiff.damaged("its strips or tiles overlap many times over")
}

/// Refuses a chunk whose JPEG does not have the chunk's size.
fn check_jpegs(
    file: &mut File<'_>,
    chunks: &[Range<usize>],
    (width, height): Size,
    stop: Stop<'_>,
) -> Result<(), Failure> {
    let tables = file.numbers::<u8>(Tag::JPEGTables);
    let are_unreadable = tables.is_empty() && file.has(Tag::JPEGTables);
    if are_unreadable || tables.len() > MAX_JPEG_TABLES {
        return Err(Tiff.damaged("its JPEG tables cannot be read").into());
    }
    let samples = usize::from(file.number(Tag::SamplesPerPixel).unwrap_or(1));
    for chunk in chunks {
        stop.check()?;
        let chunk = &file.bytes[chunk.clone()];
        let shape = if tables.is_empty() {
            jpeg::shape(chunk)
        } else {
            // The decoder joins the two, without the end marker of one and the start of the other.
            let start = &tables[..tables.len().saturating_sub(2)];
            jpeg::shape(&[start, chunk.get(2..).unwrap_or_default()].concat())
        };
        match shape {
            // The last strip may be shorter, and some writers round the height up to whole blocks.
            Ok((size, components))
                if size.0 == width
                    && size.1 < height.saturating_add(16)
                    && components <= samples => {}
            Err(problem @ PictureProblem::Unsupported { .. }) => return Err(problem.into()),
            _ => {
                return Err(Tiff
                    .damaged("a JPEG in it does not fit its strip or tile")
                    .into());
            }
        }
    }
    Ok(())
}
