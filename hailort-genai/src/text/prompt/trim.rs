//! Making a chat fit, by dropping its oldest turns.

use super::{Fitter, ToolForm};
use crate::request::Trimming;
use crate::{Chat, Message, Part, Request, Result};

/// What a template adds to each message, roughly.
const TOKENS_PER_MESSAGE: usize = 5;

pub(super) struct Trimmer<'a> {
    fitter: &'a Fitter<'a>,
    request: &'a Request,
    tools: ToolForm,
    trimming: Trimming<'a>,
    /// The most tokens that the prompt may take.
    limit: usize,
    /// The chat is known not to fit after fewer steps than this.
    fewest_steps: usize,
}

impl<'a> Trimmer<'a> {
    pub fn new(
        fitter: &'a Fitter<'a>,
        request: &'a Request,
        tools: ToolForm,
        limit: usize,
    ) -> Result<Self> {
        let mut trimmer = Self {
            fitter,
            request,
            tools,
            trimming: Trimming::new(&request.chat),
            limit,
            fewest_steps: 0,
        };
        // If the end of a long chat is too long by itself, the rest need never be counted.
        let size = |message: &Message| trimmer.estimate(message);
        let steps = trimmer.trimming.steps_that_leave(2 * limit, size);
        if steps > 0 && !trimmer.fits(steps)? {
            trimmer.fewest_steps = steps + 1;
        }
        Ok(trimmer)
    }

    /// The chat without its oldest turns, or `None` if it keeps them all.
    pub fn trimmed(&self) -> Result<Option<Chat>> {
        let mut steps = self.steps()?;
        // A question often refers to the turn before it.
        let with_previous = self.trimming.steps_before_previous_turn();
        if steps > with_previous && with_previous > 0 && self.fits(with_previous)? {
            steps = with_previous;
        }
        Ok((steps > 0).then(|| self.trimming.after(steps)))
    }

    /// How many of the chat's steps to drop.
    ///
    /// The chat is cut only at marks that lie more than half a context apart, counted from its
    /// first turn. So its start stays the same for many turns, with no memory of earlier requests.
    fn steps(&self) -> Result<usize> {
        let (trimming, limit) = (&self.trimming, self.limit);
        if trimming.steps == 0 || self.fits(0)? {
            return Ok(0);
        }
        let least = self.count_after(trimming.steps)?;
        if least >= limit {
            return Ok(trimming.steps);
        }
        // The distance between marks must not depend on the last question.
        let mut fixed = self.request.chat.system_and_tools();
        fixed.push(Message::user("?"));
        let room = limit.saturating_sub(self.count(&self.request.with_chat(fixed))?);
        let mut distance = room * 2 / 3;
        loop {
            let marks = trimming.marks(distance.max(1), |message| self.estimate(message));
            let steps = self.first_that_fits(&marks)?;
            // Long turns, or an estimate that is far too low, could leave next to no history.
            let history = self.count_after(steps)?.saturating_sub(least);
            if history >= (limit - least) / 8 || marks.len() == trimming.steps || distance <= 1 {
                return Ok(steps);
            }
            distance /= 2;
        }
    }

    /// A message's tokens, roughly, with no call to the device.
    fn estimate(&self, message: &Message) -> usize {
        let of_text = |bytes: usize| bytes * 2 / 7;
        let parts = message.content.iter().map(|part| match part {
            Part::Text(text) => of_text(text.len()),
            Part::Image(_) => self.fitter.frame_tokens,
            Part::Video(frames) => frames.len().div_ceil(2) * self.fitter.frame_tokens,
        });
        let calls = message.tool_calls.iter();
        let calls = calls.map(|call| {
            2 * TOKENS_PER_MESSAGE + of_text(call.name.len() + call.arguments.to_string().len())
        });
        TOKENS_PER_MESSAGE + parts.chain(calls).sum::<usize>()
    }

    /// The first of these numbers of steps after which the chat fits. The last is known to.
    fn first_that_fits(&self, choices: &[usize]) -> Result<usize> {
        let (mut first, mut last) = (0, choices.len() - 1);
        while first < last {
            let middle = (first + last) / 2;
            if self.fits(choices[middle])? {
                last = middle;
            } else {
                first = middle + 1;
            }
        }
        Ok(choices[last])
    }

    /// Whether the chat fits after this many steps.
    pub fn fits(&self, steps: usize) -> Result<bool> {
        if steps < self.fewest_steps {
            return Ok(false);
        }
        let trimmed = self.request.with_chat(self.trimming.after(steps));
        // Old turns may hold more pictures than the model takes.
        if self.fitter.info.check_trimmed(&trimmed).is_err() {
            return Ok(false);
        }
        Ok(self.count(&trimmed)? <= self.limit)
    }

    fn count(&self, request: &Request) -> Result<usize> {
        (self.fitter.count)(request, self.tools)
    }

    fn count_after(&self, steps: usize) -> Result<usize> {
        self.count(&self.request.with_chat(self.trimming.after(steps)))
    }
}
