//! The sound of one call to the device, and the parts of it that may be sent again.

use std::time::Duration;

use super::activity::{STEP_LEN, energy, steps};
use super::{RATE, duration_of};

/// A shorter clip is not cut in two, since a half could hold no speech.
const MIN_TO_HALVE: usize = steps(3000);
/// A clip is filled with silence to this many samples.
const MIN_SAMPLES: usize = RATE as usize;

/// Sound for one call to the device: 16 kHz mono, and shorter than its window.
#[derive(Debug, PartialEq)]
pub(crate) struct Clip {
    /// Where it starts in the recording.
    pub start: Duration,
    /// Where it ends in the recording. The samples may go on with added silence.
    pub end: Duration,
    /// Where the last sound in it that may be speech ends, in the recording.
    speech_end: Duration,
    pub samples: Vec<f32>,
}

impl Clip {
    /// Fills the samples with silence to a whole number of steps, and to at least a second.
    pub(super) fn new(start: Duration, speech_end: Duration, mut samples: Vec<f32>) -> Self {
        let end = start + duration_of(samples.len() as u64, RATE);
        let len = samples.len().next_multiple_of(STEP_LEN);
        samples.resize(len.max(MIN_SAMPLES), 0.0);
        Self {
            start,
            end,
            speech_end: speech_end.min(end),
            samples,
        }
    }

    /// How long the samples last, with any added silence.
    pub fn padded_duration(&self) -> Duration {
        duration_of(self.samples.len() as u64, RATE)
    }

    /// How long the speech goes on after this offset.
    pub fn speech_after(&self, offset: Duration) -> Duration {
        self.speech_end.saturating_sub(self.start + offset)
    }

    /// The clip from this offset on, unless that is all of it or nothing.
    pub fn tail(&self, offset: Duration) -> Option<Self> {
        let skipped = steps(offset.as_millis() as usize) * STEP_LEN;
        let start = self.start + duration_of(skipped as u64, RATE);
        (skipped > 0 && start < self.end).then(|| Self {
            end: self.end,
            ..Self::new(start, self.speech_end, self.samples[skipped..].to_vec())
        })
    }

    /// Cuts the clip in two at the quietest moment near its middle, unless it is too short.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let count = self.samples.len() / STEP_LEN;
        if count < MIN_TO_HALVE {
            return None;
        }
        let around = |step: usize| energy(&self.samples[(step - 2) * STEP_LEN..][..4 * STEP_LEN]);
        let middle = count / 3..count * 2 / 3;
        let cut = middle.min_by(|&a, &b| around(a).total_cmp(&around(b)))? * STEP_LEN;
        let (first, second) = self.samples.split_at(cut);
        let first = Self::new(self.start, self.speech_end, first.to_vec());
        let second = Self {
            end: self.end,
            ..Self::new(first.end, self.speech_end, second.to_vec())
        };
        Some([first, second])
    }
}
