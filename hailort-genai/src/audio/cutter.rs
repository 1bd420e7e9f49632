//! Cutting sound at its pauses into clips that the device transcribes whole.

use std::ops::Range;

use super::activity::{DOUBT, LEAD, MIN_SOUND, Meter, STEP_LEN, Step, doubt, runs, sounds, steps};
use super::denoise::denoise;
use super::{Clip, RATE, duration_of};

/// The lengths of a clip that is cut from longer speech. Whisper needs some context. The device's
/// window is 10 s, but it may have only 32 tokens, and skips the speech that is left after them.
const CLEAR_CLIP: Range<usize> = steps(2500)..steps(7000);
/// Whisper needs more context for faint speech, and noise hides where its pauses are.
const FAINT_CLIP: Range<usize> = steps(7000)..steps(9800);
/// A recording of faint speech is sent whole if it is no longer than this.
const SHORT_RECORDING: usize = steps(6000);
/// How many steps show where the next clip ends.
const LOOK_AHEAD: usize = FAINT_CLIP.end + LONG_PAUSE + 3 * DOUBT + MIN_SOUND;
/// A pause of this length always ends a clip.
const LONG_PAUSE: usize = steps(1000);
/// The sound that is kept after speech, for a soft last consonant.
const TAIL: usize = steps(400);
/// Noise is filtered only if it can be heard by itself for this long.
const MIN_NOISE_PAUSE: usize = steps(200);
/// A clip whose peak is lower is amplified to this peak. Whisper does not level its input.
const MIN_PEAK: f32 = 0.1;
/// The device takes samples from -1 up to, but not including, 1.
const MAX_SAMPLE: f32 = 32_767.0 / 32_768.0;

pub(super) struct Cutter {
    meter: Meter,
    /// The sound that has been neither given out nor skipped.
    steps: Vec<Step>,
    /// The number of steps before those.
    passed: usize,
    ended: bool,
}

impl Cutter {
    pub fn new() -> Self {
        Self {
            meter: Meter::recorded(),
            steps: Vec::new(),
            passed: 0,
            ended: false,
        }
    }

    pub fn push(&mut self, samples: &[f32]) {
        self.meter.push(samples, &mut self.steps);
    }

    pub fn finish(&mut self) {
        self.meter.finish(&mut self.steps);
        self.ended = true;
    }

    /// The next clip, if enough sound has been pushed to know where it ends.
    pub fn next_clip(&mut self) -> Option<Clip> {
        if !self.has_enough() {
            return None;
        }
        let is_short = self.passed == 0 && self.steps.len() <= SHORT_RECORDING;
        if is_short && self.first_phrase().is_some() && doubt(&self.steps) > 0 {
            return Some(self.take(self.steps.len()));
        }
        // With no sound yet, the last steps may still turn out to be the start of one.
        let earliest = sounds(&self.steps).first().map(|sound| sound.start);
        let undecided = self.steps.len().saturating_sub(MIN_SOUND);
        self.skip(earliest.unwrap_or(undecided).saturating_sub(LEAD + DOUBT));

        let phrase = self.first_phrase().filter(|_| self.has_enough())?;
        let doubt = doubt(&self.steps[phrase.clone()]);
        let lengths = if doubt > 0 { FAINT_CLIP } else { CLEAR_CLIP };
        let start = phrase.start.saturating_sub(LEAD + doubt);
        self.skip(start);
        let speech_end = phrase.end - start;
        let len = if speech_end <= lengths.end {
            (speech_end + TAIL + doubt)
                .min(lengths.end)
                .min(self.steps.len())
        } else {
            self.best_cut(lengths)
        };
        Some(self.take(len))
    }

    fn has_enough(&self) -> bool {
        self.ended || self.steps.len() >= LOOK_AHEAD
    }

    fn skip(&mut self, len: usize) {
        self.steps.drain(..len);
        self.passed += len;
    }

    /// The speech before the first long pause.
    fn first_phrase(&self) -> Option<Range<usize>> {
        let mut sounds = sounds(&self.steps).into_iter();
        let mut phrase = sounds.next()?;
        for sound in sounds {
            if sound.start - phrase.end >= LONG_PAUSE + 2 * doubt(&self.steps[phrase.clone()]) {
                break;
            }
            phrase.end = sound.end;
        }
        Some(phrase)
    }

    /// Where to cut speech that is too long: in its longest pause, or else at its quietest step.
    fn best_cut(&self, allowed: Range<usize>) -> usize {
        // Most of a pause goes to the next clip, for the sake of its first word.
        let cut_in = |pause: &Range<usize>| pause.start + pause.len() / 3;
        let longest_pause = runs(&self.steps, false)
            .into_iter()
            .filter(|pause| allowed.contains(&cut_in(pause)))
            .max_by_key(Range::len);
        if let Some(pause) = longest_pause {
            return cut_in(&pause);
        }
        let by_power = |&a: &usize, &b: &usize| self.steps[a].power.total_cmp(&self.steps[b].power);
        allowed
            .clone()
            .rev()
            .min_by(by_power)
            .unwrap_or(allowed.end)
    }

    fn take(&mut self, len: usize) -> Clip {
        let time_of =
            |step: usize| duration_of((self.passed + step) as u64 * STEP_LEN as u64, RATE);
        let start = time_of(0);
        let last_sound = sounds(&self.steps[..len]).pop();
        let speech_end = time_of(last_sound.map_or(len, |sound| sound.end));
        let is_noisy = is_noisy(&self.steps[..len]);
        self.passed += len;
        let steps = self.steps.drain(..len);
        let mut samples: Vec<f32> = steps.flat_map(|step| step.samples).collect();
        if is_noisy {
            denoise(&mut samples);
        }
        let peak = samples.iter().map(|x| x.abs()).fold(f32::EPSILON, f32::max);
        let gain = (MIN_PEAK / peak).max(1.0);
        for sample in &mut samples {
            *sample = (*sample * gain).clamp(-1.0, MAX_SAMPLE);
        }
        Clip::new(start, speech_end, samples)
    }
}

/// Whether this is faint speech, with a pause in which to measure the noise.
fn is_noisy(steps: &[Step]) -> bool {
    let pauses = runs(steps, false);
    doubt(steps) > 0 && pauses.iter().any(|pause| pause.len() >= MIN_NOISE_PAUSE)
}
