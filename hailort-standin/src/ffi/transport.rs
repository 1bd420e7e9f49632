//! The two ends of the header's `Session` class.
//!
//! As in libhailort, a model's bytes pass through that class's virtual functions, so the shim's own
//! connections are part of every test. A [`Socket`] is below it, and a [`Transport`] calls it.

use std::ffi::c_void;
use std::time::Duration;

use hailort_sim::wire::status;

use super::{Shared, Span, run};
use crate::session::Session;
use crate::socket::{self, Socket};
use crate::{Result, check};

/// A C++ `Session` and the functions that call it.
#[repr(C)]
pub struct Transport {
    session: *mut c_void,
    write: extern "C" fn(*mut c_void, *const u8, usize) -> u32,
    upload: extern "C" fn(*mut c_void, *const u8, usize) -> u32,
    read: extern "C" fn(*mut c_void, *mut u8, usize) -> u32,
}

// SAFETY: a C++ `Session` may be used from any thread. The header's `Channel` owns it, and every
// object that can start a thread with this transport holds a share of that channel.
unsafe impl Send for Transport {}

impl Transport {
    /// Writes the length and the body apart, as libhailort does.
    pub fn write_frame(&self, body: &[u8]) -> Result<()> {
        self.write(&(body.len() as u64).to_le_bytes())?;
        if body.is_empty() {
            Ok(())
        } else {
            self.write(body)
        }
    }

    pub fn read_frame(&self) -> Result<Vec<u8>> {
        let mut length = [0; 8];
        self.read(&mut length)?;
        let length = u64::from_le_bytes(length) as usize;
        let mut body = Vec::new();
        body.try_reserve_exact(length)
            .map_err(|_| status::OUT_OF_HOST_MEMORY)?;
        body.resize(length, 0);
        if length > 0 {
            self.read(&mut body)?;
        }
        Ok(body)
    }

    /// Writes a piece of a HEF, by the asynchronous call that libhailort uses for that.
    pub fn upload(&self, bytes: &[u8]) -> Result<()> {
        check((self.upload)(self.session, bytes.as_ptr(), bytes.len()))
    }

    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        check((self.read)(self.session, bytes.as_mut_ptr(), bytes.len()))
    }

    fn write(&self, bytes: &[u8]) -> Result<()> {
        check((self.write)(self.session, bytes.as_ptr(), bytes.len()))
    }
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_attach(transport: Transport, out: &mut Option<Box<Shared>>) -> u32 {
    *out = Some(Shared(Session::new(transport).into()).into());
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_detach(session: Option<Box<Shared>>) -> u32 {
    drop(session);
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_connect(
    id: Span<u8>,
    port: u16,
    out: &mut Option<Box<Socket>>,
) -> u32 {
    run(|| {
        *out = Some(Socket::new(socket::connect(id.text()?, port)?).into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_send(socket: &Socket, bytes: Span<u8>, timeout_ms: u64) -> u32 {
    run(|| socket.write(bytes.get(), Duration::from_millis(timeout_ms)))
}

/// # Safety
///
/// `data` must point to `size` initialised bytes that nothing else uses during the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn hailort_standin_receive(socket: &Socket, data: *mut u8, size: usize) -> u32 {
    // SAFETY: the caller promises this.
    run(|| socket.read(unsafe { std::slice::from_raw_parts_mut(data, size) }))
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_cut(socket: &Socket) -> u32 {
    socket.close();
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_disconnect(socket: Option<Box<Socket>>) -> u32 {
    drop(socket);
    status::SUCCESS
}
