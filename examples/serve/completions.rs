//! `POST /v1/chat/completions`.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use tokio::task::spawn_blocking;

use crate::answer::Answer;
use crate::ask::Ask;
use crate::error::ApiError;
use crate::{App, body, stream};

/// When the client leaves, this future or its stream is dropped, which cancels the generation.
pub async fn create(State(app): State<Arc<App>>, body: Body) -> Result<Response, ApiError> {
    let bytes = body::read(body, app.body_limit_mib).await?;
    // A photograph is megabytes of JSON and base64, and finding a model reads folders.
    let shared = app.clone();
    let ask = spawn_blocking(move || Ask::read(&bytes, &shared.models)).await??;

    let report = |error| ApiError::report(error, &app.stop);
    let generation = app.switcher.generate(&ask.model.path, ask.request);
    let generation = generation.map_err(report)?;
    let answer = Answer::new(ask.model.name, ask.form);
    if ask.stream {
        stream::respond(generation, answer, app.stop.clone()).await
    } else {
        let reply = generation.reply_async().await.map_err(report)?;
        Ok(Json(answer.whole(&reply)).into_response())
    }
}
