//! Which part of the source to read, and how large it becomes.

use std::ops::Range;

use crate::frame::Fit;
use crate::frame::geometry::{Rect, Size};

/// A stretch of one axis, in pixels. Its ends can fall inside a pixel: rounding them would shift
/// a reduced JPEG or a chroma plane against the true picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub start: f64,
    pub len: f64,
}

impl Span {
    /// The middle `len` of `all` pixels from `start`.
    pub fn centred(start: u32, all: u32, len: f64) -> Self {
        let len = len.min(all.into());
        let start = f64::from(start) + (f64::from(all) - len) / 2.0;
        Self { start, len }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self {
            start: self.start * factor,
            len: self.len * factor,
        }
    }

    /// The whole pixels that it touches, and the span measured from the first of them.
    pub fn split(self) -> (Range<usize>, Self) {
        let (first, end) = (self.start.floor(), (self.start + self.len).ceil());
        let start = self.start - first;
        let len = self.len.min(end - first - start);
        (first as usize..end as usize, Self { start, len })
    }
}

/// The part of a plane that is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Window {
    pub x: Span,
    pub y: Span,
}

impl Window {
    pub fn scaled(self, x: f64, y: f64) -> Self {
        Self {
            x: self.x.scaled(x),
            y: self.y.scaled(y),
        }
    }
}

/// A resize, in the source's stored orientation.
pub(super) struct Plan {
    pub window: Window,
    /// The size of the result, which fits in the frame and is at least 1×1.
    pub size: Size,
}

impl Plan {
    pub fn new(crop: Rect, frame: Size, fit: Fit) -> Self {
        let (width, height) = (f64::from(crop.width), f64::from(crop.height));
        let (frame_width, frame_height) = (f64::from(frame.0), f64::from(frame.1));
        let (read, size) = match fit {
            Fit::Stretch => ((width, height), frame),
            Fit::Cover => {
                let across = height * frame_width / frame_height;
                let down = width * frame_height / frame_width;
                ((across, down), frame)
            }
            Fit::Contain => {
                let side = |exact: f64, max: u32| (exact.round() as u32).clamp(1, max);
                let across = side(width * frame_height / height, frame.0);
                let down = side(height * frame_width / width, frame.1);
                ((width, height), (across, down))
            }
        };
        let window = Window {
            x: Span::centred(crop.x, crop.width, read.0),
            y: Span::centred(crop.y, crop.height, read.1),
        };
        Self { window, size }
    }

    /// The result's pixels for each of the source's, on the axis that keeps the most.
    pub fn scale(&self) -> f64 {
        let across = f64::from(self.size.0) / self.window.x.len;
        across.max(f64::from(self.size.1) / self.window.y.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contain_keeps_the_ratio_and_at_least_one_pixel() {
        let size = |source| Plan::new(Rect::whole(source), (512, 288), Fit::Contain).size;
        assert_eq!(size((4000, 3000)), (384, 288));
        assert_eq!(size((1920, 1080)), (512, 288));
        assert_eq!(size((65_535, 1)), (512, 1));
    }

    #[test]
    fn cover_reads_the_middle() {
        let plan = Plan::new(Rect::whole((4000, 3000)), (512, 288), Fit::Cover);
        assert_eq!(plan.window.x.split().0, 0..4000);
        assert_eq!(plan.window.y.split().0, 375..2625);
        assert_eq!(plan.scale(), 0.128);
    }

    #[test]
    fn a_halved_odd_span_keeps_its_fraction() {
        let (pixels, span) = Span::centred(1, 1203, 1203.0).scaled(0.5).split();
        assert_eq!((pixels, span.start, span.len), (0..602, 0.5, 601.5));
    }
}
