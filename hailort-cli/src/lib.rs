//! The [`server`] and the [`doctor`] of the `hailort-genai` command, as a library.
//!
//! Each has its command-line flags as `Options`, and a function `run`. To use a Hailo-10H from a
//! program of your own, depend on [`hailort_genai`].

mod answer;
mod conversation;
pub mod doctor;
mod flags;
pub mod server;
mod transcript;

// The hidden items are shared by the command and this project's examples. They are not part of the
// API, and may change in any release.
#[doc(hidden)]
pub mod console;
#[doc(hidden)]
pub mod process;
#[doc(hidden)]
pub use {answer::AnswerFlags, conversation::converse, flags::Flags, transcript::TranscriptFlags};

/// The LLM that is used when none is named.
#[doc(hidden)]
pub const DEFAULT_LLM: &str = "Qwen2.5-1.5B-Instruct";
/// The VLM that is used when none is named.
#[doc(hidden)]
pub const DEFAULT_VLM: &str = "Qwen2-VL-2B-Instruct";
/// The speech model that is used when none is named.
#[doc(hidden)]
pub const DEFAULT_SPEECH: &str = "Whisper-Base";
