//! The control connection, which claims the device and carries its notifications.

use std::io::{self, Read, Write};

use super::{Message, Release, messages};

pub const PORT: u16 = 12133;

pub mod action {
    pub const OPEN: u32 = 0;
    pub const CLOSE: u32 = 1;
    pub const ATTACH: u32 = 20;
    pub const DETACH: u32 = 21;
    pub const IDENTIFY: u32 = 22;
    pub const TEMPERATURE: u32 = 24;
    pub const ARCHITECTURE: u32 = 32;
    pub const SUBSCRIBE: u32 = 33;
    pub const UNSUBSCRIBE: u32 = 34;
    pub const NOTIFY: u32 = 38;

    /// The action of a notification, which the device sends unasked.
    pub fn notify(release: super::Release) -> u32 {
        if release >= super::Release::V5_3 {
            NOTIFY
        } else {
            37
        }
    }
}

pub mod notification {
    pub const TEMPERATURE: u32 = 1;
    pub const OVERCURRENT: u32 = 3;
    pub const CRC: u32 = 13;
    pub const THROTTLING: u32 = 14;
}

messages! {
    Handle { id: u32 = "1" uint32 }
    HandleMessage { handle: Option<Handle> = "1" message optional }
    OpenParams { scheduler: u32 = "1" uint32, group: String = "2" string }
    Open { params: Option<OpenParams> = "1" message optional }
    Firmware { major: u32 = "1" uint32, minor: u32 = "2" uint32, revision: u32 = "3" uint32 }
    Identity {
        firmware: Option<Firmware> = "2" message optional,
        board: String = "4" string,
        architecture: u32 = "7" uint32,
    }
    IdentifyReply { identity: Option<Identity> = "1" message optional }
    TemperatureReply { first: f32 = "1" float, second: f32 = "2" float, samples: u32 = "3" uint32 }
    ArchitectureReply { architecture: u32 = "1" uint32 }
    Callback { id: u32 = "1" uint32, dispatcher: u32 = "2" uint32 }
    Subscribe {
        device: Option<Handle> = "1" message optional,
        notification: u32 = "2" uint32,
        callback: Option<Callback> = "3" message optional,
    }
    Level { value: u32 = "1" uint32 }
    Notification {
        id: u32 = "1" uint32,
        temperature: Option<Level> = "3" message optional,
        overcurrent: Option<Level> = "4" message optional,
        throttling: Option<Level> = "5" message optional,
    }
    Notify {
        callback: Option<Callback> = "1" message optional,
        notification: Option<Notification> = "3" message optional,
    }
}

const MAGIC: u32 = 0x8A55_4432;
const HEADER_LEN: usize = 20;
const MAX_BODY_LEN: usize = 2048;

fn padded_len(release: Release, body_len: usize) -> usize {
    if release > Release::V5_1_1 {
        MAX_BODY_LEN
    } else {
        body_len
    }
}

/// One message in either direction, which is padded to a fixed length from HailoRT 5.2 on.
#[derive(Debug)]
pub struct Packet {
    pub id: u32,
    pub action: u32,
    pub status: u32,
    pub body: Vec<u8>,
}

impl Packet {
    /// Reads a packet of HailoRT 5.3.
    pub fn read(from: impl Read) -> io::Result<Self> {
        Self::read_as(Release::V5_3, from)
    }

    /// Writes a packet of HailoRT 5.3.
    pub fn write(&self, to: impl Write) -> io::Result<()> {
        self.write_as(Release::V5_3, to)
    }

    pub fn read_as(release: Release, mut from: impl Read) -> io::Result<Self> {
        let mut header = [0; HEADER_LEN];
        from.read_exact(&mut header)?;
        let [magic, len, id, action, status] =
            std::array::from_fn(|i| u32::from_le_bytes(std::array::from_fn(|b| header[i * 4 + b])));
        let len = len as usize;
        if magic != MAGIC || len > MAX_BODY_LEN {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut body = vec![0; padded_len(release, len)];
        from.read_exact(&mut body)?;
        body.truncate(len);
        Ok(Self {
            id,
            action,
            status,
            body,
        })
    }

    pub fn write_as(&self, release: Release, mut to: impl Write) -> io::Result<()> {
        if self.body.len() > MAX_BODY_LEN {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let header = [
            MAGIC,
            self.body.len() as u32,
            self.id,
            self.action,
            self.status,
        ];
        let mut bytes = header.map(u32::to_le_bytes).concat();
        bytes.extend(&self.body);
        bytes.resize(HEADER_LEN + padded_len(release, self.body.len()), 0);
        to.write_all(&bytes)
    }

    pub fn decode<M: Message + Default>(&self) -> io::Result<M> {
        Ok(M::decode(&*self.body)?)
    }
}
