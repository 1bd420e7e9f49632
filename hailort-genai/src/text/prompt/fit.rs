//! Making a request fit the context: first with shorter tools, and then with fewer turns.

use super::ToolForm;
use super::trim::Trimmer;
use crate::{Message, ModelInfo, Request, Result};

/// The room that a prompt should leave for its reply. A cap above it is not a reservation.
const ROOM_FOR_REPLY: usize = 256;
/// The room that the system message and the tools should leave for an ordinary question.
const ROOM_FOR_QUESTION: usize = 64;

/// A request as it is to be written.
pub(in crate::text) struct Fitted {
    pub request: Request,
    pub tools: ToolForm,
    pub dropped_messages: usize,
}

pub(in crate::text) struct Fitter<'a> {
    pub info: &'a ModelInfo,
    pub frame_tokens: usize,
    /// The tokens of a request's prompt, with its tools in a form.
    pub count: &'a dyn Fn(&Request, ToolForm) -> Result<usize>,
}

impl Fitter<'_> {
    pub fn fit(&self, mut request: Request) -> Result<Fitted> {
        let may_trim = request.options.auto_trim && request.raw.is_none();
        let has_tools = !request.chat.tools.is_empty();
        let (mut tools, mut dropped_messages) = (ToolForm::Full, 0);
        if has_tools {
            tools = self.usual_form(&request)?;
        }
        let for_reply = request.options.max_tokens.unwrap_or(usize::MAX);
        let limit = self.info.context_capacity - for_reply.min(self.room_for_reply());
        let fits = |form| match self.info.check_trimmed(&request) {
            Ok(()) => Trimmer::new(self, &request, form, limit)?.fits(0),
            // Old turns may hold more pictures than the model takes, which no form changes.
            Err(_) => Ok(true),
        };
        if has_tools {
            tools = first_form(tools, fits)?;
        }
        if may_trim {
            let trimmer = Trimmer::new(self, &request, tools, limit)?;
            if let Some(trimmed) = trimmer.trimmed()? {
                dropped_messages = request.chat.messages.len() - trimmed.messages.len();
                request.chat = trimmed;
            }
        }
        Ok(Fitted {
            request,
            tools,
            dropped_messages,
        })
    }

    /// The form of the tools for any ordinary question. It depends only on the system messages and
    /// the tools, so that prompts share their start.
    fn usual_form(&self, request: &Request) -> Result<ToolForm> {
        let mut chat = request.chat.system_and_tools();
        chat.push(Message::user("?"));
        let request = request.with_chat(chat);
        let room = self.room_for_reply() * (ROOM_FOR_REPLY + ROOM_FOR_QUESTION) / ROOM_FOR_REPLY;
        let limit = self.info.context_capacity - room;
        first_form(ToolForm::Full, |form| {
            Ok((self.count)(&request, form)? <= limit)
        })
    }

    /// A very small context gives its reply a quarter.
    fn room_for_reply(&self) -> usize {
        ROOM_FOR_REPLY.min(self.info.context_capacity / 4)
    }
}

/// The first form from this one on that fits, or else the shortest.
fn first_form(from: ToolForm, fits: impl Fn(ToolForm) -> Result<bool>) -> Result<ToolForm> {
    let [longer @ .., shortest] = ToolForm::ALL;
    for form in longer {
        if form >= from && fits(form)? {
            return Ok(form);
        }
    }
    Ok(shortest)
}
