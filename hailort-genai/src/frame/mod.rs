//! Pictures to frames.
//!
//! Each module in this list uses only those after it:
//!
//! - `attachment` has [`Image`], which is a picture or a frame as a message holds it.
//! - `background` prepares a picture for a request that may be cancelled.
//! - `render` resizes a picture into the [`Frame`] that a [`FrameSpec`] asks for.
//! - `picture` is a file or a camera buffer, with a crop and a rotation that are not yet applied.
//! - `decode` turns a file into pixels.
//! - `pixels` describes pixels in memory.

mod attachment;
#[cfg(feature = "image")]
mod background;
#[cfg(feature = "image")]
mod decode;
mod fit;
#[cfg(feature = "image")]
mod geometry;
#[cfg(feature = "image")]
mod limits;
mod names;
#[cfg(feature = "image")]
mod picture;
#[cfg(feature = "image")]
mod pixels;
mod placement;
mod prepared;
mod problem;
#[cfg(feature = "image")]
mod render;
mod saved;
mod spec;
#[cfg(feature = "image")]
mod stop;

pub use attachment::Image;
pub use fit::Fit;
#[cfg(feature = "image")]
pub use geometry::Rotation;
#[cfg(feature = "image")]
pub use picture::Picture;
#[cfg(feature = "image")]
pub use pixels::{ColorMatrix, ColorRange, PixelFormat};
pub use prepared::Frame;
pub use problem::PictureProblem;
pub use spec::FrameSpec;
