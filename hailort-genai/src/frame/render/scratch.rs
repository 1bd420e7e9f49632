//! Working buffers that a thread keeps between frames.
//!
//! A fresh buffer costs a page fault for every 4 KiB, which is a large part of a frame's time.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// The most bytes that a thread keeps.
const MAX_KEPT: usize = 8 << 20;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A buffer with arbitrary contents.
pub(super) struct Scratch {
    buffer: Vec<u8>,
    len: usize,
}

impl Scratch {
    pub fn new(len: usize) -> Self {
        // The thread-local is gone if this runs in another one's destructor.
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
        let buffer = spare.ok().flatten().filter(|buffer| buffer.len() >= len);
        let buffer = buffer.unwrap_or_else(|| vec![0; len]);
        Self { buffer, len }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.iter().map(Vec::len).sum::<usize>() + self.buffer.len() <= MAX_KEPT {
                spare.push(std::mem::take(&mut self.buffer));
            }
        });
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.len]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_buffers_are_reused_and_large_ones_are_freed() {
        Scratch::new(100).fill(7);
        assert_eq!(*Scratch::new(3), [7; 3]);
        drop(Scratch::new(MAX_KEPT + 1));
        assert!(SPARE.with_borrow(Vec::is_empty));
    }
}
