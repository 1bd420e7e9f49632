//! Picking tool calls out of the answer.

use std::hash::{BuildHasher, RandomState};
use std::mem::take;

use serde_json::{Value, json};

use super::scanner::Scanner;
use crate::json::Nesting;
use crate::text::family::CallStyle;
use crate::{Error, Finish, Result, ToolCall};

const CLOSE_TAG: &str = "</tool_call>";
const PYTHON_TAG: &str = "<|python_tag|>";
/// How a bare call starts, whitespace aside.
const BARE_STARTS: [&str; 4] = ["{\"name\"", "{'name'", "{\"type\"", "{\"function\""];
const LONGEST_BARE_START: usize = 64;

pub(super) enum Piece {
    Text(String),
    Call(Result<ToolCall>),
}

pub(super) struct Calls {
    /// Llama writes bare JSON at the start of its reply, and the others write it between tags.
    bare: bool,
    tools: Vec<String>,
    state: State,
    open_tag: Scanner,
    /// The call so far, or what could be the start of a bare one.
    body: String,
    /// Whitespace and `;` after a call belong to the call.
    after_call: bool,
}

enum State {
    Outside,
    Inside(Nesting),
    /// No call can follow.
    Prose,
}

impl Calls {
    pub fn new(style: CallStyle, tools: Vec<String>) -> Self {
        Self {
            bare: style == CallStyle::Bare,
            state: if tools.is_empty() {
                State::Prose
            } else {
                State::Outside
            },
            tools,
            open_tag: Scanner::new(["\n<tool_call>", "<tool_call>"]),
            body: String::new(),
            after_call: false,
        }
    }

    pub fn push(&mut self, text: &str) -> Vec<Piece> {
        if matches!(self.state, State::Prose) {
            return vec![Piece::Text(text.into())];
        }
        text.chars().flat_map(|c| self.step(c)).collect()
    }

    fn step(&mut self, c: char) -> Option<Piece> {
        self.after_call &= c.is_whitespace() || (self.bare && c == ';');
        match &mut self.state {
            _ if self.after_call => None,
            State::Prose => Some(Piece::Text(c.into())),
            State::Outside if self.bare => self.await_bare_start(c),
            State::Outside => {
                let (text, opened) = self.open_tag.push(c.encode_utf8(&mut [0; 4]));
                if opened.is_some() {
                    self.state = State::Inside(Nesting::default());
                }
                Some(Piece::Text(text))
            }
            State::Inside(nesting) => {
                nesting.push(c);
                self.body.push(c);
                let closed = if self.bare {
                    nesting.depth == 0
                } else {
                    self.body.ends_with(CLOSE_TAG)
                };
                (closed && !nesting.in_string).then(|| self.close(false))
            }
        }
    }

    fn await_bare_start(&mut self, c: char) -> Option<Piece> {
        self.body.push(c);
        let squeezed: String = self.body.split_whitespace().collect();
        let json = squeezed.strip_prefix(PYTHON_TAG).unwrap_or(&squeezed);
        let possible =
            PYTHON_TAG.starts_with(&squeezed) || BARE_STARTS.iter().any(|s| s.starts_with(json));
        if BARE_STARTS.contains(&json) {
            self.state = State::Inside(Nesting {
                depth: 1,
                ..Nesting::default()
            });
        } else if !possible || self.body.len() > LONGEST_BARE_START {
            self.state = State::Prose;
            return Some(Piece::Text(
                take(&mut self.body).replacen(PYTHON_TAG, "", 1),
            ));
        }
        None
    }

    fn close(&mut self, capped: bool) -> Piece {
        let body = take(&mut self.body);
        let raw = body.strip_suffix(CLOSE_TAG).unwrap_or(&body).trim();
        let raw = raw.strip_prefix(PYTHON_TAG).unwrap_or(raw).trim();
        let json = serde_json::from_str(raw);
        // An answer that happens to be JSON with a name in it is no call.
        if self.bare && json.as_ref().is_ok_and(|json| !self.is_meant_as_call(json)) {
            self.state = State::Prose;
            return Piece::Text(body.replacen(PYTHON_TAG, "", 1));
        }
        (self.state, self.after_call) = (State::Outside, true);
        let call = json.map_err(|error| match error.is_eof() {
            true => "it is cut off".into(),
            false => format!("it is not valid JSON: {error}"),
        });
        Piece::Call(call.and_then(|json| self.read(&json)).map_err(|reason| {
            Error::MalformedToolCall {
                raw: raw.into(),
                reason,
                capped,
                partial: String::new(),
            }
        }))
    }

    fn is_meant_as_call(&self, json: &Value) -> bool {
        ["parameters", "arguments", "function"]
            .iter()
            .any(|key| json.get(key).is_some())
            || self.tools.iter().any(|tool| json["name"] == **tool)
    }

    fn read(&self, json: &Value) -> Result<ToolCall, String> {
        let call = json
            .get("function")
            .filter(|inner| inner.is_object())
            .unwrap_or(json);
        let name = call["name"]
            .as_str()
            .or(call["function"].as_str())
            .ok_or("it has no name")?;
        if !self.tools.iter().any(|tool| tool == name) {
            return Err(format!(
                "there is no tool named {name:?}, only {}",
                self.tools.join(", ")
            ));
        }
        let arguments = match call.get("arguments").or(call.get("parameters")) {
            Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_default(),
            Some(Value::Null) => json!({}),
            Some(arguments) => arguments.clone(),
            // Arguments that were put under another key must not pass for none.
            None if call.as_object().is_some_and(|all| {
                all.keys()
                    .all(|key| ["name", "type", "function", "id"].contains(&&**key))
            }) =>
            {
                json!({})
            }
            None => Value::Null,
        };
        if !arguments.is_object() {
            return Err("its arguments are not a JSON object".into());
        }
        Ok(ToolCall::new(
            format!("call_{:016x}", RandomState::new().hash_one(name)),
            name,
            arguments,
        ))
    }

    /// Gives up what was held back. An open call is judged as it stands, since it may lack only its
    /// closing tag. A cancel drops it, and after a fault (`None`) it is part of the text so far.
    pub fn flush(&mut self, finish: Option<Finish>, end_markers: &[String]) -> Piece {
        if !matches!(self.state, State::Inside(_)) {
            return Piece::Text(self.open_tag.flush() + &take(&mut self.body));
        }
        if let Some(body) = end_markers
            .iter()
            .find_map(|marker| self.body.strip_suffix(marker))
        {
            self.body.truncate(body.len());
        }
        match finish {
            Some(Finish::Cancelled) => Piece::Text(String::new()),
            Some(finish) => self.close(finish == Finish::Length),
            None => Piece::Text(take(&mut self.body)),
        }
    }
}
