//! A picture before it is prepared: where its pixels are, and which of them to show.

mod color;
mod convert;
mod file;
mod format;
mod raw;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use color::{ColorMatrix, ColorRange};
pub use format::PixelFormat;
pub(super) use raw::{Bytes, Plane, Raw};

use super::decode::Header;
use super::geometry::{Orientation, Rect, Size};
use super::{PictureProblem, Rotation};
use crate::Result;

/// Any image: a JPEG, PNG, WebP, GIF, BMP or TIFF file, a camera's buffer, or one of the `image`
/// crate's types.
///
/// Making, cropping and rotating a picture check it but touch no pixels. The work is done once,
/// by [`FrameSpec::prepare`](crate::FrameSpec::prepare) or by the model that gets the picture.
/// Clones share their bytes. Two pictures are equal if they have the same bytes, crop and
/// rotation, whatever their paths and strides.
///
/// ```no_run
/// use hailort_genai::{Fit, FrameSpec, Picture, Rotation};
///
/// let picture = Picture::open("meter.jpg")?
///     .crop(400, 300, 1600, 900)?
///     .rotate(Rotation::Clockwise180);
/// FrameSpec::new(512, 288).prepare(&picture, Fit::Contain)?.save("seen.png")?;
/// # Ok::<(), hailort_genai::Error>(())
/// ```
///
/// # Errors
///
/// Every failure is an [`Error::Picture`](crate::Error::Picture), with the path if the picture
/// came from [`open`](Self::open).
#[derive(Clone)]
pub struct Picture<'a> {
    pub(super) source: Source<'a>,
    /// The part to show, measured on the upright source.
    pub(super) crop: Rect,
    /// The turn that follows the crop.
    pub(super) rotation: Rotation,
    path: Option<Arc<Path>>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Source<'a> {
    File { bytes: Bytes<'a>, header: Header },
    Raw(Raw<'a>),
}

impl Source<'_> {
    pub fn stored_size(&self) -> Size {
        match self {
            Self::File { header, .. } => header.size,
            Self::Raw(raw) => raw.size,
        }
    }

    /// What makes the stored pixels upright.
    pub fn orientation(&self) -> Orientation {
        match self {
            Self::File { header, .. } => header.orientation,
            Self::Raw(_) => Orientation::default(),
        }
    }

    pub fn upright_size(&self) -> Size {
        self.orientation().size(self.stored_size())
    }
}

impl Picture<'static> {
    /// Reads a file, whose format is known by its content and not by its name.
    ///
    /// # Errors
    ///
    /// If the path is not a readable, ordinary file, and as for [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut picture = file::read(path)
            .and_then(|bytes| Self::from_file(bytes.into()))
            .map_err(|problem| problem.at(Some(path)))?;
        picture.path = Some(path.into());
        Ok(picture)
    }

    /// [`open`](Self::open), for a task.
    #[cfg(feature = "tokio")]
    pub async fn open_async(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        crate::sync::offload(move || Self::open(path)).await
    }

    /// Takes the contents of a file, without copying them.
    ///
    /// # Errors
    ///
    /// As for [`from_bytes`](Self::from_bytes).
    pub fn from_vec(bytes: Vec<u8>) -> Result<Self> {
        Self::from_file(bytes.into()).map_err(|problem| problem.at(None))
    }
}

impl<'a> Picture<'a> {
    fn new(source: Source<'a>) -> Self {
        Self {
            crop: Rect::whole(source.upright_size()),
            rotation: Rotation::None,
            path: None,
            source,
        }
    }

    fn from_file(bytes: Bytes<'a>) -> std::result::Result<Self, PictureProblem> {
        let header = Header::read(&bytes)?;
        Ok(Self::new(Source::File { bytes, header }))
    }

    fn from_checked(raw: std::result::Result<Raw<'a>, PictureProblem>) -> Result<Self> {
        raw.map(|raw| Self::new(Source::Raw(raw)))
            .map_err(|problem| problem.at(None))
    }

