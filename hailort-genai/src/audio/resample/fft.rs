//! Resampling with rubato.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{FixedSync, Resampler};

use super::{Filter, RATE};

pub(super) struct Fft {
    resampler: rubato::Fft<f32>,
    /// How many samples of the filter's delay are still to be dropped.
    delay: usize,
}

impl Fft {
    pub fn new(rate: u32) -> Self {
        let rate = rate as usize;
        let chunk = rate / 50;
        let resampler = rubato::Fft::new(rate, RATE as usize, chunk, 1, FixedSync::Both)
            .expect("the rate has been checked");
        let delay = resampler.output_delay();
        Self { resampler, delay }
    }
}

impl Filter for Fft {
    fn run(&mut self, input: &mut Vec<f32>, output: &mut Vec<f32>) {
        let len = self.resampler.input_frames_next();
        for chunk in input.chunks_exact(len) {
            let chunk = InterleavedSlice::new(chunk, 1, len).expect("the chunk has this length");
            let resampled = self.resampler.process(&chunk, None);
            let resampled = resampled.expect("the chunk has the length that was asked for");
            let resampled = resampled.take_data();
            let dropped = self.delay.min(resampled.len());
            self.delay -= dropped;
            output.extend(&resampled[dropped..]);
        }
        input.drain(..input.len() / len * len);
    }
}
