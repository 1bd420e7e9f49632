//! What can be wrong with a picture.

use std::path::Path;

/// Why a picture or a frame was refused. [`Error::Picture`](crate::Error::Picture) carries it,
/// with the file's path if there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PictureProblem {
    /// The file could not be opened or read.
    #[error("cannot read the picture: {reason}; check the path and its permissions")]
    #[non_exhaustive]
    Unreadable {
        /// The kind of failure, such as `NotFound`.
        kind: std::io::ErrorKind,
        /// The system's message.
        reason: String,
    },

    /// The path is a folder.
    #[error("this is a folder; give the path of a picture in it")]
    Folder,

    /// The path is a pipe, a socket or a device, which might never end.
    #[error(
        "this is a pipe, socket or device, not a file; save the picture to a file, or read it \
         yourself and use Picture::from_bytes"
    )]
    NotAFile,

    /// There are no bytes at all.
    #[error("the picture is empty (0 bytes); copy or download it again")]
    Empty,

    /// The content is not a picture.
    #[error("this is {found}, not a picture; give a JPEG, PNG, WebP, GIF, BMP or TIFF file")]
    #[non_exhaustive]
    NotAPicture {
        /// What it seems to be, such as "a web page".
        found: &'static str,
    },

    /// It is a picture, in a format or with a feature that this crate does not decode.
    #[error("{what} is not supported; convert the picture to an ordinary JPEG or PNG")]
    #[non_exhaustive]
    Unsupported {
        /// The format or feature, such as "HEIC".
        what: String,
    },

    /// The file ends before the picture does.
    #[error("the {format} file is cut short, at {len} bytes; copy or download it again")]
    #[non_exhaustive]
    Truncated {
        /// The file's format.
        format: &'static str,
        /// The length of what there is.
        len: usize,
    },

    /// The file breaks its format's rules.
    #[error("the {format} file is damaged ({reason}); copy it again, or export it afresh")]
    #[non_exhaustive]
    Damaged {
        /// The file's format.
        format: &'static str,
        /// The decoder's message.
        reason: String,
    },

    /// The picture, or the frame asked for, has too many pixels.
    #[error(
        "{width}×{height} is over the limit of {max_pixels} pixels in all and {max_side} on a \
         side; use a smaller size"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The width in pixels.
        width: u32,
        /// The height in pixels.
        height: u32,
        /// The most pixels allowed.
        max_pixels: u64,
        /// The longest side allowed.
        max_side: u32,
    },

    /// The file, its decoded pixels and the working buffers together would take too much memory.
    #[error(
        "the picture needs {needed} bytes of memory, over the limit of {limit}; scale it down, or \
         save it as a baseline JPEG"
    )]
    #[non_exhaustive]
    TooMuchMemory {
        /// The bytes that it needs.
        needed: u64,
        /// The most bytes allowed.
        limit: u64,
    },

    /// A width or a height is zero.
    #[error("a size of {width}×{height} has no pixels; both sides must be at least 1")]
    #[non_exhaustive]
    ZeroSize {
        /// The width in pixels.
        width: u32,
        /// The height in pixels.
        height: u32,
    },

    /// A buffer's length does not match its size and format.
    #[error(
        "a {width}×{height} {format} picture takes {expected} bytes, but the buffer has {actual}; \
         check the size, the pixel format and the row stride"
    )]
    #[non_exhaustive]
    BufferLength {
        /// The pixel format's name.
        format: &'static str,
        /// The width in pixels.
        width: u32,
        /// The height in pixels.
        height: u32,
        /// The bytes that it takes.
        expected: usize,
        /// The bytes that were given.
        actual: usize,
    },

    /// One of several separate planes is too short.
    #[error(
        "plane {plane} needs {expected} bytes for {rows} rows at a stride of {stride}, but has \
         {actual}; check the size, the stride and the order of the planes"
    )]
    #[non_exhaustive]
    PlaneLength {
        /// The plane's index, from 0.
        plane: usize,
        /// The rows in the plane.
        rows: usize,
        /// The stride that was given.
        stride: usize,
        /// The fewest bytes that would do.
        expected: usize,
        /// The bytes that were given.
        actual: usize,
    },

    /// The number of planes does not match the pixel format.
    #[error("{format} has {expected} plane(s), not {actual}; give a buffer and a stride for each")]
    #[non_exhaustive]
    PlaneCount {
        /// The pixel format's name.
        format: &'static str,
        /// The planes that it has.
        expected: usize,
        /// The planes that were given.
        actual: usize,
    },

    /// A stride is shorter than a row, or absurdly long.
    #[error(
        "a stride of {stride} is outside {min} to {max} for plane {plane}; give the distance \
         between rows in bytes, not in pixels"
    )]
    #[non_exhaustive]
    Stride {
        /// The plane's index, from 0.
        plane: usize,
        /// The stride that was given.
        stride: usize,
        /// The bytes in one row.
        min: usize,
        /// The longest stride allowed.
        max: usize,
    },

    /// A crop reaches outside the picture.
    #[error(
        "a crop of {width}×{height} at ({x}, {y}) is outside the {picture_width}×{picture_height} \
         picture; measure from the top left of the picture as it is shown"
    )]
    #[non_exhaustive]
    CropOutside {
        /// The crop's left edge.
        x: u32,
        /// The crop's top edge.
        y: u32,
        /// The crop's width.
        width: u32,
        /// The crop's height.
        height: u32,
        /// The picture's width, after any earlier crop and rotation.
        picture_width: u32,
        /// The picture's height, after any earlier crop and rotation.
        picture_height: u32,
    },

    /// The box given to `Picture::crop_clamped` covers no part of the picture.
    #[error(
        "a box of {bounds} covers no part of the {picture_width}×{picture_height} picture; give \
         its left edge, top edge, width and height in the picture's pixels"
    )]
    #[non_exhaustive]
    BoxOutside {
        /// The box, such as "40×30 at (-50, 7.5)".
        bounds: String,
        /// The picture's width, after any earlier crop and rotation.
        picture_width: u32,
        /// The picture's height, after any earlier crop and rotation.
        picture_height: u32,
    },

    /// A name could not be parsed.
    #[error("{name:?} is not a {what}; use one of {choices}")]
    #[non_exhaustive]
    UnknownName {
        /// What was wanted, such as "fit".
        what: &'static str,
        /// The name that was given.
        name: String,
        /// The names that would do.
        choices: String,
    },

    /// This build leaves out the code for the picture.
    #[error("{what} needs the `{feature}` feature of hailort-genai; turn it on in Cargo.toml")]
    #[non_exhaustive]
    FeatureOff {
        /// What was asked for.
        what: &'static str,
        /// The Cargo feature that provides it.
        feature: &'static str,
    },

    /// A frame could not be saved.
    #[error("cannot save the frame: {reason}")]
    #[non_exhaustive]
    Unwritable {
        /// The cause and its remedy.
        reason: String,
    },
}

impl PictureProblem {
    /// Makes this the crate's error, about the file at `path` if there is one.
    pub(super) fn at(self, path: Option<&Path>) -> crate::Error {
        crate::Error::Picture {
            path: path.map(Path::to_path_buf),
            problem: self,
        }
    }

    pub(super) fn unknown_name(what: &'static str, name: &str, choices: &[&str]) -> Self {
        Self::UnknownName {
            what,
            name: name.to_owned(),
            choices: choices.join(", "),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_results_small() {
        assert!(size_of::<PictureProblem>() < 80);
    }
}
