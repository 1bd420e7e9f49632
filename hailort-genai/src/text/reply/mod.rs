//! The pure stages that make a reply from raw tokens.
//!
//! Each stage gives the same result however its text is cut into tokens, and holds text back only
//! while it could still be a marker.

mod calls;
mod pipeline;
mod reasoning;
mod repetition;
mod scanner;
#[cfg(test)]
mod tests;

pub(crate) use pipeline::Pipeline;
