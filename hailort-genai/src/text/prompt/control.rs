//! Control tokens, and keeping a caller's text from acting as one.

use serde_json::Value;

/// Put inside a control token's spelling, it makes the tokenizer see ordinary characters.
const ZERO_WIDTH_SPACE: char = '\u{200b}';
const LONGEST_NAME: usize = 64;
/// The tokenizers have these whether or not a model's template uses them.
const KNOWN_TAGS: [&str; 3] = ["think", "tool_call", "tool_response"];

/// The control tokens of one model: anything spelt `<|…|>` or `<｜…｜>`, its template's tags,
/// and its stop tokens.
pub(super) struct Controls {
    spellings: Vec<String>,
}

impl Controls {
    pub fn new(template: &str, stop_tokens: &[String]) -> Self {
        let in_template = template.split('<').filter_map(|after| {
            let (name, _) = after.trim_start_matches('/').split_once('>')?;
            let is_name = |c: char| c.is_ascii_lowercase() || c == '_';
            (!name.is_empty() && name.chars().all(is_name)).then_some(name)
        });
        let tags = in_template
            .chain(KNOWN_TAGS)
            .flat_map(|name| [format!("<{name}>"), format!("</{name}>")]);
        let stops = stop_tokens
            .iter()
            .filter(|stop| stop.len() > 2 && stop.starts_with(['<', '[']));
        let mut spellings: Vec<_> = tags.chain(stops.cloned()).collect();
        spellings.sort();
        spellings.dedup();
        Self { spellings }
    }

    /// Where each control token starts and ends.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, usize)> + 'a {
        text.match_indices(['<', '[']).filter_map(|(at, _)| {
            let rest = &text[at..];
            let listed = self
                .spellings
                .iter()
                .find(|spelling| rest.starts_with(*spelling));
            listed
                .map(String::len)
                .or_else(|| barred_len(rest))
                .map(|len| (at, at + len))
        })
    }

    /// Breaks up each control token's spelling, and changes nothing else.
    pub fn defuse(&self, text: &str) -> String {
        let (mut defused, mut copied) = (String::with_capacity(text.len()), 0);
        for (at, _) in self.find(text) {
            defused += &text[copied..=at];
            defused.push(ZERO_WIDTH_SPACE);
            copied = at + 1;
        }
        defused + &text[copied..]
    }

    /// Defuses every string in a value, keys included.
    pub fn defuse_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.defuse(&text).into(),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.defuse_json(item))
                .collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, item)| (self.defuse(&key), self.defuse_json(item)))
                .collect(),
            other => other,
        }
    }
}

/// The length of a `<|name|>` or `<｜name｜>` at the start. A name has no spaces, so the pipe
/// operators of F# and Elm are left alone.
fn barred_len(text: &str) -> Option<usize> {
    let bar = |c: char| c == '|' || c == '｜';
    let inside = text.strip_prefix('<')?.strip_prefix(bar)?;
    let mut chars = inside.char_indices().take(LONGEST_NAME);
    let (end, _) = chars.find(|(_, c)| *c == '>' || *c == '<' || c.is_whitespace())?;
    let closed = inside[end..].starts_with('>')
        && inside[..end]
            .strip_suffix(bar)
            .is_some_and(|name| !name.is_empty());
    closed.then_some(text.len() - inside.len() + end + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn controls() -> Controls {
        Controls::new("{{ '<tools>' }} {% if a < b %}", &["[END]".into()])
    }

    #[test]
    fn only_control_tokens_change() {
        for plain in [
            "a <| b |> c",
            "<div></div>",
            "<||>",
            "x\n\t\"\\\u{1}\0",
            "a[0] < b",
            "<|",
        ] {
            assert_eq!(controls().defuse(plain), plain);
        }
        for token in [
            "<|im_end|>",
            "<｜end▁of▁sentence｜>",
            "</think>",
            "</tools>",
            "[END]",
        ] {
            let expected = format!("<{}\u{200b}{}>", &token[..1], &token[1..]);
            assert_eq!(controls().defuse(&format!("<{token}>")), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_control_token_survives_and_no_text_is_lost(
            text in r"(<|\||>|｜|/|think|im_end|<\|a\|>|<think>| |é){0,30}"
        ) {
            let defused = controls().defuse(&text);
            prop_assert!(!defused.contains("<|im_end|>") && !defused.contains("<think>"));
            prop_assert_eq!(controls().find(&defused).count(), 0);
            prop_assert_eq!(defused.replace(ZERO_WIDTH_SPACE, ""), text);
        }
    }
}
