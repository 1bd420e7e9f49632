//! An answer that is one of a list of texts.

use serde_json::json;

use super::{Draft, Goal, malformed_answer, reply_of};
use crate::{Finish, Reply, Result};

/// Quotes and Markdown that models put around a choice.
const DECORATION: [char; 9] = ['"', '\'', '`', '*', '“', '”', '«', '»', '\\'];
/// What ends a choice for certain. A comma may start a list of several.
const ENDINGS: [char; 7] = ['"', '”', '\n', '.', '!', '。', '！'];
/// How much longer than its longest choice an answer may get before it is given up.
const MAX_EXTRA_BYTES: usize = 160;

pub(super) struct Choice<'a> {
    choices: Vec<&'a str>,
}

impl<'a> Choice<'a> {
    pub fn new(choices: impl IntoIterator<Item = &'a (impl AsRef<str> + ?Sized + 'a)>) -> Self {
        Self {
            choices: choices.into_iter().map(AsRef::as_ref).collect(),
        }
    }

    /// The choice that the text makes. If the model may have had more to say, the choice needs an
    /// ending, since "cat" may be the start of "caterpillar".
    pub fn find(&self, text: &str, is_whole: bool) -> Option<&'a str> {
        let text = text.trim_start();
        // A model that starts again may wrap its choice in JSON, or write a label before it.
        let unlabelled = text.split_once(':').filter(|(label, _)| is_label(label));
        let unlabelled = unlabelled.map(|(_, rest)| rest);
        let readings = [Some(text), unlabelled, text.strip_prefix("The answer is ")];
        readings.into_iter().flatten().find_map(|text| {
            let bare = text.trim_start_matches(|c: char| c.is_whitespace() || is_decoration(c));
            self.find_leading(text, is_whole)
                .or_else(|| self.find_leading(bare, is_whole))
        })
    }

    fn find_leading(&self, text: &str, is_whole: bool) -> Option<&'a str> {
        let lower = text.to_lowercase();
        let mut found = Vec::new();
        for choice in &self.choices {
            let wanted = choice.trim().to_lowercase();
            if !is_whole && wanted.starts_with(&lower) {
                return None;
            }
            // A choice with a quote or a backslash in it is shown to the model as JSON spells it.
            let escaped = json!(wanted).to_string();
            let spellings = [&wanted, &escaped[1..escaped.len() - 1]];
            let rest = spellings.iter().find_map(|s| lower.strip_prefix(s));
            if rest.is_some_and(|rest| self.ends_choice(rest, is_whole)) {
                found.push(*choice);
            }
        }
        let longest = found.iter().map(|choice| choice.trim().len()).max()?;
        found.retain(|choice| choice.trim().len() == longest);
        match found[..] {
            [only] => Some(only),
            // Choices that differ only in their capitals must be written exactly.
            _ => found.into_iter().find(|c| text.starts_with(c.trim())),
        }
    }

    /// Whether a choice stands by itself with this text after it: as in "yes." and "yes, it is",
    /// but not in "no one", "1.5" or "yes, no".
    fn ends_choice(&self, rest: &str, is_whole: bool) -> bool {
        let is_gap =
            |c: char| c.is_whitespace() || is_decoration(c) || ".,!:;-/}。，！".contains(c);
        let next = rest.trim_start_matches(is_gap);
        let gap = &rest[..rest.len() - next.len()];
        if next.is_empty() {
            return is_whole || gap.contains(['"', '”', '\n']);
        }
        let next = next.strip_prefix("or ").unwrap_or(next);
        let next = next.trim_start_matches(is_decoration);
        let names_another = self.choices.iter().any(|choice| {
            let after = next.strip_prefix(&choice.trim().to_lowercase());
            after.is_some_and(|after| !after.starts_with(char::is_alphanumeric))
        });
        let is_apart = gap.contains(char::is_whitespace) || !gap.is_ascii();
        match gap.contains(ENDINGS) {
            true => is_apart && (!names_another || gap.contains(['.', '!'])),
            false => is_whole && is_apart && gap.contains([',', ':', ';', '，']) && !names_another,
        }
    }
}

fn is_decoration(c: char) -> bool {
    DECORATION.contains(&c)
}

/// Whether this is all that stands before a colon in `Answer: …` or `{"answer": …`.
fn is_label(text: &str) -> bool {
    let word = text.trim_matches(|c: char| !c.is_alphanumeric());
    word.eq_ignore_ascii_case("answer")
}

impl Goal for Choice<'_> {
    fn instruction(&self) -> String {
        let quoted: Vec<_> = self.choices.iter().map(|c| json!(c).to_string()).collect();
        format!("Answer with one of: {}", quoted.join(" | "))
    }

    fn start(&self) -> String {
        r#"The answer is ""#.into()
    }

    fn is_complete(&self, draft: Draft<'_>, _: &str) -> bool {
        let text = draft.after_thought();
        let longest = self.choices.iter().map(|c| c.len()).max().unwrap_or(0);
        text.len() > 2 * longest + MAX_EXTRA_BYTES || self.find(text, false).is_some()
    }

    fn judge(&self, draft: Draft<'_>, finish: Finish) -> Result<Reply> {
        let is_whole = matches!(finish, Finish::End | Finish::Stop);
        match self.find(draft.after_thought(), is_whole) {
            Some(choice) => Ok(reply_of(choice.into())),
            None => {
                let reason = "it is not one of the choices".into();
                Err(malformed_answer(draft.own, reason, finish))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHOICES: [&str; 10] = [
        "yes", "no", "no one", "cat", "1", "1.5", "C", "C++", "6\" nail", "是",
    ];

    #[test]
    fn a_choice_is_found_whatever_is_around_it() {
        for (text, choice) in [
            (" Yes", "yes"),
            ("**Yes**, it is.", "yes"),
            ("yes\". No other would do.", "yes"),
            ("No. Nobody came.", "no"),
            ("No one.", "no one"),
            ("Answer: 'cat'", "cat"),
            (r#"{"answer": "cat"}"#, "cat"),
            ("1.", "1"),
            ("1.5", "1.5"),
            ("c++", "C++"),
            (r#"6\" nail""#, "6\" nail"),
            ("是。", "是"),
        ] {
            assert_eq!(
                Choice::new(CHOICES).find(text, true),
                Some(choice),
                "{text}"
            );
        }
        assert_eq!(Choice::new(["mW", "MW"]).find("MW", true), Some("MW"));
    }

    #[test]
    fn a_choice_that_was_not_made_is_not_found() {
        for text in [
            "",
            "not yes",
            "caterpillar",
            "cat-like",
            "no idea",
            "yes or no",
            "yes, no, cat",
            "yes/no",
            "\"yes\", \"no\"",
            "\"yes\" or \"no\"",
            "1.25",
            "1,000",
            "C#",
            "cat?",
        ] {
            assert_eq!(Choice::new(CHOICES).find(text, true), None, "{text}");
        }
        for cut_off in ["cat", "no ", "1.", "6\""] {
            assert_eq!(Choice::new(CHOICES).find(cut_off, false), None, "{cut_off}");
        }
    }
}
