//! Between text and token ids, which are what crosses the wire.

use std::collections::HashMap;

use super::tokenizer::tokenize;
use crate::Token;
use crate::engine::{EngineError, Network};

pub(super) enum Vocabulary {
    Simulated(Numbering),
    Real(Box<dyn Network>),
}

/// Numbers the simulator's own tokens as they are met.
#[derive(Default)]
pub(super) struct Numbering {
    control_tokens: Vec<String>,
    tokens: Vec<Token>,
    ids: HashMap<Token, u32>,
}

impl Numbering {
    fn id(&mut self, token: Token) -> u32 {
        *self.ids.entry(token).or_insert_with_key(|token| {
            self.tokens.push(token.clone());
            self.tokens.len() as u32 - 1
        })
    }

    fn bytes(&self, id: u32) -> &[u8] {
        self.tokens.get(id as usize).map_or(&[], |token| &token.0)
    }
}

impl Vocabulary {
    pub fn simulated(control_tokens: Vec<String>) -> Self {
        Self::Simulated(Numbering {
            control_tokens,
            ..Numbering::default()
        })
    }

    pub fn encode(&mut self, text: &str) -> Result<Vec<u32>, EngineError> {
        match self {
            Self::Simulated(numbering) => {
                let tokens = tokenize(text, &numbering.control_tokens);
                Ok(tokens
                    .into_iter()
                    .map(|token| numbering.id(token))
                    .collect())
            }
            Self::Real(network) => network.tokenize(text),
        }
    }

    /// The id of a text that is exactly one token.
    pub fn single(&mut self, text: &str) -> Result<Option<u32>, EngineError> {
        Ok(match self.encode(text)?[..] {
            [id] => Some(id),
            _ => None,
        })
    }

    /// The ids of a script's tokens. A real vocabulary may not have them, and cuts their text anew.
    pub fn scripted(&mut self, tokens: Vec<Token>) -> Result<Vec<u32>, EngineError> {
        match self {
            Self::Simulated(numbering) => Ok(tokens
                .into_iter()
                .map(|token| numbering.id(token))
                .collect()),
            Self::Real(network) => {
                let bytes: Vec<u8> = tokens.into_iter().flat_map(|token| token.0).collect();
                network.tokenize(&String::from_utf8_lossy(&bytes))
            }
        }
    }

    pub fn decode(&self, ids: &[u32]) -> Result<String, EngineError> {
        match self {
            Self::Simulated(numbering) => {
                let mut bytes = Vec::new();
                for &id in ids {
                    bytes.extend_from_slice(numbering.bytes(id));
                }
                Ok(String::from_utf8_lossy(&bytes).into_owned())
            }
            Self::Real(network) => network.detokenize(ids),
        }
    }

    /// A token in a form that means the same after a reload, as the simulator's own ids do not.
    pub fn store(&self, id: u32) -> Vec<u8> {
        match self {
            Self::Simulated(numbering) => numbering.bytes(id).to_vec(),
            Self::Real(_) => id.to_le_bytes().to_vec(),
        }
    }

    /// The id of a token that [`store`](Self::store) gave.
    pub fn recall(&mut self, stored: Vec<u8>) -> Option<u32> {
        match self {
            Self::Simulated(numbering) => Some(numbering.id(Token(stored))),
            Self::Real(_) => stored.try_into().ok().map(u32::from_le_bytes),
        }
    }
}
