//! Walks over the blocks of a PNG, a WebP or a GIF without decoding it.
//!
//! A decoder stops at the end of the first picture, so it misses both a cut further on and
//! metadata that follows the pixels. Nor does it say how much memory it will take.

use crate::frame::geometry::Size;

/// What the blocks of a whole file show.
#[derive(Default)]
pub(super) struct Contents<'a> {
    pub exif: Option<&'a [u8]>,
    /// The most bytes that the decoder takes beside the pixels that it returns.
    pub working_memory: u64,
}

fn pixel_count((width, height): Size) -> u64 {
    u64::from(width) * u64::from(height)
}

/// Gives `None` if the file is cut short.
pub(super) fn png(bytes: &[u8]) -> Option<Contents<'_>> {
    let mut rest = bytes.get(8..)?;
    let mut exif = None;
    let mut metadata_len = 0;
    loop {
        let (len, chunk) = rest.split_first_chunk()?;
        let (kind, chunk) = chunk.split_first_chunk()?;
        let (data, chunk) = chunk.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        let (_checksum, after) = chunk.split_at_checked(4)?;
        rest = after;
        match kind {
            b"IEND" => break,
            b"IDAT" | b"fdAT" => continue,
            b"eXIf" if exif.is_none() => exif = Some(data),
            _ => {}
        }
        metadata_len += data.len() as u64;
    }
    // The decoder holds a few rows, an unpacked colour profile, and copies of the metadata.
    let working_memory = (16 << 20) + 6 * metadata_len;
    Some(Contents {
        exif,
        working_memory,
    })
}

/// Gives `None` if the file is shorter than its header says.
pub(super) fn webp(bytes: &[u8], size: Size, has_alpha: bool) -> Option<Contents<'_>> {
    let (len, after_len) = bytes.get(4..)?.split_first_chunk()?;
    if after_len.len() < u32::from_le_bytes(*len) as usize {
        return None;
    }
    let mut rest = after_len.get(4..)?;
    let mut exif = None;
    let mut bytes_per_pixel = 0;
    while let Some((&[k0, k1, k2, k3, len @ ..], after)) = rest.split_first_chunk::<8>() {
        let len = u32::from_le_bytes(len) as usize;
        let kind = [k0, k1, k2, k3];
        let needed = match &kind {
            // A lossy picture is decoded to YUV planes first.
            b"VP8 " => 2,
            // A lossless one has tables for its transforms, and is always decoded to RGBA.
            b"VP8L" if has_alpha => 1,
            b"VP8L" => 1 + 4,
            // The alpha of a lossy picture is a lossless picture, and then a plane.
            b"ALPH" => 2 + 1 + 4 + 1,
            // An animation's first picture is decoded as above, and then drawn on a canvas.
            b"ANMF" => 2 + 4 + 4,
            _ => 0,
        };
        bytes_per_pixel = bytes_per_pixel.max(needed);
        if &kind == b"EXIF" && exif.is_none() {
            exif = after.get(..len);
        }
        // A chunk of an odd length is followed by a byte of padding.
        rest = after.get(len.saturating_add(len % 2)..).unwrap_or_default();
    }
    // The lossy decoder also copies the coded data, twice.
    let working_memory = bytes_per_pixel * pixel_count(size) + 2 * bytes.len() as u64;
    Some(Contents {
        exif,
        working_memory,
    })
}

/// Gives `None` unless the file ends at its trailer or, as some writers leave it, straight after a
/// picture.
pub(super) fn gif(bytes: &[u8], screen: Size) -> Option<Contents<'static>> {
    const SCREEN_HEADER_LEN: usize = 13;
    const PICTURE_HEADER_LEN: usize = 10;

    let screen_flags = *bytes.get(10)?;
    let mut at = SCREEN_HEADER_LEN + gif_palette_len(screen_flags);
    let mut working_memory = None;
    loop {
        match bytes.get(at)? {
            b',' => {
                let header = bytes.get(at..at + PICTURE_HEADER_LEN)?;
                working_memory.get_or_insert_with(|| gif_working_memory(header, screen));
                // One byte, the size of the first codes, lies between the palette and the data.
                at += PICTURE_HEADER_LEN + gif_palette_len(header[9]) + 1;
                at = gif_data_end(bytes, at)?;
                if at == bytes.len() {
                    break;
                }
            }
            b'!' => at = gif_data_end(bytes, at + 2)?,
            // This is the trailer, or damage that the decoder will name.
            _ => break,
        }
    }
    Some(Contents {
        exif: None,
        working_memory: working_memory.unwrap_or(0),
    })
}

/// The top bit of `flags` says whether a palette follows, and the low three give its size.
fn gif_palette_len(flags: u8) -> usize {
    if flags & 0x80 == 0 {
        return 0;
    }
    let colors = 2 << (flags & 7);
    3 * colors
}

/// Steps over blocks that each start with their length, up to and including an empty one.
fn gif_data_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let len = usize::from(*bytes.get(at)?);
        at += 1 + len;
        if len == 0 {
            return Some(at);
        }
    }
}

/// The decoder keeps a palette index for each pixel of the picture. Unless the picture is a run of
/// the screen's whole rows, it also keeps an RGBA copy.
fn gif_working_memory(header: &[u8], screen: Size) -> u64 {
    let number = |at: usize| u32::from(u16::from_le_bytes([header[at], header[at + 1]]));
    let (left, top, width, height) = (number(1), number(3), number(5), number(7));
    let is_whole_rows = left == 0 && width == screen.0 && top + height <= screen.1;
    let bytes_per_pixel = if is_whole_rows { 1 } else { 1 + 4 };
    bytes_per_pixel * pixel_count((width, height))
}
