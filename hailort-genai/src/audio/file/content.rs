//! An audio file's bytes, which several readers can go through at once.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use symphonia::core::io::MediaSource;

use crate::AudioProblem;

#[derive(Clone)]
pub(in crate::audio) enum Content {
    /// An open file and its length. It stays readable if it is renamed or deleted.
    File(Arc<File>, u64),
    Bytes(Arc<Vec<u8>>),
}

impl Content {
    pub fn open(path: &Path) -> Result<Self, AudioProblem> {
        // Opening a FIFO blocks until it has a writer, so the type is checked first.
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if metadata.is_dir() {
            return Err(AudioProblem::Folder);
        }
        if !metadata.is_file() {
            return Err(AudioProblem::NotAFile);
        }
        let file = File::open(path).map_err(unreadable)?;
        Ok(Self::File(Arc::new(file), metadata.len()))
    }

    pub(super) fn len(&self) -> u64 {
        match self {
            Self::File(_, len) => *len,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }

    pub(super) fn cursor(&self) -> Cursor {
        Cursor {
            content: self.clone(),
            position: 0,
        }
    }
}

pub(super) fn unreadable(error: io::Error) -> AudioProblem {
    AudioProblem::Unreadable {
        kind: error.kind(),
        reason: error.to_string(),
    }
}

/// One reader's place in the content.
pub(super) struct Cursor {
    content: Content,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // What a recorder adds to the file after it was checked is not read.
        let left = self.content.len().saturating_sub(self.position);
        let len = left.min(buffer.len() as u64) as usize;
        if len == 0 {
            return Ok(0);
        }
        let buffer = &mut buffer[..len];
        let read = match &self.content {
            Content::File(file, _) => file.read_at(buffer, self.position)?,
            Content::Bytes(bytes) => (&bytes[self.position as usize..]).read(buffer)?,
        };
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.content.len().checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.position)
    }
}

impl MediaSource for Cursor {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.content.len())
    }
}
