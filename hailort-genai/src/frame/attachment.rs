//! A frame or a picture, as a message holds it.

use std::fmt;

use super::{Fit, Frame, FrameSpec};
#[cfg(feature = "image")]
use super::{Picture, background};
use crate::{Error, Result};

/// An image in a message: a ready [`Frame`], or a picture that is fitted to whichever model
/// gets it. It owns its data, and clones share it.
///
/// It serializes whole, with its bytes in base64 and without the path of its file, in one of
/// these shapes. `crop`, `rotate`, `matrix` and `range` may be left out. The crop is measured on
/// the upright picture, and the rotation, in degrees clockwise, follows it.
///
/// ```json
/// {"type": "frame", "width": 512, "height": 288, "data": "…"}
/// {"type": "file", "crop": {"x": 0, "y": 0, "width": 800, "height": 600}, "rotate": 90, "data": "…"}
/// {"type": "raw", "format": "i420", "width": 1920, "height": 1080, "matrix": "bt709", "range": "limited", "data": "…"}
/// ```
///
/// Deserializing makes the same checks as the constructors.
#[derive(Clone, PartialEq, Eq)]
pub struct Image(pub(super) Content);

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Content {
    Frame(Frame),
    #[cfg(feature = "image")]
    Picture(std::sync::Arc<Picture<'static>>),
}

impl Image {
    /// Refuses a ready frame whose shape is not `spec`.
    pub(crate) fn check(&self, spec: FrameSpec) -> Result<()> {
        match &self.0 {
            Content::Frame(frame) if frame.spec() != spec => Err(Error::FrameMismatch {
                expected: spec,
                actual: frame.spec(),
            }),
            _ => Ok(()),
        }
    }

    /// The frame to send to a model that takes `spec`, or [`Error::Cancelled`] soon after
    /// `is_over` first returns true.
    #[cfg_attr(not(feature = "image"), expect(unused_variables))]
    pub(crate) fn to_frame_unless(
        &self,
        spec: FrameSpec,
        fit: Fit,
        is_over: &dyn Fn() -> bool,
    ) -> Result<Frame> {
        if is_over() {
            return Err(Error::Cancelled);
        }
        self.check(spec)?;
        match &self.0 {
            Content::Frame(frame) => Ok(frame.clone()),
            #[cfg(feature = "image")]
            Content::Picture(picture) => background::prepare_unless(picture, spec, fit, is_over),
        }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Content::Frame(frame) => frame.fmt(f),
            #[cfg(feature = "image")]
            Content::Picture(picture) => picture.fmt(f),
        }
    }
}

impl From<Frame> for Image {
    fn from(frame: Frame) -> Self {
        Self(Content::Frame(frame))
    }
}

impl From<&Frame> for Image {
    fn from(frame: &Frame) -> Self {
        frame.clone().into()
    }
}

/// Copies the picture's bytes if they are borrowed.
#[cfg(feature = "image")]
impl From<Picture<'_>> for Image {
    fn from(picture: Picture<'_>) -> Self {
        Self(Content::Picture(picture.into_owned().into()))
    }
}

/// Copies the picture's bytes if they are borrowed.
#[cfg(feature = "image")]
impl From<&Picture<'_>> for Image {
    fn from(picture: &Picture<'_>) -> Self {
        picture.clone().into()
    }
}

#[cfg(feature = "image")]
macro_rules! through_picture {
    ($($source:ty),*) => {$(
        impl From<$source> for Image {
            fn from(source: $source) -> Self {
                Picture::from(source).into()
            }
        }

        impl From<&$source> for Image {
            fn from(source: &$source) -> Self {
                Picture::from(source).into()
            }
        }
    )*};
}

#[cfg(feature = "image")]
through_picture!(
    image::DynamicImage,
    image::RgbImage,
    image::RgbaImage,
    image::GrayImage
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ready_frame_passes_without_a_copy() {
        let frame = Frame::from_rgb(4, 2, [7; 24]).unwrap();
        let sent = Image::from(&frame).to_frame_unless(frame.spec(), Fit::Cover, &|| false);
        assert_eq!(sent.unwrap().as_bytes().as_ptr(), frame.as_bytes().as_ptr());
    }

    #[test]
    fn a_transposed_frame_is_refused_with_both_shapes() {
        let frame = Frame::from_rgb(4, 2, [7; 24]).unwrap();
        let spec = FrameSpec::new(2, 4);
        assert!(matches!(
            Image::from(&frame).to_frame_unless(spec, Fit::Stretch, &|| false),
            Err(Error::FrameMismatch { expected, actual }) if expected == spec && actual == frame.spec()
        ));
    }

    #[cfg(feature = "image")]
    #[test]
    fn one_picture_suits_every_model() {
        let image = Image::from(image::RgbImage::new(336, 336));
        for spec in [FrameSpec::new(336, 336), FrameSpec::new(512, 288)] {
            assert_eq!(
                image
                    .to_frame_unless(spec, Fit::Contain, &|| false)
                    .unwrap()
                    .spec(),
                spec
            );
        }
    }
}
