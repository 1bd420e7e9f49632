//! The client's side of the control connection.

use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hailort_sim::wire::control::*;
use hailort_sim::wire::{Message, Release, status};

use crate::socket::connect;
use crate::{RELEASE, Result, check, lock};

const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Device {
    stream: Arc<TcpStream>,
    /// The next request's id, and the replies that the reader has received.
    exchange: Mutex<(u32, Receiver<Packet>)>,
    reader: Option<JoinHandle<()>>,
    claimed: bool,
}

impl Device {
    /// `notify` is called on another thread, with each notification's id.
    pub fn open(id: &str, group: &str, notify: impl Fn(u32) + Send + 'static) -> Result<Self> {
        let stream = Arc::new(connect(id, PORT)?);
        let (sender, replies) = mpsc::channel();
        let reading = stream.clone();
        let reader = thread::spawn(move || {
            while let Ok(packet) = Packet::read_as(*RELEASE, &*reading) {
                if packet.action != action::notify(*RELEASE) {
                    let _ = sender.send(packet);
                } else if let Ok(Notify {
                    notification: Some(body),
                    ..
                }) = packet.decode()
                {
                    if *RELEASE == Release::V5_1_1 && body.id == notification::THROTTLING {
                        // An id that the release does not know ends its message loop.
                        break;
                    }
                    notify(body.id);
                }
            }
        });
        let exchange = Mutex::new((0, replies));
        let mut device = Self {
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
            .write_as(*RELEASE, &*self.stream)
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
