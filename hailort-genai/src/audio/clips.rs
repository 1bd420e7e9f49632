//! The pass over an [`Audio`] that gives its clips of speech.

use super::cutter::Cutter;
use super::input::Reader;
use super::mix::finite_peak;
use super::resample::Resampler;
use super::{Audio, AudioProblem, Clip};
use crate::{Error, Result};

/// The speech in an [`Audio`], read only as far as the next clip needs.
pub(crate) struct Clips {
    audio: Audio,
    /// `None` once all the sound has been read.
    reader: Option<Box<dyn Reader>>,
    block: Vec<f32>,
    resampler: Resampler,
    cutter: Cutter,
}

impl Clips {
    pub fn new(audio: Audio) -> Result<Self> {
        let reader = audio.input.reader();
        Ok(Self {
            reader: Some(reader.map_err(|problem| problem.at(audio.path.as_deref()))?),
            block: Vec::new(),
            resampler: Resampler::new(audio.rate),
            cutter: Cutter::new(),
            audio,
        })
    }

    /// The next clip, or `None` at the end. A long silence takes a while to read, so this also
    /// gives `None` as soon as `wanted` is false.
    pub fn next_while(&mut self, wanted: impl Fn() -> bool) -> Result<Option<Clip>> {
        while wanted() {
            let clip = self.cutter.next_clip();
            if clip.is_some() || self.reader.is_none() {
                return Ok(clip);
            }
            self.read_block().map_err(|problem| self.error(problem))?;
        }
        Ok(None)
    }

    fn read_block(&mut self) -> Result<(), AudioProblem> {
        let Some(reader) = &mut self.reader else {
            return Ok(());
        };
        if let Some(layout) = reader.read(&mut self.block)? {
            // A file can have been changed since it was checked.
            layout.check(self.block.len())?;
            if finite_peak(&self.block, 0).is_err() {
                let reason = "it changed after it was opened".into();
                return Err(AudioProblem::Damaged { reason });
            }
            let mono = self.audio.mix.apply(&self.block, layout.channels);
            self.cutter.push(&self.resampler.push(mono));
        } else {
            self.cutter.push(&self.resampler.finish());
            self.cutter.finish();
            self.reader = None;
        }
        Ok(())
    }

    fn error(&self, problem: AudioProblem) -> Error {
        problem.at(self.audio.path.as_deref())
    }
}
