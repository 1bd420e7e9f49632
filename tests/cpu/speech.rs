//! Whisper's arithmetic. `cargo bench --bench speech` measures it on speech, through the device.

use std::f64::consts::TAU;

use hailort_cpu::Cpu;
use hailort_sim::engine::{Engine, Weights};

use crate::support::{assert_close, numbers, reference};

/// Ten seconds of a tone that rises from 200 Hz to 7,200 Hz. `reference.py` makes the same.
fn rising_tone() -> Vec<f32> {
    let seconds = (0..160_000).map(|index| f64::from(index) / 16_000.0);
    seconds
        .map(|time| 0.5 * (TAU * (200.0 + 350.0 * time) * time).sin() as f32)
        .collect()
}

#[test]
fn the_spectrogram_and_the_logits_equal_those_of_transformers() {
    let expected = reference("whisper");
    let Weights::Speech(model) = Cpu::new().find("Whisper-Tiny").unwrap() else {
        panic!("Whisper is a speech model");
    };
    let mut network = model.load().unwrap();

    let mut frames = network.mel_power(&rising_tone());
    assert_eq!((frames.len(), frames[0].len()), (1001, 80));
    frames.pop();
    let loudest = frames.concat().into_iter().fold(0.0, f32::max).log10();
    for power in frames.iter_mut().flatten() {
        *power = (power.log10().max(loudest - 8.0) + 4.0) / 4.0;
    }
    let sums: Vec<f32> = [0, 1, 500, 999].map(|n| frames[n].iter().sum()).into();
    assert_close(&sums, &numbers(&expected["frame_sums"]), 0.01);

    let prompt = "<|startoftranscript|><|en|><|transcribe|>";
    let (prompt, special) = (network.tokenize(prompt).unwrap(), network.special_tokens());
    let english = *special.languages.start();
    assert_eq!(prompt, [special.start, english, special.transcribe]);
    // The window before must leave nothing in the decoder's cache.
    network.encode(&vec![vec![0.0; 80]; 1000]).unwrap();
    network.logits(&prompt).unwrap();
    network.encode(&frames).unwrap();
    let logits = network.logits(&prompt).unwrap();
    // candle uses an approximation of the activation function.
    let first_times = &logits[special.first_timestamp as usize..][..8];
    assert_close(first_times, &numbers(&expected["logits"]), 0.1);

    let text = network.tokenize("<|en|><|0.00|> Hello, 世界").unwrap();
    assert_eq!(network.detokenize(&text).unwrap(), " Hello, 世界");
}
