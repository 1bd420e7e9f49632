//! From OpenAI's chat request to the library's.

use hailort_genai::{Request, ToolChoice};
use serde_json::Value;

use super::answer::Form;
use super::{messages, options, tools};
use crate::server::App;
use crate::server::error::Result;
use crate::server::generation::Job;
use crate::server::keep_alive::KeepAlive;
use crate::server::read::{self, Document, Field};

pub struct ChatRequest {
    pub job: Job,
    pub stream: bool,
    pub form: Form,
}

impl ChatRequest {
    /// Reads a request's body. This blocks.
    pub fn read(bytes: Vec<u8>, app: &App) -> Result<Self> {
        let document = Document::parse(bytes)?;
        let body = Field::root(&document);

        let model = app.find_model(body.get("model")?.text_or_empty()?)?;
        let mut request = Request::from(messages::read(&body.get("messages")?)?);
        request = tools::offer(&body.get("tools")?, request)?;
        let choice = tools::choice(&body.get("tool_choice")?)?;
        let schema = response_format(&body.get("response_format")?)?;
        // The format is that of an answer, and a reply that must be a call has no answer.
        let may_answer = matches!(choice, ToolChoice::Auto | ToolChoice::None);
        if let Some(schema) = schema.filter(|_| may_answer) {
            request = request.schema(schema);
        }
        request = request.tool_choice(choice).auto_trim(app.auto_trim);
        let include_usage = body.get("stream_options")?.get("include_usage")?;
        Ok(Self {
            job: Job {
                model,
                request: options::apply(&body, request)?,
                keep_alive: app.keep_alive.unwrap_or(KeepAlive::Forever),
            },
            stream: body.get("stream")?.flag_or(false)?,
            form: Form {
                include_usage: include_usage.flag_or(false)?,
                parallel_calls: body.get("parallel_tool_calls")?.flag_or(true)?,
            },
        })
    }
}

/// The schema that the answer must fit, if there is one.
fn response_format(format: &Field) -> Result<Option<Value>> {
    if format.value.is_null() {
        return Ok(None);
    }
    let kind = format.get("type")?;
    match kind.value.as_str() {
        Some("text") => Ok(None),
        Some("json_object") => Ok(Some(read::options::any_object())),
        Some("json_schema") => {
            read::options::schema(&format.get("json_schema")?.get("schema")?).map(Some)
        }
        _ => Err(kind.expected("text, json_object or json_schema")),
    }
}
