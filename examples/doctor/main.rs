//! Checks a machine's HailoRT set-up, and prints a report to paste into a bug report.

#[path = "../common/mod.rs"]
mod common;
mod self_test;

use std::fmt::Display;
use std::fs::OpenOptions;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use hailort_genai::{Canceller, Host, ModelStore, VDevice};

/// Above this, in degrees Celsius, the chip is close to throttling.
const HOT: f32 = 90.0;

/// Check the library, driver, device and models, with a remedy for each failure.
#[derive(clap::Parser)]
struct Args {
    /// Also load models and try a reply, a reused turn, a cancel, a frame and a reload
    #[arg(long)]
    self_test: bool,
    #[command(flatten)]
    flags: common::Flags,
}

/// Prints one line for each check, and counts the failures.
#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn check(&mut self, name: &str, outcome: Result<impl Display, impl Display>) {
        match outcome {
            Ok(found) => println!("[ ok ] {name}: {found}"),
            Err(remedy) => {
                self.failures += 1;
                println!("[FAIL] {name}: {remedy}");
            }
        }
    }

    fn require(&mut self, name: &str, passed: bool, found: impl Display, remedy: &str) {
        self.check(
            name,
            if passed {
                Ok(found)
            } else {
                Err(format!("{found}. {remedy}"))
            },
        );
    }

    fn skip(&self, name: &str, why: &str) {
        println!("[skip] {name}: {why}");
    }
}

fn main() -> ExitCode {
    common::run(doctor)
}

fn doctor(args: Args, stop: &Canceller) -> Result<()> {
    let (mut report, host, label) = (Report::default(), Host::inspect(), args.flags.label());
    let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let (version, arch) = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    println!(
        "hailort-genai {version} on {arch}, Linux {}{label}",
        kernel.trim()
    );

    let library = if host.stand_in {
        "the stand-in for HailoRT"
    } else {
        "HailoRT"
    };
    let remedy =
        "It reaches only the simulator: install HailoRT, run `cargo clean`, and build again";
    let usable = !host.stand_in || !label.is_empty();
    report.require(
        "library",
        usable,
        format!("{library} {}", host.library),
        remedy,
    );
    if label.is_empty() {
        check_driver(&mut report, &host);
    } else {
        report.skip(
            "driver, device node, permissions, holder",
            "a simulated device needs none",
        );
    }

    let device = args.flags.open();
    report.check("device", device.as_ref().map(|_| "opened"));
    if let Ok(device) = &device {
        check_chip(&mut report, &host, device);
    }
    let store = device
        .as_ref()
        .map_or_else(|_| ModelStore::system(), |device| device.models().clone());
    let names: Vec<_> = store.list().into_iter().map(|model| model.name).collect();
    // With nothing installed, the error for any name says where to look and what to download.
    let none = || store.find(common::DEFAULT_LLM).map(|model| model.name);
    report.check(
        "models",
        if names.is_empty() {
            none()
        } else {
            Ok(names.join(", "))
        },
    );

    match &device {
        Ok(device) if args.self_test => self_test::run(&mut report, device, &args.flags, stop),
        Ok(_) => report.skip("self-test", "run it with --self-test"),
        Err(_) => report.skip("firmware, temperature, self-test", "they need the device"),
    }
    ensure!(
        report.failures == 0,
        "{} of the checks failed",
        report.failures
    );
    Ok(())
}

fn check_driver(report: &mut Report, host: &Host) {
    let listed = |items: Vec<String>| {
        if items.is_empty() {
            "none".into()
        } else {
            items.join(", ")
        }
    };
    let drivers = listed(
        host.drivers
            .iter()
            .map(|(name, version)| format!("{name} {version}"))
            .collect(),
    );
    let matching = host
        .drivers
        .iter()
        .any(|(_, version)| *version == host.library.to_string());
    let remedy = format!(
        "Install the PCIe driver of HailoRT {}, remove any other Hailo driver, and reboot",
        host.library
    );
    report.require("driver", matching, drivers, &remedy);

    let nodes = listed(
        host.nodes
            .iter()
            .map(|node| node.display().to_string())
            .collect(),
    );
    let remedy = "Check that `lspci` lists the Hailo-10H (if not, reseat the PCIe cable), and read \
                  `dmesg | grep -i hailo`";
    report.require("device node", !host.nodes.is_empty(), nodes, remedy);

    for node in &host.nodes {
        let opened = OpenOptions::new().read(true).write(true).open(node);
        let remedy = |error| {
            format!(
                "{}: {error}. Reinstall the driver's udev rule, or join the node's group",
                node.display()
            )
        };
        report.check(
            "permissions",
            opened.map(|_| "read and write").map_err(remedy),
        );
    }

    let holders = listed(host.holders.iter().map(ToString::to_string).collect());
    let remedy =
        "Stop it (for hailo-ollama, `sudo systemctl stop hailo-ollama`), or share the device";
    report.require("holder", host.holders.is_empty(), holders, remedy);
}

fn check_chip(report: &mut Report, host: &Host, device: &VDevice) {
    match device.health() {
        Ok(health) => {
            let remedy = "It is not the library's version: reinstall HailoRT, and reboot";
            report.require(
                "firmware",
                health.firmware == host.library,
                health.firmware,
                remedy,
            );
            let found = format!("{:.1} °C", health.temperature);
            report.require(
                "temperature",
                health.temperature < HOT,
                found,
                "Fit the heatsink, and a fan",
            );
        }
        Err(error) => report.check("firmware, temperature", Err::<&str, _>(error)),
    }
}
