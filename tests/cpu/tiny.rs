//! Tiny models with seeded random weights, in each form that a real model's folder can have.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};
use tempfile::TempDir;

pub const TEMPLATE: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}\
    <|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";
/// The control tokens, whose ids follow those of the 256 bytes.
const CONTROLS: [&str; 3] = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"];
/// As in Qwen's models, there are more embeddings than tokens.
const VOCABULARY: usize = 264;
const HIDDEN: usize = 48;
const INTERMEDIATE: usize = 80;
const HEADS: usize = 4;
const KEY_VALUE_HEADS: usize = 2;
const LAYERS: usize = 2;

pub struct Tiny {
    pub name: &'static str,
    architecture: &'static str,
    bf16: bool,
    tied: bool,
    shards: usize,
}

pub const LLAMA: Tiny = Tiny {
    name: "llama",
    architecture: "llama",
    bf16: false,
    tied: false,
    shards: 1,
};
pub const QWEN2: Tiny = Tiny {
    name: "qwen2",
    architecture: "qwen2",
    bf16: true,
    tied: true,
    shards: 3,
};
pub const QWEN3: Tiny = Tiny {
    name: "qwen3",
    architecture: "qwen3",
    bf16: true,
    tied: false,
    shards: 1,
};

struct Tensor {
    name: String,
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl Tiny {
    pub fn folder(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        self.write(folder.path());
        folder
    }

    pub fn write(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        let write = |file: &str, json: Value| write_json(&folder.join(file), &json);
        write("config.json", self.config());
        write(
            "generation_config.json",
            json!({"eos_token_id": [256, 258]}),
        );
        write("tokenizer.json", tokenizer());
        let settings = json!({"chat_template": TEMPLATE, "eos_token": "<|im_end|>"});
        write("tokenizer_config.json", settings);

        let tensors = self.tensors();
        if self.shards == 1 {
            let file = safetensors(&tensors, self.bf16);
            return fs::write(folder.join("model.safetensors"), file).unwrap();
        }
        let mut map = Map::new();
        let shards = tensors.chunks(tensors.len().div_ceil(self.shards));
        for (number, shard) in (1..).zip(shards) {
            let file = format!("model-{number:05}-of-{:05}.safetensors", self.shards);
            fs::write(folder.join(&file), safetensors(shard, self.bf16)).unwrap();
            map.extend(shard.iter().map(|part| (part.name.clone(), json!(file))));
        }
        let index = json!({"metadata": {}, "weight_map": map});
        write("model.safetensors.index.json", index);
    }

    /// Only Qwen3 has heads that together are wider than its embeddings.
    fn head_size(&self) -> usize {
        match self.architecture {
            "qwen3" => 16,
            _ => HIDDEN / HEADS,
        }
    }

    fn config(&self) -> Value {
        let mut config = json!({
            "model_type": self.architecture,
            "vocab_size": VOCABULARY,
            "hidden_size": HIDDEN,
            "intermediate_size": INTERMEDIATE,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": HEADS,
            "num_key_value_heads": KEY_VALUE_HEADS,
            "max_position_embeddings": 4096,
            "rms_norm_eps": 1e-5,
            "tie_word_embeddings": self.tied,
        });
        match self.architecture {
            "llama" => {
                config["rope_scaling"] = json!({
                    "rope_type": "llama3",
                    "factor": 8.0,
                    "low_freq_factor": 1.0,
                    "high_freq_factor": 4.0,
                    "original_max_position_embeddings": 64,
                });
            }
            "qwen2" => config["rope_theta"] = json!(1e6),
            _ => {
                config["head_dim"] = json!(self.head_size());
                config["rope_parameters"] = json!({"rope_type": "default", "rope_theta": 500.0});
            }
        }
        config
    }

    fn tensors(&self) -> Vec<Tensor> {
        let (mut tensors, mut state) = (Vec::new(), 1_u32);
        let mut add = |name: String, shape: &[usize]| {
            let centre = if name.contains("norm") { 1.0 } else { 0.0 };
            // The generator is written out, because the reference holds only for these weights.
            let values = (0..shape.iter().product()).map(|_| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                centre + 0.6 * ((state >> 8) as f32 / (1 << 24) as f32 - 0.5)
            });
            tensors.push(Tensor {
                values: values.collect(),
                shape: shape.into(),
                name,
            });
        };
        add("model.embed_tokens.weight".into(), &[VOCABULARY, HIDDEN]);
        let size = self.head_size();
        for layer in 0..LAYERS {
            let mut add = |part: &str, shape: &[usize]| {
                add(format!("model.layers.{layer}.{part}"), shape);
            };
            for (part, heads) in [("q", HEADS), ("k", KEY_VALUE_HEADS), ("v", KEY_VALUE_HEADS)] {
                let rows = heads * size;
                add(&format!("self_attn.{part}_proj.weight"), &[rows, HIDDEN]);
                if self.architecture == "qwen2" {
                    add(&format!("self_attn.{part}_proj.bias"), &[rows]);
                }
                if self.architecture == "qwen3" && part != "v" {
                    add(&format!("self_attn.{part}_norm.weight"), &[size]);
                }
            }
            add("self_attn.o_proj.weight", &[HIDDEN, HEADS * size]);
            add("mlp.gate_proj.weight", &[INTERMEDIATE, HIDDEN]);
            add("mlp.up_proj.weight", &[INTERMEDIATE, HIDDEN]);
            add("mlp.down_proj.weight", &[HIDDEN, INTERMEDIATE]);
            add("input_layernorm.weight", &[HIDDEN]);
            add("post_attention_layernorm.weight", &[HIDDEN]);
        }
        add("model.norm.weight".into(), &[HIDDEN]);
        if !self.tied {
            add("lm_head.weight".into(), &[VOCABULARY, HIDDEN]);
        }
        tensors
    }
}

