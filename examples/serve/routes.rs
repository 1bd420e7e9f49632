//! Which handler answers what.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, Uri};
use axum::routing::{get, post};
use axum::{Router, middleware};

use crate::error::ApiError;
use crate::{App, auth, body, completions, models};

const ROUTES: &str = "This server has GET /v1/models and POST /v1/chat/completions";

pub fn router(app: Arc<App>) -> Router {
    let require_key = middleware::from_fn_with_state(app.clone(), auth::require_key);
    Router::new()
        .route("/v1/models", get(models::list))
        .route("/v1/models/{name}", get(models::retrieve))
        .route("/v1/chat/completions", post(completions::create))
        .method_not_allowed_fallback(wrong_method)
        .fallback(wrong_route)
        .layer(require_key)
        .with_state(app)
}

async fn wrong_route(uri: Uri, body: Body) -> ApiError {
    body::discard(body).await;
    let message = format!("there is no route {}. {ROUTES}", uri.path());
    ApiError::new(404, "unknown_url", message)
}

async fn wrong_method(method: Method, uri: Uri, body: Body) -> ApiError {
    body::discard(body).await;
    let message = format!("{} does not take {method}. {ROUTES}", uri.path());
    ApiError::new(405, "method_not_allowed", message)
}
