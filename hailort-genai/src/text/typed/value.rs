//! An answer that is JSON, and fits a schema.

use serde_json::Value;

use super::choice::Choice;
use super::describe::describe;
use super::pick::Pick;
use super::{Draft, Goal, TRIES, malformed_answer, reply_of, start};
use crate::json::{self, CUT_OFF, Shape, Validator};
use crate::{Error, Finish, Reply, Result};

pub(super) struct JsonValue<'a> {
    shape: Shape<'a>,
    validator: Validator,
    /// The start of a try that asks for JSON. It is empty during a pick.
    start: String,
    step: Step,
}

/// What the next try asks for.
enum Step {
    Whole,
    /// The rest of an answer, after a start that has the model's earlier fields.
    Rest,
    /// One field of an answer that is otherwise right.
    Pick(Pick),
}

impl<'a> JsonValue<'a> {
    pub fn new(schema: &'a Value) -> Result<Self> {
        let shape = Shape::of(schema);
        Ok(Self {
            validator: Validator::new(schema).map_err(Error::invalid)?,
            start: start::common(&shape),
            step: Step::Whole,
            shape,
        })
    }

    /// Whether the draft was begun as JSON.
    fn follows_start(&self, draft: Draft<'_>) -> bool {
        draft.has_start() && !self.start.is_empty()
    }

    /// The text in which to look for the value. That is the model's own if it ignored the start.
    fn text<'t>(&self, draft: Draft<'t>) -> &'t str {
        let own = draft.own.trim_start();
        let word = own.split(|c: char| !c.is_alphabetic()).next().unwrap_or("");
        let is_literal = ["true", "false", "null", "True", "False", "None"].contains(&word);
        // A bare word with more fields after it is a value or a key that lacks its quotes.
        let lead = own.split(['{', '[']).next().unwrap_or("");
        let is_bare_key = self.start == "{" && own[word.len()..].starts_with(':');
        let goes_on = match own.chars().next() {
            Some(bracket @ ('{' | '[')) => !self.start.starts_with(bracket),
            None | Some('"' | '\'' | '-' | '0'..='9' | '}' | ']') => true,
            Some('`' | '<') => false,
            Some(_) => is_literal || is_bare_key || lead.contains("\":"),
        };
        match goes_on && self.follows_start(draft) {
            true => draft.whole,
            false if own.starts_with(['{', '[', '"']) => draft.own,
            false => draft.after_thought(),
        }
    }

    /// The first object or list that could be the answer, or the error if that is cut off.
    fn first_bracketed<'t>(&self, text: &'t str) -> Option<Result<&'t str, String>> {
        // With its start, a value is the whole text, however much it looks like prose.
        if !self.start.is_empty() && text.starts_with(&self.start) {
            let len = json::extent(text).ok_or_else(|| CUT_OFF.into());
            return Some(len.map(|len| &text[..len]));
        }
        json::values(text).find(|value| match value {
            Ok(list) if list.starts_with('[') => {
                self.shape.allows("array") && (json::is_data(list) || list[1..].trim() == "]")
            }
            Ok(object) => json::is_data(object) || json::parse_lenient(object).is_ok(),
            Err(_) => true,
        })
    }

    /// Whether the text's brackets count, as those inside a string do not.
    fn takes_brackets(&self, text: &str) -> bool {
        !(self.shape.allows("string") && text.trim_start().starts_with('"'))
    }

    fn read(&self, text: &str, finish: Finish) -> Result<Value, String> {
        let bracketed = self
            .first_bracketed(text)
            .filter(|_| self.takes_brackets(text));
        match bracketed {
            Some(value) => json::parse_lenient(value?),
            None => self.read_scalar(text, finish),
        }
    }

    /// Reads a value that was begun as the field "answer", whether or not the model closed that object.
    fn read_wrapped(&self, draft: Draft<'_>, finish: Finish) -> Result<Value, String> {
        let text = match self.follows_start(draft) {
            true => draft.whole,
            false => draft.own,
        };
        match json::extent(text).filter(|_| text.starts_with(start::SCALAR)) {
            Some(len) => Ok(json::parse_lenient(&text[..len])?["answer"].take()),
            None => self.read_scalar(draft.after_thought(), finish),
        }
    }

    /// The repaired value of a draft, and the text that it was read from.
    fn value<'t>(&self, draft: Draft<'t>, finish: Finish) -> (&'t str, Result<Value, String>) {
        if let Step::Pick(pick) = &self.step {
            if let Some(mended) = pick.mended(draft, finish) {
                return (draft.own, Ok(mended));
            }
            if !self.shape.is_scalar() && !draft.own.contains('{') {
                return (draft.own, Err(pick.refusal()));
            }
        }
        let (text, mut value) = if self.shape.is_scalar() {
            (draft.own, self.read_wrapped(draft, finish))
        } else {
            let text = self.text(draft);
            (text, self.read(text, finish))
        };
        if let Ok(value) = &mut value {
            json::convert_types(value, &self.shape);
            json::tidy(value, &self.shape);
        }
        (text, value)
    }

    /// A value with no brackets has nothing to close it, so it must be the whole of a whole reply.
    fn read_scalar(&self, text: &str, finish: Finish) -> Result<Value, String> {
        if finish != Finish::End {
            return Err(CUT_OFF.into());
        }
        let text = text.trim();
        let text = text.strip_prefix("```json").unwrap_or(text);
        let text = text.trim_matches('`').trim();
        if let Ok(value) = json::parse_lenient(text.strip_suffix('.').unwrap_or(text)) {
            return Ok(value);
        }
        let listed = self.shape.constants().unwrap_or_default();
        match Choice::new(listed.into_iter().filter_map(Value::as_str)).find(text, true) {
            Some(choice) => Ok(choice.into()),
            None => Err("it is not the JSON that was asked for".into()),
        }
    }

    /// The step that could make an answer fit without asking for all of it again, and its start.
    fn step_from(&self, answer: &Value, may_pick: bool) -> Option<(Step, String)> {
        let wrong_places = self.validator.wrong_places(answer);
        if wrong_places.is_empty() {
            let start = start::resumed(answer, &self.shape)?;
            return (start.len() > self.start.len()).then_some((Step::Rest, start));
        }
        if !may_pick {
            return None;
        }
        let pick_at = |place: &String| Pick::new(answer, &self.shape, place);
        let (first, others) = wrong_places.split_first()?;
        let is_enough = others.iter().all(|place| pick_at(place).is_some());
        let pick = pick_at(first).filter(|_| is_enough)?;
        Some((Step::Pick(pick), String::new()))
    }
}

