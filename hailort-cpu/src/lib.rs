//! Real models on the CPU, behind the simulated Hailo-10H.
//!
//! [`Cpu`] is an engine for `hailort-sim`. It tokenizes text and scores the next token, and the
//! simulator does everything else as the device does. So a program gets real answers with no
//! hardware, through the same code and within the same limits as on a Raspberry Pi.
//!
//! ```ignore
//! use hailort_genai::{Llm, sim::Simulator};
//!
//! let sim = Simulator::builder().engine(hailort_cpu::Cpu::new()).start()?;
//! let llm = Llm::load(&sim.open()?, hailort_cpu::DEFAULT_LLM)?;
//! println!("{}", llm.generate("Why is the sky blue?")?.reply()?.text);
//! ```
//!
//! A model's name is one of these:
//!
//! - a Hugging Face id, such as `HuggingFaceTB/SmolLM2-135M-Instruct`;
//! - a folder that holds `config.json`, `tokenizer.json` and safetensors weights;
//! - the name of a model that Hailo publishes, such as `qwen2.5:1.5b`, which stands for the
//!   model that it was made from.
//!
//! The architectures are Llama, Qwen2, Qwen3, SmolVLM and Whisper. Build with `--release`: a
//! debug build is too slow to use.

mod error;
mod files;
mod hub;
mod names;
mod tensors;
mod text;
mod vocabulary;
mod whisper;

use std::sync::Arc;

use hailort_sim::engine::{Engine, EngineError, Weights};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::files::{Files, Folder};
use crate::hub::Hub;
use crate::names::Location;

/// A small language model that answers faster than a Hailo-10H on most laptops.
pub const DEFAULT_LLM: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
/// A small model that answers questions about pictures.
pub const DEFAULT_VLM: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";
/// The speech model that Hailo's Whisper-Base was made from.
pub const DEFAULT_SPEECH: &str = "openai/whisper-base";

/// An engine that runs real weights on the CPU, and downloads them from Hugging Face if it must.
///
/// A model that is already in the cache is used without the network. A download draws a progress
/// bar if standard error is a terminal, and otherwise writes one line there for each large file.
#[derive(Debug, Clone)]
pub struct Cpu {
    hub: Hub,
}

impl Cpu {
    /// An engine that follows Hugging Face's environment variables, such as `HF_HOME`,
    /// `HF_HUB_CACHE`, `HF_TOKEN`, `HF_ENDPOINT` and `HF_HUB_OFFLINE`.
    pub fn new() -> Self {
        Self {
            hub: Hub::from_environment(),
        }
    }

    fn find_weights(&self, name: &str) -> Result<Weights> {
        let id = match names::locate(name)? {
            Location::Folder(path) => {
                let name = path.display().to_string();
                return inspect(&name, &Folder(path));
            }
            Location::Hub(id) => id,
        };
        let repository = self.hub.repository(id)?;
        if let Some(folder) = repository.cached() {
            match inspect(id, &folder) {
                // An earlier download did not finish, so it is continued below.
                Err(Error::Missing { .. }) => {}
                result => return result,
            }
        }
        inspect(id, &repository.connect()?)
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Engine for Cpu {
    fn find(&self, name: &str) -> Result<Weights, EngineError> {
        Ok(self.find_weights(name)?)
    }
}

/// Checks a model's files. Each kind of model asks for its weights last. So a model that cannot
/// run is refused before a long download, and a cache that has the weights has everything else.
fn inspect(name: &str, files: &dyn Files) -> Result<Weights> {
    let config = files.require("config.json")?;
    let settings: Value = files::read_json(&config)?;
    match settings["model_type"].as_str().unwrap_or("unknown") {
        "llama" | "qwen2" | "qwen3" | "idefics3" | "smolvlm" => {
            let model = text::Model::inspect(name, &config, files)?;
            Ok(Weights::Text(Arc::new(model)))
        }
        "whisper" => {
            let model = whisper::Model::inspect(name, &config, files)?;
            Ok(Weights::Speech(Arc::new(model)))
        }
        other => Err(Error::Architecture {
            model: name.into(),
            architecture: other.into(),
        }),
    }
}
