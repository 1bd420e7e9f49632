//! The stages, in order: repetition, reasoning, tool calls, end markers, stop strings.
//!
//! Markers and stop strings are looked for last, so that neither can cut into a call's arguments.

use super::calls::{Calls, Piece};
use super::reasoning::Reasoning;
use super::repetition::Repetition;
use super::scanner::Scanner;
use crate::text::prompt::{THINK, Template};
use crate::{Event, Finish, Request, Result};

/// How a stage ends the reply. It travels as the `Err` of [`Flow`].
type Halt = Result<Finish>;
type Flow = Result<(), Halt>;

pub(crate) struct Pipeline {
    repetition: Option<Repetition>,
    reasoning: Reasoning,
    calls: Calls,
    thought_markers: Scanner,
    markers: Scanner,
    stops: Scanner,
    /// A copy of reasoning that the prompt opened, in case it turns out to be the answer.
    unclosed: Option<String>,
    /// Whether the text has met its end, so that what the stages still hold lies beyond it.
    cut: bool,
    called: bool,
    events: Vec<Event>,
}

impl Pipeline {
    pub fn new(template: &Template, request: &Request, prompt: &str) -> Self {
        let opened = prompt.trim_end().ends_with(THINK);
        let tools = request
            .chat
            .tools
            .iter()
            .map(|tool| tool.name.clone())
            .collect();
        Self {
            repetition: (!request.options.allow_repetition).then(Repetition::new),
            reasoning: Reasoning::new(template.reasons, opened),
            calls: Calls::new(template.call_style, tools),
            thought_markers: Scanner::new(&template.end_markers),
            markers: Scanner::new(&template.end_markers),
            stops: Scanner::new(&request.options.stops),
            unclosed: opened.then(String::new),
            cut: false,
            called: false,
            events: Vec::new(),
        }
    }

    /// The events that have been made since this was last called.
    pub fn events(&mut self) -> impl Iterator<Item = Event> {
        self.events.drain(..)
    }

    /// Takes a token's text. If that ends the reply, [`finish`](Self::finish) must come next.
    pub fn push(&mut self, text: &str) -> Option<Halt> {
        let looped = self
            .repetition
            .as_mut()
            .and_then(|repetition| repetition.push(text));
        let parts = self.reasoning.push(&text[..looped.unwrap_or(text.len())]);
        let halt = self.route(parts).err();
        self.cut = halt.is_some();
        halt.or(looped.map(|_| Ok(Finish::Repetition)))
    }

    /// Lets out all that was held back, and gives the reply's outcome.
    pub fn finish(&mut self, cause: Result<Finish>) -> Result<Finish> {
        let ending = cause.as_ref().ok().copied();
        let mut flow = if self.cut { Ok(()) } else { self.flush(ending) };
        if let (Ok(Finish::End), Ok(()), Some(answer)) = (&cause, &flow, self.unclosed.take()) {
            // A model that never closes its reasoning has answered without any.
            flow = self
                .answer(&answer)
                .and_then(|()| self.flush_answer(ending));
        }
        let finish = cause?;
        match flow.err().unwrap_or(Ok(finish))? {
            Finish::End if self.called => Ok(Finish::ToolCalls),
            finish => Ok(finish),
        }
    }

    fn route(&mut self, (reasoning, answer): (String, String)) -> Flow {
        let (reasoning, ended) = self.thought_markers.push(&reasoning);
        self.think(reasoning);
        if ended.is_some() {
            return Err(Ok(Finish::End));
        }
        if !self.reasoning.is_thinking() {
            let held = self.thought_markers.flush();
            self.think(held);
            self.unclosed = None;
        }
        self.answer(&answer)
    }

    fn think(&mut self, text: String) {
        if !text.is_empty() {
            self.unclosed
                .iter_mut()
                .for_each(|copy| copy.push_str(&text));
            self.events.push(Event::Reasoning(text));
        }
    }

    fn answer(&mut self, text: &str) -> Flow {
        self.calls
            .push(text)
            .into_iter()
            .try_for_each(|piece| self.take(piece))
    }

    fn take(&mut self, piece: Piece) -> Flow {
        match piece {
            Piece::Text(text) => {
                let (text, ended) = self.markers.push(&text);
                self.say(&text)?;
                if ended.is_some() {
                    self.flush_text()?;
                    return Err(Ok(Finish::End));
                }
            }
            Piece::Call(call) => {
                self.flush_text()?;
                self.events.push(Event::ToolCall(call.map_err(Err)?));
                self.called = true;
            }
        }
        Ok(())
    }

    fn say(&mut self, text: &str) -> Flow {
        let (text, stopped) = self.stops.push(text);
        self.emit(text);
        stopped.map_or(Ok(()), |_| Err(Ok(Finish::Stop)))
    }

    fn emit(&mut self, text: String) {
        match self.events.last_mut() {
            Some(Event::Text(last)) => *last += &text,
            _ if text.is_empty() => {}
            _ => self.events.push(Event::Text(text)),
        }
    }

    fn flush(&mut self, ending: Option<Finish>) -> Flow {
        let parts = self.reasoning.flush();
        self.route(parts)?;
        let held = self.thought_markers.flush();
        self.think(held);
        self.flush_answer(ending)
    }

    fn flush_answer(&mut self, ending: Option<Finish>) -> Flow {
        let piece = self.calls.flush(ending, &self.markers.markers);
        self.take(piece)?;
        self.flush_text()
    }

    fn flush_text(&mut self) -> Flow {
        let held = self.markers.flush();
        self.say(&held)?;
        let held = self.stops.flush();
        self.emit(held);
        Ok(())
    }
}
