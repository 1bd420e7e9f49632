//! What a worker and its callers share: the waiting jobs, and how the worker stands.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use super::{Session, Settings};
use crate::device::{Standing, Tenant};
use crate::model::Target;
use crate::sync::{Pending, Promise, Ticket, after, lock, may_block, wait_until};
use crate::{Error, Result};

/// What a caller waits beyond the release's own limit, for the worker to cut the connection.
const RELEASE_GRACE: Duration = Duration::from_secs(5);

/// Every worker's queue, for the end of the process.
static QUEUES: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());

/// It is also given the time that was spent on loading the model for it.
pub(super) type Work = Box<dyn FnOnce(&mut Session, Duration) -> Result<()> + Send>;

pub(super) struct Job {
    pub target: Target,
    pub ticket: Arc<dyn Ticket>,
    pub work: Work,
}

pub(super) enum Next {
    Job(Job),
    Idle,
    Stop,
}

pub(crate) struct Queue {
    limit: usize,
    release_wait: Duration,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    current: Option<Arc<dyn Ticket>>,
    /// The last handle is gone.
    abandoned: bool,
    closed: bool,
    /// The worker is unloading a model that has been idle.
    unloading: bool,
    /// The worker is in a native call that has outlasted its deadline and could not be cut.
    stuck: bool,
    /// The caller gave up on a load, and is not to be held up by its release.
    unattended: bool,
    closers: Vec<Arc<Promise<()>>>,
    /// How the release went, once the worker has ended.
    finished: Option<Result<()>>,
}

impl State {
    fn tickets(&self) -> impl Iterator<Item = &Arc<dyn Ticket>> {
        self.current
            .iter()
            .chain(self.waiting.iter().map(|job| &job.ticket))
    }

    fn is_ending(&self) -> bool {
        self.closed || (self.abandoned && self.tickets().all(|ticket| ticket.is_over()))
    }
}

impl Queue {
    pub(super) fn new(settings: &Settings) -> Arc<Self> {
        let queue = Arc::new(Self {
            limit: settings.queue_limit,
            release_wait: settings.release_timeout.saturating_add(RELEASE_GRACE),
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let mut queues = lock(&QUEUES);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        queue
    }

    pub(super) fn push(&self, job: Job) -> Result<()> {
        let mut state = lock(&self.state);
        if state.closed {
            return Err(Error::closed());
        }
        if state.stuck {
            return Err(Error::DeviceStuck);
        }
        state.waiting.retain(|job| !job.ticket.is_over());
        // The first of the live jobs is running or about to, and only the others wait.
        if state.tickets().filter(|ticket| !ticket.is_over()).count() > self.limit {
            return Err(Error::QueueFull { limit: self.limit });
        }
        state.waiting.push_back(job);
        self.changed.notify_all();
        Ok(())
    }

    /// Blocks the worker until there is something to do.
    pub(super) fn next(&self, idle_after: Option<Duration>) -> Next {
        let mut state = lock(&self.state);
        (state.current, state.unloading) = (None, false);
        let deadline = after(idle_after.unwrap_or(Duration::MAX));
        state = wait_until(&self.changed, state, deadline, |state| {
            !state.waiting.is_empty() || state.is_ending()
        });
        if state.is_ending() {
            return Next::Stop;
        }
        let job = state.waiting.pop_front();
        state.current = job.as_ref().map(|job| job.ticket.clone());
        state.unloading = job.is_none();
        job.map_or(Next::Idle, Next::Job)
    }

    pub(super) fn fail_current(&self, error: Error) {
        let current = lock(&self.state).current.clone();
        current
            .into_iter()
            .for_each(|ticket| ticket.fail(error.clone()));
    }

    /// Whether the worker will end as soon as it can.
    pub(super) fn is_ending(&self) -> bool {
        lock(&self.state).is_ending()
    }

    pub(super) fn set_stuck(&self, stuck: bool) {
        let mut state = lock(&self.state);
        state.stuck = stuck;
        if stuck {
            state
                .closers
                .drain(..)
                .for_each(|closer| closer.fail(Error::DeviceStuck));
            self.fail_all(state, Error::DeviceStuck);
        }
    }

    pub(super) fn set_unattended(&self, unattended: bool) {
        lock(&self.state).unattended = unattended;
    }

    pub(super) fn abandon(&self) {
        lock(&self.state).abandoned = true;
        self.changed.notify_all();
    }

    /// Ends every job, and gives the outcome of the release. It needs no deadline of its own: each
    /// call that the worker may be in has one, after which the worker goes on or is stuck.
    pub(super) fn close(&self) -> Pending<()> {
        let pending = Pending::new();
        let mut state = lock(&self.state);
        match state.finished.clone() {
            Some(outcome) => pending.promise().resolve(outcome),
            None if state.stuck => pending.promise().fail(Error::DeviceStuck),
            None => state.closers.push(pending.promise()),
        }
        self.shut(state);
        pending
    }

    fn shut(&self, mut state: MutexGuard<'_, State>) {
        state.closed = true;
        self.fail_all(state, Error::closed());
    }

    fn fail_all(&self, mut state: MutexGuard<'_, State>, error: Error) {
        let tickets: Vec<_> = state.tickets().cloned().collect();
        state.waiting.clear();
        drop(state);
        self.changed.notify_all();
        tickets.iter().for_each(|ticket| ticket.fail(error.clone()));
    }

    /// Records that the worker has released everything.
    pub(super) fn finish(&self, outcome: Result<()>) {
        let mut state = lock(&self.state);
        state
            .closers
            .drain(..)
            .for_each(|closer| closer.resolve(outcome.clone()));
        state.finished = Some(outcome);
        self.shut(state);
    }

    /// For `Drop`: if nothing uses the model any more, waits for its release.
    pub fn see_out(&self) {
        let state = lock(&self.state);
        if state.abandoned && state.is_ending() && !state.unattended && may_block() {
            match &self.await_end(state, after(self.release_wait)).finished {
                Some(Ok(())) => {}
                Some(Err(error)) => tracing::warn!(%error, "the model was not released cleanly"),
                None => {
                    tracing::warn!("the model is slow to release; that goes on in the background")
                }
            }
        }
    }

    fn await_end<'a>(
        &self,
        state: MutexGuard<'a, State>,
        deadline: Instant,
    ) -> MutexGuard<'a, State> {
        wait_until(&self.changed, state, deadline, |state| {
            state.finished.is_some() || state.stuck
        })
    }
}

impl Tenant for Queue {
    fn standing(&self) -> Standing {
        match &*lock(&self.state) {
            state if state.stuck => Standing::Stuck,
            state if state.unloading || state.is_ending() => Standing::Leaving,
            _ => Standing::Staying,
        }
    }
}

/// Releases every model, whatever handles are left. This is for the end of the process.
pub(crate) fn close_all(deadline: Instant) {
    let queues: Vec<_> = lock(&QUEUES).iter().filter_map(Weak::upgrade).collect();
    queues
        .iter()
        .for_each(|queue| queue.shut(lock(&queue.state)));
    queues
        .iter()
        .for_each(|queue| drop(queue.await_end(lock(&queue.state), deadline)));
}
