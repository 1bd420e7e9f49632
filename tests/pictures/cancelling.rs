//! Requests that end while their pictures are being prepared.

use std::time::{Duration, Instant};
use std::{fs, thread};

use hailort_genai::sim::{Simulator, TraceEvent};
use hailort_genai::{Canceller, Picture, Request, Vlm};
use png::{BitDepth, ColorType};

use crate::blank;
use crate::support::*;

/// Far longer than a cancel takes on a busy machine, and far shorter than five of these pictures
/// take in a debug build.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(5));
    }
}

fn picture_threads() -> usize {
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = tasks.filter_map(|task| fs::read_to_string(task.path().join("comm")).ok());
    names
        .filter(|name| name.trim() == "hailort-picture")
        .count()
}

#[test]
fn a_cancel_abandons_a_large_picture_and_the_next_request_is_answered() {
    let sim = Simulator::builder().reply("Red").start().unwrap();
    let vlm = Vlm::load(&sim.open().unwrap(), "Qwen2-VL-2B-Instruct").unwrap();
    for file in [
        blank::png(10_000, ColorType::Rgba, BitDepth::Eight),
        blank::gif(10_000, 0),
        blank::jpeg(8_000, true),
        blank::tiff(10_000, 4, 8),
    ] {
        let (picture, canceller) = (Picture::from_vec(file).unwrap(), Canceller::new());
        let mut request = Request::user("What is this?").canceller(&canceller);
        // HailoRT 5.1.1 takes no more than five.
        for _ in 0..5 {
            request = request.image(&picture);
        }
        let _unread = vlm.generate(request).unwrap();
        wait_until(|| picture_threads() > 0);
        let cancelled = Instant::now();
        canceller.cancel();

        let red = image::RgbImage::from_pixel(4, 4, RED.into());
        let reply = vlm
            .generate(Request::user("And this?").image(red))
            .unwrap()
            .reply();
        assert_eq!(reply.unwrap().text, "Red");
        assert!(cancelled.elapsed() < PATIENCE);
        wait_until(|| picture_threads() == 0);
    }

    let mut sent = Vec::new();
    for event in sim.trace() {
        if let TraceEvent::Prompt(prompt) = event {
            sent.extend(prompt.colors);
        }
    }
    assert_eq!(sent, [RED; 4]);
}
