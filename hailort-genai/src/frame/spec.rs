//! The shape that a model wants.

use std::fmt;

#[cfg(feature = "image")]
use super::{Fit, Frame, Picture};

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

    /// Decodes, crops, rotates and resizes `picture` into a frame of this size.
    ///
    /// It needs no model and no device, and runs on the calling thread.
    ///
    /// ```
    /// use hailort_genai::{Fit, FrameSpec, Picture, PixelFormat};
    ///
    /// let red = Picture::from_raw(PixelFormat::Bgr, 1, 1, &[0, 0, 255])?;
    /// let frame = FrameSpec::new(512, 288).prepare(&red, Fit::Stretch)?;
    /// assert_eq!(frame.as_bytes()[..3], [255, 0, 0]);
    /// # Ok::<(), hailort_genai::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Picture`](crate::Error::Picture), if the file's pixels are damaged or need too
    /// much memory, or if a side of this spec is zero or over 8,192.
    #[cfg(feature = "image")]
    pub fn prepare(&self, picture: &Picture<'_>, fit: Fit) -> crate::Result<Frame> {
        super::limits::check_frame(*self).map_err(|problem| problem.at(None))?;
        super::render::render(picture, *self, fit)
            .map(|rgb| Frame::new(*self, rgb))
            .map_err(|problem| problem.at(picture.path()))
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
