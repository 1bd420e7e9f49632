//! An answer that must be a tool call.

use std::sync::Arc;

use serde_json::json;

use super::{Draft, Goal};
use crate::text::prompt::Template;
use crate::text::prompt::family::CallStyle;
use crate::text::reply::{OPEN_TAG, Piece, Toolbox, read_calls};
use crate::{Error, Finish, Reply, Request, Result, ToolChoice};

pub(super) struct ForcedCall<'a> {
    request: &'a Request,
    style: CallStyle,
    tools: Arc<Toolbox>,
}

impl<'a> ForcedCall<'a> {
    pub fn new(request: &'a Request, template: &Template) -> Self {
        Self {
            request,
            style: template.call_style,
            tools: Arc::new(Toolbox::new(&request.chat.tools)),
        }
    }

    /// A named tool is called once. Otherwise the model may make several calls.
    fn takes_one_call(&self) -> bool {
        matches!(self.request.typed.tool_choice, ToolChoice::Named(_))
    }

    /// The text that holds the call, and its pieces. That is the model's own text if it started
    /// again, and otherwise the whole.
    fn read<'t>(&self, draft: Draft<'t>, finish: Finish) -> (&'t str, Vec<Piece>) {
        let read = |text| (text, read_calls(text, finish, self.style, &self.tools));
        let own = draft.own.trim_start();
        let awaits_arguments = self.request.chat.tools.len() == 1;
        if own.is_empty() || own.starts_with(['"', '\'']) {
            return read(draft.whole);
        }
        if !(awaits_arguments && own.starts_with('{')) {
            return read(draft.after_thought());
        }
        // What looks like the arguments may be a whole call, which leaves the start unclosed.
        let (whole, restarted) = (read(draft.whole), read(draft.own));
        let is_restart = finish == Finish::End && !has_call(&whole.1) && has_call(&restarted.1);
        if is_restart { restarted } else { whole }
    }

    fn names(&self) -> String {
        let names: Vec<_> = self.tools.names().collect();
        names.join(" or ")
    }
}

fn has_call(pieces: &[Piece]) -> bool {
    pieces
        .iter()
        .any(|piece| matches!(piece, Piece::Call(Ok(_))))
}

impl Goal for ForcedCall<'_> {
    /// The template has described the tools already.
    fn instruction(&self) -> String {
        String::new()
    }

    fn start(&self) -> String {
        let (tag, key) = match self.style {
            CallStyle::Tagged => (format!("{OPEN_TAG}\n"), "arguments"),
            CallStyle::Bare => (String::new(), "parameters"),
        };
        match &self.request.chat.tools[..] {
            [tool] => format!(r#"{tag}{{"name": {}, "{key}":"#, json!(tool.name)),
            _ => format!(r#"{tag}{{"name":"#),
        }
    }

    fn is_complete(&self, draft: Draft<'_>, _: &str) -> bool {
        // Long arguments are not parsed again for each of their tokens.
        if !draft.whole.contains('}') {
            return false;
        }
        // A call with no tag is known to be one only when no prose follows it.
        let (text, pieces) = self.read(draft, Finish::Length);
        let is_sure = text == draft.whole || text.contains(OPEN_TAG);
        let prose_follows = matches!(pieces.last(), Some(Piece::Text(last)) if last.contains(' '));
        is_sure && has_call(&pieces) && (self.takes_one_call() || prose_follows)
    }

    fn judge(&self, draft: Draft<'_>, finish: Finish) -> Result<Reply> {
        let (text, pieces) = self.read(draft, finish);
        let refuse = |reason| Error::MalformedToolCall {
            raw: text.trim().into(),
            reason,
            capped: finish == Finish::Length,
            partial: String::new(),
        };
        let mut reply = Reply {
            finish: Finish::ToolCalls,
            ..Reply::default()
        };
        for piece in pieces {
            if let Piece::Call(call) = piece {
                reply.tool_calls.push(self.tools.accept(call?)?);
                if self.takes_one_call() {
                    return Ok(reply);
                }
            }
        }
        if reply.tool_calls.is_empty() {
            return Err(refuse(format!("it is not a call of {}", self.names())));
        }
        match finish {
            Finish::Repetition => Err(refuse("it repeats itself in a loop".into())),
            // The model may have had more calls to make.
            Finish::Length => Ok(Reply { finish, ..reply }),
            _ => Ok(reply),
        }
    }
}
