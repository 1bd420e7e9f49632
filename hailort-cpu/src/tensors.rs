//! Weights in safetensors files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use serde::Deserialize;

use crate::error::{Error, Result, first_line};
use crate::files::{Files, read_json};

/// The files that hold a model's weights: one, or several shards.
#[derive(Debug)]
pub(crate) struct TensorFiles(Vec<PathBuf>);

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl TensorFiles {
    /// Finds the files, and checks that each is whole.
    pub fn find(files: &dyn Files) -> Result<Self> {
        let paths = if let Some(path) = files.get("model.safetensors")? {
            vec![path]
        } else if let Some(index) = files.get("model.safetensors.index.json")? {
            let Index { weight_map } = read_json(&index)?;
            let shards: BTreeSet<_> = weight_map.into_values().collect();
            let paths = shards.iter().map(|shard| files.require(shard));
            paths.collect::<Result<_>>()?
        } else {
            return Err(files.missing("model.safetensors, and no other form of weights is read"));
        };
        for path in &paths {
            check(path).map_err(|cause| Error::damaged(path, cause))?;
        }
        Ok(Self(paths))
    }

    pub fn open(&self) -> Result<MmapedSafetensors> {
        Ok(map(&self.0)?)
    }

    /// Opens the files for one of candle's own models, which then holds 32-bit copies.
    pub fn variables(&self) -> Result<VarBuilder<'static>> {
        let tensors = Box::new(self.open()?);
        Ok(VarBuilder::from_backend(tensors, DType::F32, Device::Cpu))
    }
}

/// Checks that a file is as long as its header says.
pub(crate) fn check(path: &Path) -> Result<(), String> {
    map(&[path]).map(drop).map_err(|error| first_line(&error))
}

fn map(paths: &[impl AsRef<Path>]) -> candle_core::Result<MmapedSafetensors> {
    // SAFETY: A mapped file must not change. The cache never rewrites a finished file, and a
    // mapping lasts only while a model is checked or copied into memory.
    unsafe { MmapedSafetensors::multi(paths) }
}
