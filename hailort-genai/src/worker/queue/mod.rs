//! What a worker and its callers share: the waiting jobs, and the worker's state.

mod order;

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use order::Order;
pub(crate) use order::Turn;

use crate::device::{OwnerState, SlotOwner};
use crate::shutdown::Resource;
use crate::sync::{Pending, Promise, Ticket, after, lock, may_block, wait_until};
use crate::{Canceller, Error, Result, limits};

/// How long a worker looks for a job before it sleeps.
const SPIN: Duration = Duration::from_micros(30);

pub(super) struct Job<T> {
    pub ticket: Arc<dyn Ticket>,
    pub turn: Turn,
    pub task: T,
}

pub(super) enum Next<T> {
    Job(Job<T>),
    /// No job came in time, so the model is to be unloaded.
    Idle,
    Stop,
}

/// The side of a queue that does not depend on what its jobs are.
pub(crate) trait Lifecycle: Send + Sync {
    /// Whether the worker will end as soon as it can.
    fn is_ending(&self) -> bool;
    /// For `Drop`: if nothing uses the model any more, waits for its release.
    fn wait_if_unused(&self);
    /// A canceller that fires when a caller starts to wait for the release.
    fn release_requested(&self) -> &Canceller;
    /// The ticket of the job that the worker is on.
    fn current_ticket(&self) -> Option<Arc<dyn Ticket>>;
    /// Refuses jobs until `clear_stuck`, and gives the waiting callers, which are then to be failed.
    fn mark_stuck(&self) -> Vec<Arc<dyn Ticket>>;
    /// Records that the worker's native call has returned after all.
    fn clear_stuck(&self);
}

/// A worker's phase. It only moves down this list.
enum Phase {
    Open,
    /// The last handle is gone, and the jobs that are still wanted run to their end.
    Draining,
    /// The caller gave up on the first load, and is not to be held up by its release.
    Detached,
    /// Every job has been ended, and these callers wait for the release.
    Closing(Vec<Arc<Promise<()>>>),
    /// Everything has been released, with this outcome.
    Finished(Result<()>),
}

/// What the worker's thread is doing.
enum Activity {
    Waiting,
    Running(Arc<dyn Ticket>),
    /// It is unloading a model that has been idle.
    Unloading,
    /// It is in a native call that has outlasted its deadline and could not be interrupted.
    Stuck,
}

pub(super) struct Queue<T> {
    limit: usize,
    release_timeout: Duration,
    release_requested: Canceller,
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    phase: Phase,
    activity: Activity,
    waiting: VecDeque<Job<T>>,
    order: Order,
}

impl<T> State<T> {
    fn current_ticket(&self) -> Option<&Arc<dyn Ticket>> {
        match &self.activity {
            Activity::Running(ticket) => Some(ticket),
            _ => None,
        }
    }

    fn tickets(&self) -> impl Iterator<Item = &Arc<dyn Ticket>> {
        let waiting = self.waiting.iter().map(|job| &job.ticket);
        self.current_ticket().into_iter().chain(waiting)
    }

    fn take_next(&mut self) -> Option<Job<T>> {
        // A job whose caller has left costs nothing, so it does not count as a turn.
        let left = self.waiting.iter().position(|job| job.ticket.is_over());
        let priorities = self.waiting.iter().map(|job| job.turn.priority);
        let index = left.or_else(|| self.order.pick(priorities))?;
        self.waiting.remove(index)
    }

    /// Empties the queue, and gives the ticket of every job.
    fn take_tickets(&mut self) -> Vec<Arc<dyn Ticket>> {
        let tickets = self.tickets().cloned().collect();
        self.waiting.clear();
        tickets
    }

    fn is_ending(&self) -> bool {
        match self.phase {
            Phase::Open => false,
            Phase::Draining => self.tickets().all(|ticket| ticket.is_over()),
            Phase::Detached | Phase::Closing(_) | Phase::Finished(_) => true,
        }
    }

    fn is_stuck(&self) -> bool {
        matches!(self.activity, Activity::Stuck)
    }
}

impl<T> Queue<T> {
    pub fn new(limit: usize, release_timeout: Duration) -> Self {
        Self {
            limit,
            release_timeout,
            release_requested: Canceller::new(),
            state: Mutex::new(State {
                phase: Phase::Open,
                activity: Activity::Waiting,
                waiting: VecDeque::new(),
                order: Order::default(),
            }),
            changed: Condvar::new(),
        }
    }

    pub fn push(&self, job: Job<T>) -> Result<()> {
        let mut state = lock(&self.state);
        if !matches!(state.phase, Phase::Open) {
            return Err(Error::closed());
        }
        if state.is_stuck() {
            return Err(Error::DeviceStuck);
        }
        state.waiting.retain(|job| !job.ticket.is_over());
        let has_key = |old: &&mut Job<T>| job.turn.key.is_some() && old.turn.key == job.turn.key;
        if let Some(place) = state.waiting.iter_mut().find(has_key) {
            let replaced = std::mem::replace(place, job);
            drop(state);
            replaced.ticket.fail(Error::Cancelled);
            return Ok(());
        }
        // The first of the live jobs is running or about to, and only the others wait.
        if state.tickets().filter(|ticket| !ticket.is_over()).count() > self.limit {
            return Err(Error::QueueFull { limit: self.limit });
        }
        state.waiting.push_back(job);
        drop(state);
        self.changed.notify_all();
        Ok(())
    }

