//! From the name that a user typed to the place where the model is.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub(crate) enum Location<'a> {
    Folder(PathBuf),
    /// A Hugging Face id.
    Hub(&'a str),
}

/// The model that each of Hailo's was made from, with the HEF's name and hailo-ollama's names.
#[rustfmt::skip]
const PUBLISHED: &[(&str, &[&str])] = &[
    ("Qwen/Qwen2-1.5B-Instruct", &["Qwen2-1.5B-Instruct", "qwen2:1.5b", "qwen2-instruct:1.5b"]),
    ("devanshamin/Qwen2-1.5B-Instruct-Function-Calling-v1", &["Qwen2-1.5B-Instruct-Function-Calling-v1"]),
    ("Qwen/Qwen2.5-1.5B-Instruct", &["Qwen2.5-1.5B-Instruct", "qwen2.5:1.5b", "qwen2.5-instruct:1.5b"]),
    ("Qwen/Qwen2.5-Coder-1.5B-Instruct", &["Qwen2.5-Coder-1.5B-Instruct", "qwen2.5-coder:1.5b"]),
    ("Qwen/Qwen3-1.7B", &["Qwen3-1.7B-Instruct", "qwen3:1.7b", "qwen3"]),
    ("meta-llama/Llama-3.2-1B-Instruct", &["Llama3.2-1B-Instruct", "llama3.2:1b"]),
    ("meta-llama/Llama-3.2-3B-Instruct", &["Llama3.2-3B-Instruct", "llama3.2:3b", "Llama-3_2-3B-Instruct"]),
    ("deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B", &["DeepSeek-R1-Distill-Qwen-1.5B", "deepseek_r1:1.5b", "deepseek_r1_distill_qwen:1.5b"]),
    ("openai/whisper-tiny", &["Whisper-Tiny"]),
    ("openai/whisper-base", &["Whisper-Base"]),
    ("openai/whisper-small", &["Whisper-Small"]),
    ("openai/whisper-medium", &["Whisper-Medium"]),
];

/// The published models that cannot run here, by their architecture.
const UNSUPPORTED: &[(&str, &[&str])] = &[
    ("qwen2_vl", &["Qwen2-VL-2B-Instruct", "qwen2-vl:2b"]),
    ("qwen3_vl", &["Qwen3-VL-2B-Instruct", "qwen3-vl:2b"]),
];

pub(crate) fn locate(name: &str) -> Result<Location<'_>> {
    let path = Path::new(name);
    if path.is_dir() {
        let path = path.canonicalize().map_err(Error::reading(path))?;
        return Ok(Location::Folder(path));
    }
    if let Some(id) = look_up(PUBLISHED, name) {
        return Ok(Location::Hub(id));
    }
    if let Some(architecture) = look_up(UNSUPPORTED, name) {
        return Err(Error::Architecture {
            model: name.into(),
            architecture: architecture.into(),
        });
    }
    if path.exists() {
        return Err(Error::NotAFolder(path.into()));
    }
    if is_hub_id(name) {
        return Ok(Location::Hub(name));
    }
    let published: Vec<_> = PUBLISHED.iter().map(|(_, names)| names[0]).collect();
    Err(Error::UnknownName {
        name: name.into(),
        published: published.join(", "),
    })
}

/// Names that differ only in case, or in `_` for `-`, are the same.
fn look_up(table: &[(&'static str, &[&str])], name: &str) -> Option<&'static str> {
    let fold = |name: &str| name.to_lowercase().replace('_', "-");
    let name = fold(name);
    table
        .iter()
        .find(|(_, names)| names.iter().any(|known| fold(known) == name))
        .map(|(value, _)| *value)
}

fn is_hub_id(name: &str) -> bool {
    name.split_once('/')
        .is_some_and(|(owner, model)| is_plain(owner) && is_plain(model))
}

/// Whether a name can stand as it is in an address and as one part of a path.
pub(crate) fn is_plain(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(allowed)
}
