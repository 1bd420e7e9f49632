//! The deadline and the cancellers of one wait.

use std::time::Duration;

use super::{Alarm, Canceller, Subscription};
use crate::{Deadline, Error};

/// What can end a wait early. They are switched off when this is dropped.
#[derive(Default)]
pub(crate) struct Triggers {
    _deadline: Option<Alarm>,
    _cancels: Vec<Subscription>,
}

impl Triggers {
    /// Calls `end` with [`Error::Timeout`] at the limit, and with [`Error::Cancelled`] on a cancel.
    pub fn new<'a>(
        limit: Option<Duration>,
        deadline: Deadline,
        cancellers: impl IntoIterator<Item = &'a Canceller>,
        end: impl FnOnce(Error) + Clone + Send + 'static,
    ) -> Self {
        let subscribe = |canceller: &Canceller| {
            let end = end.clone();
            canceller.subscribe(move || end(Error::Cancelled))
        };
        Self {
            _cancels: cancellers.into_iter().map(subscribe).collect(),
            _deadline: limit
                .map(|limit| Alarm::after(limit, move || end(Error::timeout(deadline, limit)))),
        }
    }
}
