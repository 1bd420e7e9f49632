//! A speech model's connection. Its framing and its actions are in [`super::genai`].

use std::io;

use super::{Message, Release, Versioned, messages};

pub const PORT: u16 = 12149;

pub mod task {
    pub const TRANSCRIBE: u32 = 0;
    pub const TRANSLATE: u32 = 1;
}

messages! {
    /// The next frame holds the whole HEF.
    Create { group: String = "1" string }
    /// HailoRT 5.1.1 sends no defaults.
    CreateReply { status: u32 = "1" uint32, defaults: Option<Options> = "2" message optional }
    Options { task: u32 = "1" uint32, language: String = "2" string, penalty: f32 = "3" float }
    /// The next frame holds the audio.
    Transcribe { options: Option<Options> = "1" message optional }
    Segment { start: f32 = "1" float, end: f32 = "2" float, text: String = "3" string }
    Transcript { status: u32 = "1" uint32, segments: Vec<Segment> = "2" message repeated }
}

/// The repetition penalty that changes nothing.
pub const NO_PENALTY: f32 = 1.0;

/// HailoRT 5.1.1 sends the task and the language as the whole request, and has no penalty.
impl Versioned for Transcribe {
    fn encode_as(&self, release: Release) -> Vec<u8> {
        if release > Release::V5_1_1 {
            return self.encode_to_vec();
        }
        let mut options = self.options.clone().unwrap_or_default();
        options.penalty = 0.0;
        options.encode_to_vec()
    }

    fn decode_as(release: Release, bytes: &[u8]) -> io::Result<Self> {
        if release > Release::V5_1_1 {
            return Ok(Self::decode(bytes)?);
        }
        let mut options = Options::decode(bytes)?;
        options.penalty = NO_PENALTY;
        Ok(Self {
            options: Some(options),
        })
    }
}
