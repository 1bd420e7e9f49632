//! The cost of running a network, with a device that answers at once. The targets go by the clock,
//! and need a quiet machine. The CPU time is the whole process's, the simulator's included.

use std::time::Instant;

use hailort_genai::{Detector, Network, Picture, PixelFormat, Tensor};
use serde_json::json;

use crate::host::cpu_time;
use crate::{bare, median, simulator, verdict};

const YOLO: &str = "yolov8m";
/// Two connections differ by a percent or two whatever runs on them, so several pairs are compared.
const PAIRS: usize = 10;
const ROUNDS: usize = 50;
const FRAMES: usize = 30;

/// Frames for each second on the clock, and for each second of CPU time.
fn speed(mut once: impl FnMut()) -> [f64; 2] {
    let (cpu, clock) = (cpu_time(), Instant::now());
    (0..FRAMES).for_each(|_| once());
    [clock.elapsed(), cpu_time() - cpu].map(|time| FRAMES as f64 / time.as_secs_f64())
}

fn medians(rounds: Vec<[f64; 2]>) -> [f64; 2] {
    [0, 1].map(|index| median(rounds.iter().map(|round| round[index]).collect()))
}

/// For each round on a new pair of devices, our speed and its percentage of the bare loop's.
fn compare() -> Vec<([f64; 2], [f64; 2])> {
    let network = Network::load(&simulator(&json!({})).open().unwrap(), YOLO).unwrap();
    let input = &network.inputs()[0];
    let tensor = Tensor::from(vec![128_u8; input.len]);
    let mut output = vec![0; network.outputs()[0].len * size_of::<f32>()];
    let sim = simulator(&json!({}));
    let hef = std::fs::read(sim.model(YOLO).unwrap()).unwrap();
    let bare = bare::Device::open(&sim.id(), "").load_network(&hef);

    let round = |_| {
        let ours = speed(|| drop(network.run([(&input.name, tensor.clone())]).unwrap()));
        let bare = speed(|| bare.run(tensor.as_u8().unwrap(), &mut output));
        (ours, [0, 1].map(|index| 100.0 * ours[index] / bare[index]))
    };
    (0..ROUNDS).map(round).collect()
}

pub fn run() {
    let (speeds, shares) = (0..PAIRS).flat_map(|_| compare()).unzip();
    let ([speed, _], [share, cpu_share]) = (medians(speeds), medians(shares));
    println!(
        "{speed:.0} runs/s, {share:.1}% of a bare loop ({cpu_share:.1}% by CPU time); \
         target 95%: {}",
        verdict(share >= 95.0)
    );
}

pub fn detect() {
    let detector = Detector::load(&simulator(&json!({})).open().unwrap(), YOLO).unwrap();
    let bytes = Vec::from_iter((0..1920 * 1080 * 3 / 2).map(|index: usize| (index % 251) as u8));
    let picture = Picture::from_raw(PixelFormat::I420, 1920, 1080, &bytes).unwrap();
    let round = |_| speed(|| assert_eq!(detector.detect(&picture).unwrap().len(), 1));
    let [speed, cpu_speed] = medians((0..ROUNDS / 2).map(round).collect());
    println!(
        "1080p I420 at {speed:.0} frames/s ({cpu_speed:.0} by CPU time); target 200: {}",
        verdict(speed >= 200.0)
    );
}
