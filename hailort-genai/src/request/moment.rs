//! The time that a template is given, since it may print the date.

use chrono::Local;
use serde::{Deserialize, Serialize};

/// What the local clock showed, as seconds since 1970.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Moment(pub i64);

impl Moment {
    pub fn now() -> Self {
        Self(Local::now().naive_local().and_utc().timestamp())
    }
}
