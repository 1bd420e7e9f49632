//! Audio files, decoded by symphonia.

mod content;
mod decoder;

pub(super) use content::Content;
pub(super) use decoder::Decoder;
