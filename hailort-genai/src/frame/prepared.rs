//! A picture that is ready for a model.

use std::fmt;
use std::sync::Arc;

use super::{FrameSpec, PictureProblem};
use crate::Result;

/// Exactly what a model sees: packed 8-bit RGB, row by row from the top left.
///
/// Clones share their pixels. A frame is never resized, so a model refuses one of another shape.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    spec: FrameSpec,
    rgb: Arc<Vec<u8>>,
}

impl Frame {
    pub(super) fn new(spec: FrameSpec, rgb: Vec<u8>) -> Self {
        debug_assert_eq!(rgb.len(), spec.byte_len());
        let rgb = Arc::new(rgb);
        Self { spec, rgb }
    }

    /// Wraps pixels that already have the model's shape. A `Vec` is not copied.
    ///
    /// # Errors
    ///
    /// [`Error::Picture`](crate::Error::Picture), if a side is zero or `rgb` is not exactly
    /// `width * height * 3` bytes long.
    pub fn from_rgb(width: u32, height: u32, rgb: impl Into<Vec<u8>>) -> Result<Self> {
        let (spec, rgb) = (FrameSpec::new(width, height), rgb.into());
        if width == 0 || height == 0 {
            return Err(PictureProblem::ZeroSize { width, height }.at(None));
        }
        if rgb.len() != spec.byte_len() {
            let problem = PictureProblem::BufferLength {
                format: "rgb",
                width,
                height,
                expected: spec.byte_len(),
                actual: rgb.len(),
            };
            return Err(problem.at(None));
        }
        Ok(Self::new(spec, rgb))
    }

    /// The frame's shape.
    pub fn spec(&self) -> FrameSpec {
        self.spec
    }

    /// The pixels, [`FrameSpec::byte_len`] bytes of them.
    pub fn as_bytes(&self) -> &[u8] {
        &self.rgb
    }

    /// Writes the frame to a file, to show what the model saw.
    ///
    /// The extension chooses the format: `png`, `bmp` and `webp` keep every pixel, and `jpg`
    /// is lossy.
    ///
    /// # Errors
    ///
    /// [`Error::Picture`](crate::Error::Picture), for any other extension or if the file cannot
    /// be written.
    #[cfg(feature = "image")]
    pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        let path = path.as_ref();
        self.write(path)
            .map_err(|reason| PictureProblem::Unwritable { reason }.at(Some(path)))
    }

    #[cfg(feature = "image")]
    fn write(&self, path: &std::path::Path) -> std::result::Result<(), String> {
        use image::ImageFormat::{self, Bmp, Jpeg, Png, WebP};

        let Ok(format @ (Png | Jpeg | WebP | Bmp)) = ImageFormat::from_path(path) else {
            return Err("the name must end in .png, .jpg, .webp or .bmp".into());
        };
        // Encoding in memory first means that a full disk is reported, not lost in a `Drop`.
        let mut file = std::io::Cursor::new(Vec::new());
        let (width, height) = (self.spec.width(), self.spec.height());
        let color = image::ColorType::Rgb8;
        image::write_buffer_with_format(&mut file, &self.rgb, width, height, color, format)
            .map_err(|error| error.to_string())?;
        std::fs::write(path, file.into_inner())
            .map_err(|error| format!("{error}; check that the folder exists and can be written"))
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({})", self.spec)
    }
}
