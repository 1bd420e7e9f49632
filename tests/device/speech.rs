//! Speech to text: what the device is sent, and what the caller gets.

mod examples;
mod lifecycle;
mod transcripts;

use std::f32::consts::TAU;

use hailort_genai::sim::Simulator;
use hailort_genai::{Audio, Host, Speech2Text};
use serde_json::{Value, json};

use crate::support::sim;

const WHISPER: &str = "Whisper-Base";

fn whisper(transcripts: Value) -> (Simulator, Speech2Text) {
    let sim = sim(json!({"transcripts": transcripts}));
    let whisper = Speech2Text::load(&sim.open().unwrap(), WHISPER).unwrap();
    (sim, whisper)
}

/// Samples at 16 kHz that are a voice and silence in turn, for these numbers of seconds.
fn samples(seconds: &[f32]) -> Vec<i16> {
    let mut samples = Vec::new();
    for (seconds, peak) in seconds.iter().zip([8192.0, 0.0].into_iter().cycle()) {
        let sample = |i| (peak * (TAU * (i % 40) as f32 / 40.0).sin()) as i16;
        samples.extend((0..(seconds * 16_000.0) as usize).map(sample));
    }
    samples
}

fn audio(seconds: &[f32]) -> Audio {
    Audio::from_i16(samples(seconds), 16_000, 1).unwrap()
}

/// Whether the linked release can detect a language and take a penalty.
fn has_speech_options() -> bool {
    let version = Host::inspect().library;
    (version.major, version.minor) >= (5, 2)
}
