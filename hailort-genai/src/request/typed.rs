//! Asking for an answer of a given shape.

use crate::{Request, Result};

/// Whether the model must call a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
}

/// The shape that a request asks its answer to have.
#[derive(Debug, Clone, Default)]
pub(crate) struct Typed;

impl Request {
    pub(super) fn check_typed(&self) -> Result<()> {
        Ok(())
    }
}
