//! Where a reply collects, between the worker and the caller.
//!
//! The reply's stages live here and not on the worker, so that whoever ends the reply (the worker,
//! a deadline or a cancel) can let out the text that they hold back, even if the worker is stuck.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use crate::sync::{Ticket, lock, wake};
use crate::text::reply::Pipeline;
use crate::{Error, Event, Finish, Reply, Result, Usage};

#[derive(Default)]
pub(crate) struct Outbox(Mutex<State>);

#[derive(Default)]
struct State {
    /// The stages, and when the model began on the request or gave its first token.
    running: Option<(Pipeline, Instant)>,
    reply: Reply,
    unread: VecDeque<Event>,
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
    /// A caller who waits for the whole reply need not be woken for each token.
    wants_events: bool,
}

impl State {
    fn collect(&mut self) {
        for event in self
            .running
            .iter_mut()
            .flat_map(|(pipeline, _)| pipeline.events())
        {
            match &event {
                Event::Text(text) => self.reply.text += text,
                Event::Reasoning(text) => self.reply.reasoning += text,
                Event::ToolCall(call) => self.reply.tool_calls.push(call.clone()),
                Event::Finished(_) => {}
            }
            self.unread.push_back(event);
        }
    }

    fn result(&self) -> Option<Result<Reply>> {
        self.outcome
            .clone()
            .map(|outcome| outcome.map(|()| self.reply.clone()))
    }
}

impl Outbox {
    /// Makes ready for tokens. `began` is when the model began on the request.
    pub fn open(&self, pipeline: Pipeline, usage: Usage, began: Instant) {
        let mut state = lock(&self.0);
        if state.outcome.is_none() {
            (state.running, state.reply.usage) = (Some((pipeline, began)), usage);
        }
    }

    /// Takes a token's text, and says if a stage wants the reply to end there.
    pub fn push(&self, text: &str) -> Option<Result<Finish>> {
        let mut guard = lock(&self.0);
        let state = &mut *guard;
        let (pipeline, since) = state.running.as_mut()?;
        let usage = &mut state.reply.usage;
        usage.generated_tokens += 1;
        if usage.generated_tokens == 1 {
            usage.first_token_time = std::mem::replace(since, Instant::now()).elapsed();
        } else {
            usage.decode_time = since.elapsed();
        }
        let halt = pipeline.push(text);
        state.collect();
        let waker = state
            .waker
            .take_if(|_| state.wants_events && !state.unread.is_empty());
        drop(guard);
        wake(waker);
        halt
    }

    /// Ends the reply, unless it has ended.
    pub fn finish(&self, cause: Result<Finish>) {
        let mut state = lock(&self.0);
        if state.outcome.is_some() {
            return;
        }
        let outcome = match &mut state.running {
            Some((pipeline, _)) => pipeline.finish(cause),
            None => cause,
        };
        state.collect();
        state.running = None;
        let outcome = outcome.map_err(|error| error.with_partial(&state.reply.text));
        state.outcome = Some(outcome.map(|finish| state.reply.finish = finish));
        let waker = state.waker.take();
        drop(state);
        wake(waker);
    }

    pub fn usage(&self) -> Usage {
        lock(&self.0).reply.usage
    }

    /// The next event. After the last one, it gives the outcome every time.
    pub(super) fn poll_event(&self, context: &Context<'_>) -> Poll<Result<Event>> {
        self.poll(context, true, |state| {
            state
                .unread
                .pop_front()
                .map(Ok)
                .or_else(|| Some(state.result()?.map(Event::Finished)))
        })
    }

    pub(super) fn poll_reply(&self, context: &Context<'_>) -> Poll<Result<Reply>> {
        self.poll(context, false, |state| state.result())
    }

    fn poll<T>(
        &self,
        context: &Context<'_>,
        wants_events: bool,
        ready: impl FnOnce(&mut State) -> Option<T>,
    ) -> Poll<T> {
        let mut state = lock(&self.0);
        if let Some(value) = ready(&mut state) {
            return Poll::Ready(value);
        }
        (state.waker, state.wants_events) = (Some(context.waker().clone()), wants_events);
        Poll::Pending
    }
}

impl Ticket for Outbox {
    fn is_over(&self) -> bool {
        lock(&self.0).outcome.is_some()
    }

    fn fail(&self, error: Error) {
        self.finish(Err(error));
    }
}
