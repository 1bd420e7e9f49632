//! Language models, with or without pictures.

mod cache;
mod chat;
mod config;
mod decoder;
mod matrix;
mod network;
mod vision;

use std::path::Path;
use std::sync::Arc;

use hailort_sim::engine::{Description, EngineError, Network, TextModel};
use serde_json::Value;

use crate::error::Result;
use crate::files::{Files, read_json};
use crate::tensors::TensorFiles;
use crate::vocabulary::Vocabulary;
use chat::ChatFormat;
use config::Config;
use decoder::Decoder;
use network::TextNetwork;
use vision::{Vision, VisionConfig};

/// An LLM or a VLM whose files are all present.
#[derive(Debug)]
pub(crate) struct Model {
    name: String,
    config: Config,
    vision: Option<VisionConfig>,
    chat: ChatFormat,
    vocabulary: Arc<Vocabulary>,
    tensors: TensorFiles,
}

impl Model {
    pub fn inspect(name: &str, config_path: &Path, files: &dyn Files) -> Result<Self> {
        let settings: Value = read_json(config_path)?;
        let text_settings = settings.get("text_config").unwrap_or(&settings);
        let config = Config::parse(name, config_path, text_settings)?;

        let generation = files.json("generation_config.json")?;
        let mut vocabulary = Vocabulary::read(files)?;
        let mut chat = ChatFormat::read(files, &vocabulary, &generation, text_settings)?;
        let mut vision = None;
        if settings.get("vision_config").is_some() {
            vision = Some(VisionConfig::read(config_path, files, &vocabulary)?);
            vocabulary.add_control_token(vision::PLACEHOLDER)?;
            chat.template = vision::adapt_template(&chat.template);
        }
        let model = Self {
            name: name.into(),
            config,
            vision,
            chat,
            vocabulary: Arc::new(vocabulary),
            tensors: TensorFiles::find(files)?,
        };
        Decoder::check(&model.config, &model.tensors.open()?, model.prefix())?;
        Ok(model)
    }

    /// The start of the names of the language model's tensors.
    fn prefix(&self) -> &'static str {
        match self.vision {
            Some(_) => "model.text_model",
            None => "model",
        }
    }

    fn load_network(&self) -> Result<TextNetwork> {
        let mut vision = None;
        if let Some(config) = &self.vision {
            let width = self.config.hidden_size;
            vision = Some(Vision::load(config, width, self.tensors.variables()?)?);
        }
        let decoder = Decoder::load(&self.config, &self.tensors.open()?, self.prefix())?;
        let (vocabulary, end_token) = (self.vocabulary.clone(), self.chat.end_tokens[0]);
        Ok(TextNetwork::new(decoder, vision, vocabulary, end_token))
    }
}

impl TextModel for Model {
    fn describe(&self) -> Description {
        let mut description = Description::default();
        description.name = self.name.clone();
        description.template = self.chat.template.clone();
        let end_tokens = self.chat.end_tokens.iter();
        description.end_tokens = end_tokens
            .filter_map(|&token| self.vocabulary.spelling(token))
            .collect();
        description.reasons = ["<think>", "</think>"]
            .iter()
            .all(|token| self.vocabulary.id(token).is_some());
        if let Some(vision) = &self.vision {
            description.frame_size = Some((vision.side() as u32, vision.side() as u32));
            description.frame_tokens = vision.frame_tokens();
        }
        description
    }

    fn load(&self) -> Result<Box<dyn Network>, EngineError> {
        Ok(Box::new(self.load_network()?))
    }
}
