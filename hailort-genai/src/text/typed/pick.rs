//! Asking for one field of an answer by itself, as a choice.
//!
//! A small model that cannot put a listed value or a boolean into JSON can usually still pick one.

use serde_json::{Value, json};

use super::choice::Choice;
use super::{Draft, Goal};
use crate::Finish;
use crate::json::Shape;

pub(super) struct Pick {
    /// The model's answer, in which this field is wrong.
    answer: Value,
    /// The field's JSON pointer.
    place: String,
    /// It names the field, unless that is the whole answer.
    pub question: String,
    /// What the model may say, and the value that each of those stands for.
    options: Vec<(String, Value)>,
}

impl Pick {
    /// Gives `None` unless the place can hold only listed values, and is in no list: an item of a
    /// list has no name by which to ask for it.
    pub fn new(answer: &Value, shape: &Shape<'_>, place: &str) -> Option<Self> {
        let (mut value, mut shape, mut name) = (answer, shape.clone(), None);
        for part in place.split('/').skip(1) {
            let key = part.replace("~1", "/").replace("~0", "~");
            value = value.as_object()?.get(&key)?;
            shape = shape.field(&key);
            name = Some(json!(key));
        }
        let is_boolean = shape.is_only("boolean") && shape.constants().is_none();
        let options = match is_boolean {
            true => vec![("yes".into(), true.into()), ("no".into(), false.into())],
            false => listed_options(&shape)?,
        };
        let question = match name {
            Some(name) if is_boolean => format!("Is {name} true?"),
            Some(name) => format!("What is {name}?"),
            None => String::new(),
        };
        let about = shape.description.map(|text| format!("{}\n", text.trim()));
        Some(Self {
            answer: answer.clone(),
            place: place.into(),
            question: (about.unwrap_or_default() + &question).trim_end().into(),
            options,
        })
    }

    pub fn instruction(&self) -> String {
        self.choice().instruction()
    }

    pub fn start(&self) -> String {
        self.choice().start()
    }

    pub fn is_complete(&self, draft: Draft<'_>, latest: &str) -> bool {
        self.choice().is_complete(draft, latest)
    }

    /// The answer with the value that the model has picked, if it has picked one.
    pub fn repaired(&self, draft: Draft<'_>, finish: Finish) -> Option<Value> {
        let picked = self.choice().judge(draft, finish).ok()?.text;
        let (_, value) = self.options.iter().find(|(label, _)| *label == picked)?;
        let mut answer = self.answer.clone();
        *answer.pointer_mut(&self.place)? = value.clone();
        Some(answer)
    }

    /// Why the answer is still wrong, if the model has picked nothing.
    pub fn refusal(&self) -> String {
        let path = self.place.trim_start_matches('/');
        format!("in {path}, it is not one of the allowed values")
    }

    fn choice(&self) -> Choice<'_> {
        Choice::new(self.options.iter().map(|(label, _)| label))
    }
}

fn listed_options(shape: &Shape<'_>) -> Option<Vec<(String, Value)>> {
    let option = |value: &Value| {
        let label = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        // Any text starts with a blank label, so the model could not be said to have picked it.
        (!label.trim().is_empty()).then(|| (label, value.clone()))
    };
    shape.constants()?.into_iter().map(option).collect()
}
