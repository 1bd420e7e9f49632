//! How much speech is sent when there is noise, and that noise alone is not.

use super::noise::{Noise, STEP_LEN, spoken_steps};
use super::*;

/// The steps of the sound that lie in a clip.
fn sent_steps(samples: &[f32]) -> Vec<bool> {
    let mut sent = vec![false; samples.len().div_ceil(STEP_LEN)];
    let step = |time: Duration| time.as_millis() as usize / 20;
    for clip in cut(samples.to_vec()) {
        sent[step(clip.start)..step(clip.end)].fill(true);
    }
    sent
}

/// The steps that lie in an utterance and then in one of its clips. Each utterance must end.
fn sent_live_steps(samples: &[f32]) -> Vec<bool> {
    let mut detector = UtteranceDetector::new(RATE, 1).unwrap();
    let mut sent = Vec::new();
    for step in samples.chunks(STEP_LEN) {
        sent.push(false);
        for utterance in detector.push_f32(step).unwrap() {
            let own = sent_steps(&samples_of(&utterance));
            sent.splice(sent.len() - own.len().., own);
        }
    }
    assert!(!detector.is_speaking());
    sent
}

/// All of the sound, in mono at 16 kHz.
fn samples_of(audio: &Audio) -> Vec<f32> {
    let mut reader = audio.input.reader().unwrap();
    let mut resampler = resample::Resampler::new(audio.rate);
    let (mut block, mut samples) = (Vec::new(), Vec::new());
    while let Some(layout) = reader.read(&mut block).unwrap() {
        samples.extend(resampler.push(audio.mix.apply(&block, layout.channels)));
    }
    samples
}

/// Checks the share of these voices that is not sent, from a recording and from a microphone.
fn assert_little_is_unsent(voices: &[Vec<f32>]) {
    let padded = |voice: &Vec<f32>| [&silence(2.0), &voice[..], &silence(2.0)].concat();
    let padded: Vec<_> = voices.iter().map(padded).collect();
    let mut failed = false;
    for noise in Noise::ALL {
        for (decibels, limit) in [(5.0, 2.0), (0.0, 10.0)] {
            let unsent = |voices: &[Vec<f32>], sent: fn(&[f32]) -> Vec<bool>| {
                let (mut spoken, mut unsent) = (0.0, 0.0);
                for voice in voices {
                    let steps = sent(&noise.mix(voice, decibels, 0)).into_iter();
                    for (is_sent, _) in steps.zip(spoken_steps(voice)).filter(|step| step.1) {
                        spoken += 1.0;
                        unsent += f32::from(!is_sent);
                    }
                }
                100.0 * unsent / spoken
            };
            let shares = [
                unsent(voices, sent_steps),
                unsent(&padded, sent_steps),
                unsent(&padded, sent_live_steps),
            ];
            println!("{noise:?} at {decibels} dB: {shares:.1?}% unsent (alone, padded, live)");
            failed |= !shares.iter().all(|&share| share <= limit);
        }
    }
    assert!(!failed);
}

/// Three syllables a second, of a pitch that glides around 150 Hz.
fn hummed(seconds: f32) -> Vec<f32> {
    let sample = |i: usize| {
        let time = i as f32 / RATE as f32;
        let phase = TAU * 150.0 * time + 20.0 * (TAU * 1.3 * time).sin();
        let harmonics = (2..8).map(|n| (n as f32 * phase).sin() / n as f32);
        0.1 * harmonics.sum::<f32>() * (PI * 3.0 * time).sin().abs()
    };
    (0..len(seconds)).map(sample).collect()
}

#[test]
fn a_made_up_voice_is_sent_from_under_noise() {
    assert_little_is_unsent(&[hummed(2.0)]);
}

#[cfg(feature = "audio")]
#[test]
#[ignore = "needs a folder of recorded voices in HAILORT_TEST_SPEECH"]
fn real_voices_are_sent_from_under_noise() {
    let folder = std::env::var_os("HAILORT_TEST_SPEECH").unwrap();
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end != "txt"));
    let voices = paths.map(|path| samples_of(&Audio::open(path).unwrap()));
    assert_little_is_unsent(&Vec::from_iter(voices));
}

#[test]
fn steady_noise_gives_no_clip_and_no_utterance_even_if_it_swells() {
    for noise in Noise::ALL {
        let swell = |(i, x): (usize, f32)| x * (0.1 + 0.015 * (i as f32 / 4000.0).sin());
        let samples = noise.samples(len(30.0), 1).into_iter().enumerate();
        let samples: Vec<f32> = samples.map(swell).collect();
        let mut detector = UtteranceDetector::new(RATE, 1).unwrap();
        assert!(detector.push_f32(&samples).unwrap().is_empty(), "{noise:?}");
        assert!(detector.finish().is_none(), "{noise:?}");
        assert!(cut(samples).is_empty(), "{noise:?}");
    }
}

#[test]
fn noise_behind_faint_speech_is_turned_down_and_the_speech_is_kept() {
    let mut voice = [silence(1.5), hummed(2.0), silence(1.5)].concat();
    // A quiet clip would be amplified.
    voice.iter_mut().for_each(|sample| *sample *= 4.0);
    for noise in Noise::ALL {
        let noisy = noise.mix(&voice, 5.0, 0);
        let clip = cut(noisy.clone()).remove(0).samples;
        let lead = ..len(1.4);
        let left = activity::energy(&clip[lead]) / activity::energy(&noisy[lead]);
        assert!((0.05..0.2).contains(&left), "{noise:?}: {left}");
        // `mix` halves the voice.
        let in_clip: f32 = clip.iter().zip(&voice).map(|(x, clean)| x * clean).sum();
        let kept = 2.0 * in_clip / activity::energy(&voice);
        assert!((0.85..1.05).contains(&kept), "{noise:?}: {kept}");
    }
}

#[test]
fn the_filter_leaves_sound_with_no_noise_as_it_is_at_any_length() {
    for count in [0, 1, 255, 256, 257, 4000] {
        let samples = [silence(0.5), noise(1.0, 0.9)[..count].to_vec()].concat();
        let mut filtered = samples.clone();
        denoise::denoise(&mut filtered);
        let is_near = |(a, b): (&f32, &f32)| (a - b).abs() < 1e-4;
        assert!(filtered.iter().zip(&samples).all(is_near), "{count}");
    }
}
