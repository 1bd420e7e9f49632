//! Reading a request's body, within limits.

use std::time::Duration;

use axum::body::Body;
use futures_util::StreamExt;
use tokio::time::timeout;

use crate::error::ApiError;

const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_DISCARD: Duration = Duration::from_secs(10);

pub async fn read(body: Body, limit_mib: usize) -> Result<Vec<u8>, ApiError> {
    let stalled = |_| {
        let message = format!("the body stopped for {LONGEST_SILENCE:?}. Check its Content-Length");
        ApiError::new(408, "request_timeout", message)
    };
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = timeout(LONGEST_SILENCE, chunks.next())
        .await
        .map_err(stalled)?
    {
        let chunk = chunk.map_err(|error| {
            ApiError::new(400, "invalid_body", format!("the body broke off: {error}"))
        })?;
        if bytes.len() + chunk.len() > limit_mib << 20 {
            drop(bytes);
            discard(Body::from_stream(chunks)).await;
            let message = format!(
                "the body is over the limit of {limit_mib} MiB. Send fewer or smaller pictures, \
                 or start the server with a higher --body-limit"
            );
            return Err(ApiError::new(413, "request_too_large", message));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Reads past a refused body. A client that is cut off while it sends never sees the refusal.
pub async fn discard(body: Body) {
    let mut chunks = body.into_data_stream();
    let to_the_end = async { while let Some(Ok(_)) = chunks.next().await {} };
    let _ = timeout(LONGEST_DISCARD, to_the_end).await;
}
