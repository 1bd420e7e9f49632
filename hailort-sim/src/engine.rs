//! Real weights behind the simulated device.
//!
//! An [`Engine`] finds a model by its name, and the model's [`Network`] tokenizes text and scores
//! the next token. The simulator does everything else as the device does: the protocol, sampling,
//! the repetition penalty, stop tokens, and the context with its quirks. `hailort-cpu` is an engine.

use std::fmt::Debug;
use std::sync::Arc;

pub use crate::speech::{SpeechModel, SpeechNetwork, SpeechTokens};

/// Why an engine failed. Its text is shown to the user, so it should name the cause.
pub type EngineError = Box<dyn std::error::Error + Send + Sync>;

/// A source of real models.
pub trait Engine: Debug + Send + Sync {
    /// Finds the model that a program has named, and fetches it if it must.
    ///
    /// The simulator calls this once for each name, on the host's side and before the device is
    /// asked to load anything, so it may take long. It should not yet read the weights into memory.
    ///
    /// # Errors
    ///
    /// If there is no such model, it cannot be fetched, or the engine cannot run it.
    fn find(&self, name: &str) -> Result<Weights, EngineError>;
}

/// A model that an [`Engine`] has found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Weights {
    /// An LLM or a VLM.
    Text(Arc<dyn TextModel>),
    /// A Whisper model.
    Speech(Arc<dyn SpeechModel>),
}

/// An LLM or a VLM that is ready to be loaded.
pub trait TextModel: Debug + Send + Sync {
    /// What the model's HEF would say of it.
    fn describe(&self) -> Description;

    /// Reads the weights, each time the device loads the model. The network is dropped when the
    /// device releases it.
    ///
    /// # Errors
    ///
    /// If the weights cannot be read.
    fn load(&self) -> Result<Box<dyn Network>, EngineError>;
}

/// What a HEF says of its model.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The model's own name, such as `SmolLM2-135M-Instruct`. Its last part, after any `/`, names
    /// the HEF. The HEF's hash is made from all of it, so different weights need different names.
    pub name: String,
    /// The Jinja chat template. A VLM's template writes `<|image_pad|>` once for each picture.
    pub template: String,
    /// The text of each token that ends a reply. The first also closes a reply that was cut short.
    pub end_tokens: Vec<String>,
    /// Whether `<think>` and `</think>` are the model's reasoning tokens.
    pub reasons: bool,
    /// The width and height of a VLM's RGB frames. An LLM has none.
    pub frame_size: Option<(u32, u32)>,
    /// The places in the context that one frame takes.
    pub frame_tokens: usize,
}

/// A loaded model.
pub trait Network {
    /// Cuts text into tokens, and adds none of its own. Control tokens are recognised wherever they
    /// are spelt. A VLM gives exactly one token for `<|image_pad|>`, with any id that it chooses.
    ///
    /// # Errors
    ///
    /// If the tokenizer fails.
    fn tokenize(&self, text: &str) -> Result<Vec<u32>, EngineError>;

    /// The text of some tokens, control tokens included, with U+FFFD for bytes that are not UTF-8.
    ///
    /// # Errors
    ///
    /// If the tokenizer fails.
    fn detokenize(&self, tokens: &[u32]) -> Result<String, EngineError>;

    /// The score of each token of the vocabulary, as the one that follows `context`.
    ///
    /// The context is always given whole and is never empty. It is usually the last call's with a
    /// little more at its end, but it may be shorter or quite different. So a KV cache is only a
    /// cache: keep the part that still matches, and compute the rest.
    ///
    /// # Errors
    ///
    /// If the network fails.
    fn logits(&mut self, context: &[Input]) -> Result<Vec<f32>, EngineError>;
}

/// One item of a context.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// A token, by its id.
    Token(u32),
    /// A frame of packed RGB in the model's size. It stands where `<|image_pad|>` stood, and takes
    /// [`Description::frame_tokens`] places.
    Frame(Arc<[u8]>),
}
