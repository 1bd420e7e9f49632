//! The process's list of devices, through which opens of the same device share one claim.

use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use super::Claim;
use crate::limits;
use crate::sync::{after, lock};

/// Which device, and how it is shared. Empty strings stand for any device, and for no sharing.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Key {
    pub id: String,
    pub group: String,
}

/// An entry lasts from before the open until after the close. While its claim does not upgrade,
/// the device is opening or closing, and another open must wait.
struct Entry {
    serial: u64,
    key: Key,
    claim: Weak<Claim>,
    /// When to stop waiting for the open or the close. It is `None` in between.
    hung_at: Option<Instant>,
}

struct Registry {
    entries: Vec<Entry>,
    last_serial: u64,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    entries: Vec::new(),
    last_serial: 0,
});

pub(super) enum Found {
    Open(Arc<Claim>),
    /// Another thread is opening or closing it.
    Changing,
    /// Nobody has it, and the caller is to open it.
    Free(Reservation),
}

pub(super) fn find(key: &Key) -> Found {
    // This outlives the lock, since one of these may be a claim's last handle, whose drop locks.
    let claims: Vec<Option<Arc<Claim>>>;
    let mut registry = lock(&REGISTRY);
    let now = Instant::now();
    let entries = &mut registry.entries;
    entries.retain(|entry| entry.hung_at.is_none_or(|moment| now < moment));
    claims = entries
        .iter()
        .filter(|entry| entry.key == *key)
        .map(|entry| entry.claim.upgrade())
        .collect();
    for claim in &claims {
        match claim {
            // A lost device can be opened again beside its old claim.
            Some(claim) if claim.is_lost() => {}
            Some(claim) => return Found::Open(claim.clone()),
            None => return Found::Changing,
        }
    }

    registry.last_serial += 1;
    let serial = registry.last_serial;
    registry.entries.push(Entry {
        serial,
        key: key.clone(),
        claim: Weak::new(),
        hung_at: Some(after(limits::DEVICE_HUNG)),
    });
    Found::Free(Reservation { serial })
}

/// Whether this process has what may be the same device open under another key.
pub(super) fn is_open_otherwise(key: &Key) -> bool {
    lock(&REGISTRY).entries.iter().any(|entry| {
        let may_be_same = entry.key.id == key.id || entry.key.id.is_empty() || key.id.is_empty();
        may_be_same && entry.key != *key && entry.claim.strong_count() > 0
    })
}

/// Records that a claim's close has begun, so that it is not waited for beyond the limit.
pub(super) fn mark_closing(serial: u64) {
    for entry in &mut lock(&REGISTRY).entries {
        if entry.serial == serial {
            entry.hung_at = Some(after(limits::DEVICE_HUNG));
        }
    }
}

/// A device's entry, which is removed when this is dropped.
pub(super) struct Reservation {
    pub serial: u64,
}

impl Reservation {
    /// Offers the claim to later opens.
    pub fn publish(&self, claim: &Arc<Claim>) {
        // An open that was very slow has been taken for hung, and so has no entry to replace.
        let entries = &mut lock(&REGISTRY).entries;
        entries.retain(|entry| entry.serial != self.serial);
        entries.push(Entry {
            serial: self.serial,
            key: claim.key.clone(),
            claim: Arc::downgrade(claim),
            hung_at: None,
        });
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let entries = &mut lock(&REGISTRY).entries;
        entries.retain(|entry| entry.serial != self.serial);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_open_that_hangs_does_not_lock_the_device_for_good() {
        let key = Key {
            id: "hangs".into(),
            group: String::new(),
        };
        let hung = find(&key);
        assert!(matches!(
            (&hung, find(&key)),
            (Found::Free(_), Found::Changing)
        ));
        for entry in &mut lock(&REGISTRY).entries {
            if entry.key == key {
                entry.hung_at = Some(Instant::now());
            }
        }
        assert!(matches!(find(&key), Found::Free(_)));
    }
}
