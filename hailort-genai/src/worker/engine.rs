//! What a worker needs to know of a kind of model.

use super::{Monitor, Settings};
use crate::Result;
use crate::model::Source;

/// A loaded model. It lives and dies on its worker's thread.
pub(crate) trait Engine: Sized + 'static {
    /// The builder's options that only this kind of model has.
    type Options: Send + 'static;
    /// The facts about a loaded model that callers get.
    type Info: Clone + Send + 'static;

    /// Loads a HEF through [`Monitor::load`], and keeps the monitor for every later native call.
    fn load(
        source: &Source,
        monitor: Monitor,
        settings: &Settings,
        options: &Self::Options,
    ) -> Result<Self>;

    fn info(&self) -> &Self::Info;

    fn monitor(&self) -> &Monitor;

    /// Releases the model through [`Monitor::release`].
    fn release(self) -> Result<()>;
}
