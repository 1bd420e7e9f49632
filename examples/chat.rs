//! Chats with an LLM: one prompt, or a turn for each line of standard input.

mod common;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use common::{note, say};
use hailort_genai::{Canceller, Chat, Llm, Message, Reply, Request};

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
    answer: common::AnswerFlags,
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
    // With saved contexts, a turn need not replay the chat when the device has lost its place.
    let builder = args.flags.configure(Llm::builder()).keep_contexts(2);
    let llm = args.flags.load(common::DEFAULT_LLM, |device, model| {
        builder.canceller(stop).load(device, model)
    })?;

    match &args.prompt {
        Some(prompt) => {
            chat.push(Message::user(prompt));
            answer(&args, &llm, &chat, stop).map(drop)
        }
        None => common::converse(chat, stop, |chat| answer(&args, &llm, chat, stop)),
    }
}

fn answer(args: &Args, llm: &Llm, chat: &Chat, stop: &Canceller) -> Result<Reply> {
    let generation = llm.generate(request(args, chat.into()).canceller(stop))?;
    if !args.json {
        return args.flags.print(generation);
    }
    let reply = generation.reply().inspect_err(|error| {
        if !error.partial_text().is_empty() {
            note(format!("[the reply so far: {:?}]", error.partial_text()));
        }
    })?;
    say(serde_json::to_string(&reply)?)?;
    args.flags.print_usage(&reply);
    Ok(reply)
}

fn request(args: &Args, mut request: Request) -> Request {
    if let Some(tokens) = args.max_tokens {
        request = request.max_tokens(tokens);
    }
    if let Some(temperature) = args.temperature {
        request = request.temperature(temperature);
    }
    for text in &args.stop {
        request = request.stop(text);
    }
    // Once the chat outgrows the context, its oldest turns are left out of the prompt.
    args.answer.apply(request).auto_trim(true)
}
