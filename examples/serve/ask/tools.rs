//! The tools on offer, and the calls in a conversation's history.

use hailort_genai::{Tool, ToolCall};
use serde_json::{Value, json};

use super::{Field, Result};

pub fn offered(body: &Field) -> Result<Vec<Tool>> {
    let tools = body.get("tools")?.each(tool)?;
    let choice = body.get("tool_choice")?;
    match (choice.value, choice.value.as_str()) {
        (Value::Null, _) | (_, Some("auto")) => Ok(tools),
        (_, Some("none")) => Ok(Vec::new()),
        _ => Err(choice.unsupported(
            "the device cannot force a model to call a tool. Use \"auto\" or \"none\"",
        )),
    }
}

fn tool(field: &Field) -> Result<Tool> {
    let function = function(field)?;
    let strict = function.get("strict")?;
    if strict.flag_or(false)? {
        return Err(strict.unsupported(
            "the device cannot hold a model to a schema. Leave it out, and check the arguments",
        ));
    }
    let description = function.get("description")?.optional(Field::text)?;
    Ok(Tool::new(
        function.get("name")?.text()?,
        description.unwrap_or_default(),
        function.get("parameters")?.value.clone(),
    ))
}

pub fn call(field: &Field) -> Result<ToolCall> {
    let function = function(field)?;
    let arguments = function.get("arguments")?;
    let arguments = match arguments.text()?.trim() {
        "" => json!({}),
        text => serde_json::from_str(text)
            .map(Value::Object)
            .map_err(|_| arguments.expected("a JSON object, written as a string"))?,
    };
    let (id, name) = (field.get("id")?.text()?, function.get("name")?.text()?);
    Ok(ToolCall::new(id, name, arguments))
}

fn function<'a>(field: &Field<'a>) -> Result<Field<'a>> {
    let kind = field.get("type")?;
    match kind.optional(Field::text)? {
        None | Some("function") => field.get("function"),
        Some(_) => Err(kind.expected("\"function\"")),
    }
}
