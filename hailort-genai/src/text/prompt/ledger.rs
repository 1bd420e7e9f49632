//! What the device's context holds.
//!
//! A request always has the whole conversation, so the context is only a cache: when in doubt,
//! the ledger knows nothing, and the context is cleared and the conversation replayed.

/// A text in the device's context.
#[derive(Clone, Copy, Default)]
pub(crate) struct Held {
    /// Its length in bytes.
    pub len: usize,
    /// The tokens that were sent, plus one for each that was read. A reply is never re-tokenized,
    /// since the tokenizer need not cut it as it was generated.
    pub tokens: usize,
}

pub(crate) enum Ledger {
    Empty,
    Holds { text: String, tokens: usize },
    Unknown,
}

impl Ledger {
    /// What is held, if it is the start of this prompt and leaves something to send.
    pub fn start_of(&self, prompt: &str) -> Option<Held> {
        match self {
            Self::Holds { text, tokens } => Held::start_of(prompt, text, *tokens),
            _ => None,
        }
    }
}

impl Held {
    pub fn start_of(prompt: &str, text: &str, tokens: usize) -> Option<Self> {
        (prompt.len() > text.len() && prompt.starts_with(text)).then_some(Self {
            len: text.len(),
            tokens,
        })
    }
}
