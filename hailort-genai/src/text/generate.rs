//! Putting a prompt on the device, sending no more of it than is needed.

use std::time::{Duration, Instant};

use super::Session;
use super::budget::frame_units;
use super::decode::{Decoder, Limits, Transcript};
use super::outbox::Outbox;
use crate::native::{Completion, Progress};
use crate::request::SnapshotHeader;
use crate::sync::Ticket;
use crate::text::prompt::{Held, Ledger, Moment, THINK};
use crate::text::reply::Pipeline;
use crate::{Chat, Error, Fault, Frame, Image, ModelKind, Request, Result, Snapshot, Usage};

/// The device prefills this many tokens at a time.
const PREFILL_CHUNK: usize = 96;
/// The slowest published model takes 1.5 s.
const TIME_PER_CHUNK: Duration = Duration::from_secs(3);

/// Where a prompt will start from, and what that costs.
struct Plan<'a> {
    /// The snapshot to restore first. With none, `held` is on the device or is empty.
    restore: Option<&'a Snapshot>,
    held: Held,
    /// The whole prompt's tokens, `held` included.
    tokens: usize,
}

impl Session {
    /// Runs a request that was made at `queued`, and has waited `load_time` of that for its model.
    pub fn generate(
        &mut self,
        request: &Request,
        outbox: &Outbox,
        queued: Instant,
        load_time: Duration,
    ) -> Result<()> {
        let began = Instant::now();
        let prompt = self.compose(request)?;
        let plan = self.plan(request, &prompt)?;
        let (frames, videos) = self.prepare_frames(request, outbox)?;
        let frames: Vec<_> = frames.iter().map(Frame::as_bytes).collect();
        let videos: Vec<_> = videos
            .iter()
            .map(|video| video.iter().map(Frame::as_bytes).collect())
            .collect();
        if outbox.is_over() {
            return Ok(());
        }
        let Plan { held, tokens, .. } = self.rewind(plan, &prompt, &request.chat)?;

        let cap = (self.info.context_capacity - tokens)
            .min(request.options.max_tokens.unwrap_or(usize::MAX));
        let usage = Usage {
            prompt_tokens: tokens,
            cached_tokens: held.tokens,
            queue_time: (began - queued).saturating_sub(load_time),
            load_time,
            ..Usage::default()
        };
        outbox.open(
            Pipeline::new(&self.template, request, &prompt),
            usage,
            began,
        );

        let sent = &prompt[held.len..];
        let sampling = request.options.sampling(&self.defaults, cap);
        let limits = Limits {
            cap,
            first_token: self.first_token_limit(tokens - held.tokens),
            token: self.settings.token_timeout,
            release: self.settings.release_timeout,
        };
        let completion = self
            .monitor
            .call_within(limits.first_token.max(self.monitor.call_limit), || {
                Completion::start(&mut self.model, &sampling, sent, &frames, &videos)
            })?;
        let Some(transcript) = Decoder::new(&self.monitor, outbox, limits).run(completion)? else {
            return Err(self.diagnose());
        };
        self.failures = 0;
        self.measure_frames(&request.chat, tokens, &transcript)?;

        // A VLM discards the end of its reply, and `<think>` in a prompt rolls the context back.
        if self.info.kind == ModelKind::Llm && transcript.is_whole && !sent.contains(THINK) {
            self.ledger = Ledger::Holds {
                text: prompt + &transcript.text,
                tokens: tokens + transcript.reads,
            };
        }
        Ok(())
    }

    /// Prefills the start that all of a chat's continuations share, and copies the context.
    pub fn snapshot(&mut self, request: Request) -> Result<Snapshot> {
        self.info.admit(&request)?;
        let made = Moment::now();
        let text = self.template.opening(&request.chat, made)?;
        if text.is_empty() || request.raw.is_some() {
            return Err(Error::unsupported(
                "a snapshot needs messages, and a template with control tokens between them",
            ));
        }
        // A saved context includes the repetition penalty's memory, so start from none.
        let plan = self.replay(&text, &request.chat)?;
        let Plan { tokens, .. } = self.rewind(plan, &text, &request.chat)?;

        let sampling = request.options.sampling(&self.defaults, 0);
        self.monitor
            .call_within(self.first_token_limit(tokens), || {
                let completion = Completion::start(&mut self.model, &sampling, &text, &[], &[])?;
                (completion.progress() != Progress::Generating)
                    .then_some(())
                    .ok_or(Fault::Device.into())
            })?;
        let context = self
            .monitor
            .call_within(self.settings.load_timeout, || self.model.save())?;
        if self.monitor.has_crc_error() {
            return Err(Fault::Crc.into());
        }
        self.ledger = Ledger::Holds {
            text: text.clone(),
            tokens,
        };
        let model = self.info.identity.clone();
        Ok(Snapshot::new(
            SnapshotHeader {
                model,
                chat: request.chat,
                text,
                tokens,
                made,
            },
            context,
        ))
    }

