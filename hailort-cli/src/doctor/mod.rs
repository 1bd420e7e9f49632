//! Checks a machine's HailoRT set-up, and prints a report to paste into a bug report.

mod host;
mod report;
mod self_test;

use anyhow::Result;
use hailort_genai::{Canceller, Host, ModelStore, VDevice};

use self::report::{PrivatePaths, Report, require};
use crate::Flags;
use crate::console::say;

/// Above this, in degrees Celsius, the chip is close to throttling.
const HOT: f32 = 90.0;

/// The doctor's flags.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Also load models, and test what this crate assumes of the device; takes a few minutes
    #[arg(long)]
    self_test: bool,
    #[command(flatten)]
    flags: Flags,
}

/// Runs the checks, and prints a line for each to standard output.
///
/// # Errors
///
/// The number of checks that failed, or the error of writing the report.
pub fn run(options: Options, stop: &Canceller) -> Result<()> {
    let (flags, host) = (&options.flags, Host::inspect());
    let mut report = Report::new(PrivatePaths::of_this_user(&flags.model));
    let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let (version, arch) = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    say(format_args!(
        "hailort-genai {version} on {arch}, Linux {}{}",
        kernel.trim(),
        flags.label()
    ))?;

    let is_hardware = flags.label().is_empty();
    host::check_library(&mut report, &host, is_hardware)?;
    if is_hardware {
        host::check_driver(&mut report, &host, flags.shared)?;
    } else {
        let names = "driver, device node, permissions, contiguous memory, holder";
        report.skip(names, "a simulated device needs none")?;
    }

    let device = match flags.open() {
        Ok(device) => device,
        Err(error) => {
            report.check("device", Err(error))?;
            report.check("models", installed_models(&ModelStore::system()))?;
            report.skip("firmware, temperature, self-test", "they need the device")?;
            return report.finish();
        }
    };
    report.check("device", Ok("opened".into()))?;
    check_chip(&mut report, &host, &device)?;
    if flags.cpu {
        report.skip("models", "--cpu downloads each model when it is needed")?;
    } else {
        report.check("models", installed_models(device.models()))?;
    }
    if options.self_test {
        self_test::run(&mut report, &device, flags, stop)?;
    } else {
        report.skip("self-test", "run it with --self-test")?;
    }
    report.finish()
}

fn installed_models(store: &ModelStore) -> Result<String> {
    let models = store.try_list()?;
    if models.is_empty() {
        // The error for any name says where the store looked, and how to download a model.
        store.find(crate::DEFAULT_LLM)?;
    }
    let names: Vec<_> = models.into_iter().map(|model| model.name).collect();
    Ok(names.join(", "))
}

fn check_chip(report: &mut Report, host: &Host, device: &VDevice) -> Result<()> {
    let health = match device.health() {
        Ok(health) => health,
        Err(error) => return report.check("firmware, temperature", Err(error.into())),
    };
    let remedy = "It is not the library's version: reinstall HailoRT, and reboot";
    let is_same = health.firmware == host.library;
    report.check("firmware", require(is_same, health.firmware, remedy))?;
    let found = format!("{:.1} °C", health.temperature);
    let is_cool = health.temperature < HOT;
    report.check(
        "temperature",
        require(is_cool, found, "Fit the heatsink, and a fan"),
    )
}
