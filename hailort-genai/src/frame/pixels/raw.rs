//! Raw pixels in planes, checked against their layout.

use std::ops::Deref;
use std::sync::Arc;

use super::format::{Layout, total_len};
use super::{ColorMatrix, ColorRange, PixelFormat};
use crate::frame::PictureProblem;
use crate::frame::geometry::Size;

/// Bytes that are cheap to clone, whether borrowed or owned.
#[derive(Clone)]
pub(in crate::frame) enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Shared(Arc<Vec<u8>>),
}

impl Bytes<'_> {
    pub fn into_owned(self) -> Bytes<'static> {
        match self {
            Self::Borrowed(bytes) => bytes.to_vec().into(),
            Self::Shared(bytes) => Bytes::Shared(bytes),
        }
    }
}

impl From<Vec<u8>> for Bytes<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Shared(Arc::new(bytes))
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

impl PartialEq for Bytes<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&**self, &**other) || **self == **other
    }
}

impl Eq for Bytes<'_> {}

/// Rows of bytes. The last row's padding may be missing.
#[derive(Clone)]
pub(in crate::frame) struct Plane<'a> {
    pub bytes: Bytes<'a>,
    pub row_len: usize,
    pub rows: usize,
    pub stride: usize,
}

impl<'a> Plane<'a> {
    /// Rows with no padding.
    pub fn packed(bytes: Bytes<'a>, row_len: usize, rows: usize) -> Self {
        Self {
            bytes,
            row_len,
            rows,
            stride: row_len,
        }
    }

    fn borrowed(bytes: &'a [u8], layout: Layout) -> Self {
        Self {
            stride: layout.stride,
            ..Self::packed(Bytes::Borrowed(bytes), layout.row_len, layout.rows)
        }
    }

    pub fn row(&self, y: usize) -> &[u8] {
        &self.bytes[y * self.stride..][..self.row_len]
    }

    fn iter_rows(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.rows).map(|y| self.row(y))
    }

    fn into_owned(self) -> Plane<'static> {
        let Bytes::Shared(bytes) = self.bytes else {
            let packed = self.iter_rows().collect::<Vec<_>>().concat();
            return Plane::packed(packed.into(), self.row_len, self.rows);
        };
        Plane {
            bytes: Bytes::Shared(bytes),
            ..self
        }
    }
}

impl PartialEq for Plane<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter_rows().eq(other.iter_rows())
    }
}

impl Eq for Plane<'_> {}

/// Pixels whose planes are known to match their format and size.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::frame) struct Raw<'a> {
    pub format: PixelFormat,
    pub size: Size,
    pub planes: Vec<Plane<'a>>,
    pub matrix: ColorMatrix,
    pub range: ColorRange,
}

impl<'a> Raw<'a> {
    fn new(format: PixelFormat, size: Size, planes: Vec<Plane<'a>>) -> Self {
        Self {
            format,
            size,
            planes,
            matrix: ColorMatrix::for_size(size),
            range: ColorRange::default(),
        }
    }

    /// Grey, RGB or RGBA pixels, by their number of channels, that are known to fill `size`.
    pub fn interleaved(channels: usize, size: Size, bytes: Bytes<'a>) -> Self {
        let format = match channels {
            1 => PixelFormat::Gray,
            3 => PixelFormat::Rgb,
            _ => PixelFormat::Rgba,
        };
        let plane = Plane::packed(bytes, size.0 as usize * channels, size.1 as usize);
        Self::new(format, size, vec![plane])
    }

    /// Splits one buffer into its planes.
    pub fn contiguous(
        format: PixelFormat,
        size: Size,
        stride: Option<usize>,
        bytes: &'a [u8],
    ) -> Result<Self, PictureProblem> {
        let layouts = format.layouts(size, stride)?;
        let expected = total_len(&layouts);
        let fits = match stride {
            None => bytes.len() == expected,
            Some(_) => bytes.len() >= expected - layouts[layouts.len() - 1].padding(),
        };
        if !fits {
            return Err(PictureProblem::BufferLength {
                format: format.name(),
                width: size.0,
                height: size.1,
                expected,
                actual: bytes.len(),
            });
        }
        let mut rest = bytes;
        let mut planes = Vec::new();
        for layout in layouts {
            let (plane, after) = rest.split_at(layout.len().min(rest.len()));
            planes.push(Plane::borrowed(plane, layout));
            rest = after;
        }
        Ok(Self::new(format, size, planes))
    }

    /// Takes a buffer and a stride for each plane.
    pub fn separate(
        format: PixelFormat,
        size: Size,
        given: &[(&'a [u8], usize)],
    ) -> Result<Self, PictureProblem> {
        let layouts = format.layouts(size, None)?;
        if given.len() != layouts.len() {
            return Err(PictureProblem::PlaneCount {
                format: format.name(),
                expected: layouts.len(),
                actual: given.len(),
            });
        }
        let mut planes = Vec::new();
        for (plane, (layout, &(bytes, stride))) in layouts.into_iter().zip(given).enumerate() {
            let layout = layout.with_stride(plane, stride)?;
            let expected = layout.len() - layout.padding();
            if bytes.len() < expected {
                return Err(PictureProblem::PlaneLength {
                    plane,
                    rows: layout.rows,
                    stride,
                    expected,
                    actual: bytes.len(),
                });
            }
            planes.push(Plane::borrowed(bytes, layout));
        }
        Ok(Self::new(format, size, planes))
    }

    /// The bytes in all the planes, without padding.
    pub fn byte_len(&self) -> usize {
        let lens = self.planes.iter().map(|plane| plane.row_len * plane.rows);
        lens.sum()
    }

    /// Every plane in turn, without padding.
    pub fn packed(&self) -> Vec<u8> {
        let rows: Vec<_> = self.planes.iter().flat_map(Plane::iter_rows).collect();
        rows.concat()
    }

    pub fn into_owned(self) -> Raw<'static> {
        Raw {
            planes: self.planes.into_iter().map(Plane::into_owned).collect(),
            ..self
        }
    }
}
