//! An open device, and the process's list of them.
//!
//! Each claim has a keeper: the thread that opened the device, answers questions about it, and
//! closes it. So no caller is ever inside libhailort, and every wait can have a deadline.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, OnceLock, Weak};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::Health;
use super::slot::Slot;
use crate::sync::{Promise, Ticket, after, lock, may_block, wait_until};
use crate::{Error, Result, Status, native};

/// libhailort takes 20 s to close a silent device, which `Drop` does not sit through.
const CLOSE_LIMIT: Duration = Duration::from_secs(5);
/// On a busy host, libhailort can hang for good after a close or a failed open, once the device
/// itself has let go. A keeper that has been at either for this long is written off.
pub(super) const PATIENCE: Duration = Duration::from_secs(15);

/// Empty strings stand for any device, and for no sharing.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Key {
    pub id: String,
    pub group: String,
}

/// An entry lasts from before the open until after the close. While its claim does not upgrade,
/// the device is opening or closing, and another open must wait.
struct Entry {
    key: Key,
    keeper: ThreadId,
    claim: Weak<Claim>,
    /// When to stop waiting for the open or the close. It is `None` in between.
    hung_at: Option<Instant>,
}

impl Entry {
    fn has_hung(&self) -> bool {
        self.hung_at.is_some_and(|moment| moment <= Instant::now())
    }
}

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();

enum Order {
    Health(Arc<Promise<Health>>),
    Close,
}

pub(crate) struct Claim {
    pub(super) key: Key,
    pub slot: Slot,
    native: Weak<native::Device>,
    orders: Sender<Order>,
    keeper: ThreadId,
    lost: OnceLock<Status>,
}

pub(super) enum Found {
    Open(Arc<Claim>),
    /// Another thread is opening or closing it.
    Changing,
    /// Nobody has it, and the calling thread is now its keeper.
    Reserved(Keeper),
}

pub(super) fn find(key: &Key) -> Found {
    let mut entries = lock(&ENTRIES);
    entries.retain(|entry| !entry.has_hung());
    // A lost claim is passed over, so that the device can be opened again beside it.
    let claims: Vec<_> = entries
        .iter()
        .filter(|e| e.key == *key)
        .map(|e| e.claim.upgrade())
        .collect();
    let found = match claims
        .iter()
        .find(|claim| claim.as_ref().is_none_or(|c| c.lost.get().is_none()))
    {
        Some(Some(claim)) => Found::Open(claim.clone()),
        Some(None) => Found::Changing,
        None => {
            let id = thread::current().id();
            entries.push(Entry {
                key: key.clone(),
                keeper: id,
                claim: Weak::new(),
                hung_at: Some(after(PATIENCE)),
            });
            Found::Reserved(Keeper {
                key: key.clone(),
                id,
            })
        }
    };
    // One of these may be a claim's last handle, whose drop takes the lock.
    drop(entries);
    found
}

/// Holds a device's entry, and removes it when dropped.
pub(super) struct Keeper {
    key: Key,
    id: ThreadId,
}

impl Keeper {
    /// Gives out the claim, and serves it until it is to be closed.
    pub fn keep(&self, device: native::Device, promise: &Promise<Arc<Claim>>) {
        let device = Arc::new(device);
        let (orders, received) = mpsc::channel();
        let claim = Arc::new(Claim {
            key: self.key.clone(),
            slot: Slot::default(),
            native: Arc::downgrade(&device),
            orders,
            keeper: self.id,
            lost: OnceLock::new(),
        });
        let entry = Entry {
            key: self.key.clone(),
            keeper: self.id,
            claim: Arc::downgrade(&claim),
            hung_at: None,
        };
        // An open that was very slow has been written off, and so has no entry to replace.
        let mut entries = lock(&ENTRIES);
        entries.retain(|entry| entry.keeper != self.id);
        entries.push(entry);
        drop(entries);
        let weak = Arc::downgrade(&claim);
        promise.resolve(Ok(claim));
        serve(&received, &weak);
    }
}

