//! A model's tokenizer.

use tokenizers::{AddedToken, Tokenizer};

use crate::error::{Error, Result};
use crate::files::{Files, read_text};

pub(crate) struct Vocabulary(Tokenizer);

impl Vocabulary {
    pub fn read(files: &dyn Files) -> Result<Self> {
        let path = files.require("tokenizer.json")?;
        let mut tokenizer = Tokenizer::from_bytes(read_text(&path)?)
            .map_err(|error| Error::damaged(&path, error))?;
        // A tokenizer that was saved after training may still cut and pad its input.
        tokenizer.with_padding(None);
        tokenizer.with_truncation(None).map_err(Error::Tokenizer)?;
        Ok(Self(tokenizer))
    }

    pub fn add_control_token(&mut self, spelling: &str) -> Result<()> {
        let token = AddedToken::from(spelling, true);
        self.0
            .add_special_tokens([token])
            .map_err(Error::Tokenizer)?;
        Ok(())
    }

    pub fn id(&self, spelling: &str) -> Option<u32> {
        self.0.token_to_id(spelling)
    }

    pub fn spelling(&self, id: u32) -> Option<String> {
        self.0.id_to_token(id)
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self.0.encode_fast(text, false).map_err(Error::Tokenizer)?;
        Ok(encoding.get_ids().to_vec())
    }

    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.0.decode(tokens, false).map_err(Error::Tokenizer)
    }

    /// The text that `tokens` add after a control token. Some tokenizers drop a space at the start
    /// of what they decode, which would join the words of a reply that is decoded token by token.
    pub fn decode_after(&self, control: u32, tokens: &[u32]) -> Result<String> {
        let start = self.decode(&[control])?;
        let whole = self.decode(&[&[control], tokens].concat())?;
        Ok(whole.strip_prefix(&start).unwrap_or(&whole).into())
    }
}

impl std::fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Vocabulary").finish_non_exhaustive()
    }
}
