//! Serves a model's connection: the load, then one request after another.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use socket2::SockRef;

use super::Chip;
use super::context::Context;
use super::generation::Failure;
use super::model::Loaded;
use super::tokenizer::{spell, tokenize};
use crate::wire::genai::*;
use crate::wire::{Message, status};
use crate::{Model, Pace, TraceEvent};

const DONE: Done = Done {
    status: status::SUCCESS,
};
const REFUSED: Done = Done {
    status: status::INVALID_OPERATION,
};

pub(crate) fn serve_model(chip: &Chip, stream: &TcpStream, vision: bool) {
    let mut session = Session {
        chip,
        stream: QuickAck(stream),
        action: 0,
        cache: false,
        loaded: false,
    };
    let _ = session.serve(vision);
    session.release(TraceEvent::Lost);
}

/// A socket that acknowledges promptly. libhailort writes a frame's length and its body apart,
/// with Nagle's algorithm on, so a delayed acknowledgement would cost 40 ms a token.
#[derive(Clone, Copy)]
struct QuickAck<'a>(&'a TcpStream);

impl Read for QuickAck<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Best effort: without it the device is slower, and no less correct.
        let _ = SockRef::from(self.0).set_tcp_quickack(true);
        self.0.read(buffer)
    }
}

struct Session<'a> {
    chip: &'a Chip,
    stream: QuickAck<'a>,
    /// The action that is being answered.
    action: u32,
    cache: bool,
    loaded: bool,
}

impl<'a> Session<'a> {
    fn receive(&mut self) -> io::Result<Vec<u8>> {
        let body;
        (self.action, body) = read_message(self.stream)?;
        Ok(body)
    }

    fn reply(&self, message: &impl Message) -> io::Result<()> {
        write_message(self.stream.0, self.action, message)
    }

    fn release(&mut self, event: TraceEvent) {
        if std::mem::take(&mut self.loaded) {
            self.chip.record(event);
        }
        if std::mem::take(&mut self.cache) {
            self.chip.free_cache();
        }
    }

    fn serve(&mut self, vision: bool) -> io::Result<()> {
        let Some(mut model) = self.load(vision)? else {
            return Ok(());
        };
        loop {
            let body = self.receive()?;
            if self.action == action::RELEASE {
                self.chip
                    .work_for(Duration::from_millis(self.chip.script.unload_ms));
                self.release(TraceEvent::Unload);
                return self.reply(&DONE);
            }
            self.answer(&mut model, &body)?;
        }
    }

    fn load(&mut self, vision: bool) -> io::Result<Option<Loaded<'a>>> {
        self.receive()?;
        if self.action != action::ACQUIRE_CACHE {
            super::refuse_old_client();
            return Ok(None);
        }
        self.cache = self.chip.acquire_cache();
        self.reply(if self.cache { &DONE } else { &REFUSED })?;

        let hef = HefExists::decode(&*self.receive()?)?;
        self.reply(&DONE)?;
        let body = self.receive()?;
        let (chunks, lora) = if vision {
            (CreateVlm::decode(&*body)?.chunks, String::new())
        } else {
            let create = CreateLlm::decode(&*body)?;
            (create.chunks, create.lora)
        };
        for chunk in chunks {
            io::copy(&mut self.stream.take(chunk.size), &mut io::sink())?;
            self.stream.0.write_all(&[1])?;
        }

        let load = self.chip.next_load();
        let model = Model::identify(&hef.hash, &hef.path).filter(|model| {
            model.vision.is_some() == vision && model.lora.is_none_or(|needed| needed == lora)
        });
        let paced = model
            .filter(|_| self.chip.script.pace == Pace::Device)
            .map(|model| model.load);
        self.chip.work_for(
            load.ms
                .map(Duration::from_millis)
                .or(paced)
                .unwrap_or_default(),
        );
        let Some(model) = model.filter(|_| load.status == 0) else {
            let scripted = Some(Done {
                status: load.status as u32,
            })
            .filter(|done| *done != DONE);
            self.release(TraceEvent::Lost);
            return self.reply(&scripted.unwrap_or(REFUSED)).map(|()| None);
        };

