//! SmolVLM's picture encoder: SigLIP, and a layer that maps its output to the language model's.
//!
//! A device takes frames of one size, so a picture is always one tile. The model's own processor
//! does the same when its splitting of large pictures is switched off.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{Linear, VarBuilder, linear_no_bias};
use candle_transformers::models::siglip;
use serde::Deserialize;

use super::decoder::Decoder;
use crate::error::Error;
use crate::files::{Files, read_json};
use crate::vocabulary::Vocabulary;

/// What stands for a picture in a prompt for the device, whatever the model.
pub(super) const PLACEHOLDER: &str = "<|image_pad|>";
const BEFORE_PICTURE: &str = "<fake_token_around_image><global-img>";
const AFTER_PICTURE: &str = "<fake_token_around_image>";
/// Encoding a frame takes seconds, so the results for this many are kept.
const KEPT_FRAMES: usize = 8;

#[derive(Debug, Clone)]
pub(super) struct VisionConfig {
    encoder: siglip::VisionConfig,
    /// Each square of this many patches a side becomes one token.
    merged_patches: usize,
    colours: Colours,
    before: Vec<u32>,
    after: Vec<u32>,
}

#[derive(Deserialize)]
struct Settings {
    vision_config: siglip::VisionConfig,
    scale_factor: NonZeroUsize,
}

#[derive(Debug, Clone, Deserialize)]
struct Colours {
    image_mean: [f32; 3],
    image_std: [f32; 3],
}

/// Makes the model's template fit the device.
///
/// libhailort's Jinja has no `capitalize`, so the names of the roles are spelt out. A reply starts
/// with a space, and the template writes one before each message too. So replies are trimmed, or
/// the history would have two spaces where the model wrote one.
pub(super) fn adapt_template(template: &str) -> String {
    let role = "({'system': 'System', 'user': 'User', 'assistant': 'Assistant', 'tool': 'Tool'})\
        [message['role']]";
    let trimmed = "{% if message['role'] == 'assistant' %}{{ line['text'] | trim }}\
        {% else %}{{ line['text'] }}{% endif %}";
    template
        .replace("<image>", PLACEHOLDER)
        .replace("message['role'] | capitalize", role)
        .replace("{{line['text']}}", trimmed)
}

impl VisionConfig {
    pub fn read(config: &Path, files: &dyn Files, vocabulary: &Vocabulary) -> Result<Self, Error> {
        let settings: Settings = read_json(config)?;
        let encoder = settings.vision_config;
        if encoder.patch_size == 0 || encoder.num_attention_heads == 0 {
            return Err(Error::damaged(config, "vision_config has a size of 0"));
        }
        Ok(Self {
            encoder,
            merged_patches: settings.scale_factor.get(),
            colours: read_json(&files.require("preprocessor_config.json")?)?,
            before: vocabulary.encode(BEFORE_PICTURE)?,
            after: vocabulary.encode(AFTER_PICTURE)?,
        })
    }

    /// The width and height of a frame, in pixels.
    pub fn side(&self) -> usize {
        self.encoder.image_size
    }

    pub fn frame_tokens(&self) -> usize {
        self.before.len() + self.tokens_per_side().pow(2) + self.after.len()
    }

    fn tokens_per_side(&self) -> usize {
        self.side() / self.encoder.patch_size / self.merged_patches
    }
}

pub(super) struct Vision {
    config: VisionConfig,
    encoder: siglip::VisionModel,
    projection: Linear,
    recent: VecDeque<(Arc<[u8]>, Tensor)>,
}

impl Vision {
    /// `width` is the length of the language model's embeddings.
    pub fn load(
        config: &VisionConfig,
        width: usize,
        variables: VarBuilder,
    ) -> candle_core::Result<Self> {
        let merged_width = config.encoder.hidden_size * config.merged_patches.pow(2);
        let projection = variables.pp("model.connector.modality_projection.proj");
        let encoder = variables.pp("model.vision_model");
        Ok(Self {
            config: config.clone(),
            encoder: siglip::VisionModel::new(&config.encoder, false, encoder)?,
            projection: linear_no_bias(merged_width, width, projection)?,
            recent: VecDeque::new(),
        })
    }

    /// The embeddings of a frame of packed RGB, with those of the tokens that surround it.
    pub fn embed(&mut self, pixels: &Arc<[u8]>, decoder: &Decoder) -> candle_core::Result<Tensor> {
        if let Some((_, embeddings)) = self.recent.iter().find(|(seen, _)| seen == pixels) {
            return Ok(embeddings.clone());
        }
        let mut parts = Vec::new();
        for &token in &self.config.before {
            parts.push(decoder.embed(token)?);
        }
        parts.push(self.encode(pixels)?);
        for &token in &self.config.after {
            parts.push(decoder.embed(token)?);
        }
        let embeddings = Tensor::cat(&parts, 0)?;
        self.recent.push_front((pixels.clone(), embeddings.clone()));
        self.recent.truncate(KEPT_FRAMES);
        Ok(embeddings)
    }

    fn encode(&self, pixels: &[u8]) -> candle_core::Result<Tensor> {
        let (config, side) = (&self.config, self.config.side());
        let frame = Tensor::new(pixels, &Device::Cpu)?.reshape((1, side, side, 3))?;
        let frame = (frame.to_dtype(DType::F32)? / 255.0)?
            .broadcast_sub(&Tensor::new(&config.colours.image_mean, &Device::Cpu)?)?
            .broadcast_div(&Tensor::new(&config.colours.image_std, &Device::Cpu)?)?;
        let channels_first = frame.permute((0, 3, 1, 2))?.contiguous()?;
        let patches = self.encoder.forward(&channels_first)?;

        let (tokens, merged) = (config.tokens_per_side(), config.merged_patches);
        let squares = patches
            .reshape((tokens, merged, tokens, ()))?
            .transpose(1, 2)?
            .reshape((tokens * tokens, ()))?;
        self.projection.forward(&squares)
    }
}