    /// Borrows the contents of a file.
    ///
    /// # Errors
    ///
    /// If the bytes are not a picture in a supported format, or its headers show that it is cut
    /// short or too large. Damage among the pixels is found when the picture is prepared.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::from_file(Bytes::Borrowed(bytes)).map_err(|problem| problem.at(None))
    }

    /// Borrows raw pixels with no padding: rows follow rows, and planes follow planes.
    ///
    /// # Errors
    ///
    /// If the size is zero or too large, or `bytes` is not exactly
    /// [`format.frame_len(width, height, None)`](PixelFormat::frame_len) long. A longer buffer is
    /// refused too, since it means a wrong format or padded rows.
    pub fn from_raw(format: PixelFormat, width: u32, height: u32, bytes: &'a [u8]) -> Result<Self> {
        Self::from_checked(Raw::contiguous(format, (width, height), None, bytes))
    }

    /// Borrows raw pixels whose rows start `stride` bytes apart, laid out as
    /// [`PixelFormat::frame_len`] describes.
    ///
    /// The last row's padding may be missing, and bytes after the frame are ignored.
    ///
    /// # Errors
    ///
    /// If the size is zero or too large, the stride is shorter than a row, or `bytes` is too short.
    pub fn from_raw_strided(
        format: PixelFormat,
        width: u32,
        height: u32,
        stride: usize,
        bytes: &'a [u8],
    ) -> Result<Self> {
        let size = (width, height);
        Self::from_checked(Raw::contiguous(format, size, Some(stride), bytes))
    }

    /// Borrows separate planes, each with its stride in bytes: Y, U and V for I420, Y and UV for
    /// NV12, and a single plane for the other formats.
    ///
    /// # Errors
    ///
    /// If the size is zero or too large, the number of planes is wrong, a stride is shorter than
    /// a row, or a plane is too short.
    pub fn from_planes(
        format: PixelFormat,
        width: u32,
        height: u32,
        planes: &[(&'a [u8], usize)],
    ) -> Result<Self> {
        Self::from_checked(Raw::separate(format, (width, height), planes))
    }

    /// Sets the matrix of a YUV buffer. Other pictures ignore it.
    ///
    /// The default is rpicam-vid's: BT.709 if the buffer is at least 1,280 wide or 720 high, and
    /// BT.601 otherwise.
    #[must_use]
    pub fn color_matrix(mut self, matrix: ColorMatrix) -> Self {
        match &mut self.source {
            Source::Raw(raw) if raw.format.is_yuv() => raw.matrix = matrix,
            _ => {}
        }
        self
    }

    /// Sets the range of a YUV buffer, which is limited by default. Other pictures ignore it.
    #[must_use]
    pub fn color_range(mut self, range: ColorRange) -> Self {
        match &mut self.source {
            Source::Raw(raw) if raw.format.is_yuv() => raw.range = range,
            _ => {}
        }
        self
    }

    /// Keeps `width` by `height` pixels, from `x` across and `y` down.
    ///
    /// They are measured on the picture as it is shown: upright, and after any earlier crop or
    /// rotation.
    ///
    /// # Errors
    ///
    /// If the rectangle is empty or reaches outside the picture.
    pub fn crop(mut self, x: u32, y: u32, width: u32, height: u32) -> Result<Self> {
        if width == 0 || height == 0 {
            return Err(PictureProblem::ZeroSize { width, height }.at(self.path()));
        }
        let inside = |start: u32, len, all| start.checked_add(len).is_some_and(|end| end <= all);
        if !inside(x, width, self.width()) || !inside(y, height, self.height()) {
            let problem = PictureProblem::CropOutside {
                x,
                y,
                width,
                height,
                picture_width: self.width(),
                picture_height: self.height(),
            };
            return Err(problem.at(self.path()));
        }
        let shown = Rect {
            x,
            y,
            width,
            height,
        };
        let inner = self.turn().stored_rect(shown, self.crop.size());
        self.crop = Rect {
            x: self.crop.x + inner.x,
            y: self.crop.y + inner.y,
            ..inner
        };
        Ok(self)
    }

    /// Turns the picture as it is shown. A file's EXIF orientation is already applied.
    #[must_use]
    pub fn rotate(mut self, rotation: Rotation) -> Self {
        self.rotation = self.rotation.then(rotation);
        self
    }

    /// The width as shown: after the EXIF orientation, any crop and any rotation.
    pub fn width(&self) -> u32 {
        self.turn().size(self.crop.size()).0
    }

    /// The height as shown: after the EXIF orientation, any crop and any rotation.
    pub fn height(&self) -> u32 {
        self.turn().size(self.crop.size()).1
    }

    /// Ends the borrow by copying the bytes. A picture that owns them already copies nothing.
    pub fn into_owned(self) -> Picture<'static> {
        let source = match self.source {
            Source::File { bytes, header } => Source::File {
                bytes: bytes.into_owned(),
                header,
            },
            Source::Raw(raw) => Source::Raw(raw.into_owned()),
        };
        Picture {
            source,
            crop: self.crop,
            rotation: self.rotation,
            path: self.path,
        }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    fn turn(&self) -> Orientation {
        Orientation::default().rotated(self.rotation)
    }
}

impl PartialEq for Picture<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.crop == other.crop && self.rotation == other.rotation && self.source == other.source
    }
}

impl Eq for Picture<'_> {}

impl fmt::Debug for Picture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = match &self.source {
            Source::File { header, .. } => header.format.name(),
            Source::Raw(raw) => raw.format.name(),
        };
        write!(f, "Picture({}×{} {format}", self.width(), self.height())?;
        if let Some(path) = &self.path {
            write!(f, ", {path:?}")?;
        }
        f.write_str(")")
    }
}
