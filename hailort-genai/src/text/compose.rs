//! Making the prompt for a request.

use super::Session;
use super::prompt::{self, END_THINK, Prompt, THINK};
use super::special::SpecialTokens;
use crate::request::Moment;
use crate::{Chat, Error, Message, Request, Result, Role};

/// The tag with which a forced tool call is begun for the model.
const CALL_TAG: &str = "<tool_call>";

impl Session {
    /// The prompt for a request. `thought` is what the model has already reasoned for this reply.
    pub(super) fn compose(&self, request: &Request, thought: Option<&str>) -> Result<Prompt> {
        self.info.admit_trimmed(request)?;
        let Request { chat, options, .. } = request;
        let has_start = !options.start.is_empty();
        let mut text = match &request.raw {
            Some(raw) => raw.clone(),
            // A reply that has been begun cannot start with a thought.
            None if has_start && options.thinking.is_none() => {
                self.render(request, chat, self.template.without_thinking())?
            }
            None => self.render(request, chat, options.thinking)?,
        };
        if text.is_empty() {
            return Err(Error::invalid("the template made an empty prompt of it"));
        }

        let mut opens_thought = text.trim_end().ends_with(THINK);
        if has_start && request.raw.is_none() && (opens_thought || thought.is_some()) {
            if !opens_thought {
                text += &format!("{THINK}\n");
            }
            text += &format!(
                "{}\n{END_THINK}\n\n",
                self.defuse(thought.unwrap_or_default())?
            );
            opens_thought = false;
        }
        let mut prompt = Prompt {
            text,
            opens_thought,
            has_history: has_history(chat),
            ..Prompt::default()
        };
        if request.raw.is_none() {
            self.take_out_think_tokens(&mut prompt)?;
            if self.kept.is_on() {
                let last_control = self.template.controls.find(&prompt.text).last();
                prompt.turn_end = prompt.think_at.or(last_control.map(|token| token.start));
            }
        }
        prompt.text += &match options.start.strip_prefix(CALL_TAG) {
            Some(rest) if !chat.tools.is_empty() => format!("{CALL_TAG}{}", self.defuse(rest)?),
            _ => self.defuse(&options.start)?,
        };
        if self.info.frame_spec.is_some() {
            prompt.attachments = prompt::attach(&prompt.text, chat, options.fit)?;
        }
        Ok(prompt)
    }

    /// Marks where the prompt's system messages and tools end, if contexts are kept.
    pub(super) fn mark_shared_start(&self, prompt: &mut Prompt, request: &Request) -> Result<()> {
        let messages = &request.chat.messages;
        let system = messages
            .iter()
            .take_while(|message| message.role == Role::System)
            .count();
        prompt.shared_end = self.end_of_first_messages(prompt, request, system)?;
        Ok(())
    }

    /// Moves the turn's end to before the last question, for a prompt in which that was reworded.
    pub(super) fn mark_before_question(
        &self,
        prompt: &mut Prompt,
        request: &Request,
    ) -> Result<()> {
        let question = request
            .chat
            .messages
            .iter()
            .rposition(|message| message.role == Role::User);
        prompt.turn_end = self.end_of_first_messages(prompt, request, question.unwrap_or(0))?;
        Ok(())
    }

    fn end_of_first_messages(
        &self,
        prompt: &Prompt,
        request: &Request,
        count: usize,
    ) -> Result<Option<usize>> {
        if !self.kept.is_on() || request.raw.is_some() {
            return Ok(None);
        }
        let first = Chat {
            messages: request.chat.messages[..count].to_vec(),
            tools: request.chat.tools.clone(),
        };
        // A template may refuse the shorter chat, which only means that nothing is saved there.
        let other = match self.with_question(request, &first, "?") {
            Err(Error::Template { .. }) => return Ok(None),
            other => other?,
        };
        Ok(Some(self.shared_len(&prompt.text, &other.text)))
    }

