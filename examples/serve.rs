//! A server for every installed model, with OpenAI's protocol and Ollama's. It is the server of
//! `hailort-genai serve`, on port 8080. `docs/serve.md` describes it.
//!
//!     cargo run --example serve -- --sim

use std::process::ExitCode;

use hailort_genai_cli::process;
use hailort_genai_cli::server::{self, Program};

/// Serves the installed models through OpenAI's protocol and Ollama's, on 127.0.0.1:8080.
///
/// --model is loaded at the start, and answers the requests that name no model.
#[derive(clap::Parser)]
#[command(name = "serve")]
struct Args {
    #[command(flatten)]
    options: server::Options,
}

fn main() -> ExitCode {
    let Args { options } = process::parse();
    process::exit_code(server::run(options, Program::Example))
}
