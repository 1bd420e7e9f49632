//! Making a chat fit, by dropping its oldest turns.

use super::Session;
use crate::request::Trimming;
use crate::{Chat, Error, Message, Part, Request, Result};

/// What a template adds to each message, roughly.
const TOKENS_PER_MESSAGE: usize = 5;

impl Session {
    /// Drops as little of the chat as brings it within the budget.
    pub(super) fn trim(&self, request: &Request, budget: usize) -> Result<Chat> {
        let limit = budget.min(self.info.context_capacity.saturating_sub(1));
        let trimming = Trimming::new(&request.chat);
        if self.fits(request, &trimming, 0, limit)? {
            return Ok(request.chat.clone());
        }
        let prompt_tokens = self.count_trimmed(request, &trimming, trimming.steps)?;
        if prompt_tokens > limit {
            return Err(Error::ContextOverflow {
                prompt_tokens,
                limit,
            });
        }
        let every_step: Vec<_> = (1..=trimming.steps).collect();
        Ok(trimming.after(self.first_that_fits(request, &trimming, &every_step, limit)?))
    }

    /// Applies a request's `auto_trim`, and gives how many messages that dropped.
    ///
    /// The chat is cut only at marks that lie more than half a context apart, counted from its
    /// first turn. So its start stays the same for many turns, with no memory of earlier requests.
    pub(super) fn auto_trim(&self, mut request: Request) -> Result<(Request, usize)> {
        let capacity = self.info.context_capacity;
        let for_reply = request
            .options
            .max_tokens
            .unwrap_or(capacity / 4)
            .min(capacity / 2);
        let limit = capacity - for_reply;
        if !request.options.auto_trim || request.raw.is_some() {
            return Ok((request, 0));
        }
        let trimming = Trimming::new(&request.chat);
        if trimming.steps == 0 || self.fits(&request, &trimming, 0, limit)? {
            return Ok((request, 0));
        }

        let least = self.count_trimmed(&request, &trimming, trimming.steps)?;
        let mut steps = trimming.steps;
        if least < limit {
            // The distance between marks must not depend on the last question.
            let mut standing = trimming.standing();
            standing.push(Message::user("?"));
            let room = limit.saturating_sub(self.count_request(&request.with_chat(standing))?);
            let mut distance = room * 3 / 5;
            loop {
                let marks = trimming.marks(distance.max(1), |message| self.estimate(message));
                steps = self.first_that_fits(&request, &trimming, &marks, limit)?;
                // Long turns, or an estimate that is far too low, could leave next to no history.
                let history = self
                    .count_trimmed(&request, &trimming, steps)?
                    .saturating_sub(least);
                if history >= (limit - least) / 8 || marks.len() == trimming.steps || distance <= 1
                {
                    break;
                }
                distance /= 2;
            }
        }
        let trimmed = trimming.after(steps);
        let dropped = request.chat.messages.len() - trimmed.messages.len();
        request.chat = trimmed;
        Ok((request, dropped))
    }

    /// A message's tokens, roughly, with no call to the device.
    fn estimate(&self, message: &Message) -> usize {
        let of_text = |bytes: usize| bytes * 2 / 7;
        let parts = message.content.iter().map(|part| match part {
            Part::Text(text) => of_text(text.len()),
            Part::Image(_) => self.frame_cost.tokens,
            Part::Video(frames) => frames.len().div_ceil(2) * self.frame_cost.tokens,
        });
        let calls = message.tool_calls.iter();
        let calls = calls.map(|call| {
            2 * TOKENS_PER_MESSAGE + of_text(call.name.len() + call.arguments.to_string().len())
        });
        TOKENS_PER_MESSAGE + parts.chain(calls).sum::<usize>()
    }

    /// The first of these numbers of steps after which the chat fits. The last is known to.
    fn first_that_fits(
        &self,
        request: &Request,
        trimming: &Trimming,
        choices: &[usize],
        limit: usize,
    ) -> Result<usize> {
        let (mut first, mut last) = (0, choices.len() - 1);
        while first < last {
            let middle = (first + last) / 2;
            if self.fits(request, trimming, choices[middle], limit)? {
                last = middle;
            } else {
                first = middle + 1;
            }
        }
        Ok(choices[last])
    }

    fn fits(
        &self,
        request: &Request,
        trimming: &Trimming,
        steps: usize,
        limit: usize,
    ) -> Result<bool> {
        let trimmed = request.with_chat(trimming.after(steps));
        // Old turns may hold more pictures than the model takes.
        if self.info.admit_trimmed(&trimmed).is_err() {
            return Ok(false);
        }
        Ok(self.count_request(&trimmed)? <= limit)
    }

    fn count_trimmed(&self, request: &Request, trimming: &Trimming, steps: usize) -> Result<usize> {
        self.count_request(&request.with_chat(trimming.after(steps)))
    }
}
