//! From Ollama's chat and generate requests to the library's.

use std::time::Duration;

use hailort_genai::{Request, Role};
use serde_json::json;

use super::answer::{Form, Route};
use super::{messages, model_name, options};
use crate::server::App;
use crate::server::error::Result;
use crate::server::keep_alive::KeepAlive;
use crate::server::models::Model;
use crate::server::read::{self, Document, Field};

/// How long Ollama and hailo-ollama keep a model when a request does not say.
const USUAL_KEEP_ALIVE: KeepAlive = KeepAlive::For(Duration::from_secs(300));

pub struct OllamaRequest {
    pub model: Model,
    /// What to ask. With nothing to ask, the model is only loaded or unloaded.
    pub request: Option<Request>,
    pub keep_alive: KeepAlive,
    pub stream: bool,
    pub form: Form,
}

impl OllamaRequest {
    /// Reads a request's body. This blocks.
    pub fn read(bytes: Vec<u8>, route: Route, app: &App) -> Result<Self> {
        let document = Document::parse(bytes)?;
        let body = Field::root(&document);

        let name = model_name(&body)?;
        let model = app.find_model(name)?;
        let think = body.get("think")?.optional(options::think)?;
        let schema = options::format(&body.get("format")?)?;
        body.get("logprobs")?
            .refuse_unless(&json!(false), read::options::NO_LOGPROBS)?;
        let mut form = Form {
            route,
            model: if name.is_empty() {
                model.ollama_name()
            } else {
                name
            }
            .into(),
            show_thinking: think != Some(false),
            begun: String::new(),
        };

        let mut request = match route {
            Route::Chat => chat(&body, schema.is_none(), &mut form.begun)?,
            Route::Generate => generate(&body)?,
        };
        if let Some(mut asked) = request.take() {
            if let Some(schema) = schema {
                asked = asked.schema(schema);
            }
            // Clients send `think: false` unasked, so a model that must reason does so unseen.
            if let Some(think) = think.filter(|_| !model.always_thinks()) {
                asked = asked.thinking(think);
            }
            request = Some(options::sampling(
                &body.get("options")?,
                asked.auto_trim(true),
            )?);
        }

        let usual = if app.models.is_default(&model) {
            KeepAlive::Forever
        } else {
            USUAL_KEEP_ALIVE
        };
        let keep_alive = body.get("keep_alive")?.optional(options::keep_alive)?;
        Ok(Self {
            model,
            request,
            keep_alive: keep_alive.or(app.keep_alive).unwrap_or(usual),
            stream: body.get("stream")?.flag_or(true)?,
            form,
        })
    }
}

/// As in Ollama, a last message from the assistant is continued. Its text is put in `begun`.
fn chat(body: &Field, may_continue: bool, begun: &mut String) -> Result<Option<Request>> {
    let mut messages = body.get("messages")?.each(messages::message)?;
    match messages.as_slice() {
        [] => return Ok(None),
        [_, .., last]
            if may_continue && last.role == Role::Assistant && last.tool_calls.is_empty() =>
        {
            *begun = last.text();
            messages.pop();
        }
        _ => {}
    }
    let tools = body.get("tools")?.each(read::options::tool)?;
    Ok(Some(
        Request::from(messages)
            .tools(tools)
            .start_with(begun.as_str()),
    ))
}

fn generate(body: &Field) -> Result<Option<Request>> {
    for (key, neutral, reason) in [
        (
            "suffix",
            json!(""),
            "text cannot be inserted before a suffix",
        ),
        (
            "template",
            json!(""),
            "each model has its own template, and `raw` uses none",
        ),
        ("context", json!([]), "/api/chat has taken its place"),
    ] {
        body.get(key)?.refuse_unless(&neutral, reason)?;
    }
    let prompt = body.get("prompt")?.text_or_empty()?;
    let pictures = messages::pictures(&body.get("images")?)?;
    if prompt.is_empty() && pictures.is_empty() {
        return Ok(None);
    }
    let mut request = if body.get("raw")?.flag_or(false)? {
        Request::raw(prompt)
    } else {
        Request::user(prompt)
    };
    let system = body.get("system")?.text_or_empty()?;
    if !system.is_empty() {
        request = request.system(system);
    }
    Ok(Some(pictures.into_iter().fold(request, Request::image)))
}
