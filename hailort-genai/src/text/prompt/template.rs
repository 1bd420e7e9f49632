//! A model's chat template.

use minijinja::{Environment, Value, context};
use serde_json::json;

use super::control::Controls;
use super::{Dialect, Moment, THINK, jinja};
use crate::text::family::CallStyle;
use crate::{Chat, Error, Message, Result, Role, Tool, ToolCall};

/// Tokens that end a turn or begin another, in a template that uses them.
const TURN_TOKENS: [&str; 7] = [
    "<|im_start|>",
    "<|im_end|>",
    "<|start_header_id|>",
    "<|eot_id|>",
    "<｜User｜>",
    "<｜Assistant｜>",
    "<｜end▁of▁sentence｜>",
];

pub(crate) struct Template {
    /// A template that does not compile still leaves its model usable for raw requests.
    env: Result<Environment<'static>>,
    controls: Controls,
    /// A VLM's template takes each message's content as a list of parts.
    as_parts: bool,
    shows_calls: bool,
    shows_one_system: bool,
    has_thinking_switch: bool,
    dialect: Dialect,
    pub call_style: CallStyle,
    pub shows_tools: bool,
    /// Whether a reply may begin with reasoning.
    pub reasons: bool,
    /// What ends a reply: the model's stop tokens, and the start of an invented turn.
    pub end_markers: Vec<String>,
}

impl Template {
    pub fn new(source: &str, mut stop_tokens: Vec<String>, as_parts: bool) -> Self {
        let controls = Controls::new(source, &stop_tokens);
        stop_tokens.extend(
            TURN_TOKENS
                .into_iter()
                .filter(|t| source.contains(t))
                .map(String::from),
        );
        if source.contains("<|im_start|>") {
            stop_tokens.push("<|endoftext|>".into());
        }
        stop_tokens.retain(|token| !token.is_empty());
        stop_tokens.sort();
        stop_tokens.dedup();

        let mut template = Self {
            env: Self::compile(source),
            controls,
            as_parts,
            shows_calls: false,
            shows_one_system: false,
            has_thinking_switch: source.contains("enable_thinking"),
            dialect: Dialect::of(source),
            call_style: match Dialect::of(source) {
                Dialect::Llama => CallStyle::Bare,
                _ => CallStyle::Tagged,
            },
            shows_tools: false,
            reasons: source.contains("</think>") || source.contains(THINK),
            end_markers: stop_tokens,
        };
        template.probe();
        template
    }

    pub fn compile(source: &str) -> Result<Environment<'static>> {
        if source.is_empty() {
            return Err(Error::Template {
                reason: "it is empty or missing".into(),
            });
        }
        jinja::compile(source).map_err(|error| Error::Template {
            reason: error.to_string(),
        })
    }

    /// Finds out what the template would drop in silence, by trying it.
    fn probe(&mut self) {
        let shows = |chat: &Chat, word| {
            self.fill(chat, None, Moment(0))
                .is_ok_and(|t| t.contains(word))
        };
        let mut chat =
            Chat::from(vec![Message::user("?")]).tool(Tool::new("probed_tool", "", json!({})));
        let shows_tools = shows(&chat, "probed_tool");
        let mut call = Message::assistant("");
        call.tool_calls
            .push(ToolCall::new("id", "probed_call", json!({})));
        chat.messages
            .extend([call, Message::tool_result("id", "result")]);
        let shows_calls = shows(&chat, "probed_call");
        let chat = vec![
            Message::system("probed_1"),
            Message::system("probed_2"),
            Message::user("?"),
        ]
        .into();
        self.shows_one_system = !(shows(&chat, "probed_1") && shows(&chat, "probed_2"));
        (self.shows_tools, self.shows_calls) = (shows_tools, shows_calls);
    }

    /// The prompt for the assistant's next turn.
    pub fn render(&self, chat: &Chat, thinking: Option<bool>, now: Moment) -> Result<String> {
        self.env.as_ref().map_err(Error::clone)?;
        let uses_calls = |m: &Message| m.role == Role::Tool || !m.tool_calls.is_empty();
        if (!chat.tools.is_empty() && !self.shows_tools)
            || (chat.messages.iter().any(uses_calls) && !self.shows_calls)
        {
            return Err(Error::unsupported(
                "this model's template ignores tools. Leave out the tools, their calls and their \
                 results, or use a model that takes them, such as Qwen2.5, Qwen3 or Llama 3.2",
            ));
        }
        let text = self.fill(chat, thinking, now)?;
        if thinking == Some(false) && !self.has_thinking_switch && text.trim_end().ends_with(THINK)
        {
            return Err(Error::unsupported(
                "this model always reasons, so thinking cannot be switched off",
            ));
        }
        Ok(text)
    }

    /// The text with which every prompt starts that adds a user's message to the chat. It is cut
    /// after a control token, so that it tokenizes the same whatever follows.
    pub fn opening(&self, chat: &Chat, now: Moment) -> Result<String> {
        let [one, other] = ["a", "b"].map(|question| {
            let mut chat = chat.clone();
            chat.push(Message::user(question));
            self.render(&chat, None, now)
        });
        let (mut one, other) = (one?, other?);
        let common = one
            .bytes()
            .zip(other.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        // The device forgets whatever follows a `<think>`.
        let limit = one.find(THINK).unwrap_or(common).min(common);
        let cut = self
            .controls
            .find(&one)
            .map(|(_, end)| end)
            .take_while(|end| *end <= limit)
            .last();
        one.truncate(cut.unwrap_or(0));
        Ok(one)
    }

    fn fill(&self, chat: &Chat, thinking: Option<bool>, now: Moment) -> Result<String> {
        let defused = |json| Value::from_serialize(self.controls.defuse_json(json));
        let messages = self
            .dialect
            .messages(&chat.messages, self.as_parts, self.shows_one_system);
        let context = context! {
            messages => defused(messages.into()),
            tools => if chat.tools.is_empty() { Value::UNDEFINED } else { defused(json!(chat.tools)) },
            enable_thinking => thinking.map_or(Value::UNDEFINED, Value::from),
            add_generation_prompt => true,
            // libhailort sends no BOS, and offers no way to learn its spelling.
            bos_token => "",
            eos_token => "",
            strftime_now => now.formatter(),
        };
        let template = self
            .env
            .as_ref()
            .map_err(Error::clone)?
            .get_template(jinja::NAME);
        let text = template.and_then(|template| template.render(context));
        text.map_err(|error| Error::Template {
            reason: error.to_string(),
        })
    }
}
