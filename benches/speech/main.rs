//! Word error rates on synthetic speech, with real Whisper-Base weights behind the simulator.
//!
//! It compares this crate's cutting with the device's own fixed windows, and each file form with a
//! clean 16 kHz WAV. It needs espeak-ng and ffmpeg. An argument keeps only the rows whose names
//! contain it, and `HAILORT_BENCH_VERBOSE=1` prints each transcript.

mod recording;
mod score;
mod whole_clip;

use std::path::Path;
use std::{env, fs};

use anyhow::Result;
use hailort_genai::sim::Simulator;
use hailort_genai::{Audio, Speech2Text, SpeechRequest};

use recording::{FORMS, Form, Recording, form};

/// The paragraphs of the script that each file form is tried with.
const SHORT: usize = 3;
/// Recordings that are harder than a clean one. The voice's own level is about -21 dB.
const CONDITIONS: &[Form] = &[
    form("quieter by 40 dB", "wav", "-ar 16000 -af volume=-40dB"),
    form(
        "with pink noise",
        "wav",
        "-ar 16000 -filter_complex anoisesrc=c=pink:a=0.08:seed=1:r=22050[n];[0][n]amix=duration=first",
    ),
    form("faster by 40%", "wav", "-ar 16000 -af atempo=1.4"),
];

struct Bench {
    simulator: Simulator,
    filter: String,
}

impl Bench {
    fn ours(&self, name: &str, recording: &Recording, form: &Form) -> Result<()> {
        self.row(&format!("{name}: cut at pauses"), recording, |hef| {
            let audio = Audio::open(recording.convert(form)?)?;
            let whisper = Speech2Text::load(&self.simulator.open()?, hef)?;
            let request = SpeechRequest::new(audio).language("en");
            Ok(whisper.transcribe(request)?.text()?)
        })
    }

    fn fixed_windows(&self, name: &str, recording: &Recording, form: &Form) -> Result<()> {
        self.row(&format!("{name}: fixed windows"), recording, |hef| {
            let raw = tempfile::NamedTempFile::new()?.into_temp_path();
            recording::ffmpeg("", &recording.convert(form)?, "-ar 16000 -f f32le", &raw)?;
            let float = |bytes: &[u8]| f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
            let samples: Vec<f32> = fs::read(&raw)?.chunks_exact(4).map(float).collect();
            Ok(whole_clip::transcribe(&self.simulator.id(), hef, &samples))
        })
    }

    fn row(
        &self,
        name: &str,
        recording: &Recording,
        transcribe: impl FnOnce(&Path) -> Result<String>,
    ) -> Result<()> {
        if !name.contains(&self.filter) {
            return Ok(());
        }
        let text = transcribe(&self.simulator.model(hailort_cpu::DEFAULT_SPEECH)?)?;
        let (errors, words) = score::word_errors(&recording.text, &text);
        let rate = 100.0 * errors as f64 / words as f64;
        println!("| {name} | {errors} of {words} | {rate:.1}% |");
        if env::var_os("HAILORT_BENCH_VERBOSE").is_some() {
            eprintln!("{text}\n");
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let bench = Bench {
        simulator: Simulator::builder()
            .engine(hailort_cpu::Cpu::new())
            .start()?,
        filter: env::args()
            .skip(1)
            .find(|word| !word.starts_with('-'))
            .unwrap_or_default(),
    };
    let folder = tempfile::tempdir()?;
    let long = Recording::make(folder.path(), usize::MAX)?;
    let short = Recording::make(folder.path(), SHORT)?;
    for (name, recording) in [("The whole script", &long), ("Its first part", &short)] {
        let duration = Audio::open(recording.convert(&FORMS[0])?)?.duration();
        println!("{name} lasts {duration:.0?}.");
    }

    println!("\n| Recording | Word errors | Rate |\n|---|---|---|");
    bench.ours("whole script", &long, &FORMS[0])?;
    bench.fixed_windows("whole script", &long, &FORMS[0])?;
    for form in FORMS {
        bench.ours(form.name, &short, form)?;
    }
    for condition in CONDITIONS {
        bench.ours(condition.name, &short, condition)?;
        bench.fixed_windows(condition.name, &short, condition)?;
    }
    Ok(())
}
