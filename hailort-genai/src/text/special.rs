//! The tokens to which a model or the device gives a meaning, as its tokenizer shows them.

use super::Session;
use super::prompt::THINK;
use crate::{ModelKind, Result};

#[derive(Clone, Copy)]
pub(super) struct SpecialTokens {
    /// What starts every prompt. It is empty for a family that has no BOS.
    pub bos: &'static str,
    /// Whether the device takes `<think>` in a prompt for a command, and never feeds it.
    pub drops_think: bool,
    /// The tokens that the device adds to a reply which a cap or an abort has ended.
    pub recovery_len: usize,
}

impl Session {
    /// The device is asked at the first request, and its answers are remembered.
    pub(super) fn special_tokens(&self) -> Result<SpecialTokens> {
        if let Some(known) = self.special_tokens.get() {
            return Ok(*known);
        }
        let mut bos = "";
        for spelling in (self.template.family.bos)(&self.info.template) {
            if bos.is_empty() && self.is_one_token(spelling)? {
                bos = spelling;
            }
        }
        let may_drop_think = self.info.kind == ModelKind::Llm && self.template.reasons;
        let recovery = self.monitor.call(|| self.model.recovery_sequence())?;
        let found = SpecialTokens {
            bos,
            drops_think: may_drop_think && self.is_one_token(THINK)?,
            recovery_len: self.count_text(&recovery)?,
        };
        Ok(*self.special_tokens.get_or_init(|| found))
    }

    pub(super) fn is_one_token(&self, spelling: &str) -> Result<bool> {
        Ok(self.count_text(spelling)? == 1)
    }
}
