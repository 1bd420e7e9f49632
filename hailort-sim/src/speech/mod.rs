//! The device's Speech2Text service.
//!
//! `session` speaks the protocol, and `windows` walks through a clip as the device does. Each
//! window's tokens come from `scripted`, or from `greedy` with an engine's weights.

mod clip;
mod engine;
mod greedy;
mod models;
mod script;
mod scripted;
mod session;
mod windows;

pub use clip::Clip;
pub use engine::{SpeechModel, SpeechNetwork, SpeechTokens};
pub(crate) use models::WHISPERS;
pub use script::ScriptedTranscript;
pub(crate) use session::serve_speech;
