//! Pixels to a frame.
//!
//! Only the resize reads the source, in its own layout and where it lies. Colour conversion,
//! rotation and padding come after it, on the few pixels that are left.

mod canvas;
mod packed;
mod plan;
mod resize;
mod scratch;
#[cfg(feature = "yuv")]
mod yuv;

use super::geometry::Size;
use super::picture::{Raw, Source};
use super::{Fit, FrameSpec, Picture, PictureProblem, limits};
use plan::{Plan, Window};

/// Makes the pixels of a frame, whose `spec` is within the limits.
pub(super) fn render(
    picture: &Picture<'_>,
    spec: FrameSpec,
    fit: Fit,
) -> Result<Vec<u8>, PictureProblem> {
    let source = &picture.source;
    let stored = source.stored_size();
    // The conversions from `image`'s types cannot fail, so their sizes are still unchecked.
    limits::check_picture(stored.0, stored.1)?;

    let crop = source.orientation().stored_rect(picture.crop, stored);
    let orientation = source.orientation().rotated(picture.rotation);
    let frame = (spec.width(), spec.height());
    let plan = Plan::new(crop, orientation.size(frame), fit);

    let rgb = match source {
        Source::Raw(raw) => resize_to_rgb(raw, plan.window, plan.size),
        Source::File { bytes, header } => {
            let decoded = header.decode(bytes, plan.scale())?;
            let window = plan.window.scaled(decoded.scale, decoded.scale);
            resize_to_rgb(&decoded.raw, window, plan.size)
        }
    };
    Ok(canvas::place(rgb, plan.size, orientation, frame))
}

fn resize_to_rgb(raw: &Raw<'_>, window: Window, size: Size) -> Vec<u8> {
    #[cfg(feature = "yuv")]
    if raw.format.is_yuv() {
        return yuv::resize_to_rgb(raw, window, size);
    }
    packed::resize_to_rgb(raw, window, size)
}
