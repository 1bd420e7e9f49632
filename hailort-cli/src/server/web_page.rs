//! Keeping web pages from pulling and deleting models.
//!
//! Any page in the user's browser can send requests to loopback. Each of the three checks here
//! stops such a request in a current browser, and the second and third also cover old browsers.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_TYPE, HOST, HeaderName, ORIGIN};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::Response;

use super::error::{ApiError, Result, excerpt};
use super::{App, body};

/// Nobody can register a name with one of these endings in the public DNS.
const PRIVATE_ENDINGS: [&str; 5] = [".localhost", ".local", ".internal", ".lan", ".home.arpa"];

/// Lets a request through unless a web page could have sent it.
pub async fn refuse(State(app): State<Arc<App>>, request: Request, next: Next) -> Result<Response> {
    if let Err(error) = check(request.headers(), app.key.is_some()) {
        body::discard(request.into_body());
        return Err(error);
    }
    Ok(next.run(request).await)
}

fn check(headers: &HeaderMap, has_key: bool) -> Result<()> {
    let text = |name: HeaderName| {
        let value = headers.get(name).and_then(|value| value.to_str().ok());
        value.unwrap_or_default()
    };
    // Only browsers send these headers, and a page cannot leave them out.
    if headers.contains_key(ORIGIN) || headers.contains_key("sec-fetch-site") {
        let message = "a web page may not pull or delete models. Use `hailort-genai pull` or \
                       `hailort-genai rm`, or a client that sends no Origin header";
        return Err(ApiError::new(403, "forbidden", message));
    }
    // A page's own domain can be pointed at this machine (DNS rebinding). It cannot know the key.
    if !has_key && !is_private(text(HOST)) {
        let message = format!(
            "models cannot be pulled or deleted through the name {:?}, because a web page could \
             own it. Use the server's IP address, or give the server an API key",
            excerpt(text(HOST))
        );
        return Err(ApiError::new(403, "forbidden", message));
    }
    // A page can send this type to another site only if that site agrees, and this one never does.
    let media_type = text(CONTENT_TYPE).split(';').next().unwrap_or_default();
    if !media_type.trim().eq_ignore_ascii_case("application/json") {
        let message = "this route needs the header `Content-Type: application/json`";
        return Err(ApiError::new(415, "unsupported_media_type", message));
    }
    Ok(())
}

/// Whether a `Host` header has an IP address, or a name that only the local network can give out.
fn is_private(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host().to_ascii_lowercase();
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || !name.contains('.')
        || PRIVATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
