//! A model's connection: one request at a time, in frames that start with their length.

use std::io::{self, Read, Write};

use super::{Message, Release, messages};

pub const LLM_PORT: u16 = 12145;
pub const VLM_PORT: u16 = 12147;

/// The length of a HEF's header, which is also the shortest HEF that libhailort accepts.
pub const HEF_HEADER_LEN: usize = 56;

/// Actions, by their numbers in HailoRT 5.3. Earlier releases lack the first, and so number each
/// of the others one lower.
pub mod action {
    pub const ACQUIRE_CACHE: u32 = 0;
    pub const CREATE_LLM: u32 = 1;
    pub const DEFAULT_PARAMS: u32 = 2;
    pub const CREATE_GENERATOR: u32 = 3;
    pub const WRITE: u32 = 4;
    pub const GENERATE: u32 = 5;
    pub const READ: u32 = 6;
    pub const ABORT: u32 = 7;
    pub const RELEASE_GENERATOR: u32 = 8;
    pub const TOKENIZE: u32 = 9;
    pub const CLEAR: u32 = 10;
    pub const SAVE: u32 = 11;
    pub const RESTORE: u32 = 12;
    pub const SET_RECOVERY: u32 = 13;
    pub const GET_RECOVERY: u32 = 14;
    pub const SET_STOPS: u32 = 15;
    pub const GET_STOPS: u32 = 16;
    pub const USAGE: u32 = 17;
    pub const CAPACITY: u32 = 18;
    pub const RELEASE: u32 = 19;
    pub const CREATE_VLM: u32 = 20;
    pub const GENERATE_VLM: u32 = 21;
    pub const HEF_EXISTS: u32 = 22;
    pub const CREATE_SPEECH: u32 = 23;
    pub const TRANSCRIBE: u32 = 24;
    pub const RELEASE_SPEECH: u32 = 25;
    pub const TOKENIZE_SPEECH: u32 = 26;
}

/// How a generation stands after a read.
pub mod progress {
    pub const GENERATING: u32 = 0;
    pub const CAPPED: u32 = 1;
    pub const ENDED: u32 = 2;
    pub const ABORTED: u32 = 3;
}

messages! {
    Done { status: u32 = "1" uint32 }
    HefExists { path: String = "1" string, hash: String = "2" string }
    Chunk { name: String = "1" string, size: u64 = "2" uint64 }
    CreateLlm {
        lora: String = "1" string,
        chunks: Vec<Chunk> = "4" message repeated,
        host_tokenizer: bool = "5" bool,
    }
    CreateLlmReply { status: u32 = "1" uint32, template: String = "2" string }
    CreateVlm { chunks: Vec<Chunk> = "3" message repeated, host_tokenizer: bool = "4" bool }
    Format { order: u32 = "1" uint32, element: u32 = "2" uint32 }
    Shape { height: u32 = "1" uint32, width: u32 = "2" uint32, features: u32 = "3" uint32 }
    CreateVlmReply {
        status: u32 = "1" uint32,
        format: Option<Format> = "2" message optional,
        shape: Option<Shape> = "3" message optional,
        template: String = "4" string,
        frame_tokens: u32 = "8" uint32,
    }
    /// The stand-in's C++ header shares this as `Sampling`, so the fields' order is fixed.
    #[repr(C)]
    Params {
        temperature: f32 = "1" float,
        top_p: f32 = "2" float,
        top_k: u32 = "3" uint32,
        frequency_penalty: f32 = "4" float,
        max_tokens: u32 = "5" uint32,
        do_sample: bool = "6" bool,
        seed: u32 = "7" uint32,
    }
    ParamsMessage { params: Option<Params> = "1" message optional, status: u32 = "2" uint32 }
    GenerateReply { status: u32 = "1" uint32, held: Vec<u32> = "2" uint32 repeated }
    GenerateVlm {
        frames: u32 = "1" uint32,
        videos: Vec<u32> = "3" uint32 repeated,
        embeddings: bool = "4" bool,
    }
    Input { prompt: String = "1" string, tokens: Vec<u32> = "2" uint32 repeated }
    ReadToken { input: Option<Input> = "1" message optional }
    Output { text: String = "1" string, token: u32 = "2" uint32 }
    ReadReply {
        output: Option<Output> = "1" message optional,
        progress: u32 = "2" uint32,
        status: u32 = "3" uint32,
        context_full: bool = "4" bool,
    }
    Tokenize { text: String = "1" string }
    Tokens { tokens: Vec<u32> = "1" uint32 repeated, status: u32 = "2" uint32 }
    SetStops { stops: Vec<Tokens> = "1" message repeated }
    Texts { texts: Vec<String> = "1" string repeated, status: u32 = "3" uint32 }
    Count { status: u32 = "1" uint32, count: u32 = "2" uint32 }
}

pub fn read_frame(mut from: impl Read) -> io::Result<Vec<u8>> {
    let mut len = [0; 8];
    from.read_exact(&mut len)?;
    let len = u64::from_le_bytes(len);
    // The length is not trusted with an allocation: the buffer grows as bytes arrive.
    let mut frame = Vec::with_capacity(len.min(1 << 20) as usize);
    if from.take(len).read_to_end(&mut frame)? as u64 != len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(frame)
}

pub fn write_frame(mut to: impl Write, frame: &[u8]) -> io::Result<()> {
    to.write_all(&[&(frame.len() as u64).to_le_bytes(), frame].concat())
}

/// Reads a frame that holds an action's number and its encoded message.
pub fn read_message(from: impl Read) -> io::Result<(u32, Vec<u8>)> {
    let frame = read_frame(from)?;
    let (action, body) = frame
        .split_first_chunk()
        .ok_or(io::ErrorKind::InvalidData)?;
    Ok((u32::from_le_bytes(*action), body.to_vec()))
}

pub fn write_message(to: impl Write, action: u32, message: &impl Message) -> io::Result<()> {
    write_frame(
        to,
        &[&action.to_le_bytes()[..], &message.encode_to_vec()].concat(),
    )
}

/// How much lower than in [`action`] a release's action numbers are.
fn action_offset(release: Release) -> u32 {
    if release >= Release::V5_3 { 0 } else { 1 }
}

/// A release's number for one of [`action`], or `None` if it lacks that action.
pub fn action_number(release: Release, action: u32) -> Option<u32> {
    action.checked_sub(action_offset(release))
}

/// Reads a frame that holds an action and its encoded message, and gives the action as one of
/// [`action`].
pub fn read_message_as(release: Release, from: impl Read) -> io::Result<(u32, Vec<u8>)> {
    let (number, body) = read_message(from)?;
    Ok((number.saturating_add(action_offset(release)), body))
}

/// Writes one of [`action`], under the release's number for it, and an encoded message.
pub fn write_message_as(
    release: Release,
    to: impl Write,
    action: u32,
    body: &[u8],
) -> io::Result<()> {
    let number = action_number(release, action).ok_or(io::ErrorKind::InvalidInput)?;
    write_frame(to, &[&number.to_le_bytes(), body].concat())
}
