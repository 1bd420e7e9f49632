//! The mel spectrogram, as librosa defines it.
//!
//! The one in candle-transformers does not centre its frames, and it applies the scaling that the
//! simulator must do as the device does.

use std::f32::consts::TAU;
use std::sync::Arc;

use candle_transformers::models::whisper::{HOP_LENGTH, N_FFT, SAMPLE_RATE};
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlannerScalar};

/// Slaney's mel scale is linear up to this frequency, and logarithmic above it.
const LINEAR_LIMIT_HZ: f32 = 1000.0;
const LINEAR_LIMIT_MEL: f32 = 15.0;
/// Above the limit, the frequency grows 6.4 times in 27 mels. This is the logarithm of one mel's
/// growth.
const LOG_STEP: f32 = 0.068_751_78;

pub(super) struct Spectrogram {
    fft: Arc<dyn Fft<f32>>,
    hann: Vec<f32>,
    filters: Vec<Filter>,
}

/// The weights of the FFT's bins in one mel band.
struct Filter {
    first_bin: usize,
    weights: Vec<f32>,
}

impl Spectrogram {
    pub fn new(bands: usize) -> Self {
        let highest_hz = SAMPLE_RATE as f32 / 2.0;
        let highest_mel = LINEAR_LIMIT_MEL + (highest_hz / LINEAR_LIMIT_HZ).ln() / LOG_STEP;
        let edge = |index: usize| hertz(highest_mel * index as f32 / (bands + 1) as f32);
        let hann = |index| 0.5 - 0.5 * (TAU * index as f32 / N_FFT as f32).cos();
        Self {
            // The vector planners take long to build, and the network needs far more time than this.
            fft: FftPlannerScalar::new().plan_fft_forward(N_FFT),
            hann: (0..N_FFT).map(hann).collect(),
            filters: (0..bands)
                .map(|band| Filter::triangle(edge(band), edge(band + 1), edge(band + 2)))
                .collect(),
        }
    }

    /// The power in each band, for a frame that is centred on every 160th sample.
    pub fn power(&self, samples: &[f32]) -> Vec<Vec<f32>> {
        let mut frame = [Complex::ZERO; N_FFT];
        let mut frames = Vec::new();
        for centre in (0..=samples.len()).step_by(HOP_LENGTH) {
            let first = centre as isize - N_FFT as isize / 2;
            for ((value, weight), index) in frame.iter_mut().zip(&self.hann).zip(first..) {
                *value = Complex::from(weight * reflected(samples, index));
            }
            self.fft.process(&mut frame);
            let bins: Vec<f32> = frame.iter().map(|bin| bin.norm_sqr()).collect();
            frames.push(self.filters.iter().map(|band| band.apply(&bins)).collect());
        }
        frames
    }
}

impl Filter {
    /// A triangle with an area of 1, between three frequencies.
    fn triangle(low: f32, peak: f32, high: f32) -> Self {
        let bin_hz = SAMPLE_RATE as f32 / N_FFT as f32;
        let (first_bin, last_bin) = ((low / bin_hz) as usize, (high / bin_hz) as usize);
        let weights = (first_bin..=last_bin).map(|bin| {
            let frequency = bin as f32 * bin_hz;
            let rising = (frequency - low) / (peak - low);
            let falling = (high - frequency) / (high - peak);
            rising.min(falling).max(0.0) * 2.0 / (high - low)
        });
        Self {
            first_bin,
            weights: weights.collect(),
        }
    }

    fn apply(&self, bins: &[f32]) -> f32 {
        let pairs = self.weights.iter().zip(&bins[self.first_bin..]);
        pairs.map(|(weight, power)| weight * power).sum()
    }
}

fn hertz(mel: f32) -> f32 {
    if mel < LINEAR_LIMIT_MEL {
        mel * LINEAR_LIMIT_HZ / LINEAR_LIMIT_MEL
    } else {
        LINEAR_LIMIT_HZ * (LOG_STEP * (mel - LINEAR_LIMIT_MEL)).exp()
    }
}

/// The sample at `index`, where the clip is mirrored at each end. Beyond that there is silence.
fn reflected(samples: &[f32], index: isize) -> f32 {
    let last = samples.len() as isize - 1;
    let mirrored = last - (last - index.abs()).abs();
    usize::try_from(mirrored).map_or(0.0, |index| samples[index])
}
