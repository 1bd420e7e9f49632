//! The layouts of raw pixels.

use std::fmt;
use std::str::FromStr;

use crate::frame::geometry::Size;
use crate::frame::{PictureProblem, limits, names};

/// The layout of a raw buffer, with eight bits to a sample.
///
/// The names give the order of the bytes in memory. libcamera names its formats the other way
/// round: its `RGB888` is [`Bgr`](Self::Bgr), and its `XBGR8888` is [`Rgbx`](Self::Rgbx).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PixelFormat {
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red, as in OpenCV.
    Bgr,
    /// Red, green, blue and straight (not premultiplied) alpha. It is laid over white.
    Rgba,
    /// Blue, green, red and straight (not premultiplied) alpha. It is laid over white.
    Bgra,
    /// Red, green, blue and a byte that is ignored.
    Rgbx,
    /// Blue, green, red and a byte that is ignored.
    Bgrx,
    /// One byte, from 0 for black to 255 for white.
    Gray,
    /// A Y plane, then U and V planes of half the width and height, rounded up. This is what
    /// `rpicam-vid --codec yuv420` writes.
    #[cfg(feature = "yuv")]
    I420,
    /// A Y plane, then a plane of U, V pairs of half the width and height, rounded up.
    #[cfg(feature = "yuv")]
    Nv12,
    /// Y, U, Y, V for every two pixels, as from most USB webcams. An odd width is rounded up.
    #[cfg(feature = "yuv")]
    Yuyv,
}

/// The extent of one plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub row_len: usize,
    pub rows: usize,
    pub stride: usize,
}

impl Layout {
    /// Sets the stride of the plane whose index is `plane`.
    pub fn with_stride(self, plane: usize, stride: usize) -> Result<Self, PictureProblem> {
        let (min, max) = (self.row_len, limits::MAX_STRIDE);
        if !(min..=max).contains(&stride) {
            return Err(PictureProblem::Stride {
                plane,
                stride,
                min,
                max,
            });
        }
        Ok(Self { stride, ..self })
    }

    /// The length with every row's padding. It can saturate only where `usize` has 32 bits.
    pub fn len(self) -> usize {
        self.stride.saturating_mul(self.rows)
    }

    /// The padding after each row.
    pub fn padding(self) -> usize {
        self.stride - self.row_len
    }
}

impl PixelFormat {
    const ALL: &[Self] = &[
        Self::Rgb,
        Self::Bgr,
        Self::Rgba,
        Self::Bgra,
        Self::Rgbx,
        Self::Bgrx,
        Self::Gray,
        #[cfg(feature = "yuv")]
        Self::I420,
        #[cfg(feature = "yuv")]
        Self::Nv12,
        #[cfg(feature = "yuv")]
        Self::Yuyv,
    ];

    /// The length in bytes of one frame, which is how much to read from a pipe.
    ///
    /// `stride` is the distance in bytes between the rows of the first plane, or `None` if they
    /// have no padding. As in rpicam-vid's output, every row is padded, the planes follow one
    /// another with no gap, and the U and V planes of I420 have half the stride. The UV plane of
    /// NV12 has the whole stride.
    ///
    /// ```
    /// use hailort_genai::PixelFormat;
    ///
    /// assert_eq!(PixelFormat::Rgb.frame_len(100, 10, None)?, 3000);
    /// assert_eq!(PixelFormat::Rgb.frame_len(100, 10, Some(320))?, 3200);
    /// # Ok::<(), hailort_genai::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Picture`](crate::Error::Picture), if the size is zero or too large, or the stride
    /// is shorter than a row or over 1 MiB.
    pub fn frame_len(self, width: u32, height: u32, stride: Option<usize>) -> crate::Result<usize> {
        self.layouts((width, height), stride)
            .map(|layouts| total_len(&layouts))
            .map_err(|problem| problem.at(None))
    }

