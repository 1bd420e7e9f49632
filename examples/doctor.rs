//! Checks a machine's HailoRT set-up, and prints a report to paste into a bug report.
//!
//! This is the same as `hailort-genai doctor`.

use std::process::ExitCode;

use hailort_genai_cli::{doctor, process};

/// Check the library, driver, device and models, with a remedy for each failure.
#[derive(clap::Parser)]
struct Args {
    #[command(flatten)]
    options: doctor::Options,
}

fn main() -> ExitCode {
    process::run(|args: Args, stop| doctor::run(args.options, stop))
}
