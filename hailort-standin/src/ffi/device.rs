//! The calls of the library and of a device.

use hailort_sim::wire::control::{self, Callback, IdentifyReply, Subscribe, TemperatureReply};
use hailort_sim::wire::status;

use super::{Closure, Span, run};
use crate::RELEASE;
use crate::device::Device;

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_version(out: &mut [u32; 3]) -> u32 {
    *out = RELEASE.version();
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_open(
    id: Span<u8>,
    group: Span<u8>,
    notify: Closure<u32>,
    out: &mut Option<Box<Device>>,
) -> u32 {
    run(|| {
        *out = Some(Device::open(id.text()?, group.text()?, move |id| notify.call(id))?.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_close(device: Option<Box<Device>>) -> u32 {
    drop(device);
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_firmware(device: &Device, out: &mut [u32; 3]) -> u32 {
    run(|| {
        let reply: IdentifyReply = device.call(control::action::IDENTIFY, &())?;
        let found = reply
            .identity
            .and_then(|identity| identity.firmware)
            .unwrap_or_default();
        *out = [found.major, found.minor, found.revision];
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_temperature(device: &Device, out: &mut [f32; 2]) -> u32 {
    run(|| {
        let reply: TemperatureReply = device.call(control::action::TEMPERATURE, &())?;
        *out = [reply.first, reply.second];
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_subscribe(device: &Device, notification: u32) -> u32 {
    run(|| {
        let callback = Some(Callback {
            id: notification,
            dispatcher: 0,
        });
        let request = Subscribe {
            device: None,
            notification,
            callback,
        };
        device.call::<()>(control::action::SUBSCRIBE, &request)?;
        Ok(())
    })
}
