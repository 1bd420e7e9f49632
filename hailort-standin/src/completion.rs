//! A generation, with libhailort's read-ahead thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hailort_sim::wire::genai::*;
use hailort_sim::wire::{Message, Release, Versioned, status};

use crate::session::Session;
use crate::{RELEASE, Result, check, lock};

const READ_AHEAD: usize = 1024;
const PREFILL_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Queue {
    /// Each token's text and progress.
    tokens: VecDeque<(String, u32)>,
    shut: bool,
}

type Shared = (Mutex<Queue>, Condvar);

pub struct Completion {
    session: Arc<Session>,
    queue: Arc<Shared>,
    reader: Mutex<Option<JoinHandle<()>>>,
    progress: AtomicU32,
}

impl Completion {
    /// `vision` is a VLM's request and all of its frames.
    pub fn start(
        session: Arc<Session>,
        prompt: String,
        vision: Option<(GenerateVlm, &[&[u8]])>,
        prefill_only: bool,
    ) -> Result<Self> {
        if prompt.is_empty() {
            return Err(status::INVALID_ARGUMENT);
        }
        let reply: GenerateReply = match vision {
            Some((request, frames)) => {
                session.exchange(action::GENERATE_VLM, &request.encode_to_vec(), |to| {
                    frames.iter().try_for_each(|frame| to.write_frame(frame))
                })?
            }
            None => {
                session.command(action::WRITE, &())?;
                session.call(action::GENERATE, &())?
            }
        };
        check(reply.status)?;

        let queue = Arc::new(Shared::default());
        let input = Input {
            prompt,
            tokens: reply.held,
        };
        let reader = thread::spawn({
            let (session, queue) = (session.clone(), queue.clone());
            move || read_ahead(&session, &queue, input)
        });
        let progress = AtomicU32::new(progress::GENERATING);
        let completion = Self {
            session,
            queue,
            reader: Mutex::new(Some(reader)),
            progress,
        };
        if prefill_only {
            let text = completion.read(PREFILL_TIMEOUT)?;
            if !text.is_empty() || completion.progress() != progress::CAPPED {
                return Err(status::INTERNAL_FAILURE);
            }
        }
        Ok(completion)
    }

    pub fn progress(&self) -> u32 {
        self.progress.load(Ordering::SeqCst)
    }

    pub fn read(&self, timeout: Duration) -> Result<String> {
        if self.progress() != progress::GENERATING {
            return Err(status::INVALID_OPERATION);
        }
        let (queue, changed) = &*self.queue;
        let waited =
            changed.wait_timeout_while(lock(queue), timeout, |q| q.tokens.is_empty() && !q.shut);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let missing = if queue.shut {
            status::INVALID_OPERATION
        } else {
            status::TIMEOUT
        };
        let (text, progress) = queue.tokens.pop_front().ok_or(missing)?;
        changed.notify_all();
        self.progress.store(progress, Ordering::SeqCst);
        Ok(text)
    }

    /// Blocks for as long as the device is silent or the queue is full.
    pub fn abort(&self) -> Result<()> {
        self.session.command(action::ABORT, &())?;
        lock(&self.reader).take().map(JoinHandle::join);
        Ok(())
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        let abort_failed = self.progress() == progress::GENERATING && self.abort().is_err();
        if abort_failed && *RELEASE < Release::V5_3 && lock(&self.reader).is_some() {
            // libhailort destroys a thread that it has not joined, which calls `std::terminate`.
            eprintln!("hailort-standin: a completion was destroyed after its abort had failed");
            std::process::abort();
        }
        lock(&self.queue.0).shut = true;
        self.queue.1.notify_all();
        lock(&self.reader).take().map(JoinHandle::join);
    }
}

fn read_token(session: &Session, input: Input) -> Result<ReadReply> {
    let request = ReadToken { input: Some(input) }.encode_as(*RELEASE);
    session.exchange(action::READ, &request, |_| Ok(()))
}

fn read_ahead(session: &Session, (queue, changed): &Shared, mut input: Input) {
    while let Ok(ReadReply {
        output,
        progress,
        status: status::SUCCESS,
        ..
    }) = read_token(session, input)
    {
        let Output { text, token } = output.unwrap_or_default();
        let waited = changed.wait_while(lock(queue), |q| q.tokens.len() >= READ_AHEAD && !q.shut);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        queue.tokens.push_back((text, progress));
        changed.notify_all();
        if queue.shut || progress != progress::GENERATING {
            return;
        }
        input = Input {
            prompt: String::new(),
            tokens: vec![token],
        };
    }
    // An error is signalled only if nothing is queued. Otherwise later reads just time out.
    let mut queue = lock(queue);
    queue.shut |= queue.tokens.is_empty();
    changed.notify_all();
}
