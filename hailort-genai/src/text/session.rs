//! A loaded LLM or VLM, from its load to its release.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::budget::FrameCost;
use super::family::qwen_vl;
use super::kept::KeptContexts;
use super::ledger::Ledger;
use super::positions::Cursor;
use super::prompt::Template;
use super::special::SpecialTokens;
use crate::model::Source;
use crate::native::{self, Sampling};
use crate::version::Capabilities;
use crate::worker::{Engine, Monitor, Settings};
use crate::{Error, FrameSpec, ModelInfo, ModelKind, Result};

/// A `top_k` above the vocabulary's size overruns a buffer on the device, and that size cannot be
/// read. The published models have more tokens than a request may ask for, but others may not.
const SMALLEST_VOCABULARY: u32 = 32_000;

/// The builder's options that only LLMs and VLMs have.
#[derive(Debug, Clone)]
pub(crate) struct TextOptions {
    pub template: Option<String>,
    pub optimize_memory_on_device: bool,
    pub first_token_timeout: Option<Duration>,
    pub keep_contexts: usize,
    pub align_pictures: bool,
    /// Whether the device has failed to save a context. This outlasts the reload that follows.
    pub cannot_save: Arc<AtomicBool>,
}

impl Default for TextOptions {
    fn default() -> Self {
        Self {
            template: None,
            optimize_memory_on_device: false,
            first_token_timeout: None,
            keep_contexts: 0,
            align_pictures: true,
            cannot_save: Arc::default(),
        }
    }
}

impl TextOptions {
    pub fn check(&self) -> Result<()> {
        if let Some(limit) = self.first_token_timeout {
            Error::check_option(!limit.is_zero(), "first_token_timeout", limit, "above zero")?;
        }
        match self.template.as_deref().map(Template::compile) {
            Some(Err(Error::Template { reason })) => Err(Error::InvalidOption {
                option: "template",
                reason,
            }),
            _ => Ok(()),
        }
    }
}

pub(crate) struct Session {
    pub(super) model: native::Model,
    pub(super) monitor: Monitor,
    pub(super) info: ModelInfo,
    pub(super) release: Capabilities,
    pub(super) template: Rc<Template>,
    pub(super) special_tokens: OnceCell<SpecialTokens>,
    pub(super) defaults: Sampling,
    pub(super) most_top_k: u32,
    pub(super) ledger: Ledger,
    pub(super) kept: KeptContexts,
    pub(super) frame_cost: FrameCost,
    /// The device's cursor for picture positions, if it is being kept at zero.
    pub(super) cursor: Option<Cursor>,
    /// How many generations in a row the device has failed.
    pub(super) failures: u32,
    pub(super) settings: Settings,
    pub(super) options: TextOptions,
}

/// What a model is asked once, after its load.
struct Facts {
    template: String,
    stop_tokens: Vec<String>,
    /// These must be read at once, since each generator's options replace them on the device.
    defaults: Sampling,
    capacity: usize,
    frame_spec: Option<FrameSpec>,
}

impl Facts {
    fn read(model: &native::Model, vision: bool, options: &TextOptions) -> Result<Self> {
        let frame_size = vision.then(|| model.frame_size()).transpose()?;
        let template = match &options.template {
            Some(template) => template.clone(),
            None => model.template()?,
        };
        Ok(Self {
            template,
            stop_tokens: model.stop_tokens()?,
            defaults: model.default_sampling()?,
            capacity: model.capacity()?,
            frame_spec: frame_size.map(|(width, height)| FrameSpec::new(width, height)),
        })
    }
}

impl Engine for Session {
    type Options = TextOptions;
    type Info = ModelInfo;

    fn load(
        source: &Source,
        monitor: Monitor,
        settings: &Settings,
        options: &TextOptions,
    ) -> Result<Self> {
        let started = Instant::now();
        let Source {
            path,
            kind,
            identity,
            is_published,
        } = source;
        if *kind == ModelKind::Speech {
            let name = &identity.name;
            return Err(Error::unsupported(format!(
                "{name} is a speech model. Use it with a Speech2Text"
            )));
        }
        let vision = *kind == ModelKind::Vlm;
        let model = monitor.load(source, |device, link| {
            let optimize = options.optimize_memory_on_device;
            native::Model::load(device, link, path, &identity.lora, vision, optimize)
        })?;
        // The model passes through the closure, so that a failure releases it under the deadline.
        let (facts, model) = monitor.call(|| Ok((Facts::read(&model, vision, options)?, model)))?;

        let template = Template::new(&facts.template, facts.stop_tokens, vision);
        let info = ModelInfo {
            name: identity.name.clone(),
            path: path.clone(),
            kind: *kind,
            context_capacity: facts.capacity,
            frame_spec: facts.frame_spec,
            supports_tools: template.supports_tools(),
            supports_thinking: template.reasons,
            template: facts.template,
            load_time: started.elapsed(),
            identity: identity.clone(),
        };
        tracing::debug!(model = info.name, time = ?info.load_time, "loaded");
        let release = native::capabilities();
        let aligns =
            options.align_pictures && release.shifts_picture_positions && release.prefill_alone;
        let kept = if options.cannot_save.load(Ordering::Relaxed) {
            0
        } else {
            options.keep_contexts
        };
        Ok(Self {
            model,
            monitor,
            release,
            special_tokens: OnceCell::new(),
            defaults: facts.defaults,
            most_top_k: if *is_published {
                u32::MAX
            } else {
                SMALLEST_VOCABULARY
            },
            ledger: Ledger::Empty,
            kept: KeptContexts::new(kept, template.family.pass_time),
            frame_cost: FrameCost {
                tokens: facts.frame_spec.map_or(0, qwen_vl::frame_tokens),
                measured: false,
            },
            cursor: qwen_vl::position_grid(&info)
                .filter(|_| aligns)
                .map(Cursor::new),
            template: Rc::new(template),
            info,
            failures: 0,
            settings: settings.clone(),
            options: options.clone(),
        })
    }

    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn release(self) -> Result<()> {
        let Self { model, monitor, .. } = self;
        // A release reports nothing, so ask a question first to learn whether it can be heard.
        monitor.release(move || model.usage().map(drop))
    }
}
