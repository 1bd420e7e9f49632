//! The subcommands that the examples do not share.

pub mod models;
pub mod run;
pub mod transcribe;
