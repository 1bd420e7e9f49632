//! The tokens that a loaded model has seen.

use super::tokenizer::spell;
use crate::Token;

#[derive(Default)]
pub(super) struct Context {
    /// What has been fed to the network. A frame is its placeholder followed by empty tokens.
    pub cache: Vec<Token>,
    /// The end of the last reply. It counts as context, but is fed only with the next prompt.
    pub held: Vec<Token>,
}

type Saved = (u64, Vec<Token>, Vec<Token>);

impl Context {
    pub fn len(&self) -> usize {
        self.cache.len() + self.held.len()
    }

    pub fn text(&self) -> String {
        spell(&self.cache)
    }

    /// Tests keep saved contexts to check that old snapshots open, so this form must not change.
    pub fn save(&self, hef_hash: u64) -> Vec<u8> {
        let bytes = |tokens: &[Token]| tokens.iter().map(|t| t.0.clone()).collect::<Vec<_>>();
        serde_json::to_vec(&(hef_hash, bytes(&self.cache), bytes(&self.held)))
            .expect("a context is plain data")
    }

    pub fn restore(saved: &[u8], hef_hash: u64) -> Option<Self> {
        let (hash, cache, held): Saved = serde_json::from_slice(saved).ok()?;
        (hash == hef_hash).then_some(Self { cache, held })
    }
}
