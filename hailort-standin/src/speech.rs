//! The requests of a Whisper model.

use std::path::Path;

use hailort_sim::wire::genai::action;
use hailort_sim::wire::speech::*;
use hailort_sim::wire::{Message, Versioned, status};

use crate::session::Session;
use crate::{RELEASE, Result, check};

/// Uploads the whole file unparsed, and gives the model's default repetition penalty.
pub fn load(session: &Session, path: &Path, group: &str) -> Result<f32> {
    let hef = std::fs::read(path).map_err(|_| status::OPEN_FILE_FAILURE)?;
    let request = Create {
        group: group.into(),
    }
    .encode_to_vec();
    let reply: CreateReply =
        session.exchange(action::CREATE_SPEECH, &request, |to| to.write_frame(&hef))?;
    check(reply.status)?;
    Ok(reply
        .defaults
        .map_or(NO_PENALTY, |defaults| defaults.penalty))
}

pub fn transcribe(session: &Session, options: Options, audio: &[u8]) -> Result<Vec<Segment>> {
    let valid = options.penalty > 0.0;
    if !valid {
        return Err(status::INVALID_ARGUMENT);
    }
    let request = Transcribe {
        options: Some(options),
    }
    .encode_as(*RELEASE);
    let reply: Transcript =
        session.exchange(action::TRANSCRIBE, &request, |to| to.write_frame(audio))?;
    check(reply.status).map(|()| reply.segments)
}
