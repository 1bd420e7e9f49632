//! Reading and writing this crate's files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::{FileProblem, Result};

/// Opens a regular file that is not empty, and gives its size. A pipe could block for ever.
pub(crate) fn open(path: &Path) -> Result<(File, u64), FileProblem> {
    let metadata = fs::metadata(path).map_err(FileProblem::from_io)?;
    if metadata.is_dir() {
        return Err(FileProblem::Folder);
    }
    if !metadata.is_file() {
        return Err(FileProblem::invalid(
            "this is a device or a pipe, not a regular file".into(),
        ));
    }
    let file = File::open(path).map_err(FileProblem::from_io)?;
    if metadata.len() == 0 {
        Err(FileProblem::Empty)
    } else {
        Ok((file, metadata.len()))
    }
}

/// Replaces a file, so that after a crash or a power cut it is wholly old or wholly new.
pub(crate) fn write_atomically(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let write = || -> io::Result<()> {
        // Write through a symbolic link, not over it.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        let mut file = NamedTempFile::new_in(folder)?;
        if let Ok(old) = fs::metadata(&path) {
            if !old.is_file() && !old.is_dir() {
                return Err(io::Error::other(
                    "this is a device or a pipe, not a regular file",
                ));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(|error| FileProblem::from_io(error).at(path))
}

pub(crate) fn check_version(found: u32, supported: u32) -> Result<(), FileProblem> {
    if found == 0 {
        Err(FileProblem::invalid(
            "it is damaged: no format has the version 0".into(),
        ))
    } else if found > supported {
        Err(FileProblem::Newer { found, supported })
    } else {
        Ok(())
    }
}
