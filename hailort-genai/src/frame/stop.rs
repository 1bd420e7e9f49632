//! Giving up on a frame that nobody wants any more.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::PictureProblem;
use crate::Error;

/// Tells the decoders and the resize when to stop.
#[derive(Clone, Copy)]
pub(super) enum Stop<'a> {
    /// The work runs to its end.
    Never,
    /// The work is on the request's own thread, and stops when this function returns true.
    When(&'a dyn Fn() -> bool),
    /// The work is on another thread, and stops when this flag is set.
    Flag(&'a Arc<AtomicBool>),
}

impl Stop<'_> {
    pub fn is_set(self) -> bool {
        match self {
            Self::Never => false,
            Self::When(is_over) => is_over(),
            Self::Flag(flag) => flag.load(Ordering::Relaxed),
        }
    }

    pub fn check(self) -> Result<(), Stopped> {
        if self.is_set() { Err(Stopped) } else { Ok(()) }
    }
}

/// The work was given up because its [`Stop`] was set.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stopped;

/// Why a picture gave no pixels.
#[derive(Debug)]
pub(super) enum Failure {
    Problem(PictureProblem),
    Stopped,
}

impl Failure {
    /// Makes this the crate's error, about the file at `path` if there is one.
    pub fn at(self, path: Option<&Path>) -> Error {
        match self {
            Self::Problem(problem) => problem.at(path),
            Self::Stopped => Error::Cancelled,
        }
    }
}

impl From<PictureProblem> for Failure {
    fn from(problem: PictureProblem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Stopped> for Failure {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}
