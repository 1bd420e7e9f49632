//! The models that Hailo publishes, under all of their names.

use super::ModelKind;

pub(super) struct Published {
    /// The HEF's name, and then hailo-ollama's names for it, old ones included.
    pub names: &'static [&'static str],
    /// The LoRA without which it does not load.
    pub lora: Option<&'static str>,
}

const fn named(names: &'static [&'static str]) -> Published {
    Published { names, lora: None }
}

const CATALOG: &[Published] = &[
    named(&["Qwen2-1.5B-Instruct", "qwen2:1.5b", "qwen2-instruct:1.5b"]),
    Published {
        names: &["Qwen2-1.5B-Instruct-Function-Calling-v1"],
        lora: Some("huggingface_lora_adapter"),
    },
    named(&[
        "Qwen2.5-1.5B-Instruct",
        "qwen2.5:1.5b",
        "qwen2.5-instruct:1.5b",
    ]),
    named(&["Qwen2.5-Coder-1.5B-Instruct", "qwen2.5-coder:1.5b"]),
    named(&["Qwen3-1.7B-Instruct", "qwen3:1.7b", "qwen3"]),
    named(&["Llama3.2-1B-Instruct", "llama3.2:1b"]),
    named(&[
        "Llama3.2-3B-Instruct",
        "llama3.2:3b",
        "Llama-3_2-3B-Instruct",
    ]),
    named(&[
        "DeepSeek-R1-Distill-Qwen-1.5B",
        "deepseek_r1:1.5b",
        "deepseek_r1_distill_qwen:1.5b",
    ]),
    named(&["Qwen2-VL-2B-Instruct", "qwen2-vl:2b"]),
    named(&["Qwen3-VL-2B-Instruct", "qwen3-vl:2b"]),
];

/// Names that differ only in case, or in `_` for `-`, are the same.
pub(super) fn fold(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

pub(super) fn lookup(name: &str) -> Option<&'static Published> {
    let name = fold(name);
    CATALOG
        .iter()
        .find(|model| model.names.iter().any(|known| fold(known) == name))
}

/// Hailo's name for a published model; any other name is its own.
pub(super) fn canonical(name: &str) -> &str {
    lookup(name).map_or(name, |model| model.names[0])
}

/// A model's kind, as far as its name tells.
pub(super) fn kind(name: &str) -> ModelKind {
    let name = fold(name);
    let mut words = name.split(|c: char| !c.is_alphabetic());
    if words.any(|word| ["vl", "vlm", "vision"].contains(&word)) {
        ModelKind::Vlm
    } else {
        ModelKind::Llm
    }
}

/// Whether a name gives a count of parameters, as a language model's does.
pub(super) fn has_size(name: &str) -> bool {
    let name = fold(name);
    let mut numbers = name
        .split(['-', ':'])
        .filter_map(|word| word.strip_suffix('b'));
    numbers.any(|number| number.parse::<f32>().is_ok())
}
