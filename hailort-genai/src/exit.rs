//! Releasing the device when the process exits.
//!
//! `exit()` runs no Rust destructor, and destroys libhailort's logger under any thread that is
//! still in the library. So a handler stops the workers and then closes the devices.

use std::collections::BTreeSet;
use std::sync::{Mutex, Once};
use std::time::Duration;

use crate::sync::{after, lock};
use crate::{device, native, worker};

const MODELS_LIMIT: Duration = Duration::from_secs(15);
const DEVICES_LIMIT: Duration = Duration::from_secs(5);

/// Sets the handler, once for the device and once more for each HEF.
///
/// Handlers and the destructors of C++ statics run newest first, and libhailort makes more statics
/// as it parses a new template. So the handler is set again after that, to stay ahead of them.
pub(crate) fn release_at_exit(hef_hash: Option<u64>) {
    extern "C" fn release() {
        static RELEASED: Once = Once::new();
        RELEASED.call_once(|| {
            worker::close_all(after(MODELS_LIMIT));
            device::close_all(after(DEVICES_LIMIT));
        });
    }
    static SET: Mutex<BTreeSet<Option<u64>>> = Mutex::new(BTreeSet::new());
    if lock(&SET).insert(hef_hash) {
        native::at_exit(release);
    }
}
