//! Walks over the blocks of a file, to see that it is whole without decoding it.
//!
//! A decoder stops at the end of the first picture, so it misses both a cut further on and
//! metadata that follows the pixels.

use std::collections::BTreeSet;

/// How many of a JPEG's components have a scan with more than their blocks' averages. The first
/// scan's coded data starts at `first_data`.
pub(super) fn jpeg_detailed_components(bytes: &[u8], first_data: usize) -> usize {
    let before = bytes.get(..first_data).unwrap_or_default();
    let first = before.windows(2).rposition(|pair| pair == [0xFF, 0xDA]);
    let mut rest = &bytes[first.unwrap_or(0)..];
    let mut ids = BTreeSet::<u8>::new();
    while let Some(at) = rest.iter().position(|&byte| byte == 0xFF) {
        rest = &rest[at + 1..];
        match *rest {
            [0xD9, ..] => break,
            [0xDA, _, _, count, ref header @ ..] => {
                let components = header.split_at_checked(2 * usize::from(count));
                if let Some((components, [_, 1..=63, ..])) = components {
                    ids.extend(components.iter().step_by(2));
                }
            }
            _ => {}
        }
    }
    ids.len()
}

/// A PNG's EXIF block, which may come after the pixels. The outer `None` is a cut file.
pub(super) fn png_exif(bytes: &[u8]) -> Option<Option<&[u8]>> {
    let mut rest = bytes.get(8..)?;
    let mut exif = None;
    loop {
        let (len, chunk) = rest.split_first_chunk()?;
        let (kind, chunk) = chunk.split_first_chunk()?;
        let (data, chunk) = chunk.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        rest = chunk.get(4..)?;
        match kind {
            b"IEND" => return Some(exif),
            b"eXIf" => exif = exif.or(Some(data)),
            _ => {}
        }
    }
}

/// Whether a WebP is as long as its header says.
pub(super) fn webp_is_whole(bytes: &[u8]) -> bool {
    match *bytes {
        [_, _, _, _, a, b, c, d, ref rest @ ..] => {
            rest.len() >= u32::from_le_bytes([a, b, c, d]) as usize
        }
        _ => false,
    }
}

/// Whether a GIF ends at its trailer or, as some writers leave it, straight after a picture.
pub(super) fn gif_is_whole(bytes: &[u8]) -> bool {
    walk_gif(bytes).is_some()
}

fn walk_gif(bytes: &[u8]) -> Option<()> {
    let palette_len = |flags: u8| usize::from(flags >> 7) * (6 << (flags & 7));
    let mut at = 13 + palette_len(*bytes.get(10)?);
    loop {
        let is_picture = match bytes.get(at)? {
            b',' => true,
            b'!' => false,
            // The trailer, or damage that the decoder will name.
            _ => return Some(()),
        };
        at += match is_picture {
            true => 11 + palette_len(*bytes.get(at + 9)?),
            false => 2,
        };
        while *bytes.get(at)? != 0 {
            at += 1 + usize::from(bytes[at]);
        }
        at += 1;
        if is_picture && at == bytes.len() {
            return Some(());
        }
    }
}
