//! Reading a picture's file, without waiting on a pipe or swallowing a film.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::frame::decode::{Format, Header};
use crate::frame::{PictureProblem, limits};

/// How much is looked at before the rest of a file is read.
const HEAD_LEN: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> Result<Vec<u8>, PictureProblem> {
    // Opening a FIFO blocks until it has a writer, so the type is checked first.
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if metadata.is_dir() {
        return Err(PictureProblem::Folder);
    }
    if !metadata.is_file() {
        return Err(PictureProblem::NotAFile);
    }

    let mut file = File::open(path).map_err(unreadable)?.take(HEAD_LEN);
    let mut bytes = Vec::with_capacity(metadata.len().min(HEAD_LEN) as usize);
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    if file.limit() > 0 {
        return Ok(bytes);
    }

    // Any other complaint about the head may only mean that the rest is needed.
    Format::sniff(&bytes)?;
    if let Err(problem @ PictureProblem::TooLarge { .. }) = Header::read(&bytes) {
        return Err(problem);
    }
    limits::check_memory(metadata.len())?;
    let rest = metadata.len().saturating_sub(HEAD_LEN);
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