impl Goal for JsonValue<'_> {
    fn instruction(&self) -> String {
        match &self.step {
            Step::Pick(pick) => pick.instruction(),
            Step::Whole | Step::Rest => describe(&self.shape),
        }
    }

    fn start(&self) -> String {
        match &self.step {
            Step::Pick(pick) => pick.start(),
            Step::Whole | Step::Rest => self.start.clone(),
        }
    }

    fn asks_for_part(&self) -> bool {
        !matches!(self.step, Step::Whole)
    }

    fn is_complete(&self, draft: Draft<'_>) -> bool {
        match &self.step {
            // A model that is asked for one field may write the whole answer again instead.
            Step::Pick(pick) if !draft.own.contains('{') => pick.is_complete(draft),
            _ if self.shape.is_scalar() => {
                self.follows_start(draft) && json::extent(draft.whole).is_some()
            }
            _ => {
                let text = self.text(draft);
                self.takes_brackets(text) && matches!(self.first_bracketed(text), Some(Ok(_)))
            }
        }
    }

    fn judge(&self, draft: Draft<'_>, finish: Finish) -> Result<Reply> {
        let (text, value) = self.value(draft, finish);
        match value.and_then(|value| self.validator.check(&value).map(|()| value)) {
            Ok(value) => Ok(reply_of(value.to_string())),
            Err(reason) => Err(malformed_answer(text, reason, finish)),
        }
    }

    /// Small models make the same slip when they are asked again. So an answer that only lacks keys
    /// is resumed, and in the last try, a wrong field is picked from its listed values.
    fn prepare_next(&mut self, refused: Draft<'_>, finish: Finish, number: usize) -> bool {
        let may_go_on = match &self.step {
            // The last try may be the first to give an answer that can be mended.
            Step::Whole => number == TRIES,
            Step::Rest => true,
            Step::Pick(pick) => pick.mended(refused, finish).is_some(),
        };
        let answer = self.value(refused, finish).1.ok();
        let next = answer.and_then(|answer| self.step_from(&answer, number + 1 >= TRIES));
        let goes_on = may_go_on && next.is_some();
        (self.step, self.start) = next.unwrap_or_else(|| (Step::Whole, start::common(&self.shape)));
        goes_on
    }
}
