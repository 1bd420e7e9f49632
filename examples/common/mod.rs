//! What the examples share with the `hailort-genai` command: the flags, the loop of a chat,
//! output that survives a closed pipe, the progress display, signals and the exit code.

#![allow(unused_imports, reason = "no example uses all of it")]

pub use hailort_genai_cli::console::{note, say, with_progress};
pub use hailort_genai_cli::process::{exit_code, is_closed_pipe, parse, run};
pub use hailort_genai_cli::{
    AnswerFlags, DEFAULT_LLM, DEFAULT_SPEECH, DEFAULT_VLM, Flags, TranscriptFlags, converse,
};
