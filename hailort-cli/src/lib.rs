//! The `hailort-genai` command, as a library.

pub mod server;
