//! A small tokenizer with the habits that matter: control tokens are recognised wherever they
//! are spelt, and a character can be split between tokens.

use std::collections::HashMap;

use crate::Token;

const TAGS: [&str; 6] = [
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<tool_response>",
    "</tool_response>",
];
const LONGEST_WORD: usize = 7;
const LONGEST_CONTROL_NAME: usize = 64;

pub(super) fn tokenize(mut text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let control = control_len(text);
        let len = control
            .or_else(|| word_len(text))
            .unwrap_or(first.len_utf8());
        let (piece, rest) = text.split_at(len);
        // Half of all long characters are rare enough to take two tokens.
        if control.is_none() && first.len_utf8() > 2 && u32::from(first) % 2 == 1 {
            tokens.extend(piece.as_bytes().chunks(2).map(Token::from));
        } else {
            tokens.push(piece.into());
        }
        text = rest;
    }
    tokens
}

fn control_len(text: &str) -> Option<usize> {
    let between = |(open, close): (&str, &str)| {
        let inside = text.strip_prefix(open)?;
        let name = inside.chars().take(LONGEST_CONTROL_NAME);
        let name = name.take_while(|c| c.is_alphanumeric() || "_▁".contains(*c));
        let len: usize = name.map(char::len_utf8).sum();
        (len > 0 && inside[len..].starts_with(close)).then_some(open.len() + len + close.len())
    };
    let tag = TAGS
        .iter()
        .find(|tag| text.starts_with(**tag))
        .map(|tag| tag.len());
    tag.or_else(|| [("<|", "|>"), ("<｜", "｜>")].into_iter().find_map(between))
}

fn word_len(text: &str) -> Option<usize> {
    let space = usize::from(text.starts_with(' '));
    let letters = text
        .bytes()
        .skip(space)
        .take(LONGEST_WORD)
        .take_while(u8::is_ascii_alphabetic);
    Some(letters.count())
        .filter(|letters| *letters > 0)
        .map(|letters| space + letters)
}

pub(super) fn spell(tokens: &[Token]) -> String {
    let bytes: Vec<u8> = tokens.iter().flat_map(|token| &token.0).copied().collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Numbers tokens as they are met, since only their ids cross the wire.
#[derive(Default)]
pub(super) struct Vocabulary {
    tokens: Vec<Token>,
    ids: HashMap<Token, u32>,
}

impl Vocabulary {
    pub fn id(&mut self, token: &Token) -> u32 {
        *self.ids.entry(token.clone()).or_insert_with(|| {
            self.tokens.push(token.clone());
            self.tokens.len() as u32 - 1
        })
    }

    pub fn ids(&mut self, tokens: &[Token]) -> Vec<u32> {
        tokens.iter().map(|token| self.id(token)).collect()
    }

    pub fn tokens(&self, ids: &[u32]) -> Vec<Token> {
        ids.iter()
            .filter_map(|id| self.tokens.get(*id as usize))
            .cloned()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_control_token_is_one_token_wherever_it_stands() {
        let expected = [
            "a",
            "<|im_end|>",
            " word",
            "<think>",
            "<",
            "|",
            " x",
            "<｜User｜>",
        ];
        assert_eq!(tokenize(&expected.concat()), expected.map(Token::from));
    }

    #[test]
    fn a_character_can_take_two_tokens() {
        let tokens = tokenize("猫好");
        assert_eq!(tokens.len(), 4);
        assert_eq!(spell(&tokens), "猫好");
    }
}
