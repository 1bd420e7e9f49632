//! Parting the reasoning from the answer.

use std::mem::take;

use super::scanner::Scanner;
use crate::text::prompt::THINK;

const MOST_BLANKS_BEFORE_TAG: usize = 16;

pub(super) struct Reasoning {
    state: State,
    /// The start of the reply, while it could be `<think>`.
    start: String,
    close: Scanner,
    /// The whitespace that follows a tag belongs to the tag.
    after_tag: bool,
}

#[derive(PartialEq, Eq)]
enum State {
    Undecided,
    Thinking,
    Answering,
}

impl Reasoning {
    /// `opened` says that the prompt ended with `<think>`, so the reply has only the closing tag.
    pub fn new(model_reasons: bool, opened: bool) -> Self {
        let state = match (opened, model_reasons) {
            (true, _) => State::Thinking,
            (false, true) => State::Undecided,
            (false, false) => State::Answering,
        };
        let close = Scanner::new(["\n</think>", "</think>"]);
        Self {
            state,
            start: String::new(),
            close,
            after_tag: opened,
        }
    }

    pub fn is_thinking(&self) -> bool {
        self.state == State::Thinking
    }

    /// Gives more reasoning, and more of the answer.
    pub fn push(&mut self, mut text: &str) -> (String, String) {
        if self.after_tag {
            text = text.trim_start();
            self.after_tag = text.is_empty();
        }
        match self.state {
            State::Answering => (String::new(), text.into()),
            State::Thinking => match self.close.push(text) {
                (reasoning, None) => (reasoning, String::new()),
                (reasoning, Some(rest)) => {
                    (self.state, self.after_tag) = (State::Answering, true);
                    (reasoning, self.push(&rest).1)
                }
            },
            State::Undecided => {
                let start = take(&mut self.start) + text;
                let tag = start.trim_start();
                let near = start.len() - tag.len() <= MOST_BLANKS_BEFORE_TAG;
                if let Some(rest) = tag.strip_prefix(THINK).filter(|_| near) {
                    (self.state, self.after_tag) = (State::Thinking, true);
                    self.push(rest)
                } else if near && THINK.starts_with(tag) {
                    self.start = start;
                    Default::default()
                } else {
                    self.state = State::Answering;
                    (String::new(), start)
                }
            }
        }
    }

    pub fn flush(&mut self) -> (String, String) {
        (self.close.flush(), take(&mut self.start))
    }
}
