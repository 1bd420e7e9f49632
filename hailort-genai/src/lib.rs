//! Run LLMs and VLMs on a Hailo-10H, such as the Raspberry Pi AI HAT+ 2, through HailoRT.
//!
//! ```no_run
//! use hailort_genai::{Event, Llm, VDevice};
//!
//! let device = VDevice::open()?;
//! let llm = Llm::load(&device, "qwen2.5:1.5b")?;
//! for event in llm.generate("Why is the sky blue?")? {
//!     if let Event::Text(text) = event? {
//!         print!("{text}");
//!     }
//! }
//! # Ok::<(), hailort_genai::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Claim the device | [`VDevice`] |
//! | Load a model, or several in turn | [`Llm`], [`Vlm`], [`Switcher`], [`ModelStore`] |
//! | Ask | [`Request`], [`Chat`], [`Message`], [`Tool`], [`Snapshot`] |
//! | Show a picture | `Picture`, [`Frame`], [`FrameSpec`], [`Fit`] |
//! | Read the reply | [`Generation`], [`Event`], [`Reply`] |
//! | Stop, and recover | [`Canceller`], [`Error`], [`Recovery`] |
//! | Test with no hardware | `sim::Simulator` |
//!
//! The model and then the device are released in any drop order, on a panic, and on
//! `process::exit`. Every wait has a deadline. No signal handler is installed, so a program that
//! is to release the device on SIGTERM must catch it, and then return or call `process::exit`.
//!
//! This crate has been tested with the real libhailort against a simulated device, and not yet on
//! Hailo hardware.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `image` (default) | `Picture`: picture files and RGB camera buffers, fitted to the model |
//! | `yuv` | I420, NV12 and YUYV camera buffers |
//! | `tokio` | An `_async` twin of each call that waits, and a generation as a `Stream` |
//! | `schemars` | `Tool::from_type` |
//! | `sim` | The simulator, and a stand-in for libhailort where HailoRT is not installed |

#![deny(missing_docs, unsafe_code)]

mod audio;
mod device;
mod error;
mod frame;
mod handles;
mod json;
mod limits;
mod model;
mod native;
mod request;
mod shutdown;
#[cfg(feature = "sim")]
pub mod sim;
mod speech;
mod status;
mod storage;
mod sync;
mod text;
mod version;
mod worker;

pub use audio::*;
pub use device::{Health, Holder, Host, VDevice, VDeviceBuilder};
pub use error::{Deadline, Error, Fault, FileProblem, Recovery, Result};
#[cfg(feature = "image")]
pub use frame::{ColorMatrix, ColorRange, Picture, PixelFormat, Rotation};
pub use frame::{Fit, Frame, FrameSpec, Image, PictureProblem};
pub use handles::*;
pub use model::*;
pub use request::Snapshot;
pub use request::{
    Chat, Event, Finish, Message, Part, Reply, Request, Role, Tool, ToolCall, ToolChoice, Usage,
};
pub use speech::*;
pub use status::Status;
pub use sync::Canceller;
#[cfg(feature = "tokio")]
pub use text::EventStream;
pub use text::Generation;
#[cfg(fuzzing)]
#[doc(hidden)]
pub use text::reply::fuzz_reply_stages;
pub use version::Version;

/// The settings of every property test: the same cases on each run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
