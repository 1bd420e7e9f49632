//! Audio from samples and files: what is accepted, and what is refused and why.

mod bad_input;
mod formats;
mod support;
