//! `GET /v1/models`. It does not ask the device, so it answers during a load or a reply.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use hailort_genai::ModelKind;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::server::App;
use crate::server::error::{ApiError, Result};
use crate::server::models::Model;

pub async fn list(State(app): State<Arc<App>>) -> Result<Json<Value>> {
    spawn_blocking(move || {
        let models = app.models.list()?;
        let data: Vec<_> = models.iter().map(|model| describe(model, &app)).collect();
        Ok(Json(json!({"object": "list", "data": data})))
    })
    .await?
}

pub async fn retrieve(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
) -> Result<Json<Value>> {
    let Path(name) = name.map_err(|error| ApiError::invalid("model", error))?;
    spawn_blocking(move || Ok(Json(describe(&app.find_model(&name)?, &app)))).await?
}

fn describe(model: &Model, app: &App) -> Value {
    let facts = model.facts(app.switcher.loaded());
    let created = facts
        .modified
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    let mut json = json!({
        "id": model.name,
        "object": "model",
        "created": created.as_secs(),
        "owned_by": "local",
    });
    if model.kind != ModelKind::Speech {
        json["max_model_len"] = facts.context_tokens.into();
    }
    json
}
