//! An OpenAI-compatible server for every installed LLM and VLM. `docs/serve.md` describes it.
//!
//!     cargo run --example serve -- --sim
//!
//! A request flows `routes` → `body` → `ask` → `completions` → `answer` or `stream`.

mod answer;
mod ask;
mod auth;
mod body;
#[path = "../common/mod.rs"]
mod common;
mod completions;
mod error;
mod models;
mod routes;
mod stop;
mod stream;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use hailort_genai::Switcher;
use tokio::net::TcpListener;

use crate::auth::ApiKey;
use crate::models::Models;
use crate::stop::Stop;

/// How long clients get to read their last events, once the server is stopping.
const LAST_WORDS: Duration = Duration::from_secs(3);

/// Serves the installed models through OpenAI's chat API.
///
/// --model is loaded at the start, and answers the requests that name no model.
#[derive(clap::Parser)]
#[command(name = "serve")]
struct Args {
    /// Where to listen. Port 0 takes any free port
    #[arg(long, value_name = "ADDR:PORT", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Require this bearer token. HAILORT_API_KEY does the same, and stays out of `ps`
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// How many requests may wait behind the running one
    #[arg(long, value_name = "REQUESTS", default_value_t = 32)]
    queue_limit: usize,
    /// The largest request body, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 32)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    body_limit: u16,
    #[command(flatten)]
    flags: common::Flags,
}

/// What the routes share.
struct App {
    switcher: Switcher,
    models: Models,
    key: Option<ApiKey>,
    body_limit_mib: usize,
    stop: Stop,
}

fn main() -> ExitCode {
    let args = common::parse();
    // One thread is enough, since nothing that runs on it blocks.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start the runtime");
    match runtime.and_then(|runtime| runtime.block_on(run(args))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log(format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

async fn run(args: Args) -> Result<()> {
    let Args { listen, flags, .. } = args;
    let stop = Stop::on_signals()?;
    let key = ApiKey::choose(args.api_key)?;
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen} (choose another with --listen)"))?;
    let device = tokio::select! {
        device = flags.device()?.open_async() => device?,
        outcome = stop.wait() => return outcome,
    };
    let switcher = Switcher::builder().queue_limit(args.queue_limit);
    let app = App {
        models: Models::new(device.models().clone(), flags.model.last())?,
        switcher: flags.configure(switcher).build(&device)?,
        body_limit_mib: args.body_limit.into(),
        key,
        stop,
    };
    // The switcher now has the only handle, so closing it closes the device too.
    drop(device);

    let address = listener.local_addr()?;
    log(format!("Listening on http://{address}/v1{}", flags.label()));
    if app.key.is_none() && !address.ip().is_loopback() {
        log("warning: anyone who can reach this address can use it. Set HAILORT_API_KEY");
    }
    serve(listener, app.into()).await
}

/// Serves until a signal comes or the device is beyond use, and then releases it.
async fn serve(listener: TcpListener, app: Arc<App>) -> Result<()> {
    // A token is a small write, which should not wait for the last one's acknowledgement.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let stop = app.stop.clone();
    let server = axum::serve(listener, routes::router(app.clone()))
        .with_graceful_shutdown(async move { drop(stop.wait().await) });
    let server = tokio::spawn(server.into_future());

    let outcome = tokio::select! {
        Err(error) = load_default(&app) => {
            app.stop.fail(&error);
            Err(error.into())
        }
        outcome = app.stop.wait() => outcome,
    };
    let (released, _) = tokio::join!(
        stop::release(&app.switcher),
        tokio::time::timeout(LAST_WORDS, server)
    );
    outcome.and(released)
}

async fn load_default(app: &App) -> hailort_genai::Result<()> {
    if let Some(model) = &app.models.default {
        log(format!("Loading {}", model.name));
        app.switcher.load_async(&model.path).await?;
        log(format!("Loaded {}", model.name));
    }
    Ok(())
}

/// Unlike `eprintln!`, this does not panic once the terminal has gone.
fn log(line: impl AsRef<str>) {
    let _ = io::stderr().write_all(format!("{}\n", line.as_ref()).as_bytes());
}
