//! Files to pixels.
//!
//! [`Header::read`] is quick, and refuses what it can without decoding. [`Header::decode`] does
//! the rest.

mod container;
mod jpeg;
mod quarter;
mod raster;
mod sniff;
mod tiff;
mod tiff_samples;

use std::fmt::Display;
use std::panic::{UnwindSafe, catch_unwind};

pub(super) use sniff::Format;

use super::PictureProblem;
use super::geometry::{Orientation, Size};
use super::picture::Raw;

type Result<T> = std::result::Result<T, PictureProblem>;

/// What a file says about its picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Header {
    pub format: Format,
    /// The size as stored, which is within the limits.
    pub size: Size,
    pub orientation: Orientation,
}

/// A file's pixels, as stored and perhaps reduced.
pub(super) struct Decoded {
    pub raw: Raw<'static>,
    /// The exact ratio of these pixels to the stored ones. `raw`'s size is rounded up from it.
    pub scale: f64,
}

impl Header {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let format = Format::sniff(bytes)?;
        let (size, orientation) = contain_panic(format, || match format {
            Format::Jpeg => jpeg::header(bytes),
            Format::Tiff => tiff::header(bytes),
            _ => raster::header(format, bytes),
        })?;
        Ok(Self {
            format,
            size,
            orientation,
        })
    }

    /// Decodes the file that this header came from, at no less than `min_scale` of its size
    /// unless that is over 1.
    pub fn decode(&self, bytes: &[u8], min_scale: f64) -> Result<Decoded> {
        let whole = |raw| Decoded { raw, scale: 1.0 };
        contain_panic(self.format, || match self.format {
            Format::Jpeg => jpeg::decode(bytes, min_scale),
            Format::Tiff => tiff::decode(bytes).map(whole),
            _ => raster::decode(self.format, bytes).map(whole),
        })
    }
}

impl Format {
    fn truncated(self, bytes: &[u8]) -> PictureProblem {
        PictureProblem::Truncated {
            format: self.name(),
            len: bytes.len(),
        }
    }

    fn damaged(self, reason: impl Display) -> PictureProblem {
        let reason = reason.to_string();
        PictureProblem::Damaged {
            format: self.name(),
            reason: reason.trim().trim_matches('"').to_owned(),
        }
    }

    fn unsupported(self, feature: impl Display) -> PictureProblem {
        let feature = feature.to_string();
        let feature = feature.trim().trim_end_matches(" is unsupported");
        let what = format!("this kind of {} ({feature})", self.name());
        PictureProblem::Unsupported { what }
    }
}

/// A decoder's bug on a malformed file must not take down a model's worker.
fn contain_panic<T>(format: Format, decode: impl FnOnce() -> Result<T> + UnwindSafe) -> Result<T> {
    catch_unwind(decode).unwrap_or_else(|_| Err(format.damaged("its decoder panicked")))
}

/// The orientation in an EXIF block. A block that is missing or malformed gives none.
fn exif_orientation(exif: Option<&[u8]>) -> Orientation {
    // PNG and WebP should not have JPEG's prefix, but many writers keep it.
    exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif))
        .and_then(image::metadata::Orientation::from_exif_chunk)
        .map(|orientation| Orientation::from_exif(orientation.to_exif().into()))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decoders_panic_becomes_an_error() {
        let result: Result<()> = contain_panic(Format::Gif, || panic!("index out of bounds"));
        assert!(matches!(result, Err(PictureProblem::Damaged { .. })));
    }
}
