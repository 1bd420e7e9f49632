//! Reading a value that a model wrote as calls of the tools that it was offered.

use std::hash::{BuildHasher, RandomState};

use serde_json::{Map, Value, json};

use crate::json::{self, Shape, Validator};
use crate::{Request, Tool, ToolCall};

const NAME_KEYS: [&str; 5] = ["name", "function_name", "function", "tool_name", "tool"];
const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "params"];
/// Keys under which a whole call, or a list of calls, may stand.
const WRAPPER_KEYS: [&str; 4] = ["function", "function_call", "tool_call", "tool_calls"];
const LABEL_KEYS: [&str; 2] = ["type", "id"];

/// How sure it is that a value was meant as a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    /// It has a call's tag beside it.
    Tagged,
    /// It is bare JSON, from a model that is trained to write its calls so.
    Native,
    /// Only its content can tell.
    Weak,
}

/// What a value turned out to be.
pub(super) enum Reading {
    Call(ToolCall),
    /// It was meant as a call, and cannot be used for this reason.
    Broken(String),
    Answer,
}

pub(super) struct Toolbox {
    tools: Vec<Tool>,
    /// The tools whose calls must fit their schemas.
    strict: Vec<String>,
}

/// The keys that a call can have.
pub(super) fn call_keys() -> impl Iterator<Item = &'static str> {
    let groups: [&[&str]; 4] = [&NAME_KEYS, &ARGUMENT_KEYS, &WRAPPER_KEYS, &LABEL_KEYS];
    groups.into_iter().flatten().copied()
}

impl Toolbox {
    pub fn new(request: &Request) -> Self {
        Self {
            tools: request.chat.tools.clone(),
            strict: request.typed.strict_tools.clone(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.name.as_str())
    }

    /// Whether the text has a tool's name in quotes.
    pub fn is_named_in(&self, text: &str) -> bool {
        self.names().any(|name| has_quoted(text, name))
    }

    /// Reads a call or a list of calls, in JSON or in Python.
    pub fn read(&self, text: &str, evidence: Evidence) -> Vec<Reading> {
        let content = text.strip_prefix('[').unwrap_or(text).trim_start();
        if !content.starts_with(['{', '[']) && content.contains('(') {
            return self.read_python(text, evidence);
        }
        match json::parse_lenient(text) {
            Ok(value) => self.read_json(&value, evidence),
            Err(reason) => {
                let has_arguments = ARGUMENT_KEYS.iter().any(|key| has_quoted(text, key));
                let has_name = NAME_KEYS.iter().any(|key| has_quoted(text, key));
                let is_meant = match evidence {
                    Evidence::Tagged => true,
                    Evidence::Native => self.is_named_in(text) || (has_name && has_arguments),
                    Evidence::Weak => self.is_named_in(text) && !has_quoted(text, "description"),
                };
                vec![broken_if(is_meant, reason)]
            }
        }
    }

    fn read_json(&self, value: &Value, evidence: Evidence) -> Vec<Reading> {
        let is_tagged = evidence == Evidence::Tagged;
        let fields = match value {
            Value::Object(fields) => fields,
            Value::Array(calls) if !calls.is_empty() => {
                // No model is trained to write a bare list, so it may well be an answer.
                let evidence = if is_tagged { evidence } else { Evidence::Weak };
                let readings = calls.iter().flat_map(|call| self.read_json(call, evidence));
                return readings.collect();
            }
            _ => return vec![broken_if(is_tagged, "it is not a JSON object")],
        };
        let is_call_key = |key: &String| call_keys().any(|known| known == key);
        if evidence == Evidence::Weak && !fields.keys().all(is_call_key) {
            return vec![Reading::Answer];
        }
        if self.tools.iter().any(|tool| json!(tool) == *value) {
            return vec![definition(evidence)];
        }
        let mut wrapped = WRAPPER_KEYS.iter().filter_map(|key| fields.get(*key));
        match wrapped.find(|inner| inner.is_object() || inner.is_array()) {
            Some(inner) => self.read_json(inner, evidence),
            None => vec![self.read_object(fields, evidence)],
        }
    }

    fn read_object(&self, fields: &Map<String, Value>, evidence: Evidence) -> Reading {
        let is_tagged = evidence == Evidence::Tagged;
        let Some(name) = NAME_KEYS.iter().find_map(|key| fields.get(*key)?.as_str()) else {
            return broken_if(is_tagged, "it has no name");
        };
        let given: Vec<_> = ARGUMENT_KEYS
            .iter()
            .filter_map(|key| fields.get(*key))
            .collect();
        let Some(tool) = self.find(name) else {
            let is_meant = is_tagged || (evidence == Evidence::Native && !given.is_empty());
            return broken_if(is_meant, self.no_such_tool(name));
        };
        let has_usual_name_key = fields.contains_key("name") || fields.contains_key("function");
        let arguments = match given[..] {
            // A name alone may be the answer to "Which tool?".
            [] if evidence == Evidence::Weak => return Reading::Answer,
            [] if !is_tagged && !has_usual_name_key => return Reading::Answer,
            [] if fields.contains_key("description") => return definition(evidence),
            // Arguments that were put under another key must not pass for none.
            [] if fields.keys().any(|key| call_keys().all(|k| k != key)) => Value::Null,
            [] if !is_tagged && has_required_arguments(tool) => return Reading::Answer,
            [] | [Value::Null] => json!({}),
            [Value::String(text)] => json::parse_lenient(text).unwrap_or_default(),
            [arguments] => arguments.clone(),
            _ => return Reading::Broken("it has more than one set of arguments".into()),
        };
        let is_described = fields.contains_key("description") && !fields.contains_key("arguments");
        if is_schema(&arguments, tool) || (is_described && arguments == json!({})) {
            return definition(evidence);
        }
        self.call(tool, arguments)
    }

    /// Reads `name(key=value)`, or a list of those.
    fn read_python(&self, text: &str, evidence: Evidence) -> Vec<Reading> {
        // With no list and no tag around it, it may be a signature or a line of code.
        let is_meant = evidence == Evidence::Tagged || text.starts_with('[');
        let mut readings = Vec::new();
        let mut rest = text.strip_prefix('[').unwrap_or(text);
        loop {
            match self.read_python_call(rest) {
                Ok((reading, after)) => {
                    readings.push(reading);
                    rest = after.trim_start();
                }
                Err(reason) => return vec![broken_if(is_meant, reason)],
            }
            rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
            if rest == if text.starts_with('[') { "]" } else { "" } {
                return readings;
            }
        }
    }

    /// Gives the call with which the text starts, and the text after it.
    fn read_python_call<'a>(&self, text: &'a str) -> Result<(Reading, &'a str), String> {
        let (name, rest) = text.split_at(text.find('(').ok_or(json::CUT_OFF)?);
        let name = name.trim();
        let tool = self.find(name).ok_or_else(|| self.no_such_tool(name))?;
        let (bracketed, after) = rest.split_at(json::extent(rest).ok_or(json::CUT_OFF)?);
        let keywords = bracketed[1..].strip_suffix(')').ok_or(json::CUT_OFF)?;
        if keywords.trim().is_empty() && has_required_arguments(tool) {
            return Err("it has no arguments".into());
        }
        Ok((self.call(tool, json::parse_keywords(keywords)?), after))
    }

