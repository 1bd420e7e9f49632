//! The causes that errors carry.

use std::io;
use std::path::Path;
use std::time::Duration;

use crate::Error;

/// How the device failed during a request. libhailort reports most of these alike.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The NN core reported a CRC error, after which its output is garbage.
    #[error(
        "the device reported a CRC error in its NN core, so the reply was ended. The next request \
         reloads the model; if this recurs, check the power supply and the cooling"
    )]
    Crc,
    /// The device stopped answering.
    #[error(
        "the device stalled: it timed out after {waited:?} with no answer. The next request \
         reloads the model if that is needed"
    )]
    #[non_exhaustive]
    Stalled {
        /// How long it was silent.
        waited: Duration,
    },
    /// The model's connection closed.
    #[error("the connection to the device was lost. The next request reloads the model")]
    ConnectionLost,
    /// The device answered with an error. libhailort keeps its status for its own log.
    #[error(
        "the device reported an error during the reply; its status is in hailort.log. The next \
         request starts afresh"
    )]
    Device,
    /// The model produced bytes that are not text, and the device withheld all that followed.
    #[error(
        "the model produced invalid UTF-8, and the device lost the rest of the reply's text. Ask \
         again, perhaps with another seed"
    )]
    TextLost,
}

/// What is wrong with a HEF, a saved chat or a saved snapshot.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileProblem {
    /// The file, or the folder that is to hold it, does not exist.
    #[error("no such file or folder. Check the path")]
    Missing,
    /// The user may not read or write it.
    #[error("permission denied. Check the owner and mode of the file and of its folders")]
    PermissionDenied,
    /// It is a folder.
    #[error("this is a folder (a directory), not a file. Give the path of the file")]
    Folder,
    /// It has no bytes.
    #[error("the file is empty. Download or save it again")]
    Empty,
    /// It ends early.
    #[error("the file is cut short (truncated) at {size} bytes. Download or save it again")]
    #[non_exhaustive]
    CutShort {
        /// The bytes that it has.
        size: u64,
    },
    /// It is HTML or XML, as a failed download leaves.
    #[error(
        "this is a saved web page (HTML or XML), not a HEF. Check the URL and download it again"
    )]
    WebPage,
    /// It holds something else, or is damaged.
    #[error("{0}")]
    Invalid(String),
    /// A later release of this crate wrote it.
    #[error(
        "it has format version {found}, which is newer than this release's {supported}. Upgrade \
         hailort-genai"
    )]
    #[non_exhaustive]
    Newer {
        /// The file's version.
        found: u32,
        /// The latest that this release reads.
        supported: u32,
    },
    /// It is a snapshot of another model.
    #[error(
        "the snapshot was made with another HEF or LoRA ({made_with}) than the loaded one \
         ({loaded}). Make it again with this model"
    )]
    #[non_exhaustive]
    OtherModel {
        /// The model that made it, with its hash.
        made_with: String,
        /// The model that it was given to, with its hash.
        loaded: String,
    },
    /// Any other failure of the file system.
    #[error("{0}")]
    Io(String),
}

impl FileProblem {
    pub(crate) fn from_io(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            io::ErrorKind::PermissionDenied => Self::PermissionDenied,
            io::ErrorKind::IsADirectory => Self::Folder,
            _ => Self::Io(error.to_string()),
        }
    }

    pub(crate) fn at(self, path: &Path) -> Error {
        Error::File {
            path: path.into(),
            problem: self,
        }
    }
}
