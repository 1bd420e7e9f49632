//! A simulated device, for tests and for machines with no Hailo hardware.
//!
//! Everything above the wire is the code that runs on a Pi. No neural network runs: replies come
//! from a script, or say what the device received. Nothing is simulated unless a program opens
//! its device through this module.
//!
//! ```
//! use hailort_genai::sim::{ScriptedReply, Simulator, Then};
//! use hailort_genai::{Llm, Recovery};
//!
//! let sim = Simulator::builder()
//!     .reply(ScriptedReply::tokens(["Par"]).then(Then::Disconnect))
//!     .reply("Paris")
//!     .start()?;
//! let llm = Llm::load(&sim.open()?, "qwen2.5:1.5b")?;
//!
//! let error = llm.generate("The capital of France?")?.reply().unwrap_err();
//! assert_eq!((error.partial_text(), error.recovery()), ("Par", Recovery::Retry));
//! assert_eq!(llm.generate("The capital of France?")?.reply()?.text, "Paris");
//! assert!(sim.prompts()[1].text.contains("France"));
//! # Ok::<(), hailort_genai::Error>(())
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hailort_sim::Config;
pub use hailort_sim::{
    Error as ScriptError, Notification, Pace, Prompt, Sampling, Script, ScriptedLoad,
    ScriptedReply, Then, Token, TraceEvent,
};

use crate::{Error, ModelStore, Result, VDevice, VDeviceBuilder, Version, native};

/// The first release whose protocol the simulator speaks.
const PROTOCOL: Version = Version {
    major: 5,
    minor: 3,
    patch: 0,
};

/// A simulated Hailo-10H on its own loopback address, with every published model installed.
///
/// It runs until its last clone, and the last device that was opened on it, are dropped.
#[derive(Debug, Clone)]
pub struct Simulator(Arc<hailort_sim::Simulator>);

/// Options for a [`Simulator`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SimulatorBuilder {
    config: Config,
    /// A script that could not be read. It is reported by `start`.
    failure: Option<Error>,
}

impl Simulator {
    /// Starts a device that answers at once, and says what it received.
    pub fn start() -> Result<Self> {
        Self::builder().start()
    }

    /// Options for a simulator.
    pub fn builder() -> SimulatorBuilder {
        SimulatorBuilder::default()
    }

    /// Opens the simulated device.
    pub fn open(&self) -> Result<VDevice> {
        self.device().open()
    }

    /// [`open`](Self::open), for a task.
    #[cfg(feature = "tokio")]
    pub async fn open_async(&self) -> Result<VDevice> {
        self.device().open_async().await
    }

    /// Options for opening the simulated device.
    pub fn device(&self) -> VDeviceBuilder {
        let models = ModelStore::system_with(Some(self.0.models()));
        let mut builder = VDevice::builder().id(self.id()).models(models);
        builder.anchor = Some(self.0.clone());
        builder
    }

    /// The device id, which another process can open too.
    pub fn id(&self) -> String {
        self.0.address().to_string()
    }

    /// The path of a simulated model's HEF.
    pub fn model(&self, name: &str) -> Result<PathBuf> {
        Ok(ModelStore::new([self.0.models()]).find(name)?.path)
    }

    /// What the device has seen so far. It is empty if the trace goes to a file.
    pub fn trace(&self) -> Vec<TraceEvent> {
        self.0.trace()
    }

    /// The prompts in the [`trace`](Self::trace).
    pub fn prompts(&self) -> Vec<Prompt> {
        let prompt = |event| {
            if let TraceEvent::Prompt(prompt) = event {
                Some(prompt)
            } else {
                None
            }
        };
        self.trace().into_iter().filter_map(prompt).collect()
    }

    /// Sends a health notification now.
    pub fn notify(&self, notification: Notification) {
        self.0.notify(notification);
    }

    /// Closes every connection and accepts no more, as if the device had lost power.
    pub fn unplug(&self) {
        self.0.unplug();
    }
}

impl SimulatorBuilder {
    /// Adds the reply to one generation: a `&str`, or a [`ScriptedReply`]. The last one repeats.
    pub fn reply(mut self, reply: impl Into<ScriptedReply>) -> Self {
        self.config.script.replies.push(reply.into());
        self
    }

    /// Sets how fast the device works. By default it answers at once.
    pub fn pace(mut self, pace: Pace) -> Self {
        self.config.script.pace = pace;
        self
    }

    /// Sets the context's capacity. By default it is 2,048 tokens.
    pub fn context(mut self, tokens: usize) -> Self {
        self.config.script.context = Some(tokens);
        self
    }

    /// Replaces the whole script, with any replies, pace and context that were set before.
    pub fn script(mut self, script: Script) -> Self {
        (self.config.script, self.failure) = (script, None);
        self
    }

    /// Replaces the whole script with one in JSON.
    pub fn script_json(self, json: &str) -> Self {
        self.parsed(json.parse())
    }

    /// Replaces the whole script with one from a JSON file.
    pub fn script_file(self, path: impl AsRef<Path>) -> Self {
        self.parsed(Script::from_file(path))
    }

    fn parsed(self, script: Result<Script, hailort_sim::Error>) -> Self {
        match script {
            Ok(script) => self.script(script),
            Err(error) => Self {
                failure: Some(failure(error)),
                ..self
            },
        }
    }

    /// Writes the trace to a file as JSON Lines, in place of keeping it in memory.
    pub fn trace_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.config.trace_file = Some(path.into());
        self
    }

    /// Starts the simulator.
    pub fn start(self) -> Result<Simulator> {
        self.failure.map_or(Ok(()), Err)?;
        let version = native::library_version();
        if version < PROTOCOL {
            let reason = format!(
                "the simulator speaks the protocol of HailoRT 5.3, and this program is linked to \
                 {version}. Build it with HAILORT_STANDIN=1 to use the simulator"
            );
            return Err(Error::Simulator { reason });
        }
        Ok(Simulator(
            hailort_sim::Simulator::start(self.config)
                .map_err(failure)?
                .into(),
        ))
    }
}

fn failure(error: hailort_sim::Error) -> Error {
    Error::Simulator {
        reason: error.to_string(),
    }
}
