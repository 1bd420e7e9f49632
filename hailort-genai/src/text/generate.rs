//! Answering a request, with one generation or with several tries.

use std::time::{Duration, Instant};

use super::decode::{Decoder, Limits, Transcript};
use super::ledger::{Context, Ledger};
use super::outbox::Outbox;
use super::output::Output;
use super::plan::Plan;
use super::prefill::Ready;
use super::prompt::{Prompt, THINK};
use super::reply::Pipeline;
use super::{Session, typed};
use crate::native::Completion;
use crate::{Error, Event, Fault, Finish, ModelKind, Reply, Request, Result};

/// The tries of a typed answer.
struct Tries<'a> {
    session: &'a mut Session,
    caller: &'a Outbox,
}

impl typed::Attempts for Tries<'_> {
    fn attempt(&mut self, request: &Request, is_complete: &dyn Fn(&str) -> bool) -> Result<Reply> {
        self.session.try_unseen(request, self.caller, is_complete)
    }
}

impl Session {
    /// Runs a request that was made at `queued`, and has waited `load_time` of that for its model.
    pub(super) fn generate(
        &mut self,
        request: Request,
        outbox: &Outbox,
        queued: Instant,
        load_time: Duration,
    ) -> Result<()> {
        outbox.begin(queued.elapsed().saturating_sub(load_time), load_time);
        let (request, dropped) = self.auto_trim(request)?;
        outbox.update_usage(|usage| usage.dropped_messages = dropped);
        if typed::is_typed(&request) {
            let template = self.template.clone();
            let mut tries = Tries {
                session: self,
                caller: outbox,
            };
            outbox.deliver(typed::answer(&request, &template, &mut tries)?);
            return Ok(());
        }
        let output = Output {
            outbox,
            caller: None,
            is_complete: &|_| false,
        };
        self.think_and_answer(&request, output)
    }

    fn try_unseen(
        &mut self,
        request: &Request,
        caller: &Outbox,
        is_complete: &dyn Fn(&str) -> bool,
    ) -> Result<Reply> {
        let outbox = Outbox::default();
        let output = Output {
            outbox: &outbox,
            caller: Some(caller),
            is_complete,
        };
        let before = caller.usage().generated_tokens;
        self.think_and_answer(request, output)?;
        // A try has no outcome of its own only if the caller has left.
        let mut reply = outbox.outcome().unwrap_or(Err(Error::Cancelled))?;
        reply.usage.generated_tokens = caller.usage().generated_tokens - before;
        Ok(reply)
    }

    /// A reply that is both to reason and to begin with a given text takes two generations.
    fn think_and_answer(&mut self, request: &Request, output: Output) -> Result<()> {
        let options = &request.options;
        if options.start.is_empty() || options.thinking != Some(true) || !self.template.reasons {
            return self.answer(request, None, output);
        }
        let mut thinking = request.clone();
        thinking.options.start.clear();
        thinking.options.stops.clear();
        let thought = self.try_unseen(&thinking, output.callers_outbox(), &|answer| {
            !answer.is_empty()
        })?;
        let tokens_left = options
            .max_tokens
            .map(|most| most.saturating_sub(thought.usage.generated_tokens));
        if matches!(thought.finish, Finish::Length | Finish::Repetition) || tokens_left == Some(0) {
            let finish = if thought.finish == Finish::Repetition {
                Finish::Repetition
            } else {
                Finish::Length
            };
            output.outbox.deliver(Reply {
                reasoning: thought.reasoning,
                finish,
                ..Reply::default()
            });
            return Ok(());
        }
        output
            .outbox
            .add(Event::Reasoning(thought.reasoning.clone()));
        let mut answering = request.clone();
        answering.options.max_tokens = tokens_left;
        self.answer(&answering, Some(&thought.reasoning), output)
    }

