//! Getting an answer of a given shape from a model that cannot be constrained.
//!
//! The device gives no logits. So the shape is described first, the reply is begun for the
//! model and stopped when its value closes, and an answer that does not fit is asked for again.

mod attempt;
mod call;
mod call_again;
mod choice;
#[cfg(feature = "schema")]
mod describe;
#[cfg(all(fuzzing, feature = "schema"))]
mod harness;
#[cfg(feature = "schema")]
mod pick;
#[cfg(feature = "schema")]
mod read;
#[cfg(feature = "schema")]
mod start;
#[cfg(feature = "schema")]
mod value;

use std::cell::Cell;

use crate::text::prompt::{Template, ThoughtTags};
use crate::{Error, Finish, Reply, Request, Result};
use attempt::feedback;
pub(crate) use attempt::{Attempt, Attempts};
pub(crate) use call_again::call_again;
#[cfg(all(fuzzing, feature = "schema"))]
pub use harness::fuzz_schema;

/// The most generations that may each repair one more field of an answer, without counting as tries.
const MAX_REPAIR_STEPS: usize = 8;

/// What an answer must be: a choice, a value that fits a schema, or a call.
trait Goal {
    /// What is put before the question. After it, a list of options pulls a small model to the first.
    fn instruction(&self) -> String;

    /// What is asked after the question.
    fn follow_up(&self) -> String {
        String::new()
    }

    /// The text with which the reply is begun.
    fn start(&self) -> String;

    /// Whether more text could not change the verdict. `latest` is what the last token added.
    fn is_complete(&self, draft: Draft<'_>, latest: &str) -> bool;

    /// The text or the calls to deliver, or the error to give if this is the last try.
    fn judge(&self, draft: Draft<'_>, finish: Finish) -> Result<Reply>;

    /// Whether the next try asks for only a part of the answer, and keeps the rest.
    fn asks_for_part(&self) -> bool {
        false
    }

    /// Chooses what to ask next, after the try of this number was refused. It says whether that is a
    /// repair step, which is not counted as a try.
    fn prepare_next(&mut self, _refused: Draft<'_>, _finish: Finish, _number: usize) -> bool {
        false
    }
}

/// The text of one try.
#[derive(Clone, Copy)]
struct Draft<'a> {
    /// All of it, with the start that the model was given.
    whole: &'a str,
    /// What the model wrote itself.
    own: &'a str,
}

impl<'a> Draft<'a> {
    fn new(whole: &'a str, start: &str) -> Self {
        let own = whole.strip_prefix(start).unwrap_or(whole);
        Self { whole, own }
    }

    #[cfg(feature = "schema")]
    fn has_start(&self) -> bool {
        self.own.len() < self.whole.len()
    }

    /// The model's own text, without the reasoning of a model that ignored its start.
    fn after_thought(&self) -> &'a str {
        let after = ThoughtTags::ALL.iter().find_map(|tags| {
            let is_open = self.own.trim_start().starts_with(tags.open);
            let answer = self.own.split_once(tags.close).map(|(_, answer)| answer);
            answer.or(is_open.then_some(""))
        });
        after.unwrap_or(self.own)
    }
}

/// Whether the request must go through [`answer`].
pub(crate) fn is_typed(request: &Request) -> bool {
    !request.shape_options().is_empty()
}

/// The request as the model first sees it, for counting its tokens.
pub(crate) fn first_attempt(request: &Request, template: &Template) -> Result<Request> {
    if !is_typed(request) {
        return Ok(request.clone());
    }
    Ok(make_try(request, &*goal(request, template)?, 1, None).request)
}

/// Asks until the answer has the shape. The engine fills in the reply's usage.
pub(crate) fn answer(
    request: &Request,
    template: &Template,
    model: &mut dyn Attempts,
) -> Result<Reply> {
    let mut goal = goal(request, template)?;
    let mut failure = None;
    let tries = request.typed.tries;
    let mut steps_left = if tries > 1 { MAX_REPAIR_STEPS } else { 0 };
    let mut number = 1;
    loop {
        let attempt = make_try(request, &*goal, number, failure.as_ref());
        let start = &attempt.request.options.start;
        let seen = Cell::new(0);
        let is_complete = |text: &str| {
            let latest = text.get(seen.replace(text.len())..).unwrap_or(text);
            goal.is_complete(Draft::new(text, start), latest)
        };
        let outcome = attempt.run(model, failure.as_ref(), &is_complete);
        let (error, is_step) = match (outcome, failure) {
            // The reason made the prompt too long, so the answer before it is the last.
            (Err(Error::ContextOverflow { .. }), Some(earlier)) => return Err(earlier),
            (Err(error @ Error::MalformedToolCall { .. }), _) => (error, false),
            (Err(error), _) => return Err(error),
            (Ok(reply), _) if !reply.tool_calls.is_empty() => return Ok(reply),
            (Ok(reply), _) => {
                let draft = Draft::new(&reply.text, start);
                match goal.judge(draft, reply.finish) {
                    Ok(accepted) => {
                        let reasoning = reply.reasoning;
                        return Ok(Reply {
                            reasoning,
                            ..accepted
                        });
                    }
                    Err(error) => (error, goal.prepare_next(draft, reply.finish, number)),
                }
            }
        };
        tracing::debug!(number, %error, "an answer was refused");
        if is_step && steps_left > 0 {
            steps_left -= 1;
        } else if number < tries {
            number += 1;
        } else {
            return Err(error);
        }
        failure = Some(error);
    }
}

fn goal<'a>(request: &'a Request, template: &Template) -> Result<Box<dyn Goal + 'a>> {
    if let Some(choices) = &request.typed.choices {
        return Ok(Box::new(choice::Choice::new(choices)));
    }
    #[cfg(feature = "schema")]
    if let Some(schema) = &request.typed.schema {
        return Ok(Box::new(value::JsonValue::new(
            schema.compiled()?,
            request.typed.tries,
        )));
    }
    Ok(Box::new(call::ForcedCall::new(request, template)))
}

fn make_try(request: &Request, goal: &dyn Goal, number: usize, failure: Option<&Error>) -> Attempt {
    let mut attempt = Attempt::new(request, number, !goal.asks_for_part());
    // A reply that has been begun cannot be a call, so it is left open while the model may want one.
    let may_want_call = matches!(failure, None | Some(Error::MalformedToolCall { .. }));
    attempt.reads_calls = may_want_call && !request.forces_call() && !request.chat.tools.is_empty();
    let mut instruction = goal.instruction();
    if attempt.reads_calls {
        instruction.insert_str(0, "Call a tool if you need one. If you do not:\n");
    } else {
        attempt.request.options.start = goal.start();
    }
    if request.forces_call() {
        // Stop strings are never looked for in a call.
        attempt.request.options.stops.clear();
    }
    attempt.add_before_question(&instruction);
    if let Some(failure) = failure {
        attempt.add_after_question(&feedback(failure, number));
    }
    attempt.add_after_question(&goal.follow_up());
    attempt
}

fn malformed_answer(raw: &str, reason: String, finish: Finish) -> Error {
    Error::MalformedAnswer {
        raw: raw.into(),
        reason: finish.explain(reason),
        capped: finish == Finish::Length,
    }
}

fn reply_of(text: String) -> Reply {
    Reply {
        text,
        ..Reply::default()
    }
}
