//! Keeping the time while the worker is inside a native call.
//!
//! Past the deadline, the caller gets an error and the model's connection is cut, which makes the
//! call return. If it still does not (only HailoRT 5.3 can be cut), the worker is marked
//! stuck, so that nobody else waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Queue;
use crate::native::Link;
use crate::sync::{Alarm, spawn};
use crate::{Error, Fault, Result};

/// How long a call may take to return once its connection has been cut.
const CUT_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct Watchdog {
    pub link: Arc<Link>,
    pub queue: Arc<Queue>,
}

pub(super) struct Armed {
    queue: Arc<Queue>,
    limit: Duration,
    fired: Arc<AtomicBool>,
    alarms: [Alarm; 2],
}

impl Watchdog {
    pub fn new(queue: &Arc<Queue>) -> Result<Self> {
        Ok(Self {
            link: Link::new()?.into(),
            queue: queue.clone(),
        })
    }

    /// Runs a native call under a deadline.
    pub fn guard<T>(&self, limit: Duration, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let armed = self.arm(limit);
        let result = call();
        armed.disarm().and(result)
    }

    pub fn arm(&self, limit: Duration) -> Armed {
        self.arm_with(limit, stalled(limit))
    }

    /// `error` is what the caller gets at the deadline.
    pub fn arm_with(&self, limit: Duration, error: Error) -> Armed {
        let fired = Arc::new(AtomicBool::new(false));
        let (Self { link, queue }, flag) = (self.clone(), fired.clone());
        let cut = Alarm::after(limit, move || {
            flag.store(true, Ordering::SeqCst);
            queue.fail_current(error);
            // Closing a connection can itself block, and the clock's thread must not.
            let _ = spawn("hailort-cut", move || {
                if let Err(error) = link.cut() {
                    tracing::warn!(%error, "cannot cut the connection to a stalled device");
                }
            });
        });
        let queue = self.queue.clone();
        let give_up = Alarm::after(limit.saturating_add(CUT_GRACE), move || {
            queue.set_stuck(true)
        });
        Armed {
            queue: self.queue.clone(),
            limit,
            fired,
            alarms: [give_up, cut],
        }
    }
}

impl Armed {
    /// Fails if the deadline passed, after which the model is of no more use.
    pub fn disarm(self) -> Result<()> {
        drop(self.alarms);
        if !self.fired.load(Ordering::SeqCst) {
            return Ok(());
        }
        self.queue.set_stuck(false);
        Err(stalled(self.limit))
    }
}

pub(super) fn stalled(waited: Duration) -> Error {
    Fault::Stalled { waited }.into()
}
