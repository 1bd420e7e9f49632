//! Changing mono sound to the device's sample rate, a block at a time.

#[cfg(feature = "audio")]
mod fft;
#[cfg(any(test, not(feature = "audio")))]
mod sinc;

use super::RATE;

/// A low-pass filter that takes samples at one rate and gives them at the device's.
trait Filter: Send {
    /// Removes from the front of `input` what it no longer needs, and appends to `output`. The
    /// output is not shifted in time, but its end waits for more input.
    fn run(&mut self, input: &mut Vec<f32>, output: &mut Vec<f32>);
}

pub(super) struct Resampler {
    rate: u32,
    /// `None` if the sound already has the device's rate.
    filter: Option<Box<dyn Filter>>,
    waiting: Vec<f32>,
    taken: u64,
    given: u64,
}

impl Resampler {
    /// The rate must have been checked.
    pub fn new(rate: u32) -> Self {
        #[cfg(feature = "audio")]
        use fft::Fft as Best;
        #[cfg(not(feature = "audio"))]
        use sinc::Sinc as Best;

        if rate == RATE {
            Self::with(rate, None)
        } else {
            Self::with(rate, Some(Box::new(Best::new(rate))))
        }
    }

    fn with(rate: u32, filter: Option<Box<dyn Filter>>) -> Self {
        Self {
            rate,
            filter,
            waiting: Vec::new(),
            taken: 0,
            given: 0,
        }
    }

    pub fn push(&mut self, samples: Vec<f32>) -> Vec<f32> {
        let Some(filter) = &mut self.filter else {
            return samples;
        };
        self.taken += samples.len() as u64;
        self.waiting.extend(samples);
        let mut output = Vec::new();
        filter.run(&mut self.waiting, &mut output);
        self.given += output.len() as u64;
        output
    }

    /// Gives the end of the sound, which the filter still holds.
    pub fn finish(&mut self) -> Vec<f32> {
        let total = (self.taken * u64::from(RATE)).div_ceil(self.rate.into());
        let missing = total.saturating_sub(self.given) as usize;
        let mut output = Vec::new();
        while output.len() < missing {
            output.extend(self.push(vec![0.0; 1024]));
        }
        output.truncate(missing);
        output
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    fn tone(hertz: f64, rate: u32) -> Vec<f32> {
        let sample = |i| (TAU * hertz * f64::from(i) / f64::from(rate)).sin() as f32;
        (0..rate / 5).map(sample).collect()
    }

    /// A fifth of a second of a tone, through each filter that this build has.
    fn resampled(hertz: f64, rate: u32) -> [Vec<f32>; 2] {
        let sinc = Resampler::with(rate, Some(Box::new(sinc::Sinc::new(rate))));
        [Resampler::new(rate), sinc].map(|mut resampler| {
            let mut output = Vec::new();
            for block in tone(hertz, rate).chunks(777) {
                output.extend(resampler.push(block.to_vec()));
            }
            output.extend(resampler.finish());
            output
        })
    }

    #[test]
    fn a_tone_keeps_its_pitch_level_length_and_timing() {
        let expected = tone(440.0, RATE);
        for rate in [8_000, 11_025, 22_050, 44_100, 48_000, 96_000] {
            for output in resampled(440.0, rate) {
                assert_eq!(output.len(), expected.len(), "{rate}");
                // One sample of delay changes this tone by 0.17.
                let errors = (200..3000).map(|i| (output[i] - expected[i]).abs());
                let worst = errors.fold(0.0, f32::max);
                assert!(worst < 0.15, "{rate}: {worst}");
            }
        }
    }

    #[test]
    fn a_tone_that_is_too_high_is_removed_and_not_folded_down() {
        for output in resampled(10_000.0, 44_100) {
            assert!(output[200..3000].iter().all(|sample| sample.abs() < 0.002));
        }
    }
}
