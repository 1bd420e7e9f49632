//! Chats with an LLM: one prompt, or a turn for each line of standard input.

mod common;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hailort_genai::{Canceller, Chat, Error, Llm, Message, Recovery, Request};

/// Chat with an LLM. With no prompt, each line of standard input is a turn.
#[derive(clap::Parser)]
struct Args {
    /// The one thing to ask
    prompt: Option<String>,
    /// Standing instructions for the model
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// The most tokens in a reply
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_tokens: Option<usize>,
    /// How random replies are; 0 is greedy
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    temperature: Option<f32>,
    /// End a reply before this text; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    /// A JSON array of tools, in OpenAI's format
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// Print each reply as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> ExitCode {
    common::run(chat)
}

fn chat(args: Args, stop: &Canceller) -> Result<()> {
    request(&args, "Hello".into()).validate()?;
    let mut chat = args.system.iter().fold(Chat::new(), Chat::system);
    if let Some(path) = &args.tools {
        let context = || format!("cannot read the tools in {}", path.display());
        let json = std::fs::read_to_string(path).with_context(context)?;
        chat.tools =
            serde_json::from_str(json.trim_start_matches('\u{feff}')).with_context(context)?;
    }
    let builder = args.flags.configure(Llm::builder()).canceller(stop);
    let llm = args.flags.load(common::DEFAULT_LLM, |device, model| {
        builder.load(device, model)
    })?;

    if let Some(prompt) = &args.prompt {
        return turn(&args, &llm, chat, prompt, stop).map(drop);
    }
    let mut failed = 0;
    while !stop.is_cancelled() {
        if io::stdin().is_terminal() {
            eprint!("> ");
        }
        let outcome = match io::stdin().lines().next() {
            None => break,
            Some(Ok(line)) if line.trim().is_empty() => continue,
            Some(Ok(line)) => turn(
                &args,
                &llm,
                chat.clone(),
                line.trim_start_matches('\u{feff}'),
                stop,
            ),
            Some(Err(error)) => return Err(error).context("cannot read standard input"),
        };
        // A turn that fails is left out of the history.
        match outcome.map_err(anyhow::Error::downcast::<Error>) {
            Ok(longer) => chat = longer,
            Err(Ok(error))
                if matches!(error.recovery(), Recovery::Retry | Recovery::FixRequest) =>
            {
                eprintln!("error: {error}");
                failed += 1;
            }
            Err(fatal) => return Err(fatal?.into()),
        }
    }
    ensure!(failed == 0, "{failed} of the turns failed");
    Ok(())
}

/// Gives the chat with one more question and its answer.
fn turn(args: &Args, llm: &Llm, mut chat: Chat, text: &str, stop: &Canceller) -> Result<Chat> {
    chat.push(Message::user(text));
    let capacity = llm.info().context_capacity;
    let budget = capacity - args.max_tokens.unwrap_or(capacity / 4).min(capacity / 2);
    let dropped = match llm.trim(&mut chat, budget) {
        // The question is over the budget by itself, and may still fit the context.
        Err(Error::ContextOverflow { prompt_tokens, .. }) if prompt_tokens < capacity => {
            llm.trim(&mut chat, prompt_tokens)?
        }
        Err(Error::ContextOverflow { .. }) => 0,
        dropped => dropped?,
    };
    if dropped > 0 {
        eprintln!("[trimmed the chat: dropped its {dropped} oldest messages to fit the context]");
    }

    let generation = llm.generate(request(args, (&chat).into()).canceller(stop))?;
    if args.json {
        let reply = generation.reply().inspect_err(|error| {
            if !error.partial_text().is_empty() {
                eprintln!("[the reply so far: {:?}]", error.partial_text());
            }
        })?;
        writeln!(io::stdout(), "{}", serde_json::to_string(&reply)?)?;
        args.flags.print_usage(&reply);
        chat.push(reply);
    } else {
        chat.push(args.flags.print(generation)?);
    }
    Ok(chat)
}

fn request(args: &Args, request: Request) -> Request {
    let request = args
        .max_tokens
        .into_iter()
        .fold(request, Request::max_tokens);
    let request = args
        .temperature
        .into_iter()
        .fold(request, Request::temperature);
    args.stop.iter().fold(request, Request::stop)
}
