//! Prints what is said in audio files, a segment at a time.

mod common;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use common::{note, say};
use hailort_genai::{Audio, Canceller, Segment, Speech2Text};
use serde_json::json;

/// Transcribe WAV, FLAC, MP3, Ogg Vorbis or M4A files with Whisper.
#[derive(clap::Parser)]
struct Args {
    /// The audio files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    transcript: common::TranscriptFlags,
    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> ExitCode {
    common::run(transcribe)
}

fn transcribe(args: Args, stop: &Canceller) -> Result<()> {
    // A bad file or language fails here, before the device is opened.
    let mut requests = Vec::new();
    for file in &args.files {
        let request = args.transcript.request(Audio::open(file)?)?;
        requests.push(request.canceller(stop));
    }
    let builder = args.flags.configure(Speech2Text::builder()).canceller(stop);
    let whisper = args.flags.load(common::DEFAULT_SPEECH, |device, model| {
        builder.load(device, model)
    })?;

    for (file, request) in args.files.iter().zip(requests) {
        if args.files.len() > 1 {
            note(format_args!("[{}]", file.display()));
        }
        let mut segments = Vec::new();
        for segment in whisper.transcribe(request)? {
            let segment = segment?;
            if !args.transcript.json {
                say(&segment.text)?;
            }
            segments.push(segment);
        }
        if args.transcript.json {
            let text = Segment::join(&segments);
            say(json!({"file": file.to_string_lossy(), "text": text, "segments": segments}))?;
        } else if segments.is_empty() {
            note(format_args!("[no speech in {}]", file.display()));
        }
    }
    Ok(())
}
