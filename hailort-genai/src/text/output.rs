//! Where one generation's tokens go: to the caller, or to a try that the caller does not see.

use super::outbox::Outbox;
use crate::sync::Ticket;
use crate::{Error, Finish, Result};

#[derive(Clone, Copy)]
pub(super) struct Output<'a> {
    pub outbox: &'a Outbox,
    /// The caller's outbox, if `outbox` is that of a try. It gets the try's cost and faults.
    pub caller: Option<&'a Outbox>,
    /// Says whether the answer so far is all that is wanted.
    pub is_complete: &'a dyn Fn(&str) -> bool,
}

impl Output<'_> {
    pub fn is_over(&self) -> bool {
        self.outbox.is_over() || self.caller.is_some_and(Ticket::is_over)
    }

    /// The outbox whose end is the end of the whole request.
    pub fn callers_outbox(&self) -> &Outbox {
        self.caller.unwrap_or(self.outbox)
    }

    /// Takes a token's text, and says if the reply should end there.
    pub fn push(&self, text: &str) -> Option<Result<Finish>> {
        if self.outbox.is_over() {
            return None;
        }
        self.callers_outbox().count_token();
        let halt = self.outbox.push(text);
        let is_complete = || self.caller.is_some() && (self.is_complete)(&self.outbox.text());
        halt.or_else(|| is_complete().then_some(Ok(Finish::End)))
    }

    /// Reports a fault of the device, which ends the whole request at once.
    pub fn fail(&self, error: Error) {
        self.outbox.fail(error.clone());
        self.callers_outbox().fail(error);
    }
}
