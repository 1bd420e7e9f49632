//! Real Whisper weights behind the simulated device.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use crate::engine::EngineError;

/// A Whisper model that is ready to be loaded.
pub trait SpeechModel: Debug + Send + Sync {
    /// The model's own name, such as `whisper-base`. The HEF's hash is made from it, so different
    /// weights need different names.
    fn name(&self) -> String;

    /// Reads the weights, each time the device loads the model. The network is dropped when the
    /// device releases it.
    ///
    /// # Errors
    ///
    /// If the weights cannot be read.
    fn load(&self) -> Result<Box<dyn SpeechNetwork>, EngineError>;
}

/// A loaded Whisper model.
///
/// It does the arithmetic, and the simulator does the rest as the device does: it scales the
/// spectrogram, cuts it into windows of 10 s, chooses each token, and makes the segments.
pub trait SpeechNetwork {
    /// The ids of the tokens that steer the decoder.
    fn special_tokens(&self) -> SpeechTokens;

    /// Cuts text into tokens, and adds none of its own. A control token such as `<|en|>` is
    /// recognised wherever it is spelt.
    ///
    /// # Errors
    ///
    /// If the tokenizer fails.
    fn tokenize(&self, text: &str) -> Result<Vec<u32>, EngineError>;

    /// The text of some tokens, without control tokens, and with U+FFFD for bytes that are not
    /// UTF-8. A space at the start is kept.
    ///
    /// # Errors
    ///
    /// If the tokenizer fails.
    fn detokenize(&self, tokens: &[u32]) -> Result<String, EngineError>;

    /// The power in each mel band, for each frame of mono samples at 16 kHz, before any logarithm.
    ///
    /// A frame is a Hann window of 400 samples, centred on every 160th sample, with the ends
    /// reflected. So there are `1 + samples.len() / 160` frames.
    fn mel_power(&self, samples: &[f32]) -> Vec<Vec<f32>>;

    /// Runs the encoder on 1,000 frames of the scaled spectrogram, and keeps the result for
    /// [`logits`](Self::logits).
    ///
    /// # Errors
    ///
    /// If the network fails.
    fn encode(&mut self, window: &[Vec<f32>]) -> Result<(), EngineError>;

    /// The score of each token of the vocabulary, as the one that follows `tokens`, for the window
    /// that was last encoded. The tokens are always given whole, from the start token on.
    ///
    /// # Errors
    ///
    /// If the network fails.
    fn logits(&mut self, tokens: &[u32]) -> Result<Vec<f32>, EngineError>;
}

/// The ids of Whisper's control tokens. The default has those of the multilingual models.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpeechTokens {
    /// `<|endoftext|>`. Every token of text has a lower id.
    pub end: u32,
    /// `<|startoftranscript|>`.
    pub start: u32,
    /// The tokens of the languages, such as `<|en|>`.
    pub languages: RangeInclusive<u32>,
    /// `<|translate|>`.
    pub translate: u32,
    /// `<|transcribe|>`.
    pub transcribe: u32,
    /// `<|0.00|>`. Each higher id is a time 0.02 s later.
    pub first_timestamp: u32,
    /// The tokens that the decoder must never choose. HailoRT 5.1.1 ignores them.
    pub suppressed: Vec<u32>,
}

impl Default for SpeechTokens {
    fn default() -> Self {
        Self {
            end: 50257,
            start: 50258,
            languages: 50259..=50357,
            translate: 50358,
            transcribe: 50359,
            first_timestamp: 50364,
            suppressed: Vec::new(),
        }
    }
}
