//! A reply as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use hailort_genai::{Event, Generation};
use serde_json::Value;

use crate::answer::Answer;
use crate::error::ApiError;
use crate::stop::Stop;

/// How long the headers are held back, so that a quick refusal gets its own status.
const HOLD_HEADERS: Duration = Duration::from_secs(1);
const KEEP_ALIVE: Duration = Duration::from_secs(1);

pub async fn respond(
    mut generation: Generation,
    mut answer: Answer,
    stop: Stop,
) -> Result<Response, ApiError> {
    let first = tokio::time::timeout(HOLD_HEADERS, generation.next_async()).await;
    let first = first.ok().flatten().transpose();
    let first = first.map_err(|error| ApiError::report(error, &stop))?;

    let opening = data(answer.opening());
    let events = stream::iter(first.map(Ok)).chain(generation.into_stream());
    // A generation ends with `Finished` or with an error, so `[DONE]` follows only a whole reply.
    let chunks = events.flat_map(move |event| {
        stream::iter(match event {
            Ok(event) => {
                let done = matches!(event, Event::Finished(_))
                    .then(|| sse::Event::default().data("[DONE]"));
                let chunks = answer.chunks(event).into_iter().map(data);
                chunks.chain(done).collect()
            }
            Err(error) => vec![data(ApiError::report(error, &stop).to_json())],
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
