//! Where a reply's tokens come from, and how fast.

use std::time::Duration;

use super::Chip;
use super::tokenizer::tokenize;
use crate::{Model, Notification, Pace, Prompt, ScriptedReply, Then, Token};

const PREFILL_CHUNK: usize = 96;
pub(super) const PUBLISHED_FRAME_TOKENS: usize = 144;
const PAUSE_AFTER_CRC: Duration = Duration::from_millis(200);

/// Why a read gives no token.
pub(super) enum Failure {
    Status(u32),
    Stall,
    Disconnect,
}

pub(super) struct Generation {
    tokens: Vec<Token>,
    then: Then,
    end: Token,
    notify: Option<Notification>,
    first_delay: Duration,
    delay: Duration,
    /// How many tokens it has given.
    pub count: usize,
}

impl Generation {
    pub fn new(chip: &Chip, model: &Model, prompt: &Prompt) -> Self {
        // A prompt that is only prefilled uses up no scripted reply.
        let scripted = (prompt.sampling.max_generated_tokens > 0).then(|| chip.next_reply());
        let reply = scripted
            .flatten()
            .cloned()
            .unwrap_or_else(|| report(model, prompt));
        // A VLM's published time to the first token already has a frame in it.
        let frame = prompt.frames.first().map_or(0, |_| PUBLISHED_FRAME_TOKENS);
        let chunks = prompt
            .tokens
            .saturating_sub(frame)
            .div_ceil(PREFILL_CHUNK)
            .max(1);
        let (first_delay, delay) = match chip.script.pace {
            Pace::Instant => Default::default(),
            Pace::Device => (
                model.first_token * chunks as u32,
                Duration::from_secs_f64(model.tokens_per_second.recip()),
            ),
        };
        Self {
            tokens: [reply.tokens, tokenize(&reply.text)].concat(),
            then: reply.then,
            end: model.family.end_tokens[0].into(),
            notify: reply.notify,
            first_delay: reply
                .first_token_ms
                .map_or(first_delay, Duration::from_millis),
            delay: reply.token_ms.map_or(delay, Duration::from_millis),
            count: 0,
        }
    }

    pub fn next(&mut self, chip: &Chip) -> Result<Token, Failure> {
        if let Some(notification) = self.notify.take() {
            chip.notify(notification);
        }
        let index = self.count;
        self.count += 1;
        chip.work_for(if index == 0 {
            self.first_delay
        } else {
            self.delay
        });
        if let Some(token) = self.tokens.get(index) {
            return Ok(token.clone());
        }
        match self.then {
            Then::Repeat if !self.tokens.is_empty() => {
                Ok(self.tokens[index % self.tokens.len()].clone())
            }
            Then::End | Then::Repeat => Ok(self.end.clone()),
            Then::Crc => {
                if index == self.tokens.len() {
                    chip.notify(Notification::Crc);
                    chip.work_for(PAUSE_AFTER_CRC);
                }
                Ok(self.tokens.last().cloned().unwrap_or_else(|| " the".into()))
            }
            Then::Stall => Err(Failure::Stall),
            Then::Disconnect => Err(Failure::Disconnect),
            Then::Status(status) => Err(Failure::Status(status as u32)),
        }
    }
}

/// The reply of a model that has no script: what it is, and what it received.
fn report(model: &Model, prompt: &Prompt) -> ScriptedReply {
    let mut text = String::new();
    if model.family.reasons && !prompt.text.trim_end().ends_with("</think>") {
        if !prompt.text.trim_end().ends_with("<think>") {
            text += "<think>\n";
        }
        text += "This reasoning is simulated.\n</think>\n\n";
    }
    text += &format!(
        "I am a simulated {}. I received {} tokens",
        model.name, prompt.tokens
    );
    match (model.vision, &prompt.colors[..]) {
        (Some(shape), [[red, green, blue], more @ ..]) => {
            let (width, height) = (shape.width, shape.height);
            text += &match more.len() {
                0 => format!(" and a {width}x{height} frame with"),
                more => format!(
                    " and {} frames of {width}x{height}, the first with",
                    more + 1
                ),
            };
            text += &format!(" the mean colour ({red}, {green}, {blue}).");
        }
        _ => text += ".",
    }
    text.as_str().into()
}
