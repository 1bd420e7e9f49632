//! A model's files, whether they are in a folder or must be downloaded.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};

pub(crate) trait Files {
    /// The path of one of the model's files, or `None` if it has no such file.
    fn get(&self, file: &str) -> Result<Option<PathBuf>>;

    /// Where the files are, for a message.
    fn place(&self) -> String;

    fn require(&self, file: &str) -> Result<PathBuf> {
        self.get(file)?.ok_or_else(|| self.missing(file))
    }

    /// The contents of a JSON file, or null if the model has no such file.
    fn json(&self, file: &str) -> Result<Value> {
        match self.get(file)? {
            Some(path) => read_json(&path),
            None => Ok(Value::Null),
        }
    }

    fn missing(&self, what: &str) -> Error {
        Error::Missing {
            place: self.place(),
            what: what.into(),
        }
    }
}

pub(crate) struct Folder(pub PathBuf);

impl Files for Folder {
    fn get(&self, file: &str) -> Result<Option<PathBuf>> {
        let path = self.0.join(file);
        let exists = path.try_exists().map_err(Error::reading(&path))?;
        Ok(exists.then_some(path))
    }

    fn place(&self) -> String {
        format!("the folder {}", self.0.display())
    }
}

/// Reads a UTF-8 file, without the byte order mark that some editors add.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).map_err(Error::reading(path))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|error| Error::damaged(path, error))
}
