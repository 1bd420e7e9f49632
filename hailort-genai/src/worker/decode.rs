//! Reading a generation to its end, whatever the caller and the device do.
//!
//! The worker never stops reading, because libhailort hangs once 1,024 tokens are unread. So the
//! two calls that wait for the device (the abort, and a probe of a silent generation) run on side
//! threads, and this loop stays free to read, to see a cancel or a CRC error, and to keep time.

use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::session::Monitor;
use super::watchdog::stalled;
use crate::generation::Outbox;
use crate::native::{Completion, Progress};
use crate::sync::{Ticket, after};
use crate::{Fault, Finish, Result};

/// How long one read waits, and so how soon a cancel or a CRC error is acted on.
const POLL: Duration = Duration::from_millis(10);
/// A silence after which the device is probed. No published model is this slow between tokens.
const PROBE_AFTER: Duration = Duration::from_millis(800);
const PROBE_EVERY: Duration = Duration::from_millis(200);
/// A probe waits behind any read that is under way. So if this many return with no token between
/// them, libhailort has stopped reading, which after an error it does without a word.
const PROBES_TO_BE_SURE: u32 = 4;
/// How long a device that is decoding, or has already stalled, gets to act on an abort.
const ABORT_GRACE: Duration = Duration::from_secs(3);
/// A character takes up to four tokens, which read as empty until it is complete.
const EMPTY_READS_IN_A_CHARACTER: usize = 4;
/// After a byte that is not UTF-8, every read is empty. This many are not waited out.
const EMPTY_READS_TO_GIVE_UP: usize = 64;

pub(super) struct Limits {
    /// The most tokens that the model may generate. Later ones are the recovery sequence.
    pub cap: usize,
    pub first_token: Duration,
    pub token: Duration,
    pub release: Duration,
}

/// Everything that the device sent, wanted or not.
#[derive(Default)]
pub(super) struct Transcript {
    pub text: String,
    pub reads: usize,
    /// Whether the model ended by itself, and `text` is all that it generated.
    pub is_whole: bool,
}

enum Ending {
    Complete,
    /// libhailort has stopped reading, for a reason that it does not give.
    BrokenOff,
    Stalled,
}

pub(super) struct Decoder<'a> {
    health: &'a Monitor,
    outbox: &'a Outbox,
    limits: Limits,
    transcript: Transcript,
    empty_reads: usize,
    last_heard: Instant,
    /// When to stop waiting for an abort to take effect.
    give_up: Option<Instant>,
}

impl<'a> Decoder<'a> {
    pub fn new(health: &'a Monitor, outbox: &'a Outbox, limits: Limits) -> Self {
        let transcript = Transcript::default();
        Self {
            health,
            outbox,
            limits,
            transcript,
            empty_reads: 0,
            last_heard: Instant::now(),
            give_up: None,
        }
    }

    /// Gives `None` if the generation broke off, and leaves the outbox open for the reason.
    pub fn run(mut self, mut completion: Completion<'_>) -> Result<Option<Transcript>> {
        let (reader, abort, probe) = completion.remote();
        let (ending, armed) = thread::scope(|scope| {
            let (mut abort, mut aborting) = (Some(abort), None);
            let mut prober = Prober::default();
            let ending = loop {
                // The device stops by itself at the cap.
                if self.outbox.is_over() && self.transcript.reads < self.limits.cap {
                    aborting = aborting.or_else(|| abort.take().map(|abort| scope.spawn(abort)));
                }
                let reader_has_ended = aborting.as_ref().is_some_and(ScopedJoinHandle::is_finished);
                // Tokens that were queued before a CRC error still count as the text so far.
                let crc = self.health.has_crc_error() && !self.outbox.is_over();
                match reader.read(if crc { Duration::ZERO } else { POLL }) {
                    Ok(Some(text)) => {
                        prober.begun = 0;
                        if self.hear(&text, reader.progress()) {
                            break Ending::Complete;
                        }
                    }
                    Ok(None) if crc => self.outbox.fail(Fault::Crc.into()),
                    Ok(None) if reader_has_ended => break Ending::BrokenOff,
                    Ok(None) if self.is_time_to_give_up(prober.is_blocked()) => {
                        break Ending::Stalled;
                    }
                    Ok(None) => {
                        let suspicious =
                            self.last_heard.elapsed() >= PROBE_AFTER.min(self.patience());
                        if suspicious && prober.tick(|| scope.spawn(probe)) {
                            break Ending::BrokenOff;
                        }
                    }
                    Err(_) => break Ending::BrokenOff,
                }
            };
            // Leaving the scope joins the side threads, which a stalled device would never let go.
            let stalled = matches!(ending, Ending::Stalled);
            let limit = if stalled {
                Duration::ZERO
            } else {
                self.health.call_limit
            };
            (ending, self.health.watchdog.arm(limit))
        });
        drop(completion);
        match (ending, armed.disarm()) {
            (Ending::Complete, Ok(())) => Ok(Some(self.transcript)),
            (Ending::BrokenOff, Ok(())) => Ok(None),
            _ => Err(self.health.failed(stalled(self.last_heard.elapsed()))),
        }
    }

