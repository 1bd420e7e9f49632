//! The shape that a model wants.

use std::fmt;

/// The size of the frames that a model takes. Their pixels are always packed 8-bit RGB.
///
/// ```
/// use hailort_genai::FrameSpec;
///
/// let spec = FrameSpec::new(512, 288);
/// assert_eq!(spec.to_string(), "512×288");
/// assert_eq!(spec.byte_len(), 442_368);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameSpec {
    width: u32,
    height: u32,
}

impl FrameSpec {
    /// Describes frames of `width` by `height` pixels.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The width in pixels.
    pub const fn width(&self) -> u32 {
        self.width
    }

    /// The height in pixels.
    pub const fn height(&self) -> u32 {
        self.height
    }

    /// The length of one frame in bytes, three for each pixel. It saturates at `usize::MAX`.
    pub const fn byte_len(&self) -> usize {
        (self.width as usize)
            .saturating_mul(self.height as usize)
            .saturating_mul(3)
    }
}

impl fmt::Display for FrameSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}×{}", self.width, self.height))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absurd_length_saturates() {
        assert_eq!(FrameSpec::new(u32::MAX, u32::MAX).byte_len(), usize::MAX);
    }
}
