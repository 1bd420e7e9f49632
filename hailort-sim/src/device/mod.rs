//! The device's side of the protocol.

mod chip;
mod context;
mod control;
mod generation;
mod model;
mod session;
mod tokenizer;

pub(crate) use chip::Chip;
pub(crate) use control::serve_control;
pub(crate) use session::serve_model;
