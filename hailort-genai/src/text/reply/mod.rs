//! The pure stages that make a reply from raw tokens.
//!
//! Each stage gives the same result however its text is cut into tokens, and holds text back only
//! while it could still be a marker or a call.

mod block;
mod calls;
mod code;
#[cfg(any(test, fuzzing))]
mod harness;
mod pipeline;
mod reasoning;
mod repetition;
mod scanner;
#[cfg(test)]
mod tests;
mod toolbox;

pub(crate) use block::OPEN_TAG;
pub(crate) use calls::{Piece, read_calls};
#[cfg(fuzzing)]
pub use harness::fuzz_reply_stages;
pub(crate) use pipeline::Pipeline;
