//! Whisper, on the model in candle-transformers.

mod mel;

use std::path::Path;
use std::sync::Arc;

use candle_core::{Device, Tensor, bail};
use candle_transformers::models::whisper::{self, Config, model::Whisper};
use hailort_sim::engine::{EngineError, SpeechModel, SpeechNetwork, SpeechTokens};

use crate::error::{Error, Result};
use crate::files::{Files, read_json};
use crate::tensors::TensorFiles;
use crate::vocabulary::Vocabulary;
use mel::Spectrogram;

/// A Whisper model whose files are all present.
#[derive(Debug)]
pub(crate) struct Model {
    name: String,
    config: Config,
    tokens: SpeechTokens,
    vocabulary: Arc<Vocabulary>,
    tensors: TensorFiles,
}

struct Network {
    whisper: Whisper,
    spectrogram: Spectrogram,
    tokens: SpeechTokens,
    vocabulary: Arc<Vocabulary>,
    /// The encoder's output for the current window.
    encoded: Option<Tensor>,
    /// Whether the decoder's cache still belongs to an earlier window.
    new_window: bool,
}

impl Model {
    pub fn inspect(name: &str, config_path: &Path, files: &dyn Files) -> Result<Self> {
        let config: Config = read_json(config_path)?;
        if config.encoder_attention_heads == 0 || config.decoder_attention_heads == 0 {
            return Err(Error::damaged(config_path, "it gives no attention heads"));
        }
        let generation = files.json("generation_config.json")?;
        if generation["is_multilingual"] == false {
            return Err(Error::Feature {
                model: name.into(),
                feature: "Whisper's English-only prompt".into(),
            });
        }
        let vocabulary = Vocabulary::read(files)?;
        let id = |token: &str| {
            let missing = || files.missing(&format!("token {token} in tokenizer.json"));
            vocabulary.id(token).ok_or_else(missing)
        };
        let no_timestamps = id(whisper::NO_TIMESTAMPS_TOKEN)?;
        let mut tokens = SpeechTokens::default();
        tokens.end = id(whisper::EOT_TOKEN)?;
        tokens.start = id(whisper::SOT_TOKEN)?;
        tokens.translate = id(whisper::TRANSLATE_TOKEN)?;
        tokens.transcribe = id(whisper::TRANSCRIBE_TOKEN)?;
        tokens.languages = tokens.start + 1..=tokens.translate.saturating_sub(1);
        tokens.first_timestamp = no_timestamps + 1;
        tokens.suppressed = serde_json::from_value(generation["suppress_tokens"].clone())
            .unwrap_or_else(|_| config.suppress_tokens.clone());
        tokens.suppressed.push(no_timestamps);
        Ok(Self {
            name: name.into(),
            config,
            tokens,
            vocabulary: Arc::new(vocabulary),
            tensors: TensorFiles::find(files)?,
        })
    }
}

impl SpeechModel for Model {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn load(&self) -> Result<Box<dyn SpeechNetwork>, EngineError> {
        let whisper = Whisper::load(&self.tensors.variables()?, self.config.clone());
        Ok(Box::new(Network {
            whisper: whisper.map_err(Error::from)?,
            spectrogram: Spectrogram::new(self.config.num_mel_bins),
            tokens: self.tokens.clone(),
            vocabulary: self.vocabulary.clone(),
            encoded: None,
            new_window: true,
        }))
    }
}

impl Network {
    /// The encoder takes as many of its position embeddings as the window needs. So it sees 10 s,
    /// as the device's does, and not 30 s of which most is padding.
    fn run_encoder(&mut self, window: &[Vec<f32>]) -> candle_core::Result<()> {
        let shape = (1, window.len(), self.whisper.config.num_mel_bins);
        let frames = Tensor::from_vec(window.concat(), shape, &Device::Cpu)?;
        let bands = frames.transpose(1, 2)?.contiguous()?;
        self.encoded = Some(self.whisper.encoder.forward(&bands, true)?);
        self.new_window = true;
        Ok(())
    }

    fn run_decoder(&mut self, tokens: &[u32]) -> candle_core::Result<Vec<f32>> {
        let Some(encoded) = &self.encoded else {
            bail!("no audio has been encoded");
        };
        let decoder = &mut self.whisper.decoder;
        let input = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
        let states = decoder.forward(&input, encoded, self.new_window)?;
        self.new_window = false;
        let last = states.narrow(1, tokens.len().saturating_sub(1), 1)?;
        decoder.final_linear(&last)?.flatten_all()?.to_vec1()
    }
}

impl SpeechNetwork for Network {
    fn special_tokens(&self) -> SpeechTokens {
        self.tokens.clone()
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>, EngineError> {
        Ok(self.vocabulary.encode(text)?)
    }

    fn detokenize(&self, tokens: &[u32]) -> Result<String, EngineError> {
        let mut text_tokens = tokens.to_vec();
        text_tokens.retain(|&token| token < self.tokens.end);
        Ok(self.vocabulary.decode(&text_tokens)?)
    }

    fn mel_power(&self, samples: &[f32]) -> Vec<Vec<f32>> {
        self.spectrogram.power(samples)
    }

    fn encode(&mut self, window: &[Vec<f32>]) -> Result<(), EngineError> {
        Ok(rayon::scope(|_| self.run_encoder(window)).map_err(Error::from)?)
    }

    fn logits(&mut self, tokens: &[u32]) -> Result<Vec<f32>, EngineError> {
        Ok(rayon::scope(|_| self.run_decoder(tokens)).map_err(Error::from)?)
    }
}