    /// Chooses the longest start that is at hand, and refuses a prompt that leaves no room.
    fn plan<'a>(&self, request: &'a Request, prompt: &str) -> Result<Plan<'a>> {
        let mut starts = Vec::new();
        if !request.options.fresh {
            starts.extend(request.snapshot.iter().filter_map(|snapshot| {
                let held = Held::start_of(prompt, &snapshot.header.text, snapshot.tokens())?;
                Some((Some(snapshot), held))
            }));
            if let Some(held) = self.ledger.start_of(prompt) {
                if self.monitor.call(|| self.model.usage())? == held.tokens {
                    starts.push((None, held));
                }
            }
        }
        let Some((restore, held)) = starts.into_iter().max_by_key(|(_, held)| held.len) else {
            return self.replay(prompt, &request.chat);
        };
        let tokens = held.tokens + self.count(&prompt[held.len..], &request.chat)?;
        // A reply can take more tokens as generated than as re-read, which matters near the limit.
        let capacity = self.info.context_capacity;
        if tokens.saturating_add(request.options.max_tokens.unwrap_or(capacity / 8)) > capacity {
            let replay = self.replay(prompt, &request.chat);
            if tokens >= capacity
                || replay
                    .as_ref()
                    .is_ok_and(|replay| replay.tokens + capacity / 32 < tokens)
            {
                return replay;
            }
        }
        Ok(Plan {
            restore,
            held,
            tokens,
        })
    }

    fn replay(&self, prompt: &str, chat: &Chat) -> Result<Plan<'static>> {
        let (tokens, limit) = (self.count(prompt, chat)?, self.info.context_capacity);
        if tokens >= limit {
            return Err(Error::ContextOverflow {
                prompt_tokens: tokens,
                limit,
            });
        }
        Ok(Plan {
            restore: None,
            held: Held::default(),
            tokens,
        })
    }

    /// Brings the context to the plan's start, and gives the plan that then holds.
    fn rewind<'a>(&mut self, plan: Plan<'a>, prompt: &str, chat: &Chat) -> Result<Plan<'a>> {
        let was_empty = matches!(
            std::mem::replace(&mut self.ledger, Ledger::Unknown),
            Ledger::Empty
        );
        if let Some(snapshot) = plan.restore {
            let restored = self.monitor.call_within(self.settings.load_timeout, || {
                let refused = self.model.restore(&snapshot.context).is_err();
                Ok(self.model.usage()? == snapshot.tokens() && !refused)
            })?;
            if !restored {
                // Newer firmware may refuse an old context, but the snapshot also has its text.
                tracing::warn!(
                    "the device refused a snapshot's context, so its text is sent again"
                );
                return self.rewind(self.replay(prompt, chat)?, prompt, chat);
            }
        } else if plan.held.len == 0 && !was_empty {
            self.monitor.call(|| self.model.clear())?;
        }
        Ok(plan)
    }

    fn prepare_frames(
        &self,
        request: &Request,
        ticket: &dyn Ticket,
    ) -> Result<(Vec<Frame>, Vec<Vec<Frame>>)> {
        let Some(spec) = self.info.frame_spec else {
            return Ok(Default::default());
        };
        let prepare =
            |image: &Image| image.to_frame_unless(spec, request.options.fit, &|| ticket.is_over());
        let videos = request
            .chat
            .videos()
            .map(|video| video.iter().map(prepare).collect());
        Ok((
            request.chat.images().map(prepare).collect::<Result<_>>()?,
            videos.collect::<Result<_>>()?,
        ))
    }

    fn first_token_limit(&self, tokens: usize) -> Duration {
        let prefill = TIME_PER_CHUNK * tokens.div_ceil(PREFILL_CHUNK) as u32;
        let default = self.settings.token_timeout.saturating_add(prefill);
        self.options.first_token_timeout.unwrap_or(default)
    }

    /// Finds out why a generation broke off, since libhailort does not say.
    fn diagnose(&mut self) -> Error {
        if let Err(error) = self.monitor.call(|| self.model.usage()) {
            return error;
        }
        self.failures += 1;
        // A VLM may be left with frames queued, which no clear removes.
        if self.info.kind == ModelKind::Vlm || self.failures > 1 || self.monitor.has_crc_error() {
            return self.monitor.fail(Fault::Device.into());
        }
        Fault::Device.into()
    }

    /// Learns what a frame really costs, from the device's count after the first one.
    fn measure_frames(
        &mut self,
        chat: &Chat,
        estimate: usize,
        transcript: &Transcript,
    ) -> Result<()> {
        let units = frame_units(chat);
        if units > 0 && !self.frame_cost.measured {
            let besides = estimate - units * self.frame_cost.tokens + transcript.reads;
            let counted = self.monitor.call(|| self.model.usage())?;
            if counted > besides {
                self.frame_cost.tokens = (counted - besides).div_ceil(units);
                self.frame_cost.measured = true;
            }
        }
        Ok(())
    }
}
