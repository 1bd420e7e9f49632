//! `POST /v1/chat/completions`, plain or as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::{StreamExt, stream};
use hailort_genai::Event;
use serde_json::Value;
use tokio::task::spawn_blocking;

use super::answer::Answer;
use super::request::ChatRequest;
use crate::server::error::Result;
use crate::server::generation::{self, Events};
use crate::server::log::LogLine;
use crate::server::{App, body};

/// How long a stream's headers are held back, so that a quick refusal gets its own status.
const HOLD_HEADERS: Duration = Duration::from_secs(1);
const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// When the client leaves, this future or its stream is dropped, which cancels the generation.
pub async fn create(
    State(app): State<Arc<App>>,
    Extension(log): Extension<LogLine>,
    body: Body,
) -> Result<Response> {
    let (bytes, ticket) = body::read_queued(body, &app.queue).await?;
    // A photograph is megabytes of JSON and base64, finding a model reads folders, and queueing
    // a request compiles its schemas.
    let start = move || -> Result<_> {
        let ChatRequest { job, stream, form } = ChatRequest::read(bytes, &app)?;
        let answer = Answer::new(job.model.name.clone(), form);
        Ok((generation::start(app, job, ticket, log)?, answer, stream))
    };
    let (events, answer, stream) = spawn_blocking(start).await??;
    if stream {
        respond_in_chunks(events, answer).await
    } else {
        Ok(Json(answer.whole(&events.reply().await?)).into_response())
    }
}

async fn respond_in_chunks(mut events: Events, mut answer: Answer) -> Result<Response> {
    let first = tokio::time::timeout(HOLD_HEADERS, events.next()).await;
    let first = first.ok().transpose()?;

    let opening = data(answer.opening());
    let events = stream::iter(first.map(Ok)).chain(events.into_stream());
    // The events end with `Finished` or with an error, so `[DONE]` follows only a whole reply.
    let chunks = events.flat_map(move |event| {
        stream::iter(match event {
            Ok(event) => {
                let done = matches!(event, Event::Finished(_))
                    .then(|| sse::Event::default().data("[DONE]"));
                let chunks = answer.chunks(event).into_iter().map(data);
                chunks.chain(done).collect()
            }
            Err(error) => vec![data(error.to_openai_json())],
        })
    });
    let all = stream::iter([opening]).chain(chunks);
    let keep_alive = KeepAlive::new().interval(KEEP_ALIVE).text("keep-alive");
    let body = Sse::new(all.map(Ok::<_, Infallible>)).keep_alive(keep_alive);
    Ok(body.into_response())
}

fn data(json: Value) -> sse::Event {
    sse::Event::default().data(json.to_string())
}
