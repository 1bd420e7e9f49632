//! One result that several threads race to give: the work, a deadline, or a cancel.

use std::future::Future;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::{Alarm, Canceller, Subscription, lock};
use crate::{Deadline, Error, Result};

/// The worker's view of a caller who is waiting.
pub(crate) trait Ticket: Send + Sync {
    /// Whether the caller has its outcome, or has left.
    fn is_over(&self) -> bool;
    /// Gives the caller an error, unless it is over.
    fn fail(&self, error: Error);
}

/// The giving side. The first result wins.
pub(crate) struct Promise<T>(Mutex<State<T>>);

struct State<T> {
    over: bool,
    result: Option<Result<T>>,
    waker: Option<Waker>,
}

impl<T> Promise<T> {
    pub fn resolve(&self, result: Result<T>) {
        let mut state = lock(&self.0);
        if std::mem::replace(&mut state.over, true) {
            return;
        }
        state.result = Some(result);
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl<T: Send> Ticket for Promise<T> {
    fn is_over(&self) -> bool {
        lock(&self.0).over
    }

    fn fail(&self, error: Error) {
        self.resolve(Err(error));
    }
}

/// The waiting side. Dropping it tells the giver that nobody is waiting.
pub(crate) struct Pending<T> {
    promise: Arc<Promise<T>>,
    deadline: Option<Alarm>,
    cancels: Vec<Subscription>,
}

impl<T: Send + 'static> Pending<T> {
    pub fn new() -> Self {
        let state = State {
            over: false,
            result: None,
            waker: None,
        };
        Self {
            promise: Arc::new(Promise(Mutex::new(state))),
            deadline: None,
            cancels: Vec::new(),
        }
    }

    pub fn promise(&self) -> Arc<Promise<T>> {
        self.promise.clone()
    }

    pub fn within(mut self, limit: Option<Duration>, deadline: Deadline) -> Self {
        let promise = self.promise();
        self.deadline = limit.map(|limit| {
            Alarm::after(limit, move || promise.fail(Error::timeout(deadline, limit)))
        });
        self
    }

    pub fn cancelled_by(mut self, cancellers: &[Canceller]) -> Self {
        for canceller in cancellers {
            let promise = self.promise();
            self.cancels
                .push(canceller.subscribe(move || promise.fail(Error::Cancelled)));
        }
        self
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let mut state = lock(&self.promise.0);
        match state.result.take() {
            Some(result) => Poll::Ready(result),
            None => {
                state.waker = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        let mut state = lock(&self.promise.0);
        state.over = true;
        let unclaimed = state.result.take();
        drop(state);
        drop(unclaimed);
    }
}
