//! A schema in prose. Small models that are shown JSON Schema itself mostly copy it back.

use serde_json::Value;

use crate::json::Shape;
use crate::json::shape::{constants, is_required, types};

/// Keywords that limit a value, with the words before and after their figure.
const LIMITS: [(&str, &str, &str); 11] = [
    ("minimum", "at least ", ""),
    ("exclusiveMinimum", "above ", ""),
    ("maximum", "at most ", ""),
    ("exclusiveMaximum", "below ", ""),
    ("multipleOf", "a multiple of ", ""),
    ("minLength", "at least ", " characters"),
    ("maxLength", "at most ", " characters"),
    ("minItems", "at least ", " items"),
    ("maxItems", "at most ", " items"),
    ("pattern", "matching ", ""),
    ("minProperties", "at least ", " keys"),
];

/// With `$ref`s, a small schema can have a huge description. No context holds this many bytes, so
/// a description that is stopped here is refused as too long a prompt.
const MAX_BYTES: usize = 256 << 10;

pub(super) fn describe(shape: &Shape<'_>) -> String {
    let mut writer = Writer::default();
    let kind = writer.kind(shape, 0);
    let about = shape
        .description
        .map(|text| format!("{}\n", one_line(text)));
    let end = if writer.lines.is_empty() { "." } else { ":" };
    format!(
        "{}Answer in JSON only, as {kind}{end}{}",
        about.unwrap_or_default(),
        writer.lines
    )
}

#[derive(Default)]
struct Writer<'a> {
    /// One line for each field, indented by its depth.
    lines: String,
    /// The objects and lists whose descriptions are in progress, to notice a recursive type.
    open: Vec<&'a Value>,
    /// How many bytes have been copied from the schema.
    copied: usize,
}

impl<'a> Writer<'a> {
    /// Names what may stand at a place, and adds the lines of its fields.
    fn kind(&mut self, shape: &Shape<'a>, depth: usize) -> String {
        if shape.forms.is_empty() || self.copied > MAX_BYTES {
            return "any value".into();
        }
        if let Some(words) = plain_words(shape) {
            return self.copy(format!("a string, which is {}", alternatives(words)));
        }
        let mut kinds = Vec::new();
        for form in &shape.forms {
            match constants(form) {
                Some(values) => kinds.extend(values.iter().map(|value| self.copy(value))),
                None if self.open.iter().any(|open| std::ptr::eq(*open, *form)) => {
                    kinds.push("one more of the same form".into());
                }
                None => {
                    self.open.push(form);
                    for name in types(form) {
                        kinds.push(self.form(shape, form, name, depth));
                    }
                    self.open.pop();
                }
            }
        }
        kinds.dedup();
        // A model invents a value unless it is told what null is for.
        if let [_, .., last] = &mut kinds[..] {
            if last == "null" {
                *last += " if it is not given";
            }
        }
        alternatives(kinds)
    }

    fn copy(&mut self, text: impl ToString) -> String {
        let text = text.to_string();
        self.copied += text.len();
        text
    }

    fn form(&mut self, shape: &Shape<'a>, form: &'a Value, name: &str, depth: usize) -> String {
        let kind = match name {
            "object" => self.object(shape, form, depth),
            "array" => self.list(shape, form, depth),
            "string" => self.copy(string_kind(form)),
            "integer" => "an integer".into(),
            "number" => "a number".into(),
            "boolean" => return "true or false".into(),
            other => return other.into(),
        };
        let is_said = |keyword: &str| keyword.ends_with("Items") && fixed_len(form).is_some();
        let limits = LIMITS.iter().filter(|(keyword, ..)| !is_said(keyword));
        let limits = limits.filter_map(|(keyword, before, after)| {
            Some(format!("{before}{}{after}", self.copy(form.get(keyword)?)))
        });
        let mut limits: Vec<_> = limits.collect();
        if form["uniqueItems"] == true {
            limits.push("no item twice".into());
        }
        match limits.is_empty() {
            true => kind,
            false => format!("{kind} ({})", limits.join(", ")),
        }
    }

    fn object(&mut self, shape: &Shape<'a>, form: &'a Value, depth: usize) -> String {
        let Some(fields) = form["properties"].as_object().filter(|f| !f.is_empty()) else {
            return match form.get("additionalProperties").filter(|v| v.is_object()) {
                Some(values) => {
                    let kind = self.kind(&shape.at(values), depth);
                    format!("an object in which each value is {kind}")
                }
                None => "an object".into(),
            };
        };
        let indent = "  ".repeat(depth);
        let variants = shape.forms.iter().filter(|f| f["properties"].is_object());
        if variants.count() > 1 {
            self.lines += &format!("\n{indent}One group of keys:");
        }
        for (name, schema) in fields {
            let field = shape.at(schema);
            // The field's own line comes before the lines of its parts.
            let before = std::mem::take(&mut self.lines);
            let kind = self.kind(&field, depth + 1);
            let parts = std::mem::replace(&mut self.lines, before);
            let key = self.copy(Value::from(name.as_str()));
            self.lines += &format!("\n{indent}- {key}: {kind}");
            if !is_required(form, name) {
                self.lines += ", optional";
            }
            if let Some(description) = field.description {
                let description = self.copy(one_line(description));
                self.lines += &format!(". {description}");
            }
            self.lines += &parts;
        }
        "an object with these keys".into()
    }

    fn list(&mut self, shape: &Shape<'a>, form: &'a Value, depth: usize) -> String {
        if let Some(items) = form["prefixItems"].as_array().or(form["items"].as_array()) {
            let kinds: Vec<_> = items
                .iter()
                .map(|i| self.kind(&shape.at(i), depth))
                .collect();
            return format!("a list of {}", kinds.join(", then "));
        }
        let list = match fixed_len(form) {
            Some(len) => format!("a list of {len} items"),
            None => "a list".into(),
        };
        match form.get("items").filter(|items| items.is_object()) {
            Some(items) => format!("{list}, each item {}", self.kind(&shape.at(items), depth)),
            None => list,
        }
    }
}

/// The number of items, if a list must have exactly so many.
fn fixed_len(form: &Value) -> Option<u64> {
    let least = form["minItems"].as_u64()?;
    (form["maxItems"] == least).then_some(least)
}

/// The listed strings of a place, if they are clear with no quotes. A model that sees a row of
/// quoted strings after a key tends to copy the whole row.
fn plain_words(shape: &Shape<'_>) -> Option<Vec<String>> {
    let is_word =
        |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
    let values = shape.constants()?.into_iter();
    values
        .map(|value| value.as_str().filter(is_word).map(String::from))
        .collect()
}

fn string_kind(form: &Value) -> String {
    match form["format"].as_str() {
        Some("date") => "a date string, YYYY-MM-DD".into(),
        Some("time") => "a time string, HH:MM:SSZ".into(),
        Some("date-time") => "a time string, YYYY-MM-DDTHH:MM:SSZ".into(),
        Some(format) => format!("a string in {format} format"),
        None => "a string".into(),
    }
}

fn alternatives(mut kinds: Vec<String>) -> String {
    let last = kinds.pop().unwrap_or_default();
    match kinds.is_empty() {
        true => last,
        false => format!("{} or {last}", kinds.join(", ")),
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
