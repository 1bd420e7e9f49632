//! Grey, RGB and RGBA pixels, in either byte order.

use super::plan::Window;
use super::resize::resize;
use super::scratch::Scratch;
use crate::frame::PixelFormat::{Bgr, Bgra, Bgrx, Gray, Rgb, Rgba};
use crate::frame::geometry::Size;
use crate::frame::pixels::{Plane, Raw, alpha};
use crate::frame::stop::{Stop, Stopped};

/// Testing a row for transparency is so quick that a check of [`Stop`] on each would slow it.
const ROWS_PER_CHECK: usize = 32;

pub(super) fn resize_to_rgb(
    raw: &Raw<'_>,
    window: Window,
    size: Size,
    stop: Stop<'_>,
) -> Result<Vec<u8>, Stopped> {
    let plane = &raw.planes[0];
    let mut rgb = vec![0; size.0 as usize * size.1 as usize * 3];
    match raw.format {
        Gray => resize_and_pick::<1>(plane, window, size, &mut rgb, stop)?,
        Rgb | Bgr => resize(plane, 3, window, size, &mut rgb, stop)?,
        Rgba | Bgra if !is_opaque(plane, window, stop)? => {
            let (flat, window) = flatten(plane, window, stop)?;
            resize(&flat, 3, window, size, &mut rgb, stop)?;
        }
        _ => resize_and_pick::<4>(plane, window, size, &mut rgb, stop)?,
    }
    if matches!(raw.format, Bgr | Bgra | Bgrx) {
        rgb.chunks_exact_mut(3).for_each(|pixel| pixel.swap(0, 2));
    }
    Ok(rgb)
}

/// Resizes pixels of `N` channels, then repeats the only one or drops the fourth.
fn resize_and_pick<const N: usize>(
    plane: &Plane<'_>,
    window: Window,
    size: Size,
    rgb: &mut [u8],
    stop: Stop<'_>,
) -> Result<(), Stopped> {
    let mut resized = Scratch::new(rgb.len() / 3 * N);
    resize(plane, N, window, size, &mut resized, stop)?;
    for (to, from) in rgb.chunks_exact_mut(3).zip(resized.chunks_exact(N)) {
        to.copy_from_slice(&[from[0], from[1 % N], from[2 % N]]);
    }
    Ok(())
}

/// The rows of four-byte pixels that `window` touches.
fn rows<'a>(plane: &'a Plane<'_>, window: Window) -> impl Iterator<Item = &'a [u8]> {
    let (columns, rows) = (window.x.split().0, window.y.split().0);
    rows.map(move |y| &plane.row(y)[columns.start * 4..columns.end * 4])
}

fn is_opaque(plane: &Plane<'_>, window: Window, stop: Stop<'_>) -> Result<bool, Stopped> {
    for (y, row) in rows(plane, window).enumerate() {
        if y % ROWS_PER_CHECK == 0 {
            stop.check()?;
        }
        if !alpha::is_opaque(row) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Copies the window as RGB over white. This comes before the resize, so that the colour of
/// invisible pixels cannot bleed into an edge.
fn flatten(
    plane: &Plane<'_>,
    window: Window,
    stop: Stop<'_>,
) -> Result<(Plane<'static>, Window), Stopped> {
    let ((columns, x), (lines, y)) = (window.x.split(), window.y.split());
    let row_len = columns.len() * 3;
    let mut flat = vec![0; row_len * lines.len()];
    for (to, from) in flat.chunks_exact_mut(row_len).zip(rows(plane, window)) {
        stop.check()?;
        for (to, from) in to.chunks_exact_mut(3).zip(from.chunks_exact(4)) {
            to[0] = alpha::over_white(from[0], from[3]);
            to[1] = alpha::over_white(from[1], from[3]);
            to[2] = alpha::over_white(from[2], from[3]);
        }
    }
    let flat = Plane::packed(flat.into(), row_len, lines.len());
    Ok((flat, Window { x, y }))
}
