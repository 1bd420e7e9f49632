//! Pictures to frames, through the public API and with no device.
//!
//! The tests make their own pictures. Those that are ignored read real photographs from the
//! folder in `HAILORT_TEST_PICTURES`.

mod bad_buffers;
mod bad_files;
mod buffers;
mod fitting;
mod formats;
mod jpeg;
mod make;
mod orientation;
mod properties;
mod saving;
mod support;
