//! How the device cuts a prompt into passes, and what that does to a picture's positions.

use std::ops::Range;

use super::context::Cell;
use crate::models::Vision;

/// The tokens in one prefill pass.
const PASS: usize = 96;
/// The side of a cell of the cursor's grid, in pixels. It is the same whatever the model's is.
const GRID_CELL: u32 = 28;

/// The passes that prefill these places of the cache. The partial one comes first.
pub(super) fn passes(places: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let Range { start, end } = places;
    (0..(end - start).div_ceil(PASS)).rev().map(move |later| {
        let pass_end = end - later * PASS;
        pass_end.saturating_sub(PASS).max(start)..pass_end
    })
}

/// What went wrong with the pictures in one prefill. The fields are those of a trace's prompt.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Faults {
    pub position_shift: usize,
    pub misplaced_tokens: usize,
    pub misaligned_features: usize,
}

/// The device's place in the grid that gives a picture's tokens their rows and columns.
///
/// In each pass it walks from a picture's first token to the end of the pass, over text too. It
/// returns to zero only at the end of the grid: neither a clear nor a restore resets it.
#[derive(Default)]
pub(super) struct Cursor(usize);

impl Cursor {
    /// Prefills the cache from `start` on.
    pub fn prefill(&mut self, vision: Vision, cache: &[Cell], start: usize) -> Faults {
        let grid = ((vision.width / GRID_CELL) * (vision.height / GRID_CELL)).max(1) as usize;
        let mut faults = Faults::default();
        if cache[start..].iter().any(Cell::is_picture) {
            faults.position_shift = self.0;
        }
        // A token's index in its own picture, which is the cell of the grid that it should get.
        let mut index = 0;
        for pass in passes(start..cache.len()) {
            let runs = picture_runs(&cache[pass.clone()]);
            for (number, run) in runs.iter().enumerate() {
                // Each picture renumbers everything before it in the pass as text.
                let overwritten = number + 1 < runs.len();
                for (step, offset) in run.clone().enumerate() {
                    index = match cache[pass.start + offset] {
                        Cell::Picture { .. } => 0,
                        _ => index + 1,
                    };
                    // The device moves on from a picture's position only if text follows it in the
                    // same pass. Otherwise that text starts at the picture's own position.
                    let goes_on = cache.get(pass.end).is_some_and(Cell::is_picture);
                    let overlaps_text = offset + 1 == pass.len() && !goes_on;
                    let cell = self.0 + step;
                    if overwritten || overlaps_text || cell >= grid || cell != index {
                        faults.misplaced_tokens += 1;
                    }
                }
                self.0 += pass.len() - run.start;
                if self.0 >= grid {
                    self.0 = 0;
                }
            }
            // A partial pass is filled up at its start with the tokens before it, but the features
            // are laid out as if it were filled up at its end.
            if vision.deepstack && pass.len() < PASS {
                let window = &cache[pass.end.saturating_sub(PASS)..pass.end];
                faults.misaligned_features +=
                    window.iter().filter(|cell| cell.is_picture()).count();
            }
        }
        faults
    }
}

/// The stretches of picture tokens with no text in them.
fn picture_runs(cells: &[Cell]) -> Vec<Range<usize>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in cells.chunk_by(|a, b| a.is_picture() == b.is_picture()) {
        if run[0].is_picture() {
            runs.push(start..start + run.len());
        }
        start += run.len();
    }
    runs
}
