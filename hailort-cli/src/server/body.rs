//! Reading a request's body, within limits.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::error::{ApiError, Result};
use super::queue::{Queue, Ticket};

/// A body of this size needs no share of the queue's memory.
const SMALL_BYTES: usize = 16 << 10;
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// A slower body would keep its place and its memory from other requests for too long.
const LEAST_BYTES_PER_SECOND: usize = 16 << 10;
const LONGEST_DISCARD: Duration = Duration::from_secs(30);

/// Reads the body of a request for a model, once the queue has room for it.
pub async fn read_queued(body: Body, queue: &Queue) -> Result<(Vec<u8>, Ticket)> {
    let limit = queue.body_limit_mib << 20;
    let too_large = || {
        let message = format!(
            "the body is over the limit of {} MiB. Send fewer or smaller files, or start the \
             server with a higher --body-limit",
            queue.body_limit_mib
        );
        ApiError::new(413, "request_too_large", message)
    };
    let length = announced_length(&body).unwrap_or(limit);
    let admitted = if length > limit {
        Err(too_large())
    } else if length <= SMALL_BYTES {
        // The place is taken after the read, so that a client that stalls holds nothing.
        queue.enter().map(|_| None)
    } else {
        queue.enter_with(length).await.map(Some)
    };
    let ticket = match admitted {
        Ok(ticket) => ticket,
        Err(error) => {
            discard(body);
            return Err(error);
        }
    };
    let bytes = read(body, length).await?.ok_or_else(too_large)?;
    let mut ticket = match ticket {
        Some(ticket) => ticket,
        None => queue.enter()?,
    };
    ticket.shrink_to(bytes.len());
    Ok((bytes, ticket))
}

/// Reads the body of a request that only names a model.
pub async fn read_small(body: Body) -> Result<Vec<u8>> {
    read(body, SMALL_BYTES).await?.ok_or_else(|| {
        let message = format!(
            "the body is over this route's limit of {} KiB",
            SMALL_BYTES >> 10
        );
        ApiError::new(413, "request_too_large", message)
    })
}

fn announced_length(body: &Body) -> Option<usize> {
    let length = body.size_hint().exact()?;
    Some(length.try_into().unwrap_or(usize::MAX))
}

/// Gives `None` if the body is longer than `limit`.
async fn read(body: Body, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(announced_length(&body).unwrap_or(0).min(limit));
    let mut chunks = body.into_data_stream();
    let began = Instant::now();
    loop {
        let earned = Duration::from_secs((bytes.len() / LEAST_BYTES_PER_SECOND) as u64);
        let deadline = Instant::now().min(began + earned) + LONGEST_SILENCE;
        let Ok(chunk) = timeout_at(deadline, chunks.next()).await else {
            let message = "the body stopped, or came too slowly. Check its Content-Length";
            return Err(ApiError::new(408, "request_timeout", message));
        };
        let Some(chunk) = chunk else {
            return Ok(Some(bytes));
        };
        let chunk = chunk.map_err(|error| {
            ApiError::new(400, "invalid_body", format!("the body broke off: {error}"))
        })?;
        if bytes.len() + chunk.len() > limit {
            discard(Body::from_stream(chunks));
            return Ok(None);
        }
        bytes.extend_from_slice(&chunk);
    }
}

/// Reads past a refused body in the background, and keeps none of it. A client that is cut off
/// while it sends never sees the refusal.
pub fn discard(body: Body) {
    let mut chunks = body.into_data_stream();
    let to_the_end = async move { while let Some(Ok(_)) = chunks.next().await {} };
    tokio::spawn(timeout(LONGEST_DISCARD, to_the_end));
}
