//! Turning down steady noise behind faint speech, with a Wiener filter.
//!
//! The filter is mild. One that removes more of the noise also distorts the voice, and Whisper then
//! gets more words wrong.

use std::f32::consts::PI;

use realfft::RealFftPlanner;
use realfft::num_complex::Complex32;

/// The samples in one transform: 32 ms.
const WINDOW_LEN: usize = 512;
const HOP: usize = WINDOW_LEN / 2;
const BINS: usize = WINDOW_LEN / 2 + 1;
/// How many spectra are averaged for one measure of the noise: about 100 ms.
const AVERAGED: usize = 6;
/// The share of those measures that is taken to have no speech, at each frequency.
const QUIET_SHARE: f32 = 0.2;
/// The noise's mean power over the highest of those quiet measures.
const QUIET_TO_MEAN: f32 = 1.4;
/// A frequency with no noise is given this power, so that ratios to it are finite.
const MIN_NOISE: f32 = 1e-12;
/// The weight of the last spectrum in an estimate of the speech. It keeps the noise from warbling.
const MEMORY: f32 = 0.9;
/// No frequency is turned down by more than this: 12 dB.
const MIN_GAIN: f32 = 0.25;

/// Filters a clip of 16 kHz sound in place. The noise is measured in the clip's own quiet moments.
pub(super) fn denoise(samples: &mut [f32]) {
    // Its squares add up to 1 where two windows overlap, so it serves on the way in and out.
    let window: [f32; WINDOW_LEN] =
        std::array::from_fn(|i| (PI * i as f32 / WINDOW_LEN as f32).sin());
    let mut planner = RealFftPlanner::new();
    let forward = planner.plan_fft_forward(WINDOW_LEN);
    let inverse = planner.plan_fft_inverse(WINDOW_LEN);

    let mut padded = [&[0.0; HOP], &*samples, &[0.0; WINDOW_LEN]].concat();
    let mut spectra = Vec::new();
    for part in padded.windows(WINDOW_LEN).step_by(HOP) {
        let mut part = Vec::from_iter(part.iter().zip(&window).map(|(x, weight)| x * weight));
        let mut spectrum = forward.make_output_vec();
        let done = forward.process(&mut part, &mut spectrum);
        done.expect("the buffers have the transform's lengths");
        spectra.push(spectrum);
    }

    attenuate(&mut spectra);

    padded.fill(0.0);
    let mut part = inverse.make_output_vec();
    for (index, spectrum) in spectra.iter_mut().enumerate() {
        let done = inverse.process(spectrum, &mut part);
        done.expect("the spectrum is that of real samples");
        for ((sum, x), weight) in padded[index * HOP..].iter_mut().zip(&part).zip(&window) {
            *sum += x * weight / WINDOW_LEN as f32;
        }
    }
    samples.copy_from_slice(&padded[HOP..][..samples.len()]);
}

/// Turns each bin down by how little of it is speech.
fn attenuate(spectra: &mut [Vec<Complex32>]) {
    let noise = Vec::from_iter((0..BINS).map(|bin| noise_power(spectra, bin)));
    // These powers are in units of the noise's.
    let mut last_speech = [0.0; BINS];
    for spectrum in spectra {
        for ((value, noise), last_speech) in spectrum.iter_mut().zip(&noise).zip(&mut last_speech) {
            let power = value.norm_sqr() / noise;
            let speech = MEMORY * *last_speech + (1.0 - MEMORY) * (power - 1.0).max(0.0);
            let share = speech / (1.0 + speech);
            *last_speech = share * share * power;
            *value *= MIN_GAIN + (1.0 - MIN_GAIN) * share;
        }
    }
}

fn noise_power(spectra: &[Vec<Complex32>], bin: usize) -> f32 {
    let mean = |group: &[Vec<Complex32>]| {
        let powers = group.iter().map(|spectrum| spectrum[bin].norm_sqr());
        powers.sum::<f32>() / group.len() as f32
    };
    let mut powers = Vec::from_iter(spectra.chunks(AVERAGED).map(mean));
    let rank = (powers.len() as f32 * QUIET_SHARE) as usize;
    let (_, quiet, _) = powers.select_nth_unstable_by(rank, f32::total_cmp);
    (*quiet * QUIET_TO_MEAN).max(MIN_NOISE)
}