    /// What every prompt starts with that adds a user's message to the request's chat.
    pub(super) fn compose_opening(&self, request: &Request) -> Result<Prompt> {
        self.info.admit_trimmed(request)?;
        let mut prompt = self.with_question(request, &request.chat, "a")?;
        let other = self.with_question(request, &request.chat, "b")?;
        prompt
            .text
            .truncate(self.shared_len(&prompt.text, &other.text));
        if prompt.text.is_empty() || request.raw.is_some() {
            return Err(Error::unsupported(
                "a snapshot or a prefill needs messages, and a template with control tokens between them",
            ));
        }
        if self.info.frame_spec.is_some() {
            prompt.attachments = prompt::attach(&prompt.text, &request.chat, request.options.fit)?;
        }
        prompt.think_at = None;
        prompt.has_history = has_history(&request.chat);
        Ok(prompt)
    }

    fn with_question(&self, request: &Request, chat: &Chat, question: &str) -> Result<Prompt> {
        let mut chat = chat.clone();
        chat.push(Message::user(question));
        let mut prompt = Prompt {
            text: self.render(request, &chat, request.options.thinking)?,
            ..Prompt::default()
        };
        self.take_out_think_tokens(&mut prompt)?;
        Ok(prompt)
    }

    /// The length of the start that two prompts share. It ends with a control token, so that it is
    /// tokenized the same whatever follows.
    fn shared_len(&self, one: &str, other: &str) -> usize {
        let common = one
            .bytes()
            .zip(other.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        let ends = self.template.controls.find(one).map(|token| token.end);
        ends.take_while(|end| *end <= common).last().unwrap_or(0)
    }

    /// Renders a chat, with one BOS. A request's snapshot fixes the date, and whether there is a BOS.
    fn render(&self, request: &Request, chat: &Chat, thinking: Option<bool>) -> Result<String> {
        let snapshot = request.snapshot.as_ref().map(|snapshot| &*snapshot.header);
        let now = snapshot
            .map(|header| header.made)
            .or(request.options.moment)
            .unwrap_or_else(Moment::now);
        let mut text = self
            .template
            .render(chat, thinking, now, &|spelling| self.is_one_token(spelling))?;
        let SpecialTokens {
            bos, drops_think, ..
        } = self.special_tokens()?;
        let lacks_bos = snapshot.is_some_and(|header| !header.text.starts_with(bos));
        if !text.is_empty() && !text.starts_with(bos) && !lacks_bos {
            text.insert_str(0, bos);
        }
        if request.options.thinking == Some(false) && drops_think && self.release.prefill_alone {
            let saved = snapshot.filter(|header| text.starts_with(&header.text));
            text = self.with_empty_thoughts(&text, saved.map_or(0, |header| header.text.len()));
        }
        Ok(text)
    }

    /// With thinking off, each reply follows an empty thought, which templates leave out of the
    /// history. It stays in here, from the byte `from` on, so that the device's context stays a
    /// start of the next prompt.
    fn with_empty_thoughts(&self, text: &str, from: usize) -> String {
        let Some(empty) = &self.template.empty_thought else {
            return text.into();
        };
        let mut turns = text[from..].split(&empty.header);
        let mut kept = text[..from].to_owned() + turns.next().unwrap_or_default();
        for turn in turns {
            kept += &empty.header;
            if !turn.starts_with(THINK) {
                kept += &empty.thought;
            }
            kept += turn;
        }
        kept
    }

    /// Removes each `<think>`, which the device would not feed, and notes the one before the reply.
    fn take_out_think_tokens(&self, prompt: &mut Prompt) -> Result<()> {
        let drops_think = self.special_tokens()?.drops_think;
        let Some((before, after)) = prompt.text.rsplit_once(THINK).filter(|_| drops_think) else {
            return Ok(());
        };
        let mut text = before.replace(THINK, "");
        let is_in_history = self
            .template
            .end_markers
            .iter()
            .any(|marker| after.contains(marker));
        prompt.think_at = (!is_in_history).then_some(text.len());
        text += after;
        prompt.text = text;
        Ok(())
    }

    fn defuse(&self, text: &str) -> Result<String> {
        self.template
            .controls
            .defuse(text, &|spelling| self.is_one_token(spelling))
    }
}

fn has_history(chat: &Chat) -> bool {
    let mut roles = chat.messages.iter().map(|message| message.role);
    roles.any(|role| role == Role::Assistant)
}
