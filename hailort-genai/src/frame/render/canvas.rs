//! Turns the resized pixels upright and centres them in the frame.

use crate::frame::geometry::{Orientation, Size};

/// Places packed RGB of the stored `size` on a black `frame`.
pub(super) fn place(rgb: Vec<u8>, size: Size, orientation: Orientation, frame: Size) -> Vec<u8> {
    if orientation == Orientation::default() && size == frame {
        return rgb;
    }
    let shown = orientation.size(size);
    let (width, height) = (shown.0 as usize, shown.1 as usize);
    let (left, top) = (
        (frame.0 - shown.0) as usize / 2,
        (frame.1 - shown.1) as usize / 2,
    );
    let (stored_row_len, frame_row_len) = (size.0 as usize * 3, frame.0 as usize * 3);
    let (x_step, y_step) = match orientation.transpose {
        false => (3, stored_row_len),
        true => (stored_row_len, 3),
    };

    let mut canvas = vec![0; frame_row_len * frame.1 as usize];
    let rows = canvas.chunks_exact_mut(frame_row_len).skip(top);
    for (y, row) in rows.take(height).enumerate() {
        let row = &mut row[left * 3..][..width * 3];
        let from = &rgb[y_step
            * if orientation.flip_y {
                height - 1 - y
            } else {
                y
            }..];
        if !orientation.transpose && !orientation.flip_x {
            row.copy_from_slice(&from[..width * 3]);
            continue;
        }
        for (x, pixel) in row.chunks_exact_mut(3).enumerate() {
            let x = if orientation.flip_x { width - 1 - x } else { x };
            pixel.copy_from_slice(&from[x * x_step..][..3]);
        }
    }
    canvas
}
