//! The tasks' pictures: coloured figures side by side on white.

use anyhow::Result;
use hailort_genai::{Picture, PixelFormat};
use serde::Deserialize;

const SIDE: u32 = 512;

#[derive(Deserialize)]
pub struct Figure(Outline, [u8; 3]);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outline {
    Circle,
    Square,
    Triangle,
}

impl Outline {
    /// Whether it covers a point, in a cell that runs from -1 to 1 each way.
    fn covers(&self, x: f32, y: f32) -> bool {
        const RADIUS: f32 = 0.7;
        match self {
            Self::Circle => x.hypot(y) < RADIUS,
            Self::Square => x.abs().max(y.abs()) < RADIUS,
            Self::Triangle => y < RADIUS && 2.0 * x.abs() < y + RADIUS,
        }
    }
}

pub fn draw(figures: &[Figure]) -> Result<Picture<'static>> {
    let cell = SIDE as f32 / figures.len() as f32;
    let pixels = image::RgbImage::from_fn(SIDE, SIDE, |x, y| {
        let column = x as f32 / cell;
        let Figure(outline, colour) = &figures[column as usize];
        let across = 2.0 * column.fract() - 1.0;
        let down = (2.0 * y as f32 - SIDE as f32) / cell;
        image::Rgb(if outline.covers(across, down) {
            *colour
        } else {
            [255; 3]
        })
    });
    Ok(Picture::from_raw(PixelFormat::Rgb, SIDE, SIDE, &pixels)?.into_owned())
}
