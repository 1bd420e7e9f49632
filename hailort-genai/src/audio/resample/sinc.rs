//! Resampling with a windowed sinc, for builds without the feature `audio`. It is slower than
//! rubato, and lets a microphone's samples be used at any rate with no added dependency.

use std::f64::consts::PI;

use super::{Filter, RATE};

/// How many zero crossings the kernel has on each side of its centre.
const CROSSINGS: usize = 16;
/// How many points of the kernel are kept between two zero crossings.
const STEPS: usize = 1024;
/// The share of the lower rate's band that is passed.
const BANDWIDTH: f64 = 0.95;

pub(super) struct Sinc {
    /// One side of the kernel.
    kernel: Vec<f32>,
    /// Input samples for each output sample.
    step: f64,
    /// Zero crossings for each input sample.
    scale: f64,
    /// Where the next output sample lies in the input.
    position: f64,
}

impl Sinc {
    pub fn new(rate: u32) -> Self {
        let point = |i: usize| {
            let x = PI * i as f64 / STEPS as f64;
            let angle = x / CROSSINGS as f64;
            let blackman = 0.42 + 0.5 * angle.cos() + 0.08 * (2.0 * angle).cos();
            let sinc = if i == 0 { 1.0 } else { x.sin() / x };
            (sinc * blackman) as f32
        };
        let step = f64::from(rate) / f64::from(RATE);
        Self {
            kernel: (0..=CROSSINGS * STEPS).map(point).collect(),
            step,
            scale: BANDWIDTH / step.max(1.0),
            position: 0.0,
        }
    }
}

impl Filter for Sinc {
    fn run(&mut self, input: &mut Vec<f32>, output: &mut Vec<f32>) {
        let reach = CROSSINGS as f64 / self.scale;
        while self.position + reach < input.len() as f64 {
            let first = (self.position - reach).max(0.0).ceil() as usize;
            let last = (self.position + reach) as usize;
            let weighted = (first..=last).map(|i| {
                let distance = (i as f64 - self.position).abs() * self.scale;
                input[i] * self.kernel[(distance * STEPS as f64) as usize]
            });
            output.push(weighted.sum::<f32>() * self.scale as f32);
            self.position += self.step;
        }
        let used = (self.position - reach).max(0.0) as usize;
        input.drain(..used);
        self.position -= used as f64;
    }
}
