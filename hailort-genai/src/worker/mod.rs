//! The thread that owns a model's native handles.
//!
//! Native calls can block for ever. With all of them on one thread, every call and every `Drop`
//! can have a deadline, and the order of release is fixed in one place.

mod budget;
mod decode;
mod generate;
mod queue;
mod runner;
mod session;
mod watchdog;

use std::sync::Arc;
use std::time::{Duration, Instant};

use queue::Job;
pub(crate) use queue::{Queue, close_all};
use runner::Runner;
use session::Session;

use crate::generation::Outbox;
use crate::model::Target;
use crate::sync::{Pending, spawn};
use crate::{
    Canceller, Chat, Deadline, Error, Generation, ModelInfo, Request, Result, Snapshot, VDevice,
};

/// What [`ModelBuilder`](crate::ModelBuilder) sets.
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub lora: Option<String>,
    pub template: Option<String>,
    pub optimize_memory_on_device: bool,
    pub queue_limit: usize,
    pub load_timeout: Duration,
    pub first_token_timeout: Option<Duration>,
    pub token_timeout: Duration,
    pub release_timeout: Duration,
    pub unload_after: Option<Duration>,
    pub cancellers: Vec<Canceller>,
}

/// The callers' end of a worker. Once it is dropped, the worker ends with its last job.
pub(crate) struct Worker {
    queue: Arc<Queue>,
    load_timeout: Duration,
    cancellers: Vec<Canceller>,
}

impl Worker {
    pub fn start(device: &VDevice, settings: Settings) -> Result<Self> {
        let queue = Queue::new(&settings);
        let worker = Self {
            queue: queue.clone(),
            load_timeout: settings.load_timeout,
            cancellers: settings.cancellers.clone(),
        };
        let device = device.clone();
        spawn("hailort-model", move || {
            Runner::new(device, settings, queue).run()
        })
        .inspect_err(|_| worker.queue.finish(Ok(())))?;
        Ok(worker)
    }

    pub fn generate(&self, target: Target, request: Request) -> Result<Generation> {
        let outbox = Arc::new(Outbox::default());
        let generation = Generation::new(outbox.clone(), self.queue.clone(), &request.options);
        let (ticket, queued) = (outbox.clone(), Instant::now());
        let work = Box::new(move |session: &mut Session, load_time| {
            session.generate(&request, &outbox, queued, load_time)
        });
        self.queue.push(Job {
            target,
            ticket,
            work,
        })?;
        Ok(generation)
    }

    /// The first load of a worker that has one model.
    pub async fn load(&self, target: Target) -> Result<ModelInfo> {
        let pending = Pending::new().within(Some(self.load_timeout), Deadline::Load);
        let loaded = self.call(target, pending.cancelled_by(&self.cancellers), |session| {
            Ok(session.info.clone())
        });
        // If the caller leaves, the load must run its course, but nobody should wait for that.
        self.queue.set_unattended(true);
        let loaded = loaded.await;
        self.queue.set_unattended(matches!(
            loaded,
            Err(Error::Cancelled | Error::Timeout { .. })
        ));
        loaded
    }

    pub async fn info(&self, target: Target) -> Result<ModelInfo> {
        self.call(
            target,
            Pending::new().cancelled_by(&self.cancellers),
            |session| Ok(session.info.clone()),
        )
        .await
    }

    pub async fn count_tokens(&self, target: Target, request: Request) -> Result<usize> {
        self.ask(target, request, |session, request| {
            session.count_tokens(&request)
        })
        .await
    }

    pub async fn snapshot(&self, target: Target, request: Request) -> Result<Snapshot> {
        self.ask(target, request, |session, request| {
            session.snapshot(request)
        })
        .await
    }

    /// Trims the chat, and gives how many messages that removed.
    pub async fn trim(&self, target: Target, chat: &mut Chat, budget: usize) -> Result<usize> {
        let request = Request::from(&*chat).checked()?;
        let trimmed = self
            .ask(target, request, move |session, request| {
                session.trim(&request.chat, budget)
            })
            .await?;
        Ok(std::mem::replace(chat, trimmed).messages.len() - chat.messages.len())
    }

    pub async fn close(&self) -> Result<()> {
        self.queue.close().await
    }

    /// Runs a job under the request's deadline and canceller.
    async fn ask<T: Send + 'static>(
        &self,
        target: Target,
        request: Request,
        work: impl FnOnce(&mut Session, Request) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pending = Pending::new()
            .within(request.options.timeout, Deadline::Request)
            .cancelled_by(&request.options.cancellers);
        self.call(target, pending, |session| work(session, request))
            .await
    }

    async fn call<T: Send + 'static>(
        &self,
        target: Target,
        pending: Pending<T>,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let promise = pending.promise();
        let work = Box::new(move |session: &mut Session, _| {
            work(session).map(|value| promise.resolve(Ok(value)))
        });
        self.queue.push(Job {
            target,
            ticket: pending.promise(),
            work,
        })?;
        pending.await
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.queue.abandon();
        self.queue.see_out();
    }
}
