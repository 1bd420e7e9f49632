//! The record of the audio that a simulated Whisper received.

use serde::{Deserialize, Serialize};

use crate::wire::speech::{Options, task};

/// A clip of audio, as the device received it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Clip {
    /// The number of samples. The device takes 16,000 for a second.
    pub samples: usize,
    /// The root mean square of the finite samples.
    pub level: f32,
    /// The largest magnitude among the finite samples.
    pub peak: f32,
    /// The number of samples that are infinite or not a number.
    pub not_finite: usize,
    /// The language's code, or an empty string to detect the language.
    pub language: String,
    /// Whether the task is to translate into English, and not to transcribe.
    pub translate: bool,
    /// The repetition penalty, where 1 is none.
    pub repetition_penalty: f32,
}

impl Clip {
    pub(super) fn new(samples: &[f32], options: &Options) -> Self {
        Self {
            samples: samples.len(),
            level: level(samples),
            peak: finite(samples).map(f32::abs).fold(0.0, f32::max),
            not_finite: samples.len() - finite(samples).count(),
            language: options.language.clone(),
            translate: options.task == task::TRANSLATE,
            repetition_penalty: options.penalty,
        }
    }
}

fn finite(samples: &[f32]) -> impl Iterator<Item = f32> {
    samples.iter().copied().filter(|sample| sample.is_finite())
}

/// The root mean square of the finite samples, or 0 if there are none.
pub(super) fn level(samples: &[f32]) -> f32 {
    let energy: f64 = finite(samples)
        .map(|sample| f64::from(sample).powi(2))
        .sum();
    (energy / finite(samples).count().max(1) as f64).sqrt() as f32
}
