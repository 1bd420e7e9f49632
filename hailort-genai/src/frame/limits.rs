//! The limits on sizes. Within them, no arithmetic on a size can overflow.

use super::{FrameSpec, PictureProblem};

/// A 200-megapixel phone photograph is 16,320×12,240; this is 16,384×16,384.
const MAX_PIXELS: u64 = 1 << 28;
/// The longest side that a JPEG or a GIF can have.
const MAX_SIDE: u32 = 65_535;
const MAX_FRAME_SIDE: u32 = 8_192;
/// The most that one picture may take: its file, its pixels, every working buffer and its frame.
pub(super) const MAX_MEMORY: u64 = 1 << 30;
/// Four times the longest row.
pub(super) const MAX_STRIDE: usize = 1 << 20;

pub(super) fn check_picture(width: u32, height: u32) -> Result<(), PictureProblem> {
    check(width, height, MAX_PIXELS, MAX_SIDE)
}

pub(super) fn check_frame(spec: FrameSpec) -> Result<(), PictureProblem> {
    let max_pixels = u64::from(MAX_FRAME_SIDE).pow(2);
    check(spec.width(), spec.height(), max_pixels, MAX_FRAME_SIDE)
}

pub(super) fn check_memory(needed: u64) -> Result<(), PictureProblem> {
    if needed > MAX_MEMORY {
        let limit = MAX_MEMORY;
        return Err(PictureProblem::TooMuchMemory { needed, limit });
    }
    Ok(())
}

fn check(width: u32, height: u32, max_pixels: u64, max_side: u32) -> Result<(), PictureProblem> {
    if width == 0 || height == 0 {
        return Err(PictureProblem::ZeroSize { width, height });
    }
    if width.max(height) > max_side || u64::from(width) * u64::from(height) > max_pixels {
        return Err(PictureProblem::TooLarge {
            width,
            height,
            max_pixels,
            max_side,
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_are_inclusive() {
        for (width, height) in [(16_320, 12_240), (16_384, 16_384), (65_535, 1)] {
            assert_eq!(check_picture(width, height), Ok(()));
        }
        for (width, height) in [(16_385, 16_384), (1, 65_536), (u32::MAX, u32::MAX)] {
            let refused = check_picture(width, height);
            assert!(matches!(refused, Err(PictureProblem::TooLarge { .. })));
        }
    }
}
