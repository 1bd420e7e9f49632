//! The client's side of the control connection.

use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hailort_sim::wire::control::*;
use hailort_sim::wire::{Message, status};

use crate::{Result, check, lock};

const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Device {
    address: Ipv4Addr,
    stream: Arc<TcpStream>,
    /// The next request's id, and the replies that the reader has received.
    exchange: Mutex<(u32, Receiver<Packet>)>,
    reader: Option<JoinHandle<()>>,
    claimed: bool,
}

impl Device {
    /// `notify` is called on another thread, with each notification's id.
    pub fn open(id: &str, group: &str, notify: impl Fn(u32) + Send + 'static) -> Result<Self> {
        let address = id.parse().ok().filter(Ipv4Addr::is_loopback);
        let address = address.ok_or(status::INVALID_ARGUMENT)?;
        let stream = Arc::new(connect(address, PORT)?);
        let (sender, replies) = mpsc::channel();
        let reading = stream.clone();
        let reader = thread::spawn(move || {
            while let Ok(packet) = Packet::read(&*reading) {
                if packet.action != action::NOTIFY {
                    let _ = sender.send(packet);
                } else if let Ok(Notify {
                    notification: Some(body),
                    ..
                }) = packet.decode()
                {
                    notify(body.id);
                }
            }
        });
        let exchange = Mutex::new((0, replies));
        let mut device = Self {
            address,
            stream,
            exchange,
            reader: Some(reader),
            claimed: false,
        };
        let params = Some(OpenParams {
            scheduler: 1,
            group: group.into(),
        });
        device.call::<()>(action::OPEN, &Open { params })?;
        device.claimed = true;
        device.call::<()>(action::ATTACH, &())?;
        Ok(device)
    }

    pub fn call<Reply: Message + Default>(
        &self,
        action: u32,
        body: &impl Message,
    ) -> Result<Reply> {
        let (next_id, replies) = &mut *lock(&self.exchange);
        let id = std::mem::replace(next_id, *next_id + 1);
        let request = Packet {
            id,
            action,
            status: status::UNINITIALIZED,
            body: body.encode_to_vec(),
        };
        request
            .write(&*self.stream)
            .map_err(|_| status::COMMUNICATION_CLOSED)?;
        loop {
            let reply = replies
                .recv_timeout(REPLY_TIMEOUT)
                .map_err(|error| match error {
                    RecvTimeoutError::Timeout => status::TIMEOUT,
                    RecvTimeoutError::Disconnected => status::COMMUNICATION_CLOSED,
                })?;
            if reply.id == id {
                check(reply.status)?;
                return reply.decode().map_err(|_| status::RPC_FAILED);
            }
        }
    }

    pub fn connect(&self, port: u16) -> Result<TcpStream> {
        connect(self.address, port)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.claimed {
            let _ = self.call::<()>(action::CLOSE, &());
            let _ = self.call::<()>(action::DETACH, &());
        }
        let _ = self.stream.shutdown(Shutdown::Both);
        self.reader.take().map(JoinHandle::join);
    }
}

fn connect(address: Ipv4Addr, port: u16) -> Result<TcpStream> {
    TcpStream::connect((address, port)).map_err(|_| status::CONNECTION_REFUSED)
}
