//! From OpenAI's request to the library's.

mod field;
mod messages;
mod options;
mod picture;
mod tools;

use hailort_genai::{Chat, Request};
use serde_json::Value;

use self::field::Field;
use crate::answer::Form;
use crate::error::ApiError;
use crate::models::{Model, Models};

type Result<T> = std::result::Result<T, ApiError>;

pub struct Ask {
    pub model: Model,
    pub request: Request,
    pub stream: bool,
    pub form: Form,
}

impl Ask {
    /// Reads a request's body. This blocks.
    pub fn read(bytes: &[u8], models: &Models) -> Result<Self> {
        let bad_json = |message: String| ApiError::new(400, "invalid_json", message);
        let json: Value = serde_json::from_slice(bytes)
            .map_err(|error| bad_json(format!("the body is not valid JSON: {error}")))?;
        if !json.is_object() {
            return Err(bad_json("the body must be a JSON object".into()));
        }
        let body = Field::root(&json);

        let model = models.find(body.get("model")?.optional(Field::text)?)?;
        let mut chat = Chat::from(messages::read(&body.get("messages")?)?);
        chat.tools = tools::offered(&body)?;
        let include_usage = body.get("stream_options")?.get("include_usage")?;
        Ok(Self {
            model,
            request: options::apply(&body, chat.into())?,
            stream: body.get("stream")?.flag_or(false)?,
            form: Form {
                include_usage: include_usage.flag_or(false)?,
                parallel_calls: body.get("parallel_tool_calls")?.flag_or(true)?,
            },
        })
    }
}
