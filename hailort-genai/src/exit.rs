//! Releasing the device when the process exits.
//!
//! `exit()` runs no Rust destructor, and destroys libhailort's logger under any thread that is
//! still in the library. So a handler stops the workers and then closes the devices.

use std::sync::Once;
use std::time::Duration;

use crate::sync::after;
use crate::{device, native, worker};

const MODELS_LIMIT: Duration = Duration::from_secs(15);
const DEVICES_LIMIT: Duration = Duration::from_secs(5);

/// Call this once libhailort has been used, so that the handler runs before its statics go.
pub(crate) fn release_at_exit() {
    extern "C" fn release() {
        worker::close_all(after(MODELS_LIMIT));
        device::close_all(after(DEVICES_LIMIT));
    }
    static SET: Once = Once::new();
    SET.call_once(|| native::at_exit(release));
}
