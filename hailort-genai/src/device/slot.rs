//! A device's room for one LLM or VLM.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use super::Claim;
use crate::sync::{Ticket, after, lock, wait_until};
use crate::{Deadline, Error, Result};

/// How often a waiting load looks at whether it is still wanted.
const POLL: Duration = Duration::from_millis(20);

/// Whoever has a model in the slot.
pub(crate) trait Tenant: Send + Sync {
    fn standing(&self) -> Standing;
}

#[derive(PartialEq, Eq)]
pub(crate) enum Standing {
    Staying,
    /// Its release has begun or is about to, so it is worth waiting for.
    Leaving,
    Stuck,
}

#[derive(Default)]
pub(crate) struct Slot {
    /// The model's name, and its owner.
    occupant: Mutex<Option<(String, Arc<dyn Tenant>)>>,
    freed: Condvar,
}

/// The slot is taken until this is dropped.
pub(crate) struct Lease(Arc<Claim>);

impl Lease {
    /// Takes the slot, after any release that is under way.
    pub fn take(
        claim: &Arc<Claim>,
        model: &str,
        tenant: Arc<dyn Tenant>,
        ticket: &dyn Ticket,
        limit: Duration,
    ) -> Result<Self> {
        let deadline = after(limit);
        let mut occupant = lock(&claim.slot.occupant);
        while let Some((loaded, owner)) = &*occupant {
            match owner.standing() {
                Standing::Staying => {
                    return Err(Error::ModelAlreadyLoaded {
                        loaded: loaded.clone(),
                    });
                }
                Standing::Stuck => return Err(Error::DeviceStuck),
                Standing::Leaving if ticket.is_over() => return Err(Error::Cancelled),
                Standing::Leaving if Instant::now() > deadline => {
                    return Err(Error::timeout(Deadline::Load, limit));
                }
                Standing::Leaving => {
                    occupant =
                        wait_until(&claim.slot.freed, occupant, after(POLL), Option::is_none);
                }
            }
        }
        *occupant = Some((model.into(), tenant));
        Ok(Self(claim.clone()))
    }

    pub fn rename(&self, model: &str) {
        if let Some((name, _)) = &mut *lock(&self.0.slot.occupant) {
            model.clone_into(name);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.0.slot.occupant).take();
        self.0.slot.freed.notify_all();
    }
}
