//! When the server stops, and how it lets go of the device.

use anyhow::{Context, Result};
use hailort_genai::{Error, Switcher};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// The first reason to stop: `Ok` for a signal, or the error that the server cannot get past.
#[derive(Clone)]
pub struct Stop(watch::Sender<Option<Result<(), Error>>>);

impl Stop {
    /// A stop that SIGINT and SIGTERM set off.
    pub fn on_signals() -> Result<Self> {
        let stop = Self(watch::Sender::new(None));
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let mut signals = signal(kind).context("cannot catch signals")?;
            let stop = stop.clone();
            tokio::spawn(async move {
                signals.recv().await;
                crate::log("Stopping");
                stop.set(Ok(()));
            });
        }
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

    pub async fn wait(&self) -> Result<()> {
        let reason = self.0.subscribe().wait_for(Option::is_some).await?.clone();
        reason.transpose().context("the server cannot go on")?;
        Ok(())
    }
}

/// Ends every request with an error at once, and then releases the model, after any load.
pub async fn release(switcher: &Switcher) -> Result<()> {
    let outcome = switcher.close_async().await;
    outcome.context("the device was not released cleanly")
}
