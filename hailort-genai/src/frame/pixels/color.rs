//! How YUV samples map to colours.

use std::fmt;
use std::str::FromStr;

use crate::frame::geometry::Size;
use crate::frame::names;

/// The coefficients that turn YUV into RGB. Its names are `bt601`, `bt709` and `bt2020`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorMatrix {
    /// Standard-definition video, most USB webcams, JPEG, and rpicam-vid's raw output.
    Bt601,
    /// High-definition video.
    Bt709,
    /// Ultra-high-definition video. Only the matrix is applied, with no mapping of gamut or tone.
    Bt2020,
}

impl ColorMatrix {
    const ALL: [Self; 3] = [Self::Bt601, Self::Bt709, Self::Bt2020];

    fn name(self) -> &'static str {
        match self {
            Self::Bt601 => "bt601",
            Self::Bt709 => "bt709",
            Self::Bt2020 => "bt2020",
        }
    }

    /// The matrix that video of this size usually has.
    pub(super) fn for_size((width, height): Size) -> Self {
        if width >= 1280 || height >= 720 {
            Self::Bt709
        } else {
            Self::Bt601
        }
    }
}

impl fmt::Display for ColorMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ColorMatrix {
    type Err = crate::Error;

    fn from_str(name: &str) -> crate::Result<Self> {
        names::parse("colour matrix", name, &Self::ALL, Self::name)
    }
}

/// The span of YUV samples from black to white. Its names are `limited` and `full`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ColorRange {
    /// Luma from 16 to 235 and chroma from 16 to 240, as in video.
    #[default]
    Limited,
    /// From 0 to 255, as in JPEG and rpicam-vid's raw output.
    Full,
}

impl ColorRange {
    const ALL: [Self; 2] = [Self::Limited, Self::Full];

    fn name(self) -> &'static str {
        match self {
            Self::Limited => "limited",
            Self::Full => "full",
        }
    }
}

impl fmt::Display for ColorRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ColorRange {
    type Err = crate::Error;

    fn from_str(name: &str) -> crate::Result<Self> {
        names::parse("colour range", name, &Self::ALL, Self::name)
    }
}
