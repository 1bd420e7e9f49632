//! The API key.

use std::env;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::error::ApiError;
use super::{App, body};

pub struct ApiKey(Vec<u8>);

impl ApiKey {
    /// The flag's key, or else the environment's.
    pub fn choose(flag: Option<String>) -> anyhow::Result<Option<Self>> {
        let key = flag.map(Into::into).or(env::var_os("HAILORT_API_KEY"));
        let Some(key) = key.map(OsStringExt::into_vec) else {
            return Ok(None);
        };
        // An empty key is most often an unset shell variable, and must not mean "no key".
        anyhow::ensure!(
            !key.is_empty() && key.iter().all(u8::is_ascii_graphic),
            "the API key must be printable ASCII with no spaces, and not empty. Check --api-key \
             and HAILORT_API_KEY"
        );
        Ok(Some(Self(key)))
    }

    fn admits(&self, header: Option<&HeaderValue>) -> bool {
        let given = header.and_then(|header| header.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, key)| {
            scheme.eq_ignore_ascii_case("bearer") && key.trim().as_bytes().ct_eq(&self.0).into()
        })
    }
}

/// Lets a request through if it has the key, or if the server has none.
pub async fn require(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let header = request.headers().get(AUTHORIZATION);
    if app.key.as_ref().is_none_or(|key| key.admits(header)) {
        return next.run(request).await;
    }
    body::discard(request.into_body());
    let message = "the API key is missing or wrong. Send it as `Authorization: Bearer KEY`";
    let error = ApiError::new(401, "invalid_api_key", message);
    ([(WWW_AUTHENTICATE, "Bearer")], error).into_response()
}
