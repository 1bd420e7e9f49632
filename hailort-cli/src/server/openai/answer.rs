//! A reply in OpenAI's shape, whole or in chunks.

use std::hash::{BuildHasher, RandomState};
use std::time::UNIX_EPOCH;

use hailort_genai::{Event, Reply, ToolCall, Usage};
use serde_json::{Value, json};

use crate::server::generation::is_whole;

/// What the client asked of the answer's shape.
pub struct Form {
    /// Whether a stream ends with a chunk of usage.
    pub include_usage: bool,
    /// Whether tool calls after the first are passed on.
    pub parallel_calls: bool,
}

pub struct Answer {
    id: String,
    created: u64,
    model: String,
    form: Form,
    calls_sent: usize,
}

impl Answer {
    pub fn new(model: String, form: Form) -> Self {
        // Each `RandomState` has its own random keys.
        let random = || RandomState::new().hash_one(());
        Self {
            id: format!("chatcmpl-{:016x}{:016x}", random(), random()),
            created: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            model,
            form,
            calls_sent: 0,
        }
    }

    pub fn whole(&self, reply: &Reply) -> Value {
        let mut message = json!({"role": "assistant", "content": reply.text, "refusal": null});
        if !reply.reasoning.is_empty() {
            message["reasoning_content"] = json!(reply.reasoning);
        }
        if !reply.tool_calls.is_empty() {
            let calls = reply.tool_calls.iter().take(self.most_calls());
            message["tool_calls"] = calls.map(tool_call).collect();
            if reply.text.is_empty() {
                message["content"] = Value::Null;
            }
        }
        let finish = finish_reason(reply);
        let choice =
            json!({"index": 0, "message": message, "logprobs": null, "finish_reason": finish});
        let mut whole = self.envelope("chat.completion", &[choice]);
        whole["usage"] = usage(&reply.usage);
        whole
    }

    /// The first chunk of a stream.
    pub fn opening(&self) -> Value {
        self.delta(json!({"role": "assistant", "content": ""}), None)
    }

    pub fn chunks(&mut self, event: Event) -> Vec<Value> {
        match event {
            Event::Text(text) => vec![self.delta(json!({"content": text}), None)],
            Event::Reasoning(text) => vec![self.delta(json!({"reasoning_content": text}), None)],
            Event::ToolCall(call) if self.calls_sent < self.most_calls() => {
                let mut call = tool_call(&call);
                call["index"] = json!(self.calls_sent);
                self.calls_sent += 1;
                vec![self.delta(json!({"tool_calls": [call]}), None)]
            }
            Event::Finished(reply) => {
                let mut chunks = vec![self.delta(json!({}), Some(finish_reason(&reply)))];
                if self.form.include_usage {
                    chunks.push(self.chunk(&[], usage(&reply.usage)));
                }
                chunks
            }
            _ => Vec::new(),
        }
    }

    fn most_calls(&self) -> usize {
        match self.form.parallel_calls {
            true => usize::MAX,
            false => 1,
        }
    }

    fn delta(&self, delta: Value, finish: Option<&str>) -> Value {
        let choice = json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish});
        self.chunk(&[choice], Value::Null)
    }

    fn chunk(&self, choices: &[Value], usage: Value) -> Value {
        let mut chunk = self.envelope("chat.completion.chunk", choices);
        if self.form.include_usage {
            chunk["usage"] = usage;
        }
        chunk
    }

    fn envelope(&self, object: &str, choices: &[Value]) -> Value {
        json!({
            "id": self.id,
            "object": object,
            "created": self.created,
            "model": self.model,
            "choices": choices,
        })
    }
}

fn tool_call(call: &ToolCall) -> Value {
    let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
    json!({"id": call.id, "type": "function", "function": function})
}

/// Clients accept only OpenAI's reasons, and of those, `length` says that a reply was cut short.
fn finish_reason(reply: &Reply) -> &'static str {
    if !is_whole(reply) {
        "length"
    } else if reply.tool_calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    }
}

fn usage(usage: &Usage) -> Value {
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.generated_tokens,
        "total_tokens": usage.prompt_tokens + usage.generated_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    })
}
