//! A voice assistant: Whisper and an LLM on one device, between a microphone and a synthesizer.
//!
//! ```text
//! arecord -q -t raw -f S16_LE -r 16000 | assistant | espeak-ng
//! ```

mod answer;
#[path = "../common/mod.rs"]
mod common;
mod listen;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use anyhow::{Result, anyhow};
use common::note;
use hailort_genai::{Audio, Canceller, Error, Llm, Recovery, Speech2Text, SpeechRequest};

use answer::Conversation;
use listen::{Microphone, Utterance};

/// Answer each utterance in the raw 16-bit audio on standard input, a sentence on each line.
/// Speaking again interrupts the answer.
#[derive(clap::Parser)]
struct Args {
    /// The sample rate of the audio
    #[arg(long, value_name = "HZ", default_value_t = 16_000)]
    rate: u32,
    /// The number of channels in the audio
    #[arg(long, value_name = "N", default_value_t = 1)]
    channels: u16,
    /// The spoken language, or auto to detect it
    #[arg(long, value_name = "CODE", default_value = "en")]
    language: String,
    /// The Whisper model; --model names the LLM
    #[arg(long, value_name = "NAME|PATH", default_value = common::DEFAULT_SPEECH)]
    speech_model: PathBuf,
    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> ExitCode {
    common::run(assistant)
}

fn assistant(args: Args, stop: &Canceller) -> Result<()> {
    let microphone = Microphone::new(args.rate, args.channels)?;
    let request = |audio| {
        SpeechRequest::new(audio)
            .language(&args.language)
            .canceller(stop)
    };
    request(Audio::from_i16([0], 16_000, 1)?).validate()?;

    let speech_model = args.flags.locate(&args.speech_model)?;
    let (whisper, llm) = args.flags.load(common::DEFAULT_LLM, |device, model| {
        let whisper = args.flags.configure(Speech2Text::builder()).canceller(stop);
        // After an interruption, a kept context saves reading the whole chat again.
        let llm = Llm::builder().keep_contexts(2).canceller(stop);
        let llm = args.flags.configure(llm);
        Ok((
            whisper.load(device, speech_model)?,
            llm.load(device, model)?,
        ))
    })?;
    let mut conversation = Conversation::new(llm)?;

    let (sender, utterances) = mpsc::channel();
    let listener = thread::spawn(move || microphone.listen(sender));
    note("Listening");
    for Utterance { audio, interrupted } in utterances {
        let turn = || -> Result<()> {
            let question = whisper.transcribe(request(audio))?.text()?;
            if question.is_empty() {
                return Ok(());
            }
            note(format_args!("> {question}"));
            conversation.answer(question, &interrupted, stop)
        };
        match turn() {
            Err(error) if may_go_on(&error) && !stop.is_cancelled() => {
                note(format_args!("error: {error}"));
            }
            outcome => outcome?,
        }
    }
    listener
        .join()
        .map_err(|_| anyhow!("the listener panicked"))?
}

/// Whether the next utterance can be answered after this failure.
fn may_go_on(error: &anyhow::Error) -> bool {
    let recovery = error.downcast_ref().map(Error::recovery);
    matches!(recovery, Some(Recovery::Retry | Recovery::FixRequest))
}
