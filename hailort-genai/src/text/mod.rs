//! The engine for LLMs and VLMs.

mod admit;
mod ahead;
mod budget;
mod compose;
mod decode;
mod family;
mod generate;
mod generation;
mod jobs;
mod kept;
mod ledger;
mod outbox;
mod output;
mod pictures;
mod plan;
mod positions;
mod prefill;
mod prompt;
pub(crate) mod reply;
mod session;
mod special;
mod trim;
mod typed;

#[cfg(feature = "tokio")]
pub use generation::EventStream;
pub use generation::Generation;
pub(crate) use session::{Session, TextOptions};
