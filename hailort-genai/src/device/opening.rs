//! Getting hold of a device that may be missing, busy or slow.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::builder::Anchor;
use super::claim::{self, Claim, Found, Key};
use super::host;
use crate::sync::{Promise, Ticket, spawn};
use crate::{Error, Result, Status, native};

const BUSY_PAUSE: Duration = Duration::from_millis(250);
const SHORT_PAUSE: Duration = Duration::from_millis(5);
/// libhailort can lose a control reply, and a holder that is closing also gives a timeout.
const TIMEOUTS_TO_RETRY: u32 = 2;

#[derive(Clone)]
pub(super) struct Opening {
    pub key: Key,
    pub wait: Duration,
    pub anchor: Option<Anchor>,
    pub promise: Arc<Promise<Arc<Claim>>>,
}

/// Goes on trying in the background, until the promise is resolved.
pub(super) fn start(opening: Opening) -> Result<()> {
    spawn("hailort-open", move || {
        let promise = opening.promise.clone();
        if let Err(error) = opening.run() {
            promise.fail(error);
        }
    })
}

impl Opening {
    fn run(self) -> Result<()> {
        self.check_present()?;
        let started = Instant::now();
        let mut timeouts = 0;
        while !self.promise.is_over() {
            let Err(error) = self.attempt() else { break };

            let left = self.wait.saturating_sub(started.elapsed());
            match error.status() {
                Some(Status::Timeout) if timeouts < TIMEOUTS_TO_RETRY || !left.is_zero() => {
                    timeouts += 1;
                    thread::sleep(BUSY_PAUSE);
                }
                Some(status @ (Status::DeviceInUse | Status::OutOfPhysicalDevices)) => {
                    if left.is_zero() {
                        let holders = if self.address().is_some() {
                            Vec::new()
                        } else {
                            host::holders()
                        };
                        return Err(Error::DeviceBusy {
                            status,
                            waited: started.elapsed(),
                            holders,
                        });
                    }
                    thread::sleep(left.min(BUSY_PAUSE));
                }
                _ => return Err(error),
            }
        }
        Ok(())
    }

    /// Tries once, on a thread that becomes the device's keeper, or is left behind if it hangs.
    fn attempt(&self) -> Result<()> {
        let (opening, (report, reports)) = (self.clone(), mpsc::channel());
        spawn("hailort-device", move || opening.open_and_keep(report))?;
        // The first report is that the wait for another keeper, which has its own limit, is over.
        let _ = reports.recv();
        match reports.recv_timeout(claim::PATIENCE) {
            Ok(outcome) => outcome,
            Err(RecvTimeoutError::Disconnected) => Ok(()),
            Err(RecvTimeoutError::Timeout) => Err(Error::Hailo {
                action: "opening the device",
                status: Status::Timeout,
            }),
        }
    }

    fn open_and_keep(self, report: Sender<Result<()>>) {
        let keeper = loop {
            match claim::find(&self.key) {
                Found::Open(claim) => return self.promise.resolve(Ok(claim)),
                Found::Changing => thread::sleep(SHORT_PAUSE),
                Found::Reserved(_) if self.promise.is_over() => return,
                Found::Reserved(keeper) => break keeper,
            }
        };
        let _ = report.send(Ok(()));
        match native::Device::open(&self.key.id, &self.key.group) {
            Ok(device) => {
                drop(report);
                crate::exit::release_at_exit(None);
                keeper.keep(device, &self.promise);
                // Whoever waits for the close also waits for the anchor to go.
                drop(self.anchor);
            }
            Err(error) => _ = report.send(Err(error)),
        }
    }

    fn address(&self) -> Option<Ipv4Addr> {
        self.key.id.parse().ok()
    }

    /// HailoRT gives a missing driver the same status as a busy device, so look before opening.
    fn check_present(&self) -> Result<()> {
        match self.address() {
            address if native::STANDIN && !address.is_some_and(|a| a.is_loopback()) => {
                Err(Error::StandIn)
            }
            None if native::scan()?.is_empty() => Err(Error::NoDevice),
            _ => Ok(()),
        }
    }
}
