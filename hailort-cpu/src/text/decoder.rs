//! The transformer that Llama, Qwen2 and Qwen3 share.
//!
//! Qwen2 adds biases to Llama's attention, and Qwen3 normalises its queries and keys. The versions
//! in candle-transformers are not used because their caches cannot be cut back, and because they
//! need all weights in 32 bits.

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Result, Tensor, bail};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope;

use super::cache::LayerCache;
use super::config::Config;
use super::matrix::Matrix;

pub(super) struct Decoder {
    config: Config,
    embeddings: Matrix,
    layers: Vec<Layer>,
    norm: Norm,
    /// The output layer, unless the embeddings serve as one.
    head: Option<Matrix>,
}

struct Layer {
    attention_norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    query_norm: Option<Norm>,
    key_norm: Option<Norm>,
    mlp_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

struct Linear {
    weights: Matrix,
    bias: Option<Tensor>,
}

struct Norm {
    weights: Tensor,
    epsilon: f32,
}

/// What every layer needs to know of the positions that one pass computes.
struct Positions {
    first: usize,
    cos: Tensor,
    sin: Tensor,
    /// Minus infinity where a position would look at a later one, and otherwise zero.
    mask: Tensor,
}

impl Decoder {
    /// Checks that the tensors are those that `config` describes, without reading their values.
    pub fn check(config: &Config, tensors: &MmapedSafetensors, prefix: &str) -> Result<()> {
        for layer in 0..config.layers {
            for (part, heads) in [("q", config.heads), ("k", config.key_value_heads)] {
                let name = format!("{prefix}.layers.{layer}.self_attn.{part}_proj.weight");
                let expected = [heads.saturating_mul(config.head_size), config.hidden_size];
                let tensor = tensors.get(&name)?;
                let shape = tensor.shape();
                if shape != expected {
                    bail!("{name} has the shape {shape:?}, and not {expected:?}");
                }
            }
        }
        if !config.tied {
            tensors.get("lm_head.weight")?;
        }
        Ok(())
    }

    /// Copies the tensors whose names start with `prefix` into memory.
    pub fn load(config: &Config, tensors: &MmapedSafetensors, prefix: &str) -> Result<Self> {
        let loader = Loader { tensors, config };
        let layers = (0..config.layers).map(|n| loader.layer(&format!("{prefix}.layers.{n}")));
        let head = (!config.tied).then(|| loader.matrix("lm_head"));
        Ok(Self {
            config: config.clone(),
            embeddings: loader.matrix(&format!("{prefix}.embed_tokens"))?,
            layers: layers.collect::<Result<_>>()?,
            norm: loader.norm(&format!("{prefix}.norm"))?,
            head: head.transpose()?,
        })
    }

    pub fn embed(&self, token: u32) -> Result<Tensor> {
        self.embeddings.row(token as usize)
    }

    /// Runs embeddings that start at `position`, and gives the state after the last of them.
    pub fn forward(
        &self,
        embeddings: &Tensor,
        position: usize,
        cache: &mut Vec<LayerCache>,
    ) -> Result<Tensor> {
        let count = embeddings.dim(0)?;
        let positions = Positions::new(&self.config, position, count)?;
        cache.resize_with(self.layers.len(), LayerCache::default);
        let mut state = embeddings.clone();
        for (layer, cache) in self.layers.iter().zip(cache) {
            state = (layer.attend(&self.config, &state, &positions, cache)? + state)?;
            state = (layer.feed_forward(&state)? + state)?;
        }
        state.narrow(0, count - 1, 1)
    }

    /// The score of each token, from a state that [`forward`](Self::forward) gave.
    pub fn logits(&self, state: &Tensor) -> Result<Vec<f32>> {
        let head = self.head.as_ref().unwrap_or(&self.embeddings);
        let logits = head.apply(&self.norm.apply(state)?)?;
        logits.flatten_all()?.to_vec1()
    }
}

impl Layer {
    fn attend(
        &self,
        config: &Config,
        state: &Tensor,
        positions: &Positions,
        cache: &mut LayerCache,
    ) -> Result<Tensor> {
        let (count, size) = (state.dim(0)?, config.head_size);
        let (heads, shared_heads) = (config.heads, config.key_value_heads);
        let state = self.attention_norm.apply(state)?;
        let project = |linear: &Linear, norm: Option<&Norm>, heads: usize| {
            let mut projected = linear.apply(&state)?.reshape((count, heads, size))?;
            if let Some(norm) = norm {
                projected = norm.apply(&projected)?;
            }
            projected.transpose(0, 1)?.contiguous()
        };
        let queries = project(&self.query, self.query_norm.as_ref(), heads)?;
        let keys = project(&self.key, self.key_norm.as_ref(), shared_heads)?;
        let values = project(&self.value, None, shared_heads)?;
        let queries = (positions.rotate(&queries)? / (size as f64).sqrt())?;
        let keys = cache
            .keys
            .write(positions.first, &positions.rotate(&keys)?)?;
        let values = cache.values.write(positions.first, &values)?;

        // The heads that share their keys are stacked, so that the keys need no copy for each.
        let seen = positions.first + count;
        let queries = queries.reshape((shared_heads, (), size))?;
        let scores = queries.matmul(&keys.t()?)?.reshape((heads, count, seen))?;
        let shares = softmax_last_dim(&scores.broadcast_add(&positions.mask)?)?;
        let mixed = shares.reshape((shared_heads, (), seen))?.matmul(&values)?;
        let mixed = mixed.reshape((heads, count, size))?.transpose(0, 1)?;
        self.output.apply(&mixed.reshape((count, heads * size))?)
    }

