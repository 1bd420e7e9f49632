//! The `hailort-genai` command, run as a user runs it.

mod doctor;
mod models;
mod run;
mod support;
mod transcribe;
