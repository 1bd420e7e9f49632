//! The `hailort-genai` command, as a library that the examples share.
//!
//! It is written against the public API of [`hailort_genai`] alone. To use a Hailo-10H from a
//! program of your own, depend on that crate.

mod answer;
pub mod console;
mod conversation;
pub mod doctor;
mod flags;
pub mod process;
pub mod server;

pub use answer::AnswerFlags;
pub use conversation::converse;
pub use flags::Flags;

/// The LLM that is used when none is named.
pub const DEFAULT_LLM: &str = "Qwen2.5-1.5B-Instruct";
/// The VLM that is used when none is named.
pub const DEFAULT_VLM: &str = "Qwen2-VL-2B-Instruct";
/// The speech model that is used when none is named.
pub const DEFAULT_SPEECH: &str = "Whisper-Base";
