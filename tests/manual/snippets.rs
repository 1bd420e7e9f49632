//! The README and every page under `docs/`, so that `cargo test` compiles their Rust snippets.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
