//! The worker's loop: have the right model loaded, run the job, release in order.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::queue::{Job, Next};
use super::{Queue, Session, Settings};
use crate::device::Lease;
use crate::model::{Source, Target};
use crate::sync::Ticket;
use crate::{Error, Result, VDevice};

pub(super) struct Runner {
    session: Option<Session>,
    /// It is kept through a reload or a switch, so that no other load slips in between.
    lease: Option<Lease>,
    device: VDevice,
    /// The name or path by which the session's model was last asked for.
    asked_as: PathBuf,
    /// The last model ended badly, so the device is checked before the next load.
    suspect: bool,
    /// The hashes of the HEFs that have loaded.
    proven: HashSet<u64>,
    settings: Settings,
    queue: Arc<Queue>,
}

impl Runner {
    pub fn new(device: VDevice, settings: Settings, queue: Arc<Queue>) -> Self {
        Self {
            session: None,
            lease: None,
            device,
            asked_as: PathBuf::new(),
            suspect: false,
            proven: HashSet::new(),
            settings,
            queue,
        }
    }

    pub fn run(mut self) {
        loop {
            match self
                .queue
                .next(self.settings.unload_after.filter(|_| self.lease.is_some()))
            {
                Next::Job(job) => self.serve(job),
                Next::Idle => {
                    self.discard();
                    self.lease = None;
                }
                Next::Stop => break,
            }
        }
        let outcome = self.release();
        let queue = self.queue.clone();
        // If this holds the device's last handle, the device closes here, after its model.
        drop(self);
        queue.finish(outcome);
    }

    fn serve(
        &mut self,
        Job {
            target,
            ticket,
            work,
        }: Job,
    ) {
        let taken = Instant::now();
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            match self.prepare(&target, &*ticket)? {
                Some(session) if !ticket.is_over() => {
                    let is_new = session.loaded_at > taken;
                    work(
                        session,
                        if is_new {
                            taken.elapsed()
                        } else {
                            Duration::ZERO
                        },
                    )
                }
                _ => Ok(()),
            }
        }));
        let panicked = attempt.is_err();
        let outcome = attempt.unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text
                .or(panic.downcast_ref::<&str>().copied())
                .unwrap_or_default();
            Err(Error::Internal {
                reason: format!("the model's thread panicked: {text}"),
            })
        });
        if let Err(error) = outcome {
            ticket.fail(error);
        }
        if panicked || self.session.as_ref().is_some_and(Session::is_broken) {
            self.suspect = true;
            self.discard();
        }
    }

    /// Has the target loaded, unless the caller leaves first.
    fn prepare(&mut self, target: &Target, ticket: &dyn Ticket) -> Result<Option<&mut Session>> {
        let ready = self.session.as_ref().is_some_and(|session| {
            !session.is_broken()
                && self.asked_as == target.model
                && target.kind.is_none_or(|kind| kind == session.info.kind)
        });
        if ready || ticket.is_over() {
            return Ok(self.session.as_mut());
        }
        // A bad name or file is found out before it costs the loaded model.
        let source = Source::resolve(target, self.device.models(), self.settings.lora.as_deref())?;
        self.asked_as.clone_from(&target.model);
        if self
            .session
            .as_ref()
            .is_some_and(|session| !session.is_broken() && session.is_of(&source))
        {
            return Ok(self.session.as_mut());
        }
        self.discard();

        let (claim, name) = (&self.device.claim, &source.identity.name);
        let kept = match self.lease.take() {
            Some(lease) => lease,
            None => Lease::take(
                claim,
                name,
                self.queue.clone(),
                ticket,
                self.settings.load_timeout,
            )?,
        };
        kept.rename(name);
        if self.suspect {
            claim.check()?;
        }
        if !ticket.is_over() {
            (self.session, self.lease) = (Some(self.load(source)?), Some(kept));
        }
        Ok(self.session.as_mut())
    }

    fn load(&mut self, source: Source) -> Result<Session> {
        let hash = source.identity.hef_hash;
        let mut loaded = Session::load(&self.device.claim, source, &self.settings, &self.queue);
        self.suspect = loaded.is_err();
        match &mut loaded {
            Ok(_) => _ = self.proven.insert(hash),
            Err(Error::Load { status, .. }) if status.is_disconnection() => {
                self.device.claim.check()?
            }
            Err(Error::Load { reload, .. }) => *reload = self.proven.contains(&hash),
            Err(_) => {}
        }
        loaded
    }

    fn release(&mut self) -> Result<()> {
        self.session.take().map_or(Ok(()), Session::release)
    }

    /// Releases the model when nobody is there to hear how it went.
    fn discard(&mut self) {
        if let Err(error) = self.release() {
            tracing::warn!(%error, "the model was not released cleanly");
            self.suspect = true;
        }
    }
}