        self.loaded = true;
        self.chip.record(TraceEvent::Load {
            model: model.name.into(),
            lora,
        });
        let loaded = Loaded::new(self.chip, model);
        let template = self
            .chip
            .script
            .template
            .as_deref()
            .unwrap_or(model.family.template)
            .into();
        match model.vision {
            None => self.reply(&CreateLlmReply {
                status: status::SUCCESS,
                template,
            }),
            Some(vision) => self.reply(&CreateVlmReply {
                status: status::SUCCESS,
                format: Some(Format {
                    order: 1,
                    element: 1,
                }),
                shape: Some(Shape {
                    height: vision.height,
                    width: vision.width,
                    features: 3,
                }),
                template,
                frame_tokens: loaded.frame_tokens(),
            }),
        }?;
        Ok(Some(loaded))
    }

    fn answer(&self, model: &mut Loaded, body: &[u8]) -> io::Result<()> {
        let status = status::SUCCESS;
        match self.action {
            action::READ => return self.read(model, ReadToken::decode(body)?),
            action::GENERATE_VLM => return self.take_frames(model, GenerateVlm::decode(body)?),
            action::GENERATE => {
                let held = model.begin();
                return self.reply(&GenerateReply {
                    status,
                    held: model.vocabulary.ids(&held),
                });
            }
            action::DEFAULT_PARAMS => {
                return self.reply(&ParamsMessage {
                    params: Some(model.params.clone()),
                    status,
                });
            }
            action::TOKENIZE => {
                self.chip
                    .work_for(Duration::from_millis(self.chip.script.tokenize_ms));
                let tokens = model
                    .vocabulary
                    .ids(&tokenize(&Tokenize::decode(body)?.text));
                return self.reply(&Tokens { tokens, status });
            }
            action::USAGE => {
                return self.reply(&Count {
                    status,
                    count: model.context.len() as u32,
                });
            }
            action::CAPACITY => {
                return self.reply(&Count {
                    status,
                    count: model.capacity(),
                });
            }
            action::GET_RECOVERY => {
                return self.reply(&Texts {
                    texts: vec![spell(&model.recovery)],
                    status,
                });
            }
            action::GET_STOPS => {
                let texts = model.stops.iter().map(|stop| spell(stop)).collect();
                return self.reply(&Texts { texts, status });
            }
            action::SET_RECOVERY => {
                model.recovery = model.vocabulary.tokens(&Tokens::decode(body)?.tokens);
            }
            action::SET_STOPS => {
                let stops = SetStops::decode(body)?.stops;
                model.stops = stops
                    .iter()
                    .map(|s| model.vocabulary.tokens(&s.tokens))
                    .collect();
            }
            // As on the device, a generator's options replace the model's defaults.
            action::CREATE_GENERATOR => {
                model.params = ParamsMessage::decode(body)?.params.unwrap_or_default();
            }
            action::WRITE | action::RELEASE_GENERATOR => {}
            action::ABORT => {
                model.turn.abort = true;
                self.chip.record(TraceEvent::Abort);
            }
            action::CLEAR => {
                model.clear();
                self.chip.record(TraceEvent::Clear);
            }
            action::SAVE => {
                self.chip.record(TraceEvent::Save);
                write_frame(self.stream.0, &model.context.save(model.model.hash()))?;
            }
            action::RESTORE => {
                model.begin();
                match Context::restore(&read_frame(self.stream)?, model.model.hash()) {
                    Some(context) => model.context = context,
                    None => {
                        return self.reply(&Done {
                            status: status::INVALID_ARGUMENT,
                        });
                    }
                }
                self.chip.record(TraceEvent::Restore);
            }
            _ => {
                return self.reply(&Done {
                    status: status::NOT_IMPLEMENTED,
                });
            }
        }
        self.reply(&DONE)
    }

    fn read(&self, model: &mut Loaded, request: ReadToken) -> io::Result<()> {
        match model.read(request.input.unwrap_or_default()) {
            Ok(reply) => return self.reply(&reply),
            Err(Failure::Status(status)) => {
                return self.reply(&ReadReply {
                    status,
                    ..ReadReply::default()
                });
            }
            Err(Failure::Stall) => _ = io::copy(&mut { self.stream }, &mut io::sink())?,
            Err(Failure::Disconnect) => {}
        }
        Err(io::ErrorKind::ConnectionAborted.into())
    }

    fn take_frames(&self, model: &mut Loaded, request: GenerateVlm) -> io::Result<()> {
        // Unlike an LLM, a VLM discards the tokens that it held back.
        model.begin();
        let takes_video = model.model.vision.is_some_and(|vision| vision.many_frames);
        if request.embeddings || (!request.videos.is_empty() && !takes_video) {
            // The frames are left unread, so the connection is out of step from here on.
            return self.reply(&REFUSED);
        }
        let read = |count| {
            (0..count)
                .map(|_| read_frame(self.stream))
                .collect::<io::Result<Vec<_>>>()
        };
        model.frames.extend(read(request.frames)?);
        for count in request.videos {
            model.videos.push(read(count)?);
        }
        self.reply(if model.frames_fit() { &DONE } else { &REFUSED })
    }
}
