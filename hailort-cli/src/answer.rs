//! The flags that give an answer its shape.

use std::fs;

use anyhow::{Context, Result};
use hailort_genai::Request;
use serde_json::Value;

/// The flags that give an answer its shape.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Answer", about = None, long_about = None)]
pub struct AnswerFlags {
    /// Answer with JSON that fits the JSON Schema in this file
    #[arg(long, value_name = "FILE", value_parser = read_json, conflicts_with = "choice")]
    schema: Option<Value>,
    /// Answer with exactly one of these texts; repeat it for each
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    choice: Vec<String>,
    /// Begin the answer with this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    start_with: Option<String>,
}

impl AnswerFlags {
    /// Adds these options to a request.
    pub fn apply(&self, mut request: Request) -> Request {
        if let Some(schema) = &self.schema {
            request = request.schema(schema.clone());
        }
        if !self.choice.is_empty() {
            request = request.choice(&self.choice);
        }
        if let Some(text) = &self.start_with {
            request = request.start_with(text);
        }
        request
    }
}

fn read_json(path: &str) -> Result<Value, String> {
    let read = || -> Result<Value> {
        let text = fs::read_to_string(path).context("cannot read the file as UTF-8 text")?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).context("the file is not JSON")
    };
    read().map_err(|error| format!("{error:#}"))
}
