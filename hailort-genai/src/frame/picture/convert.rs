//! Conversions from the `image` crate's types.

use image::{DynamicImage, GrayImage, RgbImage, RgbaImage};

use super::{Bytes, Picture, Raw, Source};

impl Raw<'static> {
    /// Takes 8-bit grey, RGB and RGBA as they are, and converts the rest to one of those.
    pub(in crate::frame) fn from_image(image: DynamicImage) -> Self {
        let size = (image.width(), image.height());
        let (channels, bytes) = match image.color() {
            color if color.has_alpha() => (4, image.into_rgba8().into_raw()),
            color if color.has_color() => (3, image.into_rgb8().into_raw()),
            _ => (1, image.into_luma8().into_raw()),
        };
        Self::interleaved(channels, size, bytes.into())
    }
}

/// Takes the pixels, converting them if they are not 8-bit grey, RGB or RGBA.
impl From<DynamicImage> for Picture<'static> {
    fn from(image: DynamicImage) -> Self {
        Self::new(Source::Raw(Raw::from_image(image)))
    }
}

/// Borrows 8-bit grey, RGB or RGBA pixels, and converts a copy of any others.
impl<'a> From<&'a DynamicImage> for Picture<'a> {
    fn from(image: &'a DynamicImage) -> Self {
        match image {
            DynamicImage::ImageLuma8(image) => image.into(),
            DynamicImage::ImageRgb8(image) => image.into(),
            DynamicImage::ImageRgba8(image) => image.into(),
            other => Picture::from(other.clone()),
        }
    }
}

macro_rules! from_buffer {
    ($($buffer:ty = $channels:literal),*) => {$(
        /// Takes the pixels without copying them.
        impl From<$buffer> for Picture<'static> {
            fn from(image: $buffer) -> Self {
                DynamicImage::from(image).into()
            }
        }

        /// Borrows the pixels.
        impl<'a> From<&'a $buffer> for Picture<'a> {
            fn from(image: &'a $buffer) -> Self {
                let bytes = Bytes::Borrowed(image.as_raw());
                Self::new(Source::Raw(Raw::interleaved($channels, image.dimensions(), bytes)))
            }
        }
    )*};
}

from_buffer!(GrayImage = 1, RgbImage = 3, RgbaImage = 4);
