//! Carrying out a plan: bringing the device's context to where a prompt's last piece begins.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Session;
use super::family::qwen_vl;
use super::ledger::{Context, Ledger};
use super::pictures::Prepared;
use super::plan::{Origin, Piece, Plan, Planner, Purpose, Rules, passes};
use super::prompt::{self, Prompt};
use crate::native::{Completion, Progress, Sampling};
use crate::{Error, Fault, Request, Result, Snapshot};

/// The slowest published model takes 1.6 s.
const TIME_PER_PASS: Duration = Duration::from_secs(3);

/// Says whether the caller has its outcome, or has left.
pub(super) type IsOver<'a> = &'a dyn Fn() -> bool;

/// A prompt whose last piece can be sent now.
pub(super) struct Ready {
    pub plan: Plan,
    /// The frames of the last piece.
    pub frames: Prepared,
}

impl Session {
    pub(super) fn rules(&self, request: &Request) -> Rules {
        Rules {
            capacity: self.info.context_capacity,
            max_tokens: request.options.max_tokens,
            prefill_alone: self.release.prefill_alone,
            may_save: self.kept.is_on() && !request.options.fresh,
            restore_passes: self.kept.restore_passes,
            deep_features: qwen_vl::has_deep_features(&self.info),
        }
    }

    /// Puts all of a prompt but its last piece on the device, sending no more than is needed.
    pub(super) fn make_ready(
        &mut self,
        request: &Request,
        prompt: &Prompt,
        is_over: IsOver,
    ) -> Result<Ready> {
        let mut snapshot = request.snapshot.as_ref().filter(|snapshot| {
            !snapshot.context.is_empty() && snapshot.tokens() < self.info.context_capacity
        });
        let (mut plan, mut frames, start) = loop {
            let plan = self.plan(request, prompt, snapshot)?;
            let sends_pictures = prompt.attachments_in(&plan.sent()).next().is_some();
            // A bad picture is found out before it costs the context.
            let pieces = plan.ahead.iter().chain([&plan.last]);
            let frames = pieces.map(|piece| self.prepare_frames(prompt, piece, is_over));
            let frames = frames.collect::<Result<Vec<_>>>()?;
            if is_over() {
                return Err(Error::Cancelled);
            }
            if sends_pictures && self.align_pictures()? && plan.origin == Origin::Live {
                continue;
            }
            let mut start = Context::of(prompt, plan.sent().start, plan.cached);
            start.discarded = self.discarded_at(plan.origin);
            if self.rewind(plan.origin, snapshot)? {
                break (plan, frames, start);
            }
            // Newer firmware may refuse an old context, but the prompt has all of its text.
            tracing::warn!("the device refused a saved context, so its text is sent again");
            match plan.origin {
                Origin::Kept(_) => self.kept.switch_off(),
                _ => snapshot = None,
            }
        };

        let mut tokens = plan.cached;
        self.kept.mark_used(&start);
        self.ledger = Ledger::Holds(start);
        for (piece, frames) in plan.ahead.iter_mut().zip(&frames) {
            piece.tokens = self.send_piece(prompt, piece, tokens, frames)?;
            tokens += piece.tokens;
            if let Some(purpose) = piece.save {
                self.keep_context(purpose)?;
            }
            if is_over() {
                return Err(Error::Cancelled);
            }
        }
        let frames = frames.pop().unwrap_or_default();
        Ok(Ready { plan, frames })
    }

    fn plan(
        &mut self,
        request: &Request,
        prompt: &Prompt,
        snapshot: Option<&Snapshot>,
    ) -> Result<Plan> {
        if let Ledger::Holds(live) = &self.ledger {
            if live.is_start_of(&prompt.text, &prompt.attachments) && !self.device_holds(live)? {
                self.ledger = Ledger::Unknown;
            }
        }
        let from_snapshot = snapshot
            .map(|snapshot| self.snapshot_context(snapshot))
            .transpose()?;
        let mut offers = Vec::new();
        if !request.options.fresh {
            if let Ledger::Holds(live) = &self.ledger {
                offers.push((Origin::Live, live));
            }
            offers.extend(
                from_snapshot
                    .iter()
                    .map(|context| (Origin::Snapshot, context)),
            );
            let kept = self.kept.all.iter().enumerate();
            offers.extend(kept.map(|(index, kept)| (Origin::Kept(index), &kept.context)));
        }
        offers.retain(|(_, context)| !context.text.is_empty());
        let planner = Planner {
            prompt,
            rules: self.rules(request),
            count: &|range| self.count(prompt, range),
        };
        planner.plan(&offers)
    }

    fn discarded_at(&self, origin: Origin) -> usize {
        match (origin, &self.ledger) {
            (Origin::Live, Ledger::Holds(live)) => live.discarded,
            (Origin::Kept(index), _) => self.kept.all[index].context.discarded,
            _ => 0,
        }
    }

