//! The TCP connection under the header's `TcpSession`.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hailort_sim::wire::status;

use crate::Result;

/// Connects to a simulator, whose device id is its address on loopback.
pub fn connect(id: &str, port: u16) -> Result<TcpStream> {
    let address = id.parse().ok().filter(Ipv4Addr::is_loopback);
    let address = address.ok_or(status::INVALID_ARGUMENT)?;
    let stream = TcpStream::connect((address, port)).map_err(|_| status::CONNECTION_REFUSED)?;
    stream
        .set_nodelay(true)
        .map_err(|_| status::CONNECTION_REFUSED)?;
    Ok(stream)
}

pub struct Socket {
    stream: TcpStream,
    closed: AtomicBool,
}

impl Socket {
    pub fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            closed: AtomicBool::new(false),
        }
    }

    pub fn write(&self, bytes: &[u8], timeout: Duration) -> Result<()> {
        let limited = self.stream.set_write_timeout(Some(timeout));
        let written = limited.and_then(|()| (&self.stream).write_all(bytes));
        written.map_err(|error| self.status(&error))
    }

    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        (&self.stream)
            .read_exact(bytes)
            .map_err(|error| self.status(&error))
    }

    /// Makes every blocked or later transfer fail.
    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = self.stream.shutdown(Shutdown::Both);
    }

    fn status(&self, error: &io::Error) -> u32 {
        if self.closed.load(Ordering::SeqCst) {
            status::SHUTDOWN_EVENT_SIGNALED
        } else if error.kind() == io::ErrorKind::WouldBlock {
            status::TIMEOUT
        } else {
            status::COMMUNICATION_CLOSED
        }
    }
}
