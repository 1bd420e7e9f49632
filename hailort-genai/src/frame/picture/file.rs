//! Reading a picture's file. A large file that cannot be used is refused from its start alone.

use std::io::{self, Read};
use std::path::Path;

use crate::frame::{PictureProblem, decode, limits};
use crate::storage::{self, OpenError};

/// How much is looked at before the rest of a file is read.
const HEAD_LEN: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> Result<Vec<u8>, PictureProblem> {
    let (file, len) = storage::open_regular(path).map_err(|error| match error {
        OpenError::Folder => PictureProblem::Folder,
        OpenError::NotRegular => PictureProblem::NotAFile,
        OpenError::Empty => PictureProblem::Empty,
        OpenError::Io(error) => unreadable(error),
    })?;

    let mut file = file.take(HEAD_LEN);
    let mut bytes = Vec::with_capacity(len.min(HEAD_LEN) as usize);
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    if len <= HEAD_LEN {
        return Ok(bytes);
    }

    decode::check_head(&bytes)?;
    limits::check_memory(len)?;
    let rest = len - HEAD_LEN;
    bytes.reserve_exact(rest as usize);
    file.set_limit(rest);
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn unreadable(error: io::Error) -> PictureProblem {
    PictureProblem::Unreadable {
        kind: error.kind(),
        reason: error.to_string(),
    }
}