    /// Takes a token, and says whether it was the device's last.
    fn hear(&mut self, text: &str, progress: Progress) -> bool {
        (self.last_heard, self.give_up) = (Instant::now(), None);
        let after_empty = self.empty_reads > 0;
        self.empty_reads = if text.is_empty() {
            self.empty_reads + 1
        } else {
            0
        };
        self.transcript.text += text;
        self.transcript.reads += 1;
        self.transcript.is_whole = progress == Progress::Ended && !after_empty;

        // The device tests the cap before the end token, so an end at the cap shows only as text.
        let at_cap = self.transcript.reads == self.limits.cap;
        let lost = Some(Err(Fault::TextLost.into()));
        let outcome = match (self.outbox.push(text), progress) {
            (_, Progress::Ended) if after_empty => lost,
            (Some(Ok(Finish::End)), _) if at_cap && after_empty => lost,
            (Some(halt), _) => Some(halt),
            (None, Progress::Ended) => Some(Ok(Finish::End)),
            _ if at_cap && self.empty_reads > EMPTY_READS_IN_A_CHARACTER => lost,
            _ if at_cap => Some(Ok(Finish::Length)),
            _ if self.empty_reads >= EMPTY_READS_TO_GIVE_UP => lost,
            (None, Progress::Interrupted) => Some(Err(Fault::Device.into())),
            (None, Progress::Generating) => None,
        };
        if let Some(outcome) = outcome {
            // A fault outranks any finish.
            self.outbox.finish(if self.health.has_crc_error() {
                Err(Fault::Crc.into())
            } else {
                outcome
            });
        }
        progress != Progress::Generating
    }

    /// How long the next token may take.
    fn patience(&self) -> Duration {
        if self.transcript.reads == 0 {
            self.limits.first_token
        } else {
            self.limits.token
        }
    }

    /// Keeps the deadlines during a silence. The caller hears of a stall at its deadline, and the
    /// device then gets a little longer to act on the abort.
    fn is_time_to_give_up(&mut self, probe_is_blocked: bool) -> bool {
        let overdue = self.last_heard.elapsed() >= self.patience();
        // A device that answers probes has failed, not stalled, and the probes will soon show it.
        if overdue && probe_is_blocked {
            self.outbox.fail(stalled(self.patience()));
        }
        if self.outbox.is_over() {
            // A prefill cannot be aborted, so it is waited out unless the model is being released.
            let grace = match overdue || self.transcript.reads > 0 {
                true => Some(ABORT_GRACE),
                false => self
                    .health
                    .watchdog
                    .queue
                    .is_ending()
                    .then_some(self.limits.release),
            };
            self.give_up = self.give_up.into_iter().chain(grace.map(after)).min();
        }
        self.give_up
            .is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// Probes a silent generation, one probe at a time.
#[derive(Default)]
struct Prober<'scope> {
    /// The last probe, and when it began.
    last: Option<(ScopedJoinHandle<'scope, ()>, Instant)>,
    /// How many probes have begun since the last token.
    begun: u32,
}

impl<'scope> Prober<'scope> {
    /// Whether libhailort is known to be waiting for the device.
    fn is_blocked(&self) -> bool {
        self.last
            .as_ref()
            .is_some_and(|(probe, since)| !probe.is_finished() && since.elapsed() >= PROBE_EVERY)
    }

    /// Starts the next probe if it is time to, and says whether the generation has broken off.
    fn tick(&mut self, start: impl FnOnce() -> ScopedJoinHandle<'scope, ()>) -> bool {
        if self
            .last
            .as_ref()
            .is_none_or(|(probe, since)| probe.is_finished() && since.elapsed() >= PROBE_EVERY)
        {
            if self.begun == PROBES_TO_BE_SURE {
                return true;
            }
            self.last = Some((start(), Instant::now()));
            self.begun += 1;
        }
        false
    }
}
