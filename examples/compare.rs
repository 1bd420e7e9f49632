//! Puts the same prompts to several models, and prints a table of their timings.

mod common;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use common::{note, say};
use hailort_genai::{Canceller, Request, Switcher, Usage};

/// Put the same prompts to several models, and compare their timings. Repeat --model for each.
#[derive(clap::Parser)]
#[command(mut_arg("model", |model| model.required(true)))]
struct Args {
    /// What to ask each model
    #[arg(value_name = "PROMPT", required = true)]
    prompts: Vec<String>,
    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> ExitCode {
    common::run(compare)
}

fn compare(args: Args, stop: &Canceller) -> Result<()> {
    let switcher = args
        .flags
        .configure(Switcher::builder())
        .canceller(stop)
        .build(&args.flags.open()?)?;
    let (mut rows, mut failed) = (Vec::new(), 0);
    for model in &args.flags.model {
        note(format!("Loading {}{}", model.display(), args.flags.label()));
        let run = || -> Result<String> {
            let model = args.flags.locate(model)?;
            let info =
                common::with_progress("This can take over a minute", || switcher.load(&model))?;
            let mut usages = Vec::new();
            for prompt in &args.prompts {
                say(format!("## {}: {prompt}", info.name))?;
                let generation =
                    switcher.generate(&model, Request::user(prompt).canceller(stop))?;
                usages.push(args.flags.print(generation)?.usage);
            }
            Ok(row(&info.name, info.load_time, &usages))
        };
        match run() {
            Ok(row) => rows.push(row),
            Err(error) if common::is_closed_pipe(&error) => return Err(error),
            // One model's failure does not cost the others' results.
            Err(error) => {
                let name = model.display();
                note(format!("error: {name}: {error}"));
                rows.push(format!(
                    "| {name:<40} | {:>8} | {:15} | {:8} |",
                    "failed", "", ""
                ));
                failed += 1;
            }
        }
        ensure!(!stop.is_cancelled(), "cancelled");
    }

    let model = format!("Model{}", args.flags.label());
    say(format!(
        "\n| {model:<40} | Load (s) | First token (s) | Tokens/s |"
    ))?;
    say(format!(
        "|{:-<42}|---------:|----------------:|---------:|",
        ""
    ))?;
    say(rows.join("\n"))?;
    ensure!(failed == 0, "{failed} of the models failed");
    Ok(())
}

fn row(name: &str, load: Duration, usages: &[Usage]) -> String {
    let mean =
        |figure: fn(&Usage) -> f64| usages.iter().map(figure).sum::<f64>() / usages.len() as f64;
    let first_token = mean(|usage| usage.first_token_time.as_secs_f64());
    let speed = mean(Usage::tokens_per_second);
    format!(
        "| {name:<40} | {:>8.2} | {first_token:>15.2} | {speed:>8.1} |",
        load.as_secs_f64()
    )
}
