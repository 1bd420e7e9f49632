//! PNG, WebP, GIF and BMP, through the `image` crate. An animation gives its first picture.

use std::io::{Cursor, ErrorKind};

use image::codecs::{bmp::BmpDecoder, gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{DynamicImage, ImageDecoder, ImageError, ImageResult, Limits};

use super::{Format, Result, container, exif_orientation};
use crate::frame::geometry::{Orientation, Size};
use crate::frame::picture::Raw;
use crate::frame::{PictureProblem, limits};

pub(super) fn header(format: Format, bytes: &[u8]) -> Result<(Size, Orientation)> {
    let opened = open(format, bytes);
    if let Ok(decoder) = &opened {
        let (width, height) = decoder.dimensions();
        limits::check_picture(width, height)?;
    }
    let png_exif = (format == Format::Png).then(|| container::png_exif(bytes));
    let is_whole = match format {
        Format::Png => png_exif.flatten().is_some(),
        Format::WebP => container::webp_is_whole(bytes),
        Format::Gif => container::gif_is_whole(bytes),
        _ => true,
    };
    if !is_whole {
        return Err(format.truncated(bytes));
    }
    let mut decoder = opened.map_err(|error| explain(format, bytes, error))?;
    let orientation = match png_exif.flatten() {
        Some(exif) => exif_orientation(exif),
        None => exif_orientation(decoder.exif_metadata().ok().flatten().as_deref()),
    };
    Ok((decoder.dimensions(), orientation))
}

pub(super) fn decode(format: Format, bytes: &[u8]) -> Result<Raw<'static>> {
    let decoder = open(format, bytes).map_err(|error| explain(format, bytes, error))?;
    limits::check_memory(decoder.total_bytes())?;
    let mut image =
        DynamicImage::from_decoder(decoder).map_err(|error| explain(format, bytes, error))?;
    if let (Format::Bmp, DynamicImage::ImageRgba8(pixels)) = (format, &mut image) {
        // Screenshot tools declare an alpha channel and leave it at zero. Browsers ignore it.
        if pixels.pixels().all(|pixel| pixel[3] == 0) {
            pixels.pixels_mut().for_each(|pixel| pixel[3] = u8::MAX);
        }
    }
    Ok(Raw::from_image(image))
}

fn open(format: Format, bytes: &[u8]) -> ImageResult<Box<dyn ImageDecoder + '_>> {
    let reader = Cursor::new(bytes);
    let mut budget = Limits::no_limits();
    budget.max_alloc = Some(limits::MAX_MEMORY);
    let mut decoder: Box<dyn ImageDecoder> = match format {
        Format::Png => Box::new(PngDecoder::with_limits(reader, budget.clone())?),
        Format::WebP => Box::new(WebPDecoder::new(reader)?),
        Format::Gif => Box::new(GifDecoder::new(reader)?),
        _ => Box::new(BmpDecoder::new(reader)?),
    };
    decoder.set_limits(budget)?;
    Ok(decoder)
}

fn explain(format: Format, bytes: &[u8], error: ImageError) -> PictureProblem {
    match error {
        ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            format.truncated(bytes)
        }
        ImageError::Unsupported(error) => format.unsupported(error),
        ImageError::Limits(_) => format.damaged("a part of it claims an absurd size"),
        other => match std::error::Error::source(&other) {
            Some(cause) => format.damaged(cause),
            None => format.damaged(other),
        },
    }
}
