//! A conversation whose questions are the lines of standard input.

use std::io::{self, BufRead, IsTerminal};

use anyhow::{Context, Result, ensure};
use hailort_genai::{Canceller, Chat, Error, Message, Recovery, Reply};

use crate::console::{note, note_part};

/// Adds each line of standard input to the chat as a question, and then the reply that `answer`
/// gives to that chat. It says when a reply's prompt had to leave out more old messages.
///
/// A turn that fails is reported and left out of the chat, and the conversation goes on.
///
/// # Errors
///
/// An error that no later turn could get past, or at the end, the number of turns that failed.
pub fn converse(
    mut chat: Chat,
    stop: &Canceller,
    mut answer: impl FnMut(&Chat) -> Result<Reply>,
) -> Result<()> {
    let (mut failed, mut dropped) = (0, 0);
    while !stop.is_cancelled() {
        if io::stdin().is_terminal() {
            note_part("> ");
        }
        let Some(line) = io::stdin().lock().split(b'\n').next() else {
            break;
        };
        let line = String::from_utf8(line.context("cannot read standard input")?);
        // Most lines of a UTF-16 file are valid UTF-8, with a NUL beside each letter.
        let Some(line) = line.ok().filter(|line| !line.contains('\0')) else {
            note("error: this line is not UTF-8 text, so it was left out. Convert it to UTF-8");
            failed += 1;
            continue;
        };
        let question = line.trim_start_matches('\u{feff}').trim_end_matches('\r');
        if question.trim().is_empty() {
            continue;
        }

        let mut longer = chat.clone();
        longer.push(Message::user(question));
        match answer(&longer) {
            Ok(reply) => {
                if reply.usage.dropped_messages > dropped {
                    note(format_args!(
                        "[trimmed the chat: left out its {} oldest messages to fit the context]",
                        reply.usage.dropped_messages
                    ));
                }
                dropped = reply.usage.dropped_messages;
                longer.push(reply);
                chat = longer;
            }
            Err(error) if spoils_only_this_turn(&error) => {
                note(format_args!("error: {error}"));
                failed += 1;
            }
            Err(fatal) => return Err(fatal),
        }
    }
    ensure!(failed == 0, "{failed} of the turns failed");
    Ok(())
}

fn spoils_only_this_turn(error: &anyhow::Error) -> bool {
    let recovery = error.downcast_ref().map(Error::recovery);
    matches!(recovery, Some(Recovery::Retry | Recovery::FixRequest))
}
