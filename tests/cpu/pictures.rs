//! SmolVLM, through the crate and the simulated device.

use hailort_genai::{Image, Picture, PixelFormat, Request};
use image::{Rgb, RgbImage};

use crate::support::{greedy, reference, vlm};

/// A disc on white, in the model's own size. `reference.py` draws the same.
pub fn disc(colour: [u8; 3]) -> Image {
    let picture = RgbImage::from_fn(512, 512, |x, y| {
        let inside = x.abs_diff(200).pow(2) + y.abs_diff(300).pow(2) < 150 * 150;
        Rgb(if inside { colour } else { [255; 3] })
    });
    let picture = Picture::from_raw(PixelFormat::Rgb, 512, 512, picture.as_raw());
    picture.unwrap().into()
}

#[test]
fn greedy_text_equals_that_of_transformers() {
    let (vlm, expected) = (vlm(), reference("vlm"));
    let request = Request::user(expected["prompt"].as_str().unwrap()).image(disc([220, 0, 0]));
    let reply = vlm.generate(greedy(&request, 24)).unwrap().reply().unwrap();
    assert_eq!(reply.text.trim(), expected["text"].as_str().unwrap().trim());
    assert_eq!(
        vlm.count_tokens(request).unwrap(),
        expected["prompt_tokens"]
    );
}