fn safetensors(tensors: &[Tensor], bf16: bool) -> Vec<u8> {
    // A bf16 value is the upper half of an f32.
    let (dtype, first_byte) = if bf16 { ("BF16", 2) } else { ("F32", 0) };
    let (mut header, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
    for tensor in tensors {
        let start = data.len();
        for value in &tensor.values {
            data.extend_from_slice(&value.to_le_bytes()[first_byte..]);
        }
        header[&tensor.name] =
            json!({"dtype": dtype, "shape": tensor.shape, "data_offsets": [start, data.len()]});
    }
    let header = header.to_string().into_bytes();
    [(header.len() as u64).to_le_bytes().into(), header, data].concat()
}

/// A tokenizer with one token for each byte, whose id is that byte.
fn tokenizer() -> Value {
    let mut stand_ins = '\u{100}'..;
    let vocabulary: Map<_, _> = (0..=u8::MAX)
        .map(|byte| {
            let letter = match byte {
                b'!'..=b'~' | 0xa1..=0xac | 0xae.. => char::from(byte),
                _ => stand_ins.next().unwrap(),
            };
            (letter.to_string(), json!(byte))
        })
        .collect();
    let controls = (256..).zip(CONTROLS).map(|(id, content)| {
        json!({
            "id": id, "content": content, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
    json!({
        "version": "1.0",
        "added_tokens": controls.collect::<Vec<_>>(),
        "pre_tokenizer": bytes,
        // Random bytes are not UTF-8, so each token is decoded as the letter that stands for it.
        "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    })
}

fn write_json(path: &Path, json: &Value) {
    fs::write(path, json.to_string()).unwrap();
}

/// Changes one field of a JSON file.
pub fn set(folder: &TempDir, file: &str, field: &str, value: Value) {
    let path = folder.path().join(file);
    let mut json: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    json[field] = value;
    write_json(&path, &json);
}
