//! The conversation.

use hailort_genai::{Image, Message, Part, Role, ToolCall};
use serde_json::{Value, json};

use crate::server::error::Result;
use crate::server::read::options::function;
use crate::server::read::{Field, picture};

pub fn message(field: &Field) -> Result<Message> {
    let role = field.get("role")?;
    let role = match role.text()?.to_ascii_lowercase().as_str() {
        "system" => Role::System,
        "user" => Role::User,
        "assistant" => Role::Assistant,
        "tool" => Role::Tool,
        _ => return Err(role.expected("system, user, assistant or tool")),
    };
    let images = field.get("images")?;
    let mut parts: Vec<_> = pictures(&images)?.into_iter().map(Part::Image).collect();
    if role != Role::User && !parts.is_empty() {
        return Err(images.invalid("only a user's message can hold a picture"));
    }
    parts.push(Part::Text(field.get("content")?.text_or_empty()?.into()));

    let mut message = Message::new(role, parts);
    match role {
        Role::Assistant => message.tool_calls = field.get("tool_calls")?.each(call)?,
        // Most clients send no ids, and their results are in the order of the calls.
        Role::Tool => {
            let id = field.get("tool_call_id")?.optional(Field::text)?;
            message.tool_call_id = id.map(String::from);
        }
        _ => {}
    }
    Ok(message)
}

pub fn pictures(images: &Field) -> Result<Vec<Image>> {
    images.each(|image| Ok(picture::from_base64(image)?.into()))
}

fn call(field: &Field) -> Result<ToolCall> {
    let function = function(field)?;
    let arguments = function.get("arguments")?;
    let arguments = match arguments.value {
        Value::Null => json!({}),
        Value::Object(_) => arguments.value.clone(),
        Value::String(_) => arguments.object_in_text()?,
        _ => return Err(arguments.expected("an object")),
    };
    let id = field.get("id")?.text_or_empty()?;
    Ok(ToolCall::new(id, function.get("name")?.text()?, arguments))
}
