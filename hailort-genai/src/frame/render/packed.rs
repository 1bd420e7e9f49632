//! Grey, RGB and RGBA pixels, in either byte order.

use super::plan::Window;
use super::resize::resize;
use super::scratch::Scratch;
use crate::frame::PixelFormat::{Bgr, Bgra, Bgrx, Gray, Rgb, Rgba};
use crate::frame::geometry::Size;
use crate::frame::picture::{Plane, Raw};

pub(super) fn resize_to_rgb(raw: &Raw<'_>, window: Window, size: Size) -> Vec<u8> {
    let plane = &raw.planes[0];
    let mut rgb = vec![0; size.0 as usize * size.1 as usize * 3];
    match raw.format {
        Gray => resize_and_pick::<1>(plane, window, size, &mut rgb),
        Rgb | Bgr => resize(plane, 3, window, size, &mut rgb),
        Rgba | Bgra if !is_opaque(plane, window) => {
            let (flat, window) = over_white(plane, window);
            resize(&flat, 3, window, size, &mut rgb);
        }
        _ => resize_and_pick::<4>(plane, window, size, &mut rgb),
    }
    if matches!(raw.format, Bgr | Bgra | Bgrx) {
        rgb.chunks_exact_mut(3).for_each(|pixel| pixel.swap(0, 2));
    }
    rgb
}

/// Resizes pixels of `N` channels, then repeats the only one or drops the fourth.
fn resize_and_pick<const N: usize>(plane: &Plane<'_>, window: Window, size: Size, rgb: &mut [u8]) {
    let mut resized = Scratch::new(rgb.len() / 3 * N);
    resize(plane, N, window, size, &mut resized);
    for (to, from) in rgb.chunks_exact_mut(3).zip(resized.chunks_exact(N)) {
        to.copy_from_slice(&[from[0], from[1 % N], from[2 % N]]);
    }
}

/// The rows of four-byte pixels that `window` touches.
fn rows<'a>(plane: &'a Plane<'_>, window: Window) -> impl Iterator<Item = &'a [u8]> {
    let (columns, rows) = (window.x.split().0, window.y.split().0);
    rows.map(move |y| &plane.row(y)[columns.start * 4..columns.end * 4])
}

fn is_opaque(plane: &Plane<'_>, window: Window) -> bool {
    // Whole words and no early exit within a row, so that the loop is vectorized.
    rows(plane, window).all(|row| {
        let pixels = row.chunks_exact(4);
        let words = pixels.map(|p| u32::from_le_bytes([p[0], p[1], p[2], p[3]]));
        words.fold(u32::MAX, |all, word| all & word) >> 24 == 0xFF
    })
}

/// Blends before the resize, so that the colour of invisible pixels cannot bleed into an edge.
fn over_white(plane: &Plane<'_>, window: Window) -> (Plane<'static>, Window) {
    let ((columns, x), (lines, y)) = (window.x.split(), window.y.split());
    let row_len = columns.len() * 3;
    let mut flat = vec![0; row_len * lines.len()];
    for (to, from) in flat.chunks_exact_mut(row_len).zip(rows(plane, window)) {
        for (to, from) in to.chunks_exact_mut(3).zip(from.chunks_exact(4)) {
            to.copy_from_slice(&[0, 1, 2].map(|channel| blend(from[channel], from[3])));
        }
    }
    let flat = Plane::packed(flat.into(), row_len, lines.len());
    (flat, Window { x, y })
}

fn blend(value: u8, alpha: u8) -> u8 {
    let ink = u16::from(u8::MAX - value) * u16::from(alpha);
    u8::MAX - ((ink + 127) / 255) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blending_rounds_to_the_nearest_level() {
        for value in 0..=u8::MAX {
            for alpha in 0..=u8::MAX {
                let opacity = f64::from(alpha) / 255.0;
                let exact = f64::from(value) * opacity + 255.0 * (1.0 - opacity);
                assert_eq!(blend(value, alpha), exact.round() as u8);
            }
        }
    }
}
