//! Downloading models.

/// Why a model could not be downloaded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DownloadProblem {}

impl DownloadProblem {
    pub(crate) fn recovery(&self) -> crate::Recovery {
        crate::Recovery::Retry
    }
}

/// How far a download has come.
#[derive(Debug, Clone)]
pub struct PullProgress;
