//! What the examples share: their flags, the progress display, signals and the exit code.

#![allow(dead_code, reason = "no example uses all of it")]

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use hailort_genai::sim::Simulator;
use hailort_genai::{Canceller, Event, Generation, ModelBuilder, Reply, VDevice, VDeviceBuilder};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

pub const DEFAULT_LLM: &str = "Qwen2.5-1.5B-Instruct";
pub const DEFAULT_VLM: &str = "Qwen2-VL-2B-Instruct";

/// The flags that every example takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Device", about = None, long_about = None)]
pub struct Flags {
    /// A model's name, or the path of its HEF
    #[arg(long, value_name = "NAME|PATH")]
    pub model: Vec<PathBuf>,
    /// The device's id, as `hailortcli scan` prints it
    #[arg(long, value_name = "ID", conflicts_with = "sim")]
    pub device: Option<String>,
    /// How long to wait for a busy device
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    wait: Option<Duration>,
    /// The longest wait for a token
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    /// Use a simulated device
    #[arg(long)]
    pub sim: bool,
    /// A JSON script for the simulated device
    #[arg(long, value_name = "FILE", requires = "sim")]
    script: Option<PathBuf>,
    /// Write what the simulated device sees to this file
    #[arg(long, value_name = "FILE", requires = "sim")]
    trace: Option<PathBuf>,
    /// What the simulated model says if there is no script.
    #[arg(skip)]
    pub simulated_replies: &'static [&'static str],
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl Flags {
    pub fn model_or(&self, default: &str) -> PathBuf {
        self.model.last().cloned().unwrap_or_else(|| default.into())
    }

    /// How to open the device that the flags ask for.
    pub fn device(&self) -> Result<VDeviceBuilder> {
        let builder = match &self.device {
            Some(id) => VDevice::builder().id(id),
            None if self.sim => {
                // A trace that is kept in memory would grow for as long as the program runs.
                let trace = self.trace.clone().unwrap_or_else(|| "/dev/null".into());
                let sim = Simulator::builder().trace_file(trace);
                let sim = self
                    .simulated_replies
                    .iter()
                    .fold(sim, |sim, text| sim.reply(*text));
                self.script
                    .iter()
                    .fold(sim, |sim, script| sim.script_file(script))
                    .start()?
                    .device()
            }
            None => VDevice::builder(),
        };
        Ok(builder.wait(self.wait.unwrap_or_default()))
    }

    pub fn open(&self) -> Result<VDevice> {
        let device = self.device()?;
        Ok(with_progress("Waiting for the device", || device.open())?)
    }

    /// Applies `--timeout`.
    pub fn configure<M>(&self, builder: ModelBuilder<M>) -> ModelBuilder<M> {
        match self.timeout {
            Some(limit) => builder.token_timeout(limit).first_token_timeout(limit),
            None => builder,
        }
    }

    /// Loads the model of `--model`, or else the default, with a progress display.
    pub fn load<M>(
        &self,
        default: &str,
        load: impl FnOnce(&VDevice, PathBuf) -> hailort_genai::Result<M>,
    ) -> Result<M> {
        let (device, model) = (self.open()?, self.model_or(default));
        eprintln!("Loading {}{}", model.display(), self.label());
        Ok(with_progress("This can take over a minute", || {
            load(&device, model)
        })?)
    }

    /// What must follow a figure that does not come from hardware.
    pub fn label(&self) -> &'static str {
        let loopback = self
            .device
            .as_ref()
            .is_some_and(|id| id.starts_with("127."));
        if self.sim || loopback {
            " (simulated)"
        } else {
            ""
        }
    }

    /// Prints the answer as it comes, and everything else about the reply to standard error.
    pub fn print(&self, generation: Generation) -> Result<Reply> {
        let (mut out, mut thinking, mut answering) = (io::stdout(), false, false);
        for event in generation {
            if thinking && !matches!(event, Ok(Event::Reasoning(_))) {
                thinking = false;
                eprintln!();
            }
            if answering && !matches!(event, Ok(Event::Text(_))) {
                answering = false;
                writeln!(out)?;
            }
            match event? {
                Event::Reasoning(text) => {
                    thinking = true;
                    eprint!("{text}");
                }
                Event::Text(text) => {
                    answering = true;
                    write!(out, "{text}").and_then(|()| out.flush())?;
                }
                Event::ToolCall(call) => writeln!(out, "{}({})", call.name, call.arguments)?,
                Event::Finished(reply) => {
                    self.print_usage(&reply);
                    return Ok(reply);
                }
                _ => {}
            }
        }
        unreachable!("a generation ends with a reply or an error")
    }

    pub fn print_usage(&self, Reply { usage, finish, .. }: &Reply) {
        eprintln!(
            "[{} tokens, {:.1} tokens/s{}, first after {:.2} s; prompt {} tokens, {} cached; finish: {finish}]",
            usage.generated_tokens,
            usage.tokens_per_second(),
            self.label(),
            usage.first_token_time.as_secs_f32(),
            usage.prompt_tokens,
            usage.cached_tokens,
        );
    }
}

/// Shows a spinner and the time taken, if standard error is a terminal.
pub fn with_progress<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let style =
        ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("a valid template");
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let result = work();
    spinner.finish_and_clear();
    result
}

/// Parses the command line. Like any other failure, a bad one exits with 1.
pub fn parse<Args: clap::Parser>() -> Args {
    Args::try_parse().unwrap_or_else(|error| {
        let _ = error.print();
        std::process::exit(error.use_stderr().into())
    })
}

/// Runs an example. SIGINT and SIGTERM cancel the canceller that it is given, and end the process.
pub fn run<Args: clap::Parser>(example: fn(Args, &Canceller) -> Result<()>) -> ExitCode {
    static SIGNALLED: OnceLock<u8> = OnceLock::new();
    let (args, stop) = (parse(), Canceller::new());
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM]).expect("valid signals");
    let cancel = stop.clone();
    thread::spawn(move || {
        let code = *SIGNALLED.get_or_init(|| 128 + signals.forever().next().unwrap_or(0) as u8);
        cancel.cancel();
        // The example may be waiting for input. `exit` releases the model and the device too.
        thread::sleep(Duration::from_millis(200));
        std::process::exit(code.into());
    });
    match (example(args, &stop), SIGNALLED.get()) {
        (_, Some(code)) => ExitCode::from(*code),
        (Ok(()), None) => ExitCode::SUCCESS,
        (Err(error), None) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
