//! The shape of a Llama, Qwen2 or Qwen3 network, from `config.json`.

use std::f32::consts::TAU;
use std::num::NonZeroUsize;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};

const DEFAULT_ROPE_THETA: f32 = 10_000.0;
const DEFAULT_NORM_EPSILON: f32 = 1e-6;
const QWEN3_HEAD_SIZE: usize = 128;

#[derive(Debug, Clone)]
pub(super) struct Config {
    pub hidden_size: usize,
    pub layers: usize,
    pub heads: usize,
    pub key_value_heads: usize,
    pub head_size: usize,
    pub norm_epsilon: f32,
    /// Whether the output layer uses the embeddings as its weights.
    pub tied: bool,
    /// The angle by which each pair of a head's values turns from one position to the next.
    pub frequencies: Vec<f32>,
}

#[derive(Deserialize)]
struct Settings {
    model_type: Option<String>,
    hidden_size: NonZeroUsize,
    num_hidden_layers: usize,
    num_attention_heads: NonZeroUsize,
    num_key_value_heads: Option<NonZeroUsize>,
    head_dim: Option<u16>,
    hidden_act: Option<String>,
    rms_norm_eps: Option<f32>,
    tie_word_embeddings: Option<bool>,
    use_sliding_window: Option<bool>,
    quantization_config: Option<Value>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// From version 5 of transformers, this replaces the two fields above.
    rope_parameters: Option<Rope>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    old_type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Config {
    pub fn parse(model: &str, path: &Path, json: &Value) -> Result<Self> {
        let settings = Settings::deserialize(json).map_err(|error| Error::damaged(path, error))?;
        let unsupported = |feature: &str| Error::Feature {
            model: model.into(),
            feature: feature.into(),
        };
        if settings.quantization_config.is_some() {
            return Err(unsupported("quantized weights"));
        }
        if settings.use_sliding_window == Some(true) {
            return Err(unsupported("a sliding attention window"));
        }
        if let Some(activation) = settings.hidden_act.filter(|name| name != "silu") {
            return Err(unsupported(&format!("the activation `{activation}`")));
        }

        let heads = settings.num_attention_heads;
        let head_size = match (settings.head_dim, settings.model_type.as_deref()) {
            (Some(size), _) => size.into(),
            (None, Some("qwen3")) => QWEN3_HEAD_SIZE,
            (None, _) => settings.hidden_size.get() / heads,
        };
        let rope = settings.rope_parameters.or(settings.rope_scaling);
        let rope = rope.unwrap_or_default();
        let theta = rope.rope_theta.or(settings.rope_theta);
        let theta = theta.unwrap_or(DEFAULT_ROPE_THETA);
        let plain = (0..head_size)
            .step_by(2)
            .map(|index| 1.0 / theta.powf(index as f32 / head_size as f32));
        let frequencies = match rope.rope_type.as_deref().or(rope.old_type.as_deref()) {
            None | Some("default") => plain.collect(),
            Some("linear") => plain.map(|frequency| frequency / rope.factor).collect(),
            Some("llama3") => plain.map(|frequency| rope.llama3(frequency)).collect(),
            Some(other) => return Err(unsupported(&format!("the RoPE scaling `{other}`"))),
        };
        Ok(Self {
            hidden_size: settings.hidden_size.get(),
            layers: settings.num_hidden_layers,
            heads: heads.get(),
            key_value_heads: settings.num_key_value_heads.unwrap_or(heads).get(),
            head_size,
            norm_epsilon: settings.rms_norm_eps.unwrap_or(DEFAULT_NORM_EPSILON),
            tied: settings.tie_word_embeddings.unwrap_or(false),
            frequencies,
        })
    }
}

impl Rope {
    /// Llama 3 slows the low frequencies, keeps the high ones, and blends those in between.
    fn llama3(&self, frequency: f32) -> f32 {
        let turns = self.original_max_position_embeddings * frequency / TAU;
        let kept = (turns - self.low_freq_factor) / (self.high_freq_factor - self.low_freq_factor);
        let kept = kept.clamp(0.0, 1.0);
        (1.0 - kept) * frequency / self.factor + kept * frequency
    }
}