    fn call(&self, tool: &Tool, mut arguments: Value) -> Reading {
        if !arguments.is_object() {
            return Reading::Broken("its arguments are not a JSON object".into());
        }
        let shape = Shape::of(&tool.parameters);
        json::convert_types(&mut arguments, &shape);
        if self.strict.contains(&tool.name) && !tool.parameters.is_null() {
            json::tidy(&mut arguments, &shape);
            let checked = Validator::new(&tool.parameters).and_then(|v| v.check(&arguments));
            if let Err(reason) = checked {
                return Reading::Broken(reason);
            }
        }
        let id = format!("call_{:016x}", RandomState::new().hash_one(&tool.name));
        Reading::Call(ToolCall::new(id, &tool.name, arguments))
    }

    fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    fn no_such_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.names().collect();
        format!("there is no tool named {name:?}, only {}", names.join(", "))
    }
}

fn broken_if(is_meant_as_call: bool, reason: impl Into<String>) -> Reading {
    match is_meant_as_call {
        true => Reading::Broken(reason.into()),
        false => Reading::Answer,
    }
}

fn definition(evidence: Evidence) -> Reading {
    let reason = "it is the tool's definition, and not a call";
    broken_if(evidence == Evidence::Tagged, reason)
}

fn has_quoted(text: &str, word: &str) -> bool {
    text.contains(&format!("\"{word}\"")) || text.contains(&format!("'{word}'"))
}

fn has_required_arguments(tool: &Tool) -> bool {
    tool.parameters["required"].get(0).is_some()
}

/// Whether the "arguments" are the tool's schema, or a part of it, copied from the prompt.
fn is_schema(arguments: &Value, tool: &Tool) -> bool {
    let Some(fields) = arguments.as_object().filter(|fields| !fields.is_empty()) else {
        return false;
    };
    let declared = &tool.parameters["properties"];
    let is_keyword = |key: &str| declared.get(key).is_none();
    let shape = Shape::of(&tool.parameters);
    let describes_field = |(name, value): (&String, &Value)| {
        let field = shape.field(name);
        let kind = value["type"].as_str();
        let is_copy = *value == declared[name] && field.field("type").forms.is_empty();
        kind.is_some_and(|kind| field.allows(kind) && (is_copy || !field.allows("object")))
    };
    *arguments == tool.parameters
        || (arguments["properties"].is_object() && is_keyword("properties"))
        || (arguments["type"] == "object" && is_keyword("type"))
        || fields.iter().any(describes_field)
}
