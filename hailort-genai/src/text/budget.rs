//! What a prompt costs in tokens.

use std::ops::Range;

use super::prompt::Prompt;
use super::{Session, typed};
use crate::{Request, Result};

/// Far more than any context holds. A longer text is not sent to the tokenizer: its count is
/// estimated from a sample, and is at least the capacity.
const MOST_BYTES_COUNTED: usize = 1 << 20;
const SAMPLE_CHARS: usize = 16_384;

/// The tokens that one frame takes.
pub(super) struct FrameCost {
    pub tokens: usize,
    /// Whether that comes from the device's count, and not from the frame's size.
    pub measured: bool,
}

impl Session {
    pub(super) fn count_text(&self, text: &str) -> Result<usize> {
        if text.len() > MOST_BYTES_COUNTED {
            let sample: String = text.chars().take(SAMPLE_CHARS).collect();
            let estimate = self.count_text(&sample)? * text.len() / sample.len();
            return Ok(estimate.max(self.info.context_capacity));
        }
        if text.is_empty() {
            return Ok(0);
        }
        self.monitor.call(|| self.model.count_tokens(text))
    }

    /// The tokens of a part of a prompt, with the frames in that part.
    pub(super) fn count(&self, prompt: &Prompt, range: Range<usize>) -> Result<usize> {
        let mut tokens = self.count_text(&prompt.text[range.clone()])?;
        for attachment in prompt.attachments_in(&range) {
            // The tokenizer has counted the placeholder as one token.
            tokens = tokens.saturating_sub(1) + attachment.frames.units() * self.frame_cost.tokens;
        }
        Ok(tokens)
    }

    /// The tokens of a request's prompt, after any `auto_trim`.
    pub(super) fn count_tokens(&self, request: Request) -> Result<usize> {
        let (request, _) = self.auto_trim(request)?;
        self.count_request(&request)
    }

    /// The tokens of a request's prompt as it stands.
    pub(super) fn count_request(&self, request: &Request) -> Result<usize> {
        let prompt = if typed::is_typed(request) {
            self.compose(&typed::first_attempt(request, &self.template)?, None)?
        } else {
            self.compose(request, None)?
        };
        let end = prompt.text.len();
        match prompt.think_at {
            Some(at) => Ok(self.count(&prompt, 0..at)? + 1 + self.count(&prompt, at..end)?),
            None => self.count(&prompt, 0..end),
        }
    }
}