fn serve(orders: &Receiver<Order>, claim: &Weak<Claim>) {
    while let Ok(Order::Health(promise)) = orders.recv() {
        if let Some(health) = claim.upgrade().map(|claim| claim.health()) {
            promise.resolve(health);
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        lock(&ENTRIES).retain(|entry| entry.keeper != self.id);
        CHANGED.notify_all();
    }
}

impl Claim {
    pub fn native(&self) -> Result<Arc<native::Device>> {
        match self.lost.get() {
            Some(&status) => Err(Error::DeviceLost { status }),
            None => self.native.upgrade().ok_or_else(Error::closed),
        }
    }

    /// Checks that the device still answers. If it does not, it is lost from then on.
    pub fn check(&self) -> Result<()> {
        self.ask(native::Device::firmware).map(drop)
    }

    fn ask<T>(&self, question: fn(&native::Device) -> Result<T>) -> Result<T> {
        let device = self.native()?;
        let mut answer = question(&device);
        // libhailort can lose a reply that comes quickly, so one timeout proves nothing.
        if answer
            .as_ref()
            .is_err_and(|error| error.status() == Some(Status::Timeout))
        {
            answer = question(&device);
        }
        answer.map_err(|error| match error.status() {
            Some(status) if status == Status::Timeout || status.is_disconnection() => {
                Error::DeviceLost {
                    status: *self.lost.get_or_init(|| status),
                }
            }
            _ => error,
        })
    }

    pub(super) fn ask_health(&self, promise: Arc<Promise<Health>>) {
        if self.orders.send(Order::Health(promise.clone())).is_err() {
            promise.fail(Error::closed());
        }
    }

    fn health(&self) -> Result<Health> {
        let alerts = self.native()?.alerts();
        Ok(Health {
            firmware: self.ask(native::Device::firmware)?,
            temperature: self.ask(native::Device::temperature)?,
            crc_errors: alerts.crc,
            temperature_alarms: alerts.temperature,
            overcurrent_alarms: alerts.overcurrent,
            throttling_changes: alerts.throttling,
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        for entry in lock(&ENTRIES)
            .iter_mut()
            .filter(|entry| entry.keeper == self.keeper)
        {
            entry.hung_at = Some(after(PATIENCE));
        }
        let _ = self.orders.send(Order::Close);
        if may_block() && thread::current().id() != self.keeper {
            let gone = |entries: &Vec<Entry>| entries.iter().all(|e| e.keeper != self.keeper);
            if !gone(&wait_until(
                &CHANGED,
                lock(&ENTRIES),
                after(CLOSE_LIMIT),
                gone,
            )) {
                tracing::warn!("the device is slow to close; that goes on in the background");
            }
        }
    }
}

/// Closes every device, whatever handles are left. This is for the end of the process.
pub(crate) fn close_all(deadline: Instant) {
    let claims: Vec<_> = lock(&ENTRIES)
        .iter()
        .filter_map(|entry| entry.claim.upgrade())
        .collect();
    for claim in claims {
        let _ = claim.orders.send(Order::Close);
        // Its drop uses thread-local storage, which the exiting thread may no longer have.
        std::mem::forget(claim);
    }
    drop(wait_until(&CHANGED, lock(&ENTRIES), deadline, |entries| {
        entries.iter().all(Entry::has_hung)
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keeper_that_hangs_does_not_lock_the_device_for_good() {
        let key = Key {
            id: "hangs".into(),
            group: String::new(),
        };
        let hung = find(&key);
        assert!(matches!(
            (&hung, find(&key)),
            (Found::Reserved(_), Found::Changing)
        ));
        for entry in lock(&ENTRIES).iter_mut().filter(|entry| entry.key == key) {
            entry.hung_at = entry.hung_at.map(|_| Instant::now());
        }
        assert!(matches!(find(&key), Found::Reserved(_)));
    }
}
