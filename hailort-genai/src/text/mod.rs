//! The engine for LLMs and VLMs.

pub(crate) mod family;
pub(crate) mod prompt;
pub(crate) mod reply;
pub(crate) mod typed;
