//! The orientation in an EXIF block.

use crate::frame::geometry::Orientation;

/// What comes before the block in a JPEG. PNG and WebP should not have it, but often do.
pub(super) const PREFIX: &[u8] = b"Exif\0\0";

const ORIENTATION_TAG: u32 = 0x0112;
/// An entry has a tag, a type, a count and a value, of 2, 2, 4 and 4 bytes.
const ENTRY_LEN: usize = 12;

/// The orientation in the block's first directory. A malformed block has none.
pub(super) fn orientation(block: &[u8]) -> Option<Orientation> {
    let block = block.strip_prefix(PREFIX).unwrap_or(block);
    let is_big_endian = match block.get(..4)? {
        b"MM\0*" => true,
        b"II*\0" => false,
        _ => return None,
    };
    let number = |bytes: &[u8]| {
        let append = |value: u32, byte: &u8| (value << 8) | u32::from(*byte);
        if is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    };

    let directory = block.get(number(block.get(4..8)?) as usize..)?;
    let (count, entries) = directory.split_at_checked(2)?;
    let entry = entries
        .chunks_exact(ENTRY_LEN)
        .take(number(count) as usize)
        .find(|entry| number(&entry[..2]) == ORIENTATION_TAG)?;
    // The standard asks for a SHORT, but writers use every type of integer.
    let value_len = match number(&entry[2..4]) {
        1 | 6 => 1, // BYTE and SBYTE
        3 | 8 => 2, // SHORT and SSHORT
        4 | 9 => 4, // LONG and SLONG
        _ => return None,
    };
    let value = u16::try_from(number(&entry[8..8 + value_len])).ok()?;
    (1..=8)
        .contains(&value)
        .then(|| Orientation::from_exif(value))
}
