//! When the server stops.

use anyhow::{Context, Result};
use hailort_genai::Error;
use tokio::sync::watch;

use crate::console::note;
use crate::process::on_stop_signal;

/// The first reason to stop: `Ok` for a signal, or the error that the server cannot get past.
#[derive(Clone)]
pub struct Stop(watch::Sender<Option<Result<(), Error>>>);

impl Stop {
    /// A stop that SIGINT, SIGTERM and SIGHUP set off.
    pub fn on_signals() -> Result<Self> {
        let stop = Self(watch::Sender::new(None));
        let signalled = stop.clone();
        on_stop_signal(move |_| {
            note("Stopping");
            signalled.set(Ok(()));
        })
        .context("cannot catch signals")?;
        Ok(stop)
    }

    pub fn fail(&self, error: &Error) {
        self.set(Err(error.clone()));
    }

    fn set(&self, reason: Result<(), Error>) {
        self.0.send_modify(|first| {
            first.get_or_insert(reason);
        });
    }

    pub fn has_begun(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub async fn wait(&self) -> Result<()> {
        let reason = self.0.subscribe().wait_for(Option::is_some).await?.clone();
        reason.transpose().context("the server cannot go on")?;
        Ok(())
    }
}
