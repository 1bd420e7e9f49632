//! The client's side of a model's connection.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hailort_sim::wire::genai::*;
use hailort_sim::wire::{Message, status};

use crate::{Result, check, lock};

pub struct Session {
    stream: TcpStream,
    /// Held from a request to its reply, however long that takes.
    busy: Mutex<()>,
    cut: AtomicBool,
}

impl Session {
    pub fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            busy: Mutex::new(()),
            cut: AtomicBool::new(false),
        }
    }

    pub fn cut(&self) {
        self.cut.store(true, Ordering::SeqCst);
        let _ = self.stream.shutdown(Shutdown::Both);
    }

    /// Sends a request, lets `between` move any raw bytes, and reads the reply.
    pub fn exchange<Reply: Message + Default>(
        &self,
        action: u32,
        request: &impl Message,
        between: impl FnOnce(&TcpStream) -> io::Result<()>,
    ) -> Result<Reply> {
        let _busy = lock(&self.busy);
        let reply = write_message(&self.stream, action, request)
            .and_then(|()| between(&self.stream))
            .and_then(|()| read_message(&self.stream));
        match reply {
            Ok((answered, body)) if answered == action => {
                Reply::decode(&*body).map_err(|_| status::RPC_FAILED)
            }
            Ok(_) => Err(status::INTERNAL_FAILURE),
            Err(_) if self.cut.load(Ordering::SeqCst) => Err(status::SHUTDOWN_EVENT_SIGNALED),
            Err(_) => Err(status::COMMUNICATION_CLOSED),
        }
    }

    pub fn call<Reply: Message + Default>(
        &self,
        action: u32,
        request: &impl Message,
    ) -> Result<Reply> {
        self.exchange(action, request, |_| Ok(()))
    }

    /// A request whose reply holds nothing but a status.
    pub fn command(&self, action: u32, request: &impl Message) -> Result<()> {
        check(self.call::<Done>(action, request)?.status)
    }

    /// An LLM's reply is given in the form of a VLM's, with no shape.
    pub fn load(&self, path: &Path, lora: &str, vision: bool) -> Result<CreateVlmReply> {
        self.command(action::ACQUIRE_CACHE, &())?;
        let mut hef = File::open(path).map_err(|_| status::OPEN_FILE_FAILURE)?;
        let mut header = [0; HEF_HEADER_LEN];
        let size = hef
            .read_exact(&mut header)
            .and_then(|()| hef.seek(io::SeekFrom::End(0)));
        let size = size.map_err(|_| status::FILE_OPERATION_FAILURE)?;
        if header[4..8] < [0, 0, 0, 3][..] {
            return Err(status::HEF_NOT_SUPPORTED);
        }
        let hash = format!(
            "{:016X}",
            u64::from_le_bytes(std::array::from_fn(|i| header[12 + i]))
        );
        self.command(
            action::HEF_EXISTS,
            &HefExists {
                path: path.display().to_string(),
                hash,
            },
        )?;

        let chunks = vec![Chunk {
            name: "hef".into(),
            size,
        }];
        let upload = |mut stream: &TcpStream| {
            hef.rewind()?;
            io::copy(&mut hef.take(size), &mut stream)?;
            stream.read_exact(&mut [0])
        };
        let reply = if vision {
            self.exchange(
                action::CREATE_VLM,
                &CreateVlm {
                    chunks,
                    host_tokenizer: false,
                },
                upload,
            )?
        } else {
            let create = CreateLlm {
                lora: lora.into(),
                chunks,
                host_tokenizer: false,
            };
            let CreateLlmReply { status, template } =
                self.exchange(action::CREATE_LLM, &create, upload)?;
            CreateVlmReply {
                status,
                template,
                ..Default::default()
            }
        };
        check(reply.status).map(|()| reply)
    }

    /// The calls that take and give byte strings. Numbers are given in native byte order.
    pub fn query(&self, action: u32, inputs: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let first = inputs.first().copied().unwrap_or_default();
        let mut outputs = Vec::new();
        match action {
            action::TOKENIZE => {
                outputs.push(
                    self.tokenize(first)?
                        .tokens
                        .iter()
                        .flat_map(|t| t.to_ne_bytes())
                        .collect(),
                );
            }
            action::USAGE | action::CAPACITY => {
                let Count { status, count } = self.call(action, &())?;
                check(status)?;
                outputs.push(count.to_ne_bytes().into());
            }
            action::GET_STOPS | action::GET_RECOVERY => {
                let Texts { texts, status } = self.call(action, &())?;
                check(status)?;
                outputs.extend(texts.into_iter().map(String::into_bytes));
            }
            action::SET_RECOVERY => self.command(action, &self.tokenize(first)?)?,
            action::SET_STOPS => {
                let stops = inputs
                    .iter()
                    .map(|stop| self.tokenize(stop))
                    .collect::<Result<_>>()?;
                self.command(action, &SetStops { stops })?;
            }
            action::SAVE => {
                let read = |stream: &TcpStream| read_frame(stream).map(|saved| outputs.push(saved));
                check(self.exchange::<Done>(action, &(), read)?.status)?;
            }
            action::RESTORE => {
                check(
                    self.exchange::<Done>(action, &(), |to| write_frame(to, first))?
                        .status,
                )?;
            }
            _ => self.command(action, &())?,
        }
        Ok(outputs)
    }

    fn tokenize(&self, text: &[u8]) -> Result<Tokens> {
        let text = String::from_utf8(text.into()).map_err(|_| status::RPC_FAILED)?;
        let tokens: Tokens = self.call(action::TOKENIZE, &Tokenize { text })?;
        check(tokens.status).map(|()| tokens)
    }
}
