//! Why a model cannot be found, downloaded or run.

use std::io;
use std::path::{Path, PathBuf};

use crate::{DEFAULT_LLM, DEFAULT_VLM};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The simulator passes on only the text, so each message holds its whole cause.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "`{name}` is not a folder, a Hugging Face id such as {DEFAULT_LLM}, or a published \
         model ({published})"
    )]
    UnknownName { name: String, published: String },

    #[error(
        "{} is a file, and the CPU needs a model's whole folder, with config.json, \
         tokenizer.json and safetensors weights. It cannot run a HEF or a GGUF file",
        .0.display()
    )]
    NotAFolder(PathBuf),

    #[error("{place} has no {what}")]
    Missing { place: String, what: String },

    #[error(
        "{model} has the architecture `{architecture}`, which is not supported on the CPU. The \
         supported ones are Llama, Qwen2, Qwen3, SmolVLM and Whisper: try {DEFAULT_LLM} for \
         text or {DEFAULT_VLM} for pictures"
    )]
    Architecture { model: String, architecture: String },

    #[error("{model} uses {feature}, which is not supported on the CPU. Choose another model")]
    Feature { model: String, feature: String },

    #[error(
        "{} is damaged or incomplete ({cause}). Delete it, and get it again",
        path.display()
    )]
    Damaged { path: PathBuf, cause: String },

    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },

    #[error(
        "cannot write {}: {cause}. Set HF_HOME to a folder that you can write and that has room",
        path.display()
    )]
    Write { path: PathBuf, cause: io::Error },

    #[error("there is no home folder to keep downloaded models in. Set HF_HOME to a folder")]
    NoCache,

    #[error(
        "{0} has not been downloaded, and HF_HUB_OFFLINE forbids the network. Unset it, name a \
         folder that holds the model, or use --sim for scripted replies with no download"
    )]
    Offline(String),

    #[error(
        "cannot reach {endpoint} to download {model}: {cause}. Check the network, or use --sim \
         for scripted replies with no download"
    )]
    Unreachable {
        endpoint: String,
        model: String,
        cause: String,
    },

    #[error(
        "{model} is gated ({answer}). Accept its licence at {endpoint}/{model}, and set \
         HF_TOKEN to an access token of that account"
    )]
    Gated {
        endpoint: String,
        model: String,
        answer: String,
    },

    #[error(
        "{model} was not found at {endpoint}, or you have no access to it ({answer}). Check the \
         name. For a private or gated model, set HF_TOKEN to an access token"
    )]
    NotFound {
        endpoint: String,
        model: String,
        answer: String,
    },

    #[error("{endpoint} did not send {file} ({answer}). Try again later")]
    Refused {
        endpoint: String,
        file: String,
        answer: String,
    },

    #[error("the download of {file} was cut short after {received} bytes: {cause}. Try again")]
    Interrupted {
        file: String,
        received: u64,
        cause: String,
    },

    #[error("the download of {file} is damaged or incomplete: {cause}. Try again")]
    Corrupt { file: String, cause: String },

    #[error("the tokenizer failed: {0}")]
    Tokenizer(tokenizers::Error),

    #[error("the model cannot run with these weights and this config.json: {0}")]
    Network(String),
}

impl Error {
    /// Names the real file, because a path in the cache is only a link to it.
    pub fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged {
            path: path.canonicalize().unwrap_or_else(|_| path.into()),
            cause: cause.to_string(),
        }
    }

    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read {
            path: path.into(),
            cause,
        }
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write {
            path: path.into(),
            cause,
        }
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Network(first_line(&error))
    }
}

/// candle adds a backtrace to its messages when `RUST_BACKTRACE` is set.
pub(crate) fn first_line(error: &candle_core::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}
