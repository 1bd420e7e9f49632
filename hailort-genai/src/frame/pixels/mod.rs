//! Pixels in memory: their formats, their colours and their planes.

pub(super) mod alpha;
mod color;
mod format;
mod raw;

pub use color::{ColorMatrix, ColorRange};
pub use format::PixelFormat;
pub(super) use raw::{Bytes, Plane, Raw};
