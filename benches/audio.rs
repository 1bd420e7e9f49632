//! How fast audio is prepared, and how much memory that takes.
//!
//! It makes an hour of speech in each form with espeak-ng and ffmpeg, and transcribes it on a
//! simulator that takes no time. `HAILORT_BENCH_MINUTES` changes the length. Each form runs in a
//! process of its own, whose CPU time and peak memory are measured. They include the check in
//! `Audio::open`, the decoding, the resampling, the cutting, and the simulator.

#[path = "speech/recording.rs"]
mod recording;

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hailort_genai::sim::Simulator;
use hailort_genai::{Audio, Speech2Text};

use recording::{FORMS, Recording, ffmpeg};

/// The file that a child process is to measure.
const FILE: &str = "HAILORT_BENCH_FILE";

fn main() -> Result<()> {
    if let Some(file) = env::var_os(FILE) {
        return measure(file.as_ref());
    }
    let minutes: u32 = env::var("HAILORT_BENCH_MINUTES").map_or(Ok(60), |text| text.parse())?;
    let folder = tempfile::tempdir()?;
    let recording = Recording::make(folder.path(), 2)?;
    println!("| {minutes} minutes of | Times real time | Peak memory (MiB) |\n|---|---|---|");
    for form in FORMS {
        // Encoding is slow, so a short file is encoded once and its packets are repeated.
        let short = recording.convert(form)?;
        let long = folder.path().join(format!("long.{}", form.extension));
        let codec = if form.extension == "flac" {
            "flac"
        } else {
            "copy"
        };
        let options = format!("-t {} -c:a {codec}", minutes * 60);
        ffmpeg("-stream_loop -1", &short, &options, &long)?;
        print!("| {} ", form.name);
        let child = Command::new(env::current_exe()?)
            .env(FILE, &long)
            .output()?;
        ensure!(
            child.status.success(),
            "{}",
            String::from_utf8_lossy(&child.stderr)
        );
        print!("{}", String::from_utf8(child.stdout)?);
        fs::remove_file(long)?;
    }
    Ok(())
}

fn measure(file: &Path) -> Result<()> {
    let simulator = Simulator::builder().trace_file("/dev/null").start()?;
    let whisper = Speech2Text::load(&simulator.open()?, "Whisper-Base")?;
    let before = cpu_seconds();
    let audio = Audio::open(file)?;
    let seconds = audio.duration().as_secs_f64();
    ensure!(
        !whisper.transcribe(audio)?.text()?.is_empty(),
        "no speech was found"
    );
    let speed = seconds / (cpu_seconds() - before);

    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib: f64 = peak
        .context("no peak")?
        .trim_end_matches("kB")
        .trim()
        .parse()?;
    println!("| {speed:.0} | {:.0} |", kib / 1024.0);
    Ok(())
}

/// The CPU time of all of this process's threads.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
