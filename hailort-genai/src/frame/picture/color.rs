//! How YUV samples map to colours.

use std::fmt;
use std::str::FromStr;

use crate::frame::PictureProblem;
use crate::frame::geometry::Size;

/// The coefficients that turn YUV into RGB. Its names are `bt601`, `bt709` and `bt2020`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorMatrix {
    /// Standard-definition video, most USB webcams, and JPEG.
    Bt601,
    /// High-definition video.
    Bt709,
    /// Ultra-high-definition video. Only the matrix is applied, with no mapping of gamut or tone.
    Bt2020,
}

impl ColorMatrix {
    /// The matrix that rpicam-vid asks the camera for at this size.
    pub(super) fn for_size((width, height): Size) -> Self {
        if width >= 1280 || height >= 720 {
            Self::Bt709
        } else {
            Self::Bt601
        }
    }
}

/// The span of YUV samples from black to white. Its names are `limited` and `full`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ColorRange {
    /// Luma from 16 to 235 and chroma from 16 to 240, as in video.
    #[default]
    Limited,
    /// From 0 to 255, as in JPEG and still captures.
    Full,
}

macro_rules! names {
    ($type:ty, $what:literal, $($variant:ident = $name:literal),*) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }

        impl FromStr for $type {
            type Err = crate::Error;

            fn from_str(name: &str) -> crate::Result<Self> {
                match name.to_ascii_lowercase().as_str() {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(PictureProblem::unknown_name($what, name, &[$($name),*]).at(None)),
                }
            }
        }
    };
}

names!(
    ColorMatrix,
    "colour matrix",
    Bt601 = "bt601",
    Bt709 = "bt709",
    Bt2020 = "bt2020"
);
names!(
    ColorRange,
    "colour range",
    Limited = "limited",
    Full = "full"
);
