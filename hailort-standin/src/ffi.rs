//! The functions that `hailort_standin.hpp` declares. That header is their only caller: it passes
//! live handles, valid references, and spans whose memory outlives the call.

use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Duration;

use hailort_sim::wire::control::{self, Callback, IdentifyReply, Subscribe, TemperatureReply};
use hailort_sim::wire::genai::{GenerateVlm, Params, ParamsMessage, action};
use hailort_sim::wire::status;

use crate::completion::Completion;
use crate::device::Device;
use crate::session::Session;
use crate::{Result, check};

#[repr(C)]
struct Span<T> {
    data: *const T,
    size: usize,
}

impl<T> Span<T> {
    fn get(&self) -> &[T] {
        match self.size {
            0 => &[],
            // SAFETY: only the header makes spans, each from a live array of this size.
            size => unsafe { std::slice::from_raw_parts(self.data, size) },
        }
    }
}

impl Span<u8> {
    fn text(&self) -> Result<&str> {
        std::str::from_utf8(self.get()).map_err(|_| status::RPC_FAILED)
    }
}

impl Span<Span<u8>> {
    fn all(&self) -> Vec<&[u8]> {
        self.get().iter().map(Span::get).collect()
    }
}

/// A C++ function and the object that it works on.
#[repr(C)]
struct Closure<T> {
    user: *mut c_void,
    call: extern "C" fn(*mut c_void, T),
}

// SAFETY: the one closure that changes threads is a device's, whose object has a mutex and is
// destroyed only after `hailort_standin_close` has joined the thread.
unsafe impl Send for Closure<u32> {}

impl<T> Closure<T> {
    fn call(&self, argument: T) {
        (self.call)(self.user, argument);
    }
}

impl Closure<Span<u8>> {
    fn put(&self, bytes: &[u8]) {
        self.call(Span {
            data: bytes.as_ptr(),
            size: bytes.len(),
        });
    }
}

/// A session, which a completion's reader thread shares.
struct Shared(Arc<Session>);

fn run(body: impl FnOnce() -> Result<()>) -> u32 {
    body().err().unwrap_or(status::SUCCESS)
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

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_connect(
    device: &Device,
    port: u16,
    out: &mut Option<Box<Shared>>,
) -> u32 {
    run(|| {
        *out = Some(Shared(Session::new(device.connect(port)?).into()).into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_cut(session: &Shared) -> u32 {
    session.0.cut();
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_disconnect(session: Option<Box<Shared>>) -> u32 {
    drop(session);
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_load(
    session: &Shared,
    path: Span<u8>,
    lora: Span<u8>,
    vision: bool,
    template: Closure<Span<u8>>,
    format: &mut [u32; 5],
) -> u32 {
    run(|| {
        let reply = session
            .0
            .load(OsStr::from_bytes(path.get()).as_ref(), lora.text()?, vision)?;
        template.put(reply.template.as_bytes());
        let (shape, layout) = (
            reply.shape.unwrap_or_default(),
            reply.format.unwrap_or_default(),
        );
        *format = [
            shape.height,
            shape.width,
            shape.features,
            layout.element,
            layout.order,
        ];
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_query(
    session: &Shared,
    action: u32,
    inputs: Span<Span<u8>>,
    out: Closure<Span<u8>>,
) -> u32 {
    run(|| {
        session
            .0
            .query(action, &inputs.all())?
            .iter()
            .for_each(|output| out.put(output));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_sampling(session: &Shared, out: &mut Params) -> u32 {
    run(|| {
        let ParamsMessage { params, status } = session.0.call(action::DEFAULT_PARAMS, &())?;
        check(status)?;
        *out = params.unwrap_or_default();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_generator(session: &Shared, params: &Params) -> u32 {
    run(|| {
        if !(params.temperature > 0.0
            && (0.0..=1.0).contains(&params.top_p)
            && params.top_k > 0
            && params.frequency_penalty != 0.0)
        {
            return Err(status::INVALID_ARGUMENT);
        }
        session.0.command(
            action::CREATE_GENERATOR,
            &ParamsMessage {
                params: Some(params.clone()),
                status: 0,
            },
        )?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_generate(
    session: &Shared,
    prompt: Span<u8>,
    prefill_only: bool,
    out: &mut Option<Box<Completion>>,
) -> u32 {
    run(|| {
        *out = Some(
            Completion::start(session.0.clone(), prompt.text()?.into(), None, prefill_only)?.into(),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_generate_vlm(
    session: &Shared,
    prompt: Span<u8>,
    frames: Span<Span<u8>>,
    videos: Span<u32>,
    embeddings: bool,
    out: &mut Option<Box<Completion>>,
) -> u32 {
    run(|| {
        let videos = videos.get().to_vec();
        let stills = frames.size as u32 - videos.iter().sum::<u32>();
        let (request, frames) = (
            GenerateVlm {
                frames: stills,
                videos,
                embeddings,
            },
            frames.all(),
        );
        let vision = Some((request, &frames[..]));
        *out = Some(
            Completion::start(session.0.clone(), prompt.text()?.into(), vision, false)?.into(),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_read(
    completion: &Completion,
    timeout_ms: u64,
    out: Closure<Span<u8>>,
) -> u32 {
    run(|| {
        out.put(
            completion
                .read(Duration::from_millis(timeout_ms))?
                .as_bytes(),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_progress(completion: &Completion, out: &mut u32) -> u32 {
    *out = completion.progress();
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_abort(completion: &Completion) -> u32 {
    run(|| {
        completion.abort()?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_finish(completion: Option<Box<Completion>>) -> u32 {
    drop(completion);
    status::SUCCESS
}