    fn answer(&mut self, request: &Request, thought: Option<&str>, output: Output) -> Result<()> {
        let mut prompt = self.compose(request, thought)?;
        self.mark_shared_start(&mut prompt, request)?;
        if output.caller.is_some() {
            self.mark_before_question(&mut prompt, request)?;
        }
        let ready = self.make_ready(request, &prompt, &|| output.is_over())?;
        let plan = &ready.plan;
        output.callers_outbox().update_usage(|usage| {
            usage.prompt_tokens += plan.tokens();
            usage.cached_tokens += plan.cached;
        });
        output
            .outbox
            .open(Pipeline::new(&self.template, request, prompt.opens_thought));
        let start = &request.options.start;
        if request.chat.tools.is_empty() {
            // The caller's own text is not searched for stop strings or markers.
            output.outbox.add(Event::Text(start.clone()));
        } else if let Some(halt) = output.outbox.push(start) {
            output.outbox.finish(halt);
            return Ok(());
        }

        let Some(transcript) = self.decode(request, &prompt, &ready, output)? else {
            return Err(self.diagnose());
        };
        self.failures = 0;
        let held = plan.tokens() - plan.last.tokens;
        let sent = self.follow_pictures(&prompt, &plan.last, held + transcript.tokens.len())?;
        output.callers_outbox().update_usage(|usage| {
            usage.prompt_tokens = usage.prompt_tokens + sent - plan.last.tokens
        });
        if let Some(finish) = transcript.held_finish {
            output.outbox.finish(Ok(finish));
        }
        self.record(&prompt, plan, held + sent, &transcript)?;

        // The next prompt starts with this context only if the caller got all of it, and no thought.
        let is_whole = |reply: &Reply| {
            matches!(
                reply.finish,
                Finish::End | Finish::Length | Finish::ToolCalls
            ) && reply.reasoning.is_empty()
        };
        let will_be_continued = output.caller.is_none()
            && output
                .outbox
                .outcome()
                .is_some_and(|reply| reply.as_ref().is_ok_and(is_whole));
        if will_be_continued && self.kept.is_on() && !ready.plan.leaves_no_time_to_save() {
            self.keep_if_due(request, &prompt)?;
        }
        Ok(())
    }

    /// Sends the last piece and reads the reply. It gives `None` if the generation broke off.
    fn decode(
        &mut self,
        request: &Request,
        prompt: &Prompt,
        ready: &Ready,
        output: Output,
    ) -> Result<Option<Transcript>> {
        let Ready { plan, frames } = ready;
        let mut text = prompt.text[plan.last.range.clone()].to_owned();
        if let Some(at) = prompt.think_at.filter(|_| plan.sends_think) {
            text.insert_str(at - plan.last.range.start, THINK);
        }
        // The first frames may have taken more tokens than was planned.
        let room = self
            .info
            .context_capacity
            .saturating_sub(plan.tokens())
            .max(1);
        let cap = room.min(request.options.max_tokens.unwrap_or(usize::MAX));
        let mut sampling = request.options.sampling(&self.defaults, cap);
        sampling.top_k = sampling.top_k.min(self.most_top_k);
        let limits = Limits {
            cap,
            first_token: self.first_token_limit(plan.last.tokens),
            token: self.settings.token_timeout,
            release: self.settings.release_timeout,
            // The reply's usage should have the real cost of its frames, which shows only afterwards.
            holds_finish: !self.frame_cost.measured
                && prompt.attachments_in(&plan.last.range).next().is_some(),
        };
        self.ledger = Ledger::Unknown;
        let completion =
            self.monitor
                .call_within(limits.first_token.max(self.monitor.call_limit), || {
                    Completion::start(
                        &mut self.model,
                        &sampling,
                        &text,
                        &frames.pictures(),
                        &frames.videos(),
                    )
                })?;
        Decoder::new(&self.monitor, output, limits).run(completion)
    }

    /// Writes down what the device holds after a reply, unless there is any doubt about it.
    fn record(
        &mut self,
        prompt: &Prompt,
        plan: &Plan,
        prompt_tokens: usize,
        transcript: &Transcript,
    ) -> Result<()> {
        // A raw prompt can hold a `<think>` of its own.
        let rolled_back = plan.sends_think || prompt.text[plan.last.range.clone()].contains(THINK);
        let held_back = 1 + if transcript.is_interrupted {
            self.special_tokens()?.recovery_len
        } else {
            0
        };
        if rolled_back || !transcript.is_exact(held_back) {
            return Ok(());
        }
        // An LLM feeds the tokens that it held back before the next prompt, and a VLM discards them.
        let discarded = if self.info.kind == ModelKind::Vlm {
            held_back
        } else {
            0
        };
        let fed = &transcript.tokens[..transcript.tokens.len() - discarded];
        let mut context = Context::of(prompt, prompt.text.len(), prompt_tokens + fed.len());
        context.text.extend(fed.iter().map(String::as_str));
        context.discarded = discarded;
        self.ledger = Ledger::Holds(context);
        Ok(())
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
}
