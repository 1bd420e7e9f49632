//! Which messages of a chat may be dropped, and in what order.

use crate::{Chat, Message, Role};

/// A chat, cut into steps that are dropped oldest first: each earlier turn, and then each earlier
/// round of tool calls within the last turn. System messages, the last question and the last
/// round always stay, and a call never parts from its results.
pub(crate) struct Trimming<'a> {
    chat: &'a Chat,
    /// For each message, the number of steps after which it is gone.
    gone_after: Vec<usize>,
    pub steps: usize,
    /// The place of the last question.
    last_turn: usize,
}

impl<'a> Trimming<'a> {
    pub fn new(chat: &'a Chat) -> Self {
        let messages = &chat.messages;
        let mut starts_turn = vec![false; messages.len()];
        let mut result_follows = false;
        for (at, message) in messages.iter().enumerate().rev() {
            match message.role {
                Role::User => starts_turn[at] = !result_follows,
                Role::System => {}
                role => result_follows = role == Role::Tool,
            }
        }
        let last_turn = starts_turn.iter().rposition(|starts| *starts).unwrap_or(0);
        let starts_step = |at: usize| {
            if at > last_turn {
                messages[at].role == Role::Assistant
            } else {
                starts_turn[at] && at < last_turn
            }
        };
        let last_round = (last_turn + 1..messages.len()).rfind(|at| starts_step(*at));
        let kept_from = last_round.unwrap_or(last_turn);

        let mut steps = 0;
        let gone_after = messages
            .iter()
            .enumerate()
            .map(|(at, Message { role, .. })| {
                if *role == Role::System
                    || at >= kept_from
                    || (at >= last_turn && *role == Role::User)
                {
                    return usize::MAX;
                }
                steps += usize::from(steps == 0 || starts_step(at));
                steps
            });
        Self {
            chat,
            gone_after: gone_after.collect(),
            steps,
            last_turn,
        }
    }

    /// The most steps that keep the turn before the last question.
    pub fn steps_before_previous_turn(&self) -> usize {
        let earlier = self.gone_after[..self.last_turn].iter();
        let previous = earlier.filter(|step| **step <= self.steps).max();
        previous.map_or(0, |step| step - 1)
    }

    /// The numbers of steps at which the dropped messages pass another multiple of `distance` in
    /// size, and then the last step. Messages that are added later move none but that one.
    pub fn marks(&self, distance: usize, size: impl Fn(&Message) -> usize) -> Vec<usize> {
        let (mut marks, mut dropped) = (Vec::new(), 0);
        for (step, size) in self.sizes(size).into_iter().enumerate().skip(1) {
            if (dropped + size) / distance > dropped / distance || step == self.steps {
                marks.push(step);
            }
            dropped += size;
        }
        marks
    }

    /// The most steps after which those that are left still exceed this total size, or else none.
    pub fn steps_that_leave(&self, total: usize, size: impl Fn(&Message) -> usize) -> usize {
        let mut left = 0;
        for (step, size) in self.sizes(size).into_iter().enumerate().skip(1).rev() {
            left += size;
            if left > total {
                return step - 1;
            }
        }
        0
    }

    /// The size of the messages that each step drops, by its number.
    fn sizes(&self, size: impl Fn(&Message) -> usize) -> Vec<usize> {
        let mut sizes = vec![0; self.steps + 1];
        for (message, step) in self.chat.messages.iter().zip(&self.gone_after) {
            if let Some(total) = sizes.get_mut(*step) {
                *total += size(message);
            }
        }
        sizes
    }

    /// The fewest steps that drop this many messages, or else all of the steps.
    pub fn steps_to_drop(&self, count: usize) -> usize {
        let mut steps = self.gone_after.iter().filter(|step| **step <= self.steps);
        match count.checked_sub(1) {
            Some(last) => steps.nth(last).copied().unwrap_or(self.steps),
            None => 0,
        }
    }

    pub fn after(&self, steps: usize) -> Chat {
        let kept = self
            .chat
            .messages
            .iter()
            .zip(&self.gone_after)
            .filter(|(_, gone)| **gone > steps);
        Chat {
            messages: kept.map(|(message, _)| message.clone()).collect(),
            tools: self.chat.tools.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a message: system, user, assistant, or tool result.
    fn chat(roles: &str) -> Chat {
        let message = |role| match role {
            's' => Message::system("s"),
            'u' => Message::user("u"),
            'a' => Message::assistant("a"),
            _ => Message::tool_result("id", "t"),
        };
        Chat::from(roles.chars().map(message).collect::<Vec<_>>())
    }

    fn roles(chat: &Chat) -> String {
        chat.messages.iter().map(Message::text).collect()
    }

    fn stages(before: &str) -> Vec<String> {
        let chat = chat(before);
        let trimming = Trimming::new(&chat);
        let spell = |steps| roles(&trimming.after(steps));
        (1..=trimming.steps).map(spell).collect()
    }

    #[test]
    fn whole_turns_go_first_and_then_earlier_tool_rounds() {
        assert_eq!(stages("suauattau"), ["suattau", "su"]);
        assert_eq!(stages("suauatatt"), ["suatatt", "suatt"]);
        assert_eq!(stages("auasu"), ["uasu", "su"]);
        assert_eq!(stages("uautau"), ["u"]);
        assert!(stages("su").is_empty() && stages("").is_empty());
    }

    #[test]
    fn the_oldest_messages_are_dropped_in_whole_steps() {
        for (before, count, after) in [
            ("suaua", 0, "suaua"),
            ("uaua", 2, "ua"),
            ("ssuauau", 1, "ssuau"),
            ("uasuau", 3, "su"),
            ("suauatata", 4, "suata"),
            ("suatau", 2, "su"),
            ("suau", usize::MAX, "su"),
            ("", 1, ""),
        ] {
            let mut chat = chat(before);
            chat.drop_oldest(count);
            assert_eq!(roles(&chat), after, "{count} of {before}");
        }
    }
}
