//! A whole tool loop: the model asks for a call, gets its result, and answers.

mod common;

use std::process::ExitCode;

use anyhow::{Result, bail};
use hailort_genai::{Canceller, Chat, Finish, Llm, Message, Request, Tool, ToolCall};

const MOST_ROUNDS: usize = 5;
/// A simulated model does not think, so it is told to make a call.
const SIMULATED_REPLIES: &[&str] = &[
    "<tool_call>\n{\"name\": \"multiply\", \"arguments\": {\"a\": 1234, \"b\": 5678}}\n</tool_call>",
    "I am a simulated model. A real one would now answer from the tool's result.",
];

/// Let a model call a tool, and answer from its result.
#[derive(clap::Parser)]
struct Args {
    /// What to ask
    #[arg(default_value = "What is 1234 times 5678?")]
    prompt: String,
    #[command(flatten)]
    flags: common::Flags,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Multiply {
    /// The first factor.
    a: f64,
    /// The second factor.
    b: f64,
}

fn main() -> ExitCode {
    common::run(tools)
}

fn tools(mut args: Args, stop: &Canceller) -> Result<()> {
    if args.flags.model.is_empty() {
        args.flags.simulated_replies = SIMULATED_REPLIES;
    }
    let builder = args.flags.configure(Llm::builder()).canceller(stop);
    let llm = args.flags.load(common::DEFAULT_LLM, |device, model| {
        builder.load(device, model)
    })?;

    let mut chat = Chat::new().tool(Tool::from_type::<Multiply>(
        "multiply",
        "Multiplies two numbers",
    ));
    chat.push(Message::user(&args.prompt));
    for _ in 0..MOST_ROUNDS {
        let request = Request::from(&chat).temperature(0.0).canceller(stop);
        let reply = args.flags.print(llm.generate(request)?)?;
        if reply.finish != Finish::ToolCalls {
            return Ok(());
        }
        chat.push(&reply);
        for call in &reply.tool_calls {
            let result = run(call);
            common::note(format!("[{} gave {result}]", call.name));
            chat.push(Message::tool_result(&call.id, result));
        }
    }
    bail!("the model was still calling tools after {MOST_ROUNDS} rounds")
}

/// A call always names a tool that was offered. Wrong arguments go back to the model to mend.
fn run(call: &ToolCall) -> String {
    match call.parse() {
        Ok(Multiply { a, b }) => (a * b).to_string(),
        Err(error) => error.to_string(),
    }
}
