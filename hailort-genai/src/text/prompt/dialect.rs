//! The shape in which each family's template wants its messages.

use serde_json::{Value, json};

use super::jinja::spell;
use crate::{Message, Part, Role, ToolCall};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Qwen's, and the default. A call is JSON between `<tool_call>` tags.
    ChatMl,
    /// A call is bare JSON, and a message holds one call and nothing else.
    Llama,
    /// A message with calls has no content, and their arguments are a string.
    DeepSeek,
}

impl Dialect {
    pub(super) fn of(template: &str) -> Self {
        if template.contains("<|start_header_id|>") {
            Self::Llama
        } else if template.contains("<｜Assistant｜>") {
            Self::DeepSeek
        } else {
            Self::ChatMl
        }
    }

    /// The template's `messages`. What it would drop from one message is given to it as several,
    /// and the system messages are joined if it shows only `one_system`.
    pub(super) fn messages(
        self,
        messages: &[Message],
        as_parts: bool,
        one_system: bool,
    ) -> Vec<Value> {
        let is_merged = |message: &&Message| one_system && message.role == Role::System;
        let system = messages
            .iter()
            .filter(is_merged)
            .map(Message::text)
            .reduce(|a, b| a + "\n\n" + &b);
        let mut all = Vec::from_iter(system.map(|text| json!({"role": "system", "content": text})));

        for message in in_call_order(messages)
            .into_iter()
            .filter(|message| !is_merged(message))
        {
            let content = if as_parts {
                parts(message)
            } else {
                message.text().into()
            };
            let mut turn = json!({"role": message.role, "content": content});
            if let Some(id) = &message.tool_call_id {
                turn["tool_call_id"] = json!(id);
            }
            let calls: Vec<_> = message
                .tool_calls
                .iter()
                .map(|call| self.call(call))
                .collect();
            if calls.is_empty() {
                all.push(turn);
            } else if self == Self::ChatMl {
                turn["tool_calls"] = calls.into();
                all.push(turn);
            } else {
                all.extend(Some(turn).filter(|_| !message.text().is_empty()));
                let groups = calls.chunks(if self == Self::Llama { 1 } else { calls.len() });
                all.extend(groups.map(
                    |calls| json!({"role": "assistant", "content": null, "tool_calls": calls}),
                ));
            }
        }
        all
    }

    fn call(
        self,
        ToolCall {
            id,
            name,
            arguments,
        }: &ToolCall,
    ) -> Value {
        let arguments = match self {
            Self::DeepSeek => spell(arguments, None, 0).into(),
            _ => arguments.clone(),
        };
        json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
    }
}

/// Templates print no ids, so a model matches results to calls by their order alone.
fn in_call_order(messages: &[Message]) -> Vec<&Message> {
    let mut ordered: Vec<_> = messages.iter().collect();
    for round in ordered.chunk_by_mut(|_, next| next.role == Role::Tool) {
        let calls = &round[0].tool_calls;
        let place = |result: &Message| {
            calls
                .iter()
                .position(|call| Some(&call.id) == result.tool_call_id.as_ref())
        };
        round[1..].sort_by_key(|result| place(result).unwrap_or(usize::MAX));
    }
    ordered
}

/// Neighbouring texts are joined, so that no control token can be smuggled in as two halves.
fn parts(message: &Message) -> Value {
    let runs = message
        .content
        .chunk_by(|a, b| matches!((a, b), (Part::Text(_), Part::Text(_))));
    let parts: Vec<_> = runs
        .map(|run| match run[0] {
            Part::Text(_) => {
                json!({"type": "text", "text": Message::new(message.role, run.to_vec()).text()})
            }
            Part::Image(_) => json!({"type": "image"}),
            Part::Video(_) => json!({"type": "video"}),
        })
        .collect();
    parts.into()
}
