//! An answer that is JSON, and fits a schema.

use serde_json::{Value, json};

use super::choice::Choice;
use super::describe::describe;
use super::{Draft, Goal, malformed_answer, reply_of};
use crate::json::{self, CUT_OFF, Shape, Validator, shape};
use crate::{Error, Finish, Reply, Result};

/// The most objects that the start opens, one inside another.
const DEEPEST_START: usize = 3;
/// A model that is asked for JSON writes an object, so a lone value is begun as a field of one.
const SCALAR_START: &str = r#"{"answer":"#;

pub(super) struct JsonValue<'a> {
    shape: Shape<'a>,
    validator: Validator,
    start: String,
    /// The opening brackets that can go on from the start.
    next_brackets: Vec<char>,
}

impl<'a> JsonValue<'a> {
    pub fn new(schema: &'a Value) -> Result<Self> {
        let shape = Shape::of(schema);
        let (start, next_brackets) = start_of(&shape).unwrap_or_default();
        Ok(Self {
            validator: Validator::new(schema).map_err(Error::invalid)?,
            shape,
            start,
            next_brackets,
        })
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
            Some(bracket @ ('{' | '[')) => self.next_brackets.contains(&bracket),
            None | Some('"' | '\'' | '-' | '0'..='9' | '}' | ']') => true,
            Some('`' | '<') => false,
            Some(_) => is_literal || is_bare_key || lead.contains("\":"),
        };
        match goes_on && draft.has_start() {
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

    /// Reads a value that follows [`SCALAR_START`], whether or not the model closed that object.
    fn read_wrapped(&self, draft: Draft<'_>, finish: Finish) -> Result<Value, String> {
        match json::extent(draft.whole).filter(|_| draft.has_start()) {
            Some(len) => Ok(json::parse_lenient(&draft.whole[..len])?["answer"].take()),
            None => self.read_scalar(draft.after_thought(), finish),
        }
    }

    fn repair_and_check(&self, mut value: Value) -> Result<Value, String> {
        json::convert_types(&mut value, &self.shape);
        json::tidy(&mut value, &self.shape);
        self.validator.check(&value)?;
        Ok(value)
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
}

fn is_scalar(shape: &Shape<'_>) -> bool {
    !shape.allows("object") && !shape.allows("array")
}

/// As much of the value as every answer has, and the brackets that can come next. The value's own
/// bracket is never among them, so a model that writes it has started again.
fn start_of(shape: &Shape<'_>) -> Option<(String, Vec<char>)> {
    if shape.is_only("array") {
        let item = shape.item(0);
        return (!item.allows("array")).then(|| ("[".into(), vec!['{']));
    }
    if is_scalar(shape) {
        return Some((SCALAR_START.into(), Vec::new()));
    }
    if !shape.is_only("object") {
        return None;
    }
    Some(first_key(shape, DEEPEST_START).unwrap_or_else(|| ("{".into(), Vec::new())))
}

/// An object up to its first field's value, if that field is required.
fn first_key(shape: &Shape<'_>, levels: usize) -> Option<(String, Vec<char>)> {
    let [form] = shape.forms[..] else {
        return None;
    };
    let name = form["properties"].as_object()?.keys().next()?;
    // A key that spells a control token would be changed on its way to the model.
    if levels == 0 || !shape::is_required(form, name) || name.contains(['<', '[']) {
        return None;
    }
    let opening = format!("{{{}:", json!(name));
    let field = shape.field(name);
    if !field.allows("object") {
        return Some((opening, vec!['[']));
    }
    let (inner, next) = first_key(&field, levels - 1).filter(|_| field.is_only("object"))?;
    Some((format!("{opening} {inner}"), next))
}

impl Goal for JsonValue<'_> {
    fn instruction(&self) -> String {
        describe(&self.shape)
    }

    fn start(&self) -> String {
        self.start.clone()
    }

    fn is_complete(&self, draft: Draft<'_>) -> bool {
        if is_scalar(&self.shape) {
            return draft.has_start() && json::extent(draft.whole).is_some();
        }
        let text = self.text(draft);
        self.takes_brackets(text) && matches!(self.first_bracketed(text), Some(Ok(_)))
    }

    fn judge(&self, draft: Draft<'_>, finish: Finish) -> Result<Reply> {
        let (text, value) = if is_scalar(&self.shape) {
            (draft.own, self.read_wrapped(draft, finish))
        } else {
            let text = self.text(draft);
            (text, self.read(text, finish))
        };
        match value.and_then(|value| self.repair_and_check(value)) {
            Ok(value) => Ok(reply_of(value.to_string())),
            Err(reason) => Err(malformed_answer(text, reason, finish)),
        }
    }
}
