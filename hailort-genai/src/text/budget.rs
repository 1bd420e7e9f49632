//! What a request costs in tokens, and making it fit.

use super::Session;
use crate::text::prompt::{IMAGE_PLACEHOLDER, Moment, Trimming, VIDEO_PLACEHOLDER};
use crate::{Chat, Error, FrameSpec, Request, Result};

/// Far more than any context holds. A longer text is not sent to the tokenizer: its count is
/// estimated from a sample, and is at least the capacity.
const MOST_BYTES_COUNTED: usize = 1 << 20;
const SAMPLE_CHARS: usize = 16_384;

/// The tokens that one frame takes. HailoRT has no getter for it.
pub(super) struct FrameCost {
    pub tokens: usize,
    pub measured: bool,
}

impl FrameCost {
    /// Qwen2-VL makes a token of each 28×28 pixels, and Qwen3-VL of each 32×32.
    pub fn estimate(spec: Option<FrameSpec>) -> Self {
        let tokens = spec.map_or(0, |spec| {
            let side = if spec.width() % 28 == 0 && spec.height() % 28 == 0 {
                28
            } else {
                32
            };
            spec.width().div_ceil(side) as usize * spec.height().div_ceil(side) as usize
        });
        Self {
            tokens,
            measured: false,
        }
    }
}

/// How many frames' worth of tokens a chat's pictures take. A video's frames go in pairs.
pub(super) fn frame_units(chat: &Chat) -> usize {
    chat.images().count()
        + chat
            .videos()
            .map(|video| video.len().div_ceil(2))
            .sum::<usize>()
}

impl Session {
    /// The whole text of a request's prompt, once it is known to suit this model.
    pub fn compose(&self, request: &Request) -> Result<String> {
        self.info.admit(request)?;
        let chat = &request.chat;
        let text = match &request.raw {
            Some(raw) => raw.clone(),
            None => {
                let now = request
                    .snapshot
                    .as_ref()
                    .map_or_else(Moment::now, |s| s.header.made);
                self.template.render(chat, request.options.thinking, now)?
            }
        };
        // A mismatch would leave frames queued on the device, and spoil every later request.
        for (placeholder, count) in [
            (IMAGE_PLACEHOLDER, chat.images().count()),
            (VIDEO_PLACEHOLDER, chat.videos().count()),
        ] {
            let found = text.matches(placeholder).count();
            if self.info.frame_spec.is_some() && found != count {
                return Err(Error::invalid(format!(
                    "the prompt has {found} {placeholder} for {count} pictures or videos. A raw \
                     prompt needs one for each, and a template may show them in user messages only"
                )));
            }
        }
        if text.is_empty() {
            return Err(Error::invalid("the template made an empty prompt of it"));
        }
        Ok(text)
    }

    /// The tokens of a prompt, or of its end, with all of the chat's frames.
    pub fn count(&self, text: &str, chat: &Chat) -> Result<usize> {
        if text.len() > MOST_BYTES_COUNTED {
            let sample: String = text.chars().take(SAMPLE_CHARS).collect();
            let estimate = self.count(&sample, &Chat::new())? * text.len() / sample.len();
            return Ok(estimate.max(self.info.context_capacity));
        }
        let placeholders = chat.images().count() + chat.videos().count();
        let tokens = self.monitor.call(|| self.model.count_tokens(text))?;
        Ok(tokens.saturating_sub(placeholders) + frame_units(chat) * self.frame_cost.tokens)
    }

    pub fn count_tokens(&self, request: &Request) -> Result<usize> {
        self.count(&self.compose(request)?, &request.chat)
    }

    /// Drops as little of the chat as brings it within the budget.
    pub fn trim(&self, chat: &Chat, budget: usize) -> Result<Chat> {
        let limit = budget.min(self.info.context_capacity.saturating_sub(1));
        let trimming = Trimming::new(chat);
        let fits = |steps| -> Result<bool> {
            let request = Request::from(trimming.after(steps));
            // Old turns may hold more pictures than the model takes.
            if self.info.admit(&request).is_err() {
                return Ok(false);
            }
            Ok(self.count_tokens(&request)? <= limit)
        };
        if fits(0)? {
            return Ok(chat.clone());
        }
        let prompt_tokens = self.count_tokens(&trimming.after(trimming.steps).into())?;
        if prompt_tokens > limit {
            return Err(Error::ContextOverflow {
                prompt_tokens,
                limit,
            });
        }
        let (mut too_few, mut enough) = (0, trimming.steps);
        while too_few + 1 < enough {
            let middle = (too_few + enough) / 2;
            *(if fits(middle)? {
                &mut enough
            } else {
                &mut too_few
            }) = middle;
        }
        Ok(trimming.after(enough))
    }
}