    /// Blocks the worker until there is something to do.
    pub fn next(&self, idle_after: Option<Duration>) -> Next<T> {
        lock(&self.state).activity = Activity::Waiting;
        self.spin_for_job();
        let deadline = after(idle_after.unwrap_or(Duration::MAX));
        let mut state = wait_until(&self.changed, lock(&self.state), deadline, |state| {
            !state.waiting.is_empty() || state.is_ending()
        });
        if state.is_ending() {
            return Next::Stop;
        }
        match state.take_next() {
            Some(job) => {
                state.activity = Activity::Running(job.ticket.clone());
                Next::Job(job)
            }
            None => {
                state.activity = Activity::Unloading;
                Next::Idle
            }
        }
    }

    /// A caller in a loop sends its next job sooner than this thread could sleep and be woken.
    /// Yielding instead would cost a whole time slice on a busy host.
    fn spin_for_job(&self) {
        let deadline = after(SPIN);
        while lock(&self.state).waiting.is_empty() && Instant::now() < deadline {
            (0..16).for_each(|_| std::hint::spin_loop());
        }
    }

    /// Records that the last handle is gone.
    pub fn drain(&self) {
        self.leave_open(Phase::Draining);
    }

    /// Records that the only caller has left, and is not to wait for the release.
    pub fn detach(&self) {
        self.leave_open(Phase::Detached);
    }

    fn leave_open(&self, next: Phase) {
        let mut state = lock(&self.state);
        if matches!(state.phase, Phase::Open) {
            state.phase = next;
            self.changed.notify_all();
        }
    }

    /// Ends every job, and gives the outcome of the release. It needs no deadline of its own: each
    /// call that the worker may be in has one, after which the worker goes on or is stuck.
    pub fn close(&self) -> Pending<()> {
        let pending = Pending::new();
        self.end_jobs();
        let mut state = lock(&self.state);
        let is_stuck = state.is_stuck();
        // Nobody polls `pending` yet, so resolving it here wakes nothing under the lock.
        match &mut state.phase {
            Phase::Finished(outcome) => pending.promise().resolve(outcome.clone()),
            Phase::Closing(callers) if !is_stuck => callers.push(pending.promise()),
            _ => pending.promise().fail(Error::DeviceStuck),
        }
        pending
    }

    fn end_jobs(&self) {
        let mut state = lock(&self.state);
        if !matches!(state.phase, Phase::Closing(_) | Phase::Finished(_)) {
            state.phase = Phase::Closing(Vec::new());
        }
        let tickets = state.take_tickets();
        drop(state);
        self.changed.notify_all();
        for ticket in tickets {
            ticket.fail(Error::closed());
        }
        self.release_requested.cancel();
    }

    /// Records that the worker has released everything.
    pub fn finish(&self, outcome: Result<()>) {
        self.end_jobs();
        let before = std::mem::replace(
            &mut lock(&self.state).phase,
            Phase::Finished(outcome.clone()),
        );
        self.changed.notify_all();
        if let Phase::Closing(callers) = before {
            for caller in callers {
                caller.resolve(outcome.clone());
            }
        }
    }

    /// For the last handle's `Drop`: waits for a release that a close has begun.
    pub fn wait_if_closing(&self) {
        if matches!(lock(&self.state).phase, Phase::Closing(_)) {
            self.wait_for_release();
        }
    }

    fn wait_for_release(&self) {
        self.release_requested.cancel();
        let limit = self.release_timeout.saturating_add(limits::RELEASE_GRACE);
        if may_block() && self.await_outcome(after(limit)).is_none() {
            tracing::warn!("the model is slow to release; that goes on in the background");
        }
    }

    /// Gives the outcome of the release, if there is one by the deadline.
    fn await_outcome(&self, deadline: Instant) -> Option<Result<()>> {
        let state = wait_until(&self.changed, lock(&self.state), deadline, |state| {
            matches!(state.phase, Phase::Finished(_)) || state.is_stuck()
        });
        match &state.phase {
            Phase::Finished(outcome) => Some(outcome.clone()),
            _ => None,
        }
    }
}

impl<T: Send> Lifecycle for Queue<T> {
    fn is_ending(&self) -> bool {
        lock(&self.state).is_ending()
    }

    fn wait_if_unused(&self) {
        let state = lock(&self.state);
        let is_unused = matches!(state.phase, Phase::Draining) && state.is_ending();
        drop(state);
        if is_unused {
            self.wait_for_release();
        }
    }

    fn release_requested(&self) -> &Canceller {
        &self.release_requested
    }

    fn current_ticket(&self) -> Option<Arc<dyn Ticket>> {
        lock(&self.state).current_ticket().cloned()
    }

    fn mark_stuck(&self) -> Vec<Arc<dyn Ticket>> {
        let mut state = lock(&self.state);
        let mut waiting = state.take_tickets();
        if let Phase::Closing(callers) = &mut state.phase {
            waiting.extend(callers.drain(..).map(|caller| caller as Arc<dyn Ticket>));
        }
        state.activity = Activity::Stuck;
        self.changed.notify_all();
        waiting
    }

    fn clear_stuck(&self) {
        let mut state = lock(&self.state);
        if state.is_stuck() {
            state.activity = Activity::Waiting;
        }
    }
}

impl<T: Send> SlotOwner for Queue<T> {
    fn state(&self) -> OwnerState {
        let state = lock(&self.state);
        match state.activity {
            Activity::Stuck => OwnerState::Stuck,
            Activity::Unloading => OwnerState::Releasing,
            _ if state.is_ending() => OwnerState::Releasing,
            _ => OwnerState::InUse,
        }
    }
}

impl<T: Send> Resource for Queue<T> {
    fn start_release(&self) {
        self.end_jobs();
    }

    fn await_release(&self, deadline: Instant) {
        self.await_outcome(deadline);
    }
}

#[cfg(test)]
mod tests;
