//! Pictures to frames.
//!
//! A `Picture` is a file or a camera buffer, with a crop and a rotation that have not been
//! applied yet. `decode` turns a file into pixels, and `render` resizes pixels into the [`Frame`]
//! that a [`FrameSpec`] asks for. An [`Image`] is either of the two, as a message holds it.

mod attachment;
#[cfg(feature = "image")]
mod decode;
mod fit;
#[cfg(feature = "image")]
mod geometry;
#[cfg(feature = "image")]
mod limits;
#[cfg(feature = "image")]
mod picture;
mod prepared;
mod problem;
#[cfg(feature = "image")]
mod render;
mod saved;
mod spec;

pub use attachment::Image;
pub use fit::Fit;
#[cfg(feature = "image")]
pub use geometry::Rotation;
#[cfg(feature = "image")]
pub use picture::{ColorMatrix, ColorRange, Picture, PixelFormat};
pub use prepared::Frame;
pub use problem::PictureProblem;
pub use spec::FrameSpec;