    fn feed_forward(&self, state: &Tensor) -> Result<Tensor> {
        let state = self.mlp_norm.apply(state)?;
        let gated = (self.gate.apply(&state)?.silu()? * self.up.apply(&state)?)?;
        self.down.apply(&gated)
    }
}

impl Linear {
    fn apply(&self, inputs: &Tensor) -> Result<Tensor> {
        let outputs = self.weights.apply(inputs)?;
        match &self.bias {
            Some(bias) => outputs.broadcast_add(bias),
            None => Ok(outputs),
        }
    }
}

impl Norm {
    fn apply(&self, inputs: &Tensor) -> Result<Tensor> {
        rms_norm(&inputs.contiguous()?, &self.weights, self.epsilon)
    }
}

impl Positions {
    fn new(config: &Config, first: usize, count: usize) -> Result<Self> {
        let end = first + count;
        let (mut angles, mut mask) = (Vec::new(), Vec::new());
        for position in first..end {
            angles.extend(config.frequencies.iter().map(|step| position as f32 * step));
            mask.extend(std::iter::repeat_n(0.0, position + 1));
            mask.extend(std::iter::repeat_n(f32::NEG_INFINITY, end - position - 1));
        }
        let angles = Tensor::from_vec(angles, (count, config.frequencies.len()), &Device::Cpu)?;
        Ok(Self {
            first,
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask: Tensor::from_vec(mask, (count, end), &Device::Cpu)?,
        })
    }

    /// Turns queries or keys, given as `[head, position, value]`, by their positions' angles.
    fn rotate(&self, heads: &Tensor) -> Result<Tensor> {
        rope(&heads.unsqueeze(0)?, &self.cos, &self.sin)?.squeeze(0)
    }
}

struct Loader<'a> {
    tensors: &'a MmapedSafetensors,
    config: &'a Config,
}

impl Loader<'_> {
    fn layer(&self, name: &str) -> Result<Layer> {
        let linear = |part| self.linear(&format!("{name}.{part}"));
        let norm = |part| self.norm(&format!("{name}.{part}"));
        let optional_norm = |part| {
            let present = self.has(&format!("{name}.{part}.weight"));
            present.then(|| norm(part)).transpose()
        };
        Ok(Layer {
            attention_norm: norm("input_layernorm")?,
            query: linear("self_attn.q_proj")?,
            key: linear("self_attn.k_proj")?,
            value: linear("self_attn.v_proj")?,
            output: linear("self_attn.o_proj")?,
            query_norm: optional_norm("self_attn.q_norm")?,
            key_norm: optional_norm("self_attn.k_norm")?,
            mlp_norm: norm("post_attention_layernorm")?,
            gate: linear("mlp.gate_proj")?,
            up: linear("mlp.up_proj")?,
            down: linear("mlp.down_proj")?,
        })
    }

    fn linear(&self, name: &str) -> Result<Linear> {
        let bias = format!("{name}.bias");
        Ok(Linear {
            weights: self.matrix(name)?,
            bias: self.has(&bias).then(|| self.vector(&bias)).transpose()?,
        })
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        Ok(Norm {
            weights: self.vector(&format!("{name}.weight"))?,
            epsilon: self.config.norm_epsilon,
        })
    }

    fn matrix(&self, name: &str) -> Result<Matrix> {
        Matrix::new(self.tensors.load(&format!("{name}.weight"), &Device::Cpu)?)
    }

    fn vector(&self, name: &str) -> Result<Tensor> {
        self.tensors.load(name, &Device::Cpu)?.to_dtype(DType::F32)
    }

    fn has(&self, name: &str) -> bool {
        self.tensors.get(name).is_ok()
    }
}
