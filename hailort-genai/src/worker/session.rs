//! A loaded model, from its load to its release.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::budget::FrameCost;
use super::watchdog::Watchdog;
use super::{Queue, Settings};
use crate::device::Claim;
use crate::model::Source;
use crate::native::{self, Alerts, Sampling};
use crate::text::prompt::{Ledger, Template};
use crate::{Deadline, Error, Fault, ModelInfo, ModelKind, Result};

/// A call that generates nothing gets at least this long, however short the token timeout is.
const SHORTEST_CALL_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Session {
    pub model: native::Model,
    pub info: ModelInfo,
    pub loaded_at: Instant,
    pub template: Template,
    pub defaults: Sampling,
    pub ledger: Ledger,
    pub frame_cost: FrameCost,
    /// How many generations in a row the device has failed.
    pub failures: u32,
    pub health: Monitor,
    pub settings: Settings,
}

/// Watches over a session's calls, and knows whether the model must be reloaded.
pub(super) struct Monitor {
    pub watchdog: Watchdog,
    pub call_limit: Duration,
    device: Arc<native::Device>,
    crc_at_load: u32,
    logged: Cell<Alerts>,
    broken: Cell<bool>,
}

impl Monitor {
    /// Makes a native call under the usual deadline. Any failure means a reload.
    pub fn call<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.call_within(self.call_limit, call)
    }

    pub fn call_within<T>(&self, limit: Duration, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.watchdog
            .guard(limit, call)
            .map_err(|error| self.failed(error))
    }

    /// Marks the model for a reload, and names the likeliest cause of the error.
    pub fn failed(&self, error: Error) -> Error {
        self.broken.set(true);
        match error.status() {
            _ if self.has_crc_error() => Fault::Crc.into(),
            Some(status) if status.is_disconnection() => Fault::ConnectionLost.into(),
            _ => error,
        }
    }

    /// Whether there has been a CRC error since the load. Other notifications are logged here.
    pub fn has_crc_error(&self) -> bool {
        let now = self.device.alerts();
        let before = self.logged.replace(now);
        if now.temperature != before.temperature {
            tracing::warn!("the device's temperature zone changed; check its cooling");
        }
        if now.overcurrent != before.overcurrent {
            tracing::warn!("the device reported an overcurrent; check the power supply");
        }
        if now.throttling != before.throttling {
            tracing::warn!("the device's throttling changed, and with it the speed of replies");
        }
        now.crc != self.crc_at_load
    }
}

impl Session {
    pub fn load(
        claim: &Claim,
        source: Source,
        settings: &Settings,
        queue: &Arc<Queue>,
    ) -> Result<Self> {
        let Source {
            path,
            kind,
            identity,
        } = source;
        let (started, device, vision) = (Instant::now(), claim.native()?, kind == ModelKind::Vlm);
        let health = Monitor {
            watchdog: Watchdog::new(queue)?,
            call_limit: settings.token_timeout.max(SHORTEST_CALL_LIMIT),
            crc_at_load: device.alerts().crc,
            logged: device.alerts().into(),
            broken: false.into(),
            device,
        };
        let too_slow = Error::timeout(Deadline::Load, settings.load_timeout);
        let armed = health
            .watchdog
            .arm_with(settings.load_timeout, too_slow.clone());
        let (link, optimize) = (&health.watchdog.link, settings.optimize_memory_on_device);
        let model = native::Model::load(
            &health.device,
            link,
            &path,
            &identity.lora,
            vision,
            optimize,
        );
        crate::exit::release_at_exit(Some(identity.hef_hash));
        // Nothing can be cut during a load, so a late one is released as soon as it ends.
        let late = armed.disarm().is_err();
        let model = model.map_err(|error| match error.status() {
            Some(status) => Error::Load {
                path: path.clone(),
                status,
                version: native::library_version(),
                reload: false,
            },
            None => error,
        })?;

        // The model passes through the closure, so that a failure releases it under the deadline.
        let (model, source, stops, defaults, context_capacity, frame_spec) = health.call(|| {
            if late {
                return Err(too_slow);
            }
            let source = settings
                .template
                .clone()
                .map_or_else(|| model.template(), Ok)?;
            // The defaults must be read now: each generator's options replace them on the device.
            let (stops, defaults) = (model.stop_tokens()?, model.default_sampling()?);
            let (capacity, spec) = (
                model.capacity()?,
                vision.then(|| model.frame_spec()).transpose()?,
            );
            Ok((model, source, stops, defaults, capacity, spec))
        })?;
        let template = Template::new(&source, stops, vision);
        let info = ModelInfo {
            name: identity.name.clone(),
            path,
            kind,
            context_capacity,
            frame_spec,
            supports_tools: template.shows_tools,
            template: source,
            load_time: started.elapsed(),
            identity,
        };
        tracing::debug!(model = info.name, time = ?info.load_time, "loaded");
        let (frame_cost, settings) = (FrameCost::estimate(frame_spec), settings.clone());
        Ok(Self {
            model,
            info,
            loaded_at: Instant::now(),
            template,
            defaults,
            ledger: Ledger::Empty,
            frame_cost,
            failures: 0,
            health,
            settings,
        })
    }

    pub fn is_of(&self, source: &Source) -> bool {
        self.info.kind == source.kind && self.info.path == source.path
    }

    /// After a CRC error the weights in the device's memory cannot be trusted.
    pub fn is_broken(&self) -> bool {
        self.health.broken.get() || self.health.has_crc_error()
    }

    pub fn release(self) -> Result<()> {
        let Self {
            model,
            health,
            settings,
            ..
        } = self;
        let known = health.broken.get();
        // A release reports nothing, so ask a question first to learn whether it can be heard.
        let released = health.call_within(settings.release_timeout, move || model.usage());
        if known { Ok(()) } else { released.map(drop) }
    }
}
