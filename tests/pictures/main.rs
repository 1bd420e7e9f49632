//! Pictures to frames, through the public API.
//!
//! The tests make their own pictures. Two are ignored: one reads real photographs from the folder
//! in `HAILORT_TEST_PICTURES`, and the other measures the memory that the largest files take.

mod bad_buffers;
mod bad_files;
mod blank;
mod boxes;
mod buffers;
mod camera;
mod cancelling;
mod fitting;
mod formats;
mod jpeg;
mod make;
mod memory;
mod orientation;
mod properties;
mod saving;
mod support;
mod tiff;
