//! Sound, as the device takes it.

/// What is wrong with some audio.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AudioProblem {}

/// Sound to transcribe.
#[derive(Debug, Clone)]
pub struct Audio;
