//! Serves a simulated Hailo-10H until it is stopped.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use hailort_sim::{Config, Error, Release, Script, Simulator};

/// A simulated Hailo-10H. Give HailoRT its address as the device id.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The 127.x address to listen on
    #[arg(long, value_name = "ADDRESS")]
    listen: Ipv4Addr,
    /// The folder to write the simulated HEFs into
    #[arg(long, value_name = "DIR")]
    models: PathBuf,
    /// The HailoRT release to serve, which must be the client's: 5.1.1, 5.2.0 or 5.3.0
    #[arg(long, value_name = "VERSION", default_value_t)]
    release: Release,
    /// A JSON script of replies and faults
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Write what the device sees to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

fn start(args: Args) -> Result<Simulator, Error> {
    let mut config = Config::default();
    config.address = Some(args.listen);
    config.release = args.release;
    config.models = Some(args.models);
    config.script = args
        .script
        .map(Script::from_file)
        .transpose()?
        .unwrap_or_default();
    // Nothing could read a trace that was kept in memory, and it would grow without end.
    config.trace_file = Some(args.trace.unwrap_or_else(|| "/dev/null".into()));
    Simulator::start(config)
}

fn main() -> ExitCode {
    match start(Args::parse()) {
        Ok(_simulator) => {
            println!("ready");
            loop {
                std::thread::park();
            }
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
