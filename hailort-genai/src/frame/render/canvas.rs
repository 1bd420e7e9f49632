//! Turns the resized pixels upright and centres them in the frame.

use crate::frame::geometry::{Orientation, Rect, Size};

/// The rectangle of `size` in the middle of `frame`.
pub(super) fn centred((width, height): Size, frame: Size) -> Rect {
    Rect {
        x: (frame.0 - width) / 2,
        y: (frame.1 - height) / 2,
        width,
        height,
    }
}

/// Places packed RGB of the stored `size` on a black `frame`.
pub(super) fn place(rgb: Vec<u8>, size: Size, orientation: Orientation, frame: Size) -> Vec<u8> {
    if orientation == Orientation::default() && size == frame {
        return rgb;
    }
    let shown = centred(orientation.size(size), frame);
    let (left, top) = (shown.x as usize, shown.y as usize);
    let (width, height) = (shown.width as usize, shown.height as usize);
    let (stored_row_len, frame_row_len) = (size.0 as usize * 3, frame.0 as usize * 3);
    let (x_step, y_step) = if orientation.transpose {
        (stored_row_len, 3)
    } else {
        (3, stored_row_len)
    };

    let mut canvas = vec![0; frame_row_len * frame.1 as usize];
    let rows = canvas.chunks_exact_mut(frame_row_len).skip(top);
    for (y, row) in rows.take(height).enumerate() {
        let row = &mut row[left * 3..][..width * 3];
        let y = if orientation.flip_y {
            height - 1 - y
        } else {
            y
        };
        let from = &rgb[y * y_step..];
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
