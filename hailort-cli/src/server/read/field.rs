//! A JSON value that knows where it is in the request, so that each error can name its field.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::json::{self, Document};
use crate::server::error::{ApiError, Result, excerpt};

/// A key that is absent and one that is `null` are the same.
pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
    document: &'a Document,
}

impl<'a> Field<'a> {
    pub fn root(document: &'a Document) -> Self {
        Self {
            value: &document.root,
            path: String::new(),
            document,
        }
    }

    /// A key of this object. If the object is unset, so are its keys.
    pub fn get(&self, key: &str) -> Result<Self> {
        if !self.value.is_object() && !self.value.is_null() {
            return Err(self.expected("an object"));
        }
        debug_assert!(
            !self.path.is_empty() || json::is_kept(key),
            "{key} is skipped when a body is parsed"
        );
        let dot = if self.path.is_empty() { "" } else { "." };
        Ok(Self {
            value: &self.value[key],
            path: format!("{}{dot}{key}", self.path),
            document: self.document,
        })
    }

    /// Reads each item of this list. An unset list has none.
    pub fn each<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<Vec<T>> {
        let item = |(index, value)| {
            let path = format!("{}[{index}]", self.path);
            read(&Self {
                value,
                path,
                document: self.document,
            })
        };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.iter().enumerate().map(item).collect(),
            _ => Err(self.expected("a list")),
        }
    }

    pub fn optional<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        (!self.value.is_null()).then(|| read(self)).transpose()
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    /// A string, which is empty if it is unset.
    pub fn text_or_empty(&self) -> Result<&'a str> {
        Ok(self.optional(Self::text)?.unwrap_or_default())
    }

    /// A JSON object that is written in a string. An empty string is an empty object.
    pub fn object_in_text(&self) -> Result<Value> {
        let text = self.text()?.trim();
        if text.is_empty() {
            return Ok(Map::new().into());
        }
        let object = self.document.parse_inner(text)?.filter(Value::is_object);
        object.ok_or_else(|| self.expected("a JSON object, written as a string"))
    }

    pub fn flag(&self) -> Result<bool> {
        self.value
            .as_bool()
            .ok_or_else(|| self.expected("true or false"))
    }

    pub fn flag_or(&self, default: bool) -> Result<bool> {
        Ok(self.optional(Self::flag)?.unwrap_or(default))
    }

    pub fn number(&self, range: RangeInclusive<f64>) -> Result<f32> {
        let (low, high) = (range.start(), range.end());
        let number = self.value.as_f64().filter(|number| range.contains(number));
        let number = number.map(|number| number as f32);
        number.ok_or_else(|| self.expected(format!("a number from {low} to {high}")))
    }

    /// A whole number from 1 up.
    pub fn count<T: TryFrom<u64>>(&self) -> Result<T> {
        let count = self.value.as_u64().filter(|count| *count > 0);
        let count = count.ok_or_else(|| self.expected("an integer of 1 or more"))?;
        T::try_from(count).map_err(|_| self.invalid(format!("{count} is too large")))
    }

    /// Refuses an option that it would be wrong to ignore, unless it is unset or has the value
    /// that asks for nothing.
    pub fn refuse_unless(&self, neutral: &Value, reason: &str) -> Result<()> {
        let same_number = neutral.is_number() && self.value.as_f64() == neutral.as_f64();
        if self.value.is_null() || self.value == neutral || same_number {
            return Ok(());
        }
        Err(self.unsupported(format!("{reason}. Leave it out, or set it to {neutral}")))
    }

    pub fn expected(&self, what: impl Display) -> ApiError {
        let found = match self.value {
            Value::Null => "missing".into(),
            Value::Array(_) => "a list".into(),
            Value::Object(_) => "an object".into(),
            Value::String(text) => format!("{:?}", excerpt(text)),
            other => other.to_string(),
        };
        self.invalid(format!("it must be {what}, but it is {found}"))
    }

    pub fn invalid(&self, reason: impl Display) -> ApiError {
        ApiError::invalid(&self.path, reason)
    }

    pub fn unsupported(&self, reason: impl Display) -> ApiError {
        ApiError::unsupported(&self.path, reason)
    }
}
