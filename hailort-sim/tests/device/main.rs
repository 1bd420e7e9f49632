//! The simulated device, driven over its protocol with no library in between.

mod client;
mod engine;
mod pictures;
mod releases;
mod text;
