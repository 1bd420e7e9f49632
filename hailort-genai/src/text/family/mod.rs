//! What differs from one family of models to another.

/// How a family's models are trained to write a tool call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallStyle {
    /// JSON between `<tool_call>` tags.
    Tagged,
    /// JSON alone, at the start of the reply.
    Bare,
}
