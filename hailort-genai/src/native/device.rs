//! A claim on a device.

use super::{Alerts, handle, items, output, sys, text, version};
use crate::{Result, Version};

pub(crate) struct Device(pub(super) *mut sys::hgenai_device);

// SAFETY: the handle is tied to no thread.
unsafe impl Send for Device {}
// SAFETY: the shim allows every call but the close, which needs ownership, from any thread at once.
unsafe impl Sync for Device {}

impl Device {
    /// An empty id means any device, and an empty group means not to share it.
    pub fn open(id: &str, group: &str) -> Result<Self> {
        // SAFETY: the strings outlive the call, which copies them.
        let open = |out: &mut _| unsafe { sys::hgenai_device_open(id.into(), group.into(), out) };
        handle("opening the device", open).map(Self)
    }

    pub fn firmware(&self) -> Result<Version> {
        // SAFETY: the handle is live.
        let ask = |out: &mut _| unsafe { sys::hgenai_device_firmware(self.0, out) };
        output("identifying the device", ask).map(version)
    }

    pub fn temperature(&self) -> Result<f32> {
        // SAFETY: the handle is live.
        output("reading the temperature", |out| unsafe {
            sys::hgenai_device_temperature(self.0, out)
        })
    }

    pub fn alerts(&self) -> Alerts {
        let mut alerts = Alerts::default();
        // SAFETY: the handle is live. The call only reads counters, and cannot fail.
        unsafe { sys::hgenai_device_alerts(self.0, &mut alerts) };
        alerts
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: the handle is live and not used again. A model keeps its own share of the claim.
        unsafe { sys::hgenai_device_close(self.0) };
    }
}

/// The ids of the devices that the system shows.
pub(crate) fn scan() -> Result<Vec<String>> {
    // SAFETY: the sink is valid for the call.
    let ids = items("looking for devices", |sink| unsafe {
        sys::hgenai_device_scan(sink)
    })?;
    Ok(ids.iter().map(|id| text(id)).collect())
}
