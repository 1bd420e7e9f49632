//! Getting an answer of a given shape from a model that cannot be constrained.

use crate::text::prompt::Template;
use crate::{Reply, Request, Result};

/// A model that can be asked several times within one request, unseen by the caller.
pub(crate) trait Attempts {
    /// Generates one reply. `is_complete` is given the answer's text so far, its start included,
    /// after each token. Once it says yes, the reply ends with `Finish::End`.
    fn attempt(&mut self, request: &Request, is_complete: &dyn Fn(&str) -> bool) -> Result<Reply>;
}

/// Whether the request must go through [`answer`].
pub(crate) fn is_typed(_request: &Request) -> bool {
    false
}

/// The request as the model first sees it, for counting its tokens.
pub(crate) fn first_attempt(request: &Request, _template: &Template) -> Result<Request> {
    Ok(request.clone())
}

/// Asks until the answer has the shape. The engine fills in the reply's usage.
pub(crate) fn answer(
    request: &Request,
    _template: &Template,
    model: &mut dyn Attempts,
) -> Result<Reply> {
    model.attempt(request, &|_| false)
}
