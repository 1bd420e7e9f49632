//! One turn of a conversation.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Image, Reply, ToolCall};

/// Who a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Standing instructions.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
    /// The result of a tool call.
    Tool,
}

/// A piece of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Tagged", into = "Tagged")]
#[non_exhaustive]
pub enum Part {
    /// Text. The spelling of a control token in it never acts as one.
    Text(String),
    /// A picture.
    Image(Image),
    /// The frames of a video.
    Video(Vec<Image>),
}

/// A part's stored form, which for text is OpenAI's.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tagged {
    Text { text: String },
    Image { image: Image },
    Video { frames: Vec<Image> },
}

impl From<Tagged> for Part {
    fn from(part: Tagged) -> Self {
        match part {
            Tagged::Text { text } => Self::Text(text),
            Tagged::Image { image } => Self::Image(image),
            Tagged::Video { frames } => Self::Video(frames),
        }
    }
}

impl From<Part> for Tagged {
    fn from(part: Part) -> Self {
        match part {
            Part::Text(text) => Self::Text { text },
            Part::Image(image) => Self::Image { image },
            Part::Video(frames) => Self::Video { frames },
        }
    }
}

/// One turn of a conversation. A [`Reply`] converts into the assistant's.
///
/// It also deserializes from OpenAI's form of a message that has no pictures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Loose")]
#[non_exhaustive]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// What it holds, in order.
    pub content: Vec<Part>,
    /// The tools that the assistant called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's result answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

impl Message {
    /// A message of exactly these parts.
    pub fn new(role: Role, content: impl IntoIterator<Item = Part>) -> Self {
        let content = content.into_iter().collect();
        Self {
            role,
            content,
            tool_calls: Vec::new(),
            tool_call_id: None,
        }
    }

    /// Standing instructions.
    pub fn system(text: impl Into<String>) -> Self {
        Self::new(Role::System, [Part::Text(text.into())])
    }

    /// What the person says.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, [Part::Text(text.into())])
    }

    /// What the model said.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, [Part::Text(text.into())])
    }

    /// The result of the call with this [id](ToolCall::id).
    pub fn tool_result(call_id: impl Into<String>, result: impl Into<String>) -> Self {
        Self {
            tool_call_id: Some(call_id.into()),
            ..Self::new(Role::Tool, [Part::Text(result.into())])
        }
    }

    /// Adds a picture after any others and before the closing text, where the models expect it.
    #[must_use]
    pub fn image(mut self, image: impl Into<Image>) -> Self {
        self.attach(Part::Image(image.into()));
        self
    }

    pub(super) fn attach(&mut self, part: Part) {
        let last = self
            .content
            .iter()
            .rposition(|part| !matches!(part, Part::Text(_)));
        self.content.insert(last.map_or(0, |at| at + 1), part);
    }

    /// All of its text parts, joined.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }
}

/// The reasoning is left out, as the models' makers advise for earlier turns.
impl From<Reply> for Message {
    fn from(reply: Reply) -> Self {
        Self {
            tool_calls: reply.tool_calls,
            ..Self::assistant(reply.text)
        }
    }
}

impl From<&Reply> for Message {
    fn from(reply: &Reply) -> Self {
        reply.clone().into()
    }
}

/// A message whose content is a string or a list of parts, or for the assistant, nothing.
#[derive(Deserialize)]
struct Loose {
    role: Role,
    // An untagged enum would hide why a part was refused.
    content: Option<Value>,
    tool_calls: Option<Vec<ToolCall>>,
    tool_call_id: Option<String>,
}

impl TryFrom<Loose> for Message {
    type Error = serde_json::Error;

    fn try_from(loose: Loose) -> Result<Self, Self::Error> {
        let content = match loose.content {
            Some(Value::String(text)) => vec![Part::Text(text)],
            Some(parts) => Vec::deserialize(parts)?,
            None if loose.role == Role::Assistant => Vec::new(),
            None => return Err(serde::de::Error::missing_field("content")),
        };
        let tool_calls = loose.tool_calls.unwrap_or_default();
        Ok(Self {
            role: loose.role,
            content,
            tool_calls,
            tool_call_id: loose.tool_call_id,
        })
    }
}
