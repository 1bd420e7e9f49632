//! The models that clients may name. To a client, a model is a name and never a path.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use hailort_genai::{InstalledModel, ModelStore};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::App;
use crate::error::{ApiError, excerpt};

#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub path: PathBuf,
}

/// The installed models, and that of `--model`. Each method reads folders, so it blocks.
pub struct Models {
    store: ModelStore,
    pub default: Option<Model>,
}

impl Models {
    /// `default` comes from whoever started the server, so it alone may be a path.
    pub fn new(store: ModelStore, default: Option<&PathBuf>) -> hailort_genai::Result<Self> {
        let default = default.map(|given| {
            let word = given.to_string_lossy();
            let is_path = word.contains('/') || (word.ends_with(".hef") && given.exists());
            if !is_path {
                return store.find(&word).map(Model::from);
            }
            let stem = given.file_stem().unwrap_or_default();
            Ok(Model {
                name: stem.to_string_lossy().into(),
                path: given.clone(),
            })
        });
        Ok(Self {
            default: default.transpose()?,
            store,
        })
    }

    fn list(&self) -> Vec<Model> {
        let installed = self.store.list().into_iter().map(Model::from);
        let others = installed.filter(|model| self.default_named(&model.name).is_none());
        self.default.iter().cloned().chain(others).collect()
    }

    fn default_named(&self, name: &str) -> Option<Model> {
        let default = self.default.clone();
        default.filter(|model| model.name.eq_ignore_ascii_case(name))
    }

    /// The model of this name, or with no name, the default.
    pub fn find(&self, name: Option<&str>) -> Result<Model, ApiError> {
        let installed = || {
            let names: Vec<_> = self.list().into_iter().map(|model| model.name).collect();
            match names.is_empty() {
                true => "None is installed; add a folder of HEFs to HAILORT_MODEL_PATH".into(),
                false => format!("Choose one of {}", names.join(", ")),
            }
        };
        let Some(name) = name.filter(|name| !name.is_empty()) else {
            let missing = || format!("it is missing, and there is no default. {}", installed());
            let default = self.default.clone();
            return default.ok_or_else(|| ApiError::invalid("model", missing()));
        };
        let found = self.store.find(name).ok().map(Model::from);
        let proper_name = found.as_ref().map_or(name, |model| &model.name);
        self.default_named(proper_name).or(found).ok_or_else(|| {
            let message = format!("no model is named {:?}. {}", excerpt(name), installed());
            ApiError::new(404, "model_not_found", message).param("model")
        })
    }
}

impl From<InstalledModel> for Model {
    fn from(InstalledModel { name, path, .. }: InstalledModel) -> Self {
        Self { name, path }
    }
}

impl Model {
    fn describe(&self) -> Value {
        let modified = self.path.metadata().and_then(|file| file.modified()).ok();
        let created = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let created = created.unwrap_or_default().as_secs();
        json!({"id": self.name, "object": "model", "created": created, "owned_by": "local"})
    }
}

/// `GET /v1/models`. It does not ask the device, so it answers during a load or a reply.
pub async fn list(State(app): State<Arc<App>>) -> Result<Json<Value>, ApiError> {
    let describe = move || Vec::from_iter(app.models.list().iter().map(Model::describe));
    let models = spawn_blocking(describe).await?;
    Ok(Json(json!({"object": "list", "data": models})))
}

/// `GET /v1/models/{name}`.
pub async fn retrieve(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
) -> Result<Json<Value>, ApiError> {
    let Path(name) = name.map_err(|error| ApiError::invalid("model", error))?;
    spawn_blocking(move || Ok(Json(app.models.find(Some(&name))?.describe()))).await?
}