    /// The planes of one contiguous frame, of which there is at least one.
    pub(super) fn layouts(
        self,
        (width, height): Size,
        stride: Option<usize>,
    ) -> Result<Vec<Layout>, PictureProblem> {
        limits::check_picture(width, height)?;
        let (width, rows) = (width as usize, height as usize);
        let row_len = match self {
            Self::Rgb | Self::Bgr => width * 3,
            Self::Rgba | Self::Bgra | Self::Rgbx | Self::Bgrx => width * 4,
            Self::Gray => width,
            #[cfg(feature = "yuv")]
            Self::I420 | Self::Nv12 => width,
            #[cfg(feature = "yuv")]
            Self::Yuyv => width.div_ceil(2) * 4,
        };
        let packed = Layout {
            row_len,
            rows,
            stride: row_len,
        };
        let first = packed.with_stride(0, stride.unwrap_or(row_len))?;
        #[cfg(feature = "yuv")]
        let chroma = |row_len: usize, stride: usize| Layout {
            row_len,
            rows: rows.div_ceil(2),
            stride: stride.max(row_len),
        };
        Ok(match self {
            #[cfg(feature = "yuv")]
            Self::I420 => {
                let half = chroma(width.div_ceil(2), first.stride.div_ceil(2));
                vec![first, half, half]
            }
            #[cfg(feature = "yuv")]
            Self::Nv12 => vec![first, chroma(width.div_ceil(2) * 2, first.stride)],
            _ => vec![first],
        })
    }

    pub(in crate::frame) fn is_yuv(self) -> bool {
        match self {
            #[cfg(feature = "yuv")]
            Self::I420 | Self::Nv12 | Self::Yuyv => true,
            _ => false,
        }
    }

    pub(in crate::frame) fn name(self) -> &'static str {
        match self {
            Self::Rgb => "rgb",
            Self::Bgr => "bgr",
            Self::Rgba => "rgba",
            Self::Bgra => "bgra",
            Self::Rgbx => "rgbx",
            Self::Bgrx => "bgrx",
            Self::Gray => "gray",
            #[cfg(feature = "yuv")]
            Self::I420 => "i420",
            #[cfg(feature = "yuv")]
            Self::Nv12 => "nv12",
            #[cfg(feature = "yuv")]
            Self::Yuyv => "yuyv",
        }
    }
}

pub(super) fn total_len(layouts: &[Layout]) -> usize {
    let lens = layouts.iter().map(|layout| layout.len());
    lens.fold(0, usize::saturating_add)
}

impl fmt::Display for PixelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for PixelFormat {
    type Err = crate::Error;

    /// Parses a variant's name in any case, or rpicam-vid's or ffmpeg's name for it, such as
    /// `yuv420`, `yuv420p` or `rgb24`.
    fn from_str(name: &str) -> crate::Result<Self> {
        let ours = match name.to_ascii_lowercase().as_str() {
            "rgb24" => "rgb",
            "bgr24" => "bgr",
            "rgb0" => "rgbx",
            "bgr0" => "bgrx",
            "grey" => "gray",
            "i420" | "yuv420" | "yuv420p" => "i420",
            "nv12" => "nv12",
            "yuyv" | "yuyv422" | "yuy2" => "yuyv",
            _ => name,
        };
        if !cfg!(feature = "yuv") && matches!(ours, "i420" | "nv12" | "yuyv") {
            let (what, feature) = ("a YUV pixel format", "yuv");
            return Err(PictureProblem::FeatureOff { what, feature }.at(None));
        }
        names::parse("pixel format", ours, Self::ALL, Self::name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        for &format in PixelFormat::ALL {
            assert_eq!(format.to_string().parse::<PixelFormat>().unwrap(), format);
        }
        assert_eq!("BGR24".parse::<PixelFormat>().unwrap(), PixelFormat::Bgr);
    }

    #[cfg(not(feature = "yuv"))]
    #[test]
    fn a_yuv_name_points_to_the_feature() {
        let message = "yuv420".parse::<PixelFormat>().unwrap_err().to_string();
        assert!(message.contains("needs the `yuv` feature"), "{message}");
    }

    #[cfg(feature = "yuv")]
    #[test]
    fn yuv_lengths_round_up_and_include_padding() {
        for (format, width, height, stride, len) in [
            (PixelFormat::I420, 1920, 1080, None, 3_110_400),
            (PixelFormat::I420, 2028, 1520, Some(2048), 4_669_440),
            (PixelFormat::I420, 5, 3, None, 27),
            (PixelFormat::Nv12, 5, 3, None, 27),
            (PixelFormat::Nv12, 5, 3, Some(8), 40),
            (PixelFormat::Yuyv, 5, 3, None, 36),
        ] {
            assert_eq!(format.frame_len(width, height, stride).unwrap(), len);
        }
    }
}
