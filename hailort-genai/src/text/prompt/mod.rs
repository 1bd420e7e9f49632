//! From a conversation to the text that the model sees, and the record of what it has seen.

mod control;
mod dialect;
mod jinja;
mod ledger;
mod template;
mod trim;

pub(crate) use crate::request::Moment;
pub(crate) use dialect::Dialect;
pub(crate) use ledger::{Held, Ledger};
pub(crate) use template::Template;
pub(crate) use trim::Trimming;

pub(crate) const IMAGE_PLACEHOLDER: &str = "<|image_pad|>";
pub(crate) const VIDEO_PLACEHOLDER: &str = "<|video_pad|>";
pub(crate) const THINK: &str = "<think>";
