//! Putting a chat on the device ahead of its next question: prefills and snapshots.

use super::Session;
use super::family::qwen_vl;
use super::ledger::Ledger;
use super::plan::{SHORTEST_PIECE, reruns_picture};
use super::prefill::{IsOver, Ready};
use super::prompt::Prompt;
use crate::request::{Moment, SnapshotHeader};
use crate::{Error, Message, Request, Result, Snapshot};

/// A rest of the history that is shorter than this goes in the question's own pass.
const SHORTEST_WORTH_A_PASS: usize = 16;

impl Session {
    /// Prefills the start that all of a chat's continuations share.
    pub(super) fn prefill(&mut self, request: Request, is_over: IsOver) -> Result<()> {
        // The question is not known yet, so the chat is trimmed as for a very short one.
        let mut asked = request.clone();
        asked.chat.push(Message::user("?"));
        let (mut request, _) = self.auto_trim(asked)?;
        request.chat.messages.pop();

        let mut prompt = self.compose_opening(&request)?;
        if !self.release.prefill_alone {
            return Ok(());
        }
        if let Ledger::Holds(live) = &self.ledger {
            if live.is_start_of(&prompt.text, &prompt.attachments)
                && self.count(&prompt, live.text.len()..prompt.text.len())? < SHORTEST_WORTH_A_PASS
            {
                return Ok(());
            }
        }
        // A question could not go on from so soon after this model's picture, and would send it again.
        if let Some(picture) = prompt
            .attachments
            .last()
            .filter(|_| qwen_vl::has_deep_features(&self.info))
        {
            let since_picture = self.count(&prompt, picture.placeholder.end..prompt.text.len())?;
            if reruns_picture(since_picture, SHORTEST_WORTH_A_PASS) {
                return Ok(());
            }
        }
        self.mark_shared_start(&mut prompt, &request)?;
        let ready = self.make_ready(&request, &prompt, is_over)?;
        if ready.plan.last.tokens >= SHORTEST_PIECE {
            self.send_last_alone(&prompt, &ready)?;
        }
        self.keep_if_due(&request, &prompt)
    }

    /// Prefills as [`prefill`](Self::prefill) does, and copies the context. A release that cannot
    /// prefill alone gives a snapshot of the text only.
    pub(super) fn snapshot(&mut self, mut request: Request, is_over: IsOver) -> Result<Snapshot> {
        let made = Moment::now();
        request.snapshot = None;
        request.options.moment = Some(made);
        request.options.thinking = None;
        // A saved context includes the repetition penalty's memory, so start from none.
        request.options.fresh = true;
        let prompt = self.compose_opening(&request)?;

        let prompt_tokens = self.count(&prompt, 0..prompt.text.len())?;
        let limit = self.info.context_capacity;
        let (tokens, context) = if self.release.prefill_alone && prompt_tokens >= SHORTEST_PIECE {
            let ready = self.make_ready(&request, &prompt, is_over)?;
            let tokens = self.send_last_alone(&prompt, &ready)?;
            (tokens, self.save_context()?)
        } else if prompt_tokens < limit {
            (0, Vec::new())
        } else {
            return Err(Error::ContextOverflow {
                prompt_tokens,
                limit,
            });
        };
        let header = SnapshotHeader {
            model: self.info.identity.clone(),
            fit: request
                .chat
                .has_pictures()
                .then(|| request.options.fit.to_string()),
            chat: request.chat,
            text: prompt.text,
            tokens,
            made,
        };
        Ok(Snapshot::new(header, context))
    }

    /// Sends the last piece with no reply, and gives the tokens that the device then holds.
    fn send_last_alone(
        &mut self,
        prompt: &Prompt,
        Ready { plan, frames }: &Ready,
    ) -> Result<usize> {
        let held = plan.tokens() - plan.last.tokens;
        Ok(held + self.send_piece(prompt, &plan.last, held, frames)?)
    }
}
