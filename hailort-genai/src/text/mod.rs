//! The engine for LLMs and VLMs.

mod admit;
mod budget;
mod decode;
pub(crate) mod family;
mod generate;
mod generation;
mod jobs;
mod outbox;
pub(crate) mod prompt;
pub(crate) mod reply;
mod session;
pub(crate) mod typed;

#[cfg(feature = "tokio")]
pub use generation::EventStream;
pub use generation::Generation;
pub(crate) use session::{Session, TextOptions};