    fn snapshot_context(&self, snapshot: &Snapshot) -> Result<Context> {
        let header = &*snapshot.header;
        let attachments = match self.info.frame_spec {
            Some(_) => prompt::attach(&header.text, &header.chat, snapshot.fit())?,
            None => Vec::new(),
        };
        Ok(Context {
            text: header.text.clone(),
            attachments,
            tokens: header.tokens,
            discarded: 0,
        })
    }

    /// Checks the device's count. Any difference means that it holds something else.
    fn device_holds(&self, context: &Context) -> Result<bool> {
        Ok(self.monitor.call(|| self.model.usage())? == context.device_count())
    }

    /// Brings the context to an origin, and says whether the device took it.
    pub(super) fn rewind(&mut self, origin: Origin, snapshot: Option<&Snapshot>) -> Result<bool> {
        let before = std::mem::replace(&mut self.ledger, Ledger::Unknown);
        match (origin, snapshot) {
            (Origin::Live, _) => Ok(true),
            (Origin::Empty, _) if matches!(before, Ledger::Empty) => Ok(true),
            (Origin::Empty, _) => self.monitor.call(|| self.model.clear()).map(|()| true),
            (Origin::Snapshot, Some(snapshot)) => {
                self.restore(&snapshot.context, snapshot.tokens())
            }
            (Origin::Snapshot, None) => Ok(false),
            (Origin::Kept(index), _) => {
                let (kept, started) = (&self.kept.all[index], Instant::now());
                let restored = self.restore(&kept.bytes, kept.context.device_count())?;
                self.kept.record_restore(started.elapsed());
                Ok(restored)
            }
        }
    }

    fn restore(&self, bytes: &[u8], count: usize) -> Result<bool> {
        self.monitor.call_within(self.settings.load_timeout, || {
            let taken = self.model.restore(bytes).is_ok();
            Ok(self.model.usage()? == count && taken)
        })
    }

    /// Sends a piece with no reply, after `held` tokens, and gives the tokens that it took.
    pub(super) fn send_piece(
        &mut self,
        prompt: &Prompt,
        piece: &Piece,
        held: usize,
        frames: &Prepared,
    ) -> Result<usize> {
        self.ledger = Ledger::Unknown;
        self.send_alone(&prompt.text[piece.range.clone()], piece.tokens, frames)?;
        let tokens = self.follow_pictures(prompt, piece, held)?;
        self.ledger = Ledger::Holds(Context::of(prompt, piece.range.end, held + tokens));
        Ok(tokens)
    }

    /// Prefills a text, and generates nothing. The device cannot abort this.
    pub(super) fn send_alone(
        &mut self,
        text: &str,
        tokens: usize,
        frames: &Prepared,
    ) -> Result<()> {
        let sampling = Sampling {
            max_generated_tokens: 0,
            ..self.defaults
        };
        let limit = self.first_token_limit(tokens).max(self.monitor.call_limit);
        self.monitor.call_within(limit, || {
            let completion = Completion::start(
                &mut self.model,
                &sampling,
                text,
                &frames.pictures(),
                &frames.videos(),
            )?;
            match completion.progress() {
                Progress::Generating => Err(Fault::Device.into()),
                Progress::Ended | Progress::Interrupted => Ok(()),
            }
        })
    }

    /// Saves the device's context, if enough of it is not saved yet.
    pub(super) fn keep_if_due(&mut self, request: &Request, prompt: &Prompt) -> Result<()> {
        let Ledger::Holds(context) = &self.ledger else {
            return Ok(());
        };
        let saved = self.kept.mark_used(context);
        if self.rules(request).saves_after_reply(context.tokens, saved) && !self.monitor.is_ending()
        {
            self.keep_context(Purpose::of_turn(prompt))?;
        }
        Ok(())
    }

    fn keep_context(&mut self, purpose: Purpose) -> Result<()> {
        let Ledger::Holds(context) = &self.ledger else {
            return Ok(());
        };
        if !self.kept.is_on() || !self.device_holds(context)? {
            return Ok(());
        }
        self.kept.mark_used(context);
        self.kept.make_room(context);
        let bytes = self.save_context().inspect_err(|error| {
            if error.status().is_some() {
                tracing::warn!(%error, "the device cannot save a context, so none will be kept");
                self.options.cannot_save.store(true, Ordering::Relaxed);
            }
        })?;
        self.kept.add(context.clone(), bytes, purpose);
        Ok(())
    }

    pub(super) fn save_context(&self) -> Result<Vec<u8>> {
        let bytes = self
            .monitor
            .call_within(self.settings.load_timeout, || self.model.save())?;
        if self.monitor.has_crc_error() {
            return Err(Fault::Crc.into());
        }
        Ok(bytes)
    }

    pub(super) fn first_token_limit(&self, tokens: usize) -> Duration {
        let prefill = TIME_PER_PASS * passes(tokens) as u32;
        let default = self.settings.token_timeout.saturating_add(prefill);
        self.options.first_token_timeout.unwrap_or(default)
    }
}
