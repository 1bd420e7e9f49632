//! TIFF's first page, through the `tiff` crate, since `image` reads few of its colour models.

use std::borrow::Cow;
use std::io::{Cursor, ErrorKind};

use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag};
use tiff::{ColorType, TiffError};

use super::Format::Tiff;
use super::Result;
use super::tiff_samples::{Alpha, Model, Palette, Samples};
use crate::frame::geometry::{Orientation, Size};
use crate::frame::picture::Raw;
use crate::frame::{PictureProblem, limits};

const DNG_VERSION: Tag = Tag::Unknown(50_706);
const PHOTOMETRIC_GRAY: u16 = 1;
const PHOTOMETRIC_PALETTE: u16 = 3;

pub(super) fn header(bytes: &[u8]) -> Result<(Size, Orientation)> {
    let mut file = File::open(bytes)?;
    // The first page of a raw file is only a thumbnail.
    let is_thumbnail = file.number(Tag::NewSubfileType).is_some_and(|n| n & 1 == 1);
    if file.number(DNG_VERSION).is_some() || is_thumbnail {
        let what = "camera raw (such as DNG)".into();
        return Err(PictureProblem::Unsupported { what });
    }
    file.chunks()?;
    let orientation = file.number(Tag::Orientation).unwrap_or(1);
    Ok((file.size, Orientation::from_exif(orientation)))
}

pub(super) fn decode(bytes: &[u8]) -> Result<Raw<'static>> {
    let (plain, palette) = simplify(bytes)?;
    let mut file = File::open(&plain)?;
    let explain = |error| explain(bytes, error);

    let color = file.decoder.colortype().map_err(explain)?;
    let model = match (color, palette) {
        (ColorType::Gray(_) | ColorType::Multiband { num_samples: 2, .. }, palette) => {
            palette.map_or(Model::Gray, Model::Palette)
        }
        (ColorType::RGB(_) | ColorType::RGBA(_), _) => Model::Rgb,
        (ColorType::CMYK(_) | ColorType::CMYKA(_), _) => Model::Cmyk,
        (ColorType::YCbCr(8), _) => Model::YCbCr,
        _ => return Err(Tiff.unsupported(format_args!("{color:?}"))),
    };
    let channels = usize::from(color.num_samples());
    let alpha = match file.number(Tag::ExtraSamples) {
        _ if channels == model.channels() => Alpha::None,
        Some(0) => Alpha::None,
        Some(1) => Alpha::Premultiplied,
        _ => Alpha::Straight,
    };

    let layout = file.decoder.image_buffer_layout().map_err(explain)?;
    if layout.planes > 1 && file.number(Tag::TileWidth).is_some() {
        // The decoder miscounts the padding in the bottom tiles of every plane but the first.
        return Err(Tiff.unsupported("tiles in separate planes"));
    }
    let rgb_len = 3 * u64::from(file.size.0) * u64::from(file.size.1);
    limits::check_memory(rgb_len.saturating_add(layout.complete_len as u64))?;
    let mut data = DecodingResult::U8(Vec::new());
    let layout = file.decoder.read_image_to_buffer(&mut data);
    let samples = Samples {
        layout: layout.map_err(explain)?,
        data,
        size: file.size,
        bits: color.bit_depth(),
        channels,
    };
    samples.into_raw(&model, alpha)
}

/// Rewrites what the decoder does not know into what it does: a palette's indices become grey
/// levels, and the reversed bits that scanners write are put in the usual order.
fn simplify(bytes: &[u8]) -> Result<(Cow<'_, [u8]>, Option<Palette>)> {
    let mut file = File::open(bytes)?;
    let mut plain = Cow::Borrowed(bytes);
    if file.number(Tag::FillOrder) == Some(2) {
        for chunk in file.chunks()? {
            for at in chunk {
                plain.to_mut()[at] = bytes[at].reverse_bits();
            }
        }
    }
    if file.number(Tag::PhotometricInterpretation) != Some(PHOTOMETRIC_PALETTE) {
        return Ok((plain, None));
    }
    let palette = file.decoder.get_tag_u16_vec(Tag::ColorMap);
    let palette = palette.map_err(|error| explain(bytes, error))?;
    let value = file
        .find_photometric()
        .ok_or_else(|| Tiff.damaged("its colour model is not stored as a short"))?;
    plain.to_mut()[value..value + 2].copy_from_slice(&file.encode(PHOTOMETRIC_GRAY));
    Ok((plain, Some(palette)))
}

struct File<'a> {
    bytes: &'a [u8],
    decoder: Decoder<Cursor<&'a [u8]>>,
    size: Size,
}

impl<'a> File<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut budget = Limits::default();
        budget.decoding_buffer_size = limits::MAX_MEMORY as usize;
        budget.intermediate_buffer_size = limits::MAX_MEMORY as usize;
        let decoder = Decoder::new(Cursor::new(bytes)).map_err(|error| explain(bytes, error))?;
        let mut decoder = decoder.with_limits(budget);
        let size = decoder
            .dimensions()
            .map_err(|error| explain(bytes, error))?;
        limits::check_picture(size.0, size.1)?;
        Ok(Self {
            bytes,
            decoder,
            size,
        })
    }

    /// A tag's first value.
    fn number(&mut self, tag: Tag) -> Option<u16> {
        let values = self.decoder.find_tag_unsigned_vec(tag).ok()??;
        values.first().copied()
    }

    /// Where the strips or tiles are, if they are all inside the file.
    fn chunks(&mut self) -> Result<Vec<std::ops::Range<usize>>> {
        let mut list = |strips, tiles| {
            let mut get = |tag| self.decoder.find_tag_unsigned_vec::<usize>(tag).ok()?;
            get(strips).or_else(|| get(tiles)).unwrap_or_default()
        };
        let starts = list(Tag::StripOffsets, Tag::TileOffsets);
        let lens = list(Tag::StripByteCounts, Tag::TileByteCounts);
        let inside = |(start, len): (usize, usize)| match start.checked_add(len) {
            Some(end) if end <= self.bytes.len() => Ok(start..end),
            _ => Err(Tiff.truncated(self.bytes)),
        };
        starts.into_iter().zip(lens).map(inside).collect()
    }

    /// The offset of the PhotometricInterpretation tag's value.
    fn find_photometric(&mut self) -> Option<usize> {
        const SHORT: u16 = 3;
        let is_big_tiff = self.bytes[2..4].contains(&43);
        let (count_len, entry_len, value_at) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
        let first = usize::try_from(self.decoder.ifd_pointer()?.0).ok()? + count_len;
        let tag = self.encode(Tag::PhotometricInterpretation.to_u16());
        let wanted = [tag, self.encode(SHORT)].concat();
        let mut entries = self.bytes.get(first..)?.chunks_exact(entry_len);
        let index = entries.position(|entry| entry.starts_with(&wanted))?;
        Some(first + index * entry_len + value_at)
    }

    fn encode(&self, value: u16) -> [u8; 2] {
        match self.decoder.byte_order() {
            ByteOrder::LittleEndian => value.to_le_bytes(),
            ByteOrder::BigEndian => value.to_be_bytes(),
        }
    }
}

fn explain(bytes: &[u8], error: TiffError) -> PictureProblem {
    match error {
        TiffError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Tiff.truncated(bytes)
        }
        TiffError::UnsupportedError(feature) => Tiff.unsupported(feature),
        TiffError::LimitsExceeded => Tiff.damaged("a part of it claims an absurd size"),
        other => Tiff.damaged(other),
    }
}
