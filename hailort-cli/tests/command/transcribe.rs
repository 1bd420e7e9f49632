//! `transcribe`.

use std::f32::consts::TAU;
use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// Two seconds of a tone, as a 16-bit mono WAV at 16 kHz.
fn wav() -> Vec<u8> {
    let sample = |index| (8000.0 * (TAU * 440.0 * index as f32 / 16_000.0).sin()) as i16;
    let data: Vec<u8> = (0..32_000).map(sample).flat_map(i16::to_le_bytes).collect();
    let len = data.len() as u32;
    [
        b"RIFF".as_slice(),
        &(len + 36).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0\x01\0\x01\0",
        &16_000_u32.to_le_bytes(),
        &32_000_u32.to_le_bytes(),
        b"\x02\0\x10\0data",
        &len.to_le_bytes(),
        &data,
    ]
    .concat()
}

#[test]
fn a_bad_file_does_not_cost_the_others_their_text() {
    let user = User::new();
    fs::write(user.file("memo.wav"), wav()).unwrap();
    let args = [
        "transcribe",
        "--json",
        "--language",
        "de",
        "lost.wav",
        "memo.wav",
    ];
    let output = finish(&mut user.simulated(json!({}), &args), b"");
    let output = output.failed_with(&["lost.wav", "1 of the files"]);
    let line: Value = serde_json::from_str(&output.out).unwrap();
    assert_eq!(line["file"], "memo.wav");
    let segment = &line["segments"][0];
    assert!(segment["end"].as_f64() > segment["start"].as_f64());
    assert_says(
        &fs::read_to_string(user.file("trace")).unwrap(),
        &["\"de\""],
    );

    let args = ["transcribe", "--language", "de", "memo.wav"];
    let plain = finish(&mut user.simulated(json!({}), &args), b"").succeeded();
    assert_eq!(plain.out.lines().next(), segment["text"].as_str());
}
