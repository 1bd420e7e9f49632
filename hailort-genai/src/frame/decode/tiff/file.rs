//! The tags of a TIFF's first page.

use std::io::ErrorKind;
use std::ops::Range;

use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, Tag};

use crate::frame::decode::Format::Tiff;
use crate::frame::decode::reader::Reader;
use crate::frame::decode::{Result, contain_panic};
use crate::frame::geometry::Size;
use crate::frame::stop::Stop;
use crate::frame::{PictureProblem, limits};

/// The bytes that the decoder takes for each value of a tag while it reads that tag.
pub(super) const TAG_VALUE_MEMORY: usize = size_of::<tiff::decoder::ifd::Value>();

pub(super) struct File<'a> {
    pub bytes: &'a [u8],
    pub decoder: Decoder<Reader<'a>>,
    pub size: Size,
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a [u8], stop: Stop<'a>) -> Result<Self> {
        let mut decoder = call(bytes, || Decoder::new(Reader::new(bytes, stop)))?;
        let size = call(bytes, || decoder.dimensions())?;
        limits::check_picture(size.0, size.1)?;

        // A tag cannot have more values than the file has bytes.
        let mut budget = Limits::default();
        let longest_tag = bytes.len().saturating_mul(TAG_VALUE_MEMORY);
        budget.decoding_buffer_size = budget.decoding_buffer_size.min(longest_tag);
        Ok(Self {
            bytes,
            decoder: decoder.with_limits(budget),
            size,
        })
    }

    pub fn has(&mut self, tag: Tag) -> bool {
        self.decoder.image_ifd().find_entry(tag).is_some()
    }

    /// A tag's values, or none if it is missing or malformed.
    pub fn numbers<T: TryFrom<u64>>(&mut self, tag: Tag) -> Vec<T> {
        let values = call(self.bytes, || self.decoder.find_tag_unsigned_vec(tag));
        values.ok().flatten().unwrap_or_default()
    }

    /// A tag's first value.
    pub fn number(&mut self, tag: Tag) -> Option<u16> {
        self.numbers(tag).first().copied()
    }

    /// Where the chunks are, if they are all inside the file. A chunk is a strip or a tile.
    pub fn chunks(&mut self) -> Result<Vec<Range<usize>>> {
        let (starts, lens) = if self.has(Tag::StripOffsets) {
            (Tag::StripOffsets, Tag::StripByteCounts)
        } else {
            (Tag::TileOffsets, Tag::TileByteCounts)
        };
        let (starts, lens) = (self.numbers::<usize>(starts), self.numbers::<usize>(lens));
        if starts.is_empty() || starts.len() != lens.len() {
            return Err(Tiff.damaged("its list of strips or tiles cannot be read"));
        }
        let inside = |(start, len): (usize, usize)| match start.checked_add(len) {
            Some(end) if end <= self.bytes.len() => Ok(start..end),
            _ => Err(Tiff.truncated(self.bytes)),
        };
        starts.into_iter().zip(lens).map(inside).collect()
    }

    /// The offset of the value of a tag that holds one SHORT.
    pub fn offset_of_short(&mut self, tag: Tag) -> Option<usize> {
        const SHORT: u16 = 3;
        let is_big_tiff = self.bytes[2..4].contains(&43);
        let (count_len, entry_len, value_at) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
        let first = usize::try_from(self.decoder.ifd_pointer()?.0).ok()? + count_len;
        let wanted = [self.encode(tag.to_u16()), self.encode(SHORT)].concat();
        let mut entries = self.bytes.get(first..)?.chunks_exact(entry_len);
        let index = entries.position(|entry| entry.starts_with(&wanted))?;
        Some(first + index * entry_len + value_at)
    }

    /// A SHORT in the file's byte order.
    pub fn encode(&self, value: u16) -> [u8; 2] {
        match self.decoder.byte_order() {
            ByteOrder::LittleEndian => value.to_le_bytes(),
            ByteOrder::BigEndian => value.to_be_bytes(),
        }
    }
}

/// Makes a call into the `tiff` crate about the file `bytes`, and explains its failure.
pub(super) fn call<T>(bytes: &[u8], call: impl FnOnce() -> Result<T, TiffError>) -> Result<T> {
    contain_panic(Tiff, || call().map_err(|error| explain(bytes, error)))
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
