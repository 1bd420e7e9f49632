//! What the targets for picture files share.

use hailort_genai::{Error, Fit, FrameSpec, Picture};

/// A valid file may describe a huge picture, which would only make the run slow.
const MAX_PIXELS: u32 = 1 << 18;

/// Opens and prepares a file. It must give a whole frame or a problem with the picture.
pub fn prepare(file: &[u8]) {
    match try_prepare(file) {
        Ok(()) | Err(Error::Picture { .. }) => {}
        Err(other) => panic!("not a problem with the picture: {other}"),
    }
}

fn try_prepare(file: &[u8]) -> hailort_genai::Result<()> {
    let picture = Picture::from_bytes(file)?;
    if picture.width() * picture.height() > MAX_PIXELS {
        return Ok(());
    }
    // The file's length chooses the scale, since a JPEG is decoded differently at each.
    let divisor = [1, 2, 4, 8][file.len() % 4];
    let side = |stored: u32| (stored / divisor).clamp(1, 128);
    let spec = FrameSpec::new(side(picture.width()), side(picture.height()));
    let frame = spec.prepare(&picture, Fit::Contain)?;
    assert_eq!(frame.as_bytes().len(), spec.byte_len());
    Ok(())
}
