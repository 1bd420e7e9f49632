//! Running the stages on a list of tokens, for tests and for the fuzzer.

use serde_json::{Value, json};

use super::Pipeline;
use crate::text::prompt::Template;
use crate::{Event, Finish, Request, Tool};

pub(super) const QWEN: &str = "<|im_start|><|im_end|></think>";
pub(super) const LLAMA: &str = "<|start_header_id|><|eot_id|>";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Outcome {
    pub reasoning: String,
    pub text: String,
    pub calls: Vec<Value>,
    /// The finish, or the error's message.
    pub end: String,
}

pub(super) struct Case {
    pub template: Template,
    pub request: Request,
    pub opens_thought: bool,
    /// How the reply ends if no stage ends it.
    pub cause: Finish,
}

impl Case {
    pub fn new(template: &str, request: Request) -> Self {
        Self {
            template: Template::new(template, Vec::new(), false),
            request,
            opens_thought: false,
            cause: Finish::Length,
        }
    }

    pub fn run<'a>(&self, tokens: impl IntoIterator<Item = &'a str>) -> Outcome {
        let mut pipeline = Pipeline::new(&self.template, &self.request, self.opens_thought);
        let halt = tokens.into_iter().find_map(|token| pipeline.push(token));
        let end = pipeline.finish(halt.unwrap_or(Ok(self.cause)));
        let mut outcome = Outcome {
            end: end.map_or_else(|error| error.to_string(), |finish| finish.to_string()),
            ..Outcome::default()
        };
        for event in pipeline.events() {
            match event {
                Event::Text(text) => outcome.text += &text,
                Event::Reasoning(text) => outcome.reasoning += &text,
                Event::ToolCall(call) => outcome.calls.push(json!({call.name: call.arguments})),
                Event::Finished(_) => unreachable!("only the outbox makes this event"),
            }
        }
        outcome
    }
}

/// Runs the stages on the text whole and in tokens, and then the JSON readers. The bits of
/// `options` choose the request, and those of `cuts` say where tokens end.
///
/// # Panics
///
/// If the two results differ, or if a call names a tool that the text does not.
pub fn fuzz_reply_stages(options: u8, cuts: u8, text: &str) {
    let is_set = |bit: u8| options >> bit & 1 == 1;
    let mut request = Request::user("").stop_on_repetition(is_set(0));
    if !is_set(1) {
        let weather = json!({"city": {"type": "string"}, "days": {"type": "integer"}});
        let light = json!({"properties": {"on": {"type": "boolean"}}, "required": ["on"]});
        request = request
            .tool(Tool::new("get_weather", "", json!({"properties": weather})))
            .tool(Tool::new("set_light", "", light));
    }
    if is_set(2) {
        request = request.stop("END").stop("\n\n");
    }
    let causes = [Finish::End, Finish::Length, Finish::Cancelled, Finish::End];
    let case = Case {
        opens_thought: is_set(4) && is_set(5),
        cause: causes[usize::from(options >> 6)],
        ..Case::new(if is_set(3) { LLAMA } else { QWEN }, request)
    };

    let mut ends = (0..8).cycle().map(|bit| cuts >> bit & 1 == 0);
    let tokens: Vec<_> = text
        .split_inclusive(|_| ends.next() == Some(true))
        .collect();
    let whole = case.run([text]);
    assert_eq!(whole, case.run(tokens));
    let names = whole.calls.iter().filter_map(Value::as_object);
    for name in names.flat_map(|call| call.keys()) {
        assert!(text.contains(name) || text.contains("\\u"));
    }

    let _ = crate::json::parse_answer::<Value>(text, true);
    let _ = crate::json::parse_lenient(text);
}
