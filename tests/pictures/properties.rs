//! Seeded properties over sizes, strides, fits, edits and damage.

use hailort_genai::{Fit, FrameSpec, Picture, PixelFormat, Rotation};
use image::{RgbImage, imageops};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::make::{self, PIXEL_FORMATS};
use crate::support::*;

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(10),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn fit() -> impl Strategy<Value = Fit> {
    select(&[Fit::Contain, Fit::Cover, Fit::Stretch][..])
}

fn format() -> impl Strategy<Value = PixelFormat> {
    select(&PIXEL_FORMATS[..])
}

fn size() -> impl Strategy<Value = (u32, u32)> {
    let side = || prop_oneof![1..5u32, 1..70u32];
    (side(), side())
}

/// A rectangle inside `width` by `height`.
fn inside([x, y, w, h]: [Index; 4], width: u32, height: u32) -> (u32, u32, u32, u32) {
    let below = |index: Index, end: u32| index.index(end as usize) as u32;
    let (x, y) = (below(x, width), below(y, height));
    (x, y, 1 + below(w, width - x), 1 + below(h, height - y))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn padding_never_shows(
        format in format(), (width, height) in size(), to in size(), fit in fit(),
        padding in [0..9usize, 0..9usize, 0..9usize], pads_last_row: bool, crop: [Index; 4],
    ) {
        let image = waves(width, height);
        let planes = make::planes(&image, format).into_iter().zip(padding);
        let planes: Vec<_> = planes.map(|(rows, padding)| {
            let stride = rows[0].len() + padding;
            let mut bytes = make::pad(&rows, stride);
            bytes.truncate(bytes.len() - if pads_last_row { 0 } else { padding });
            (bytes, stride)
        }).collect();
        let planes: Vec<_> = planes.iter().map(|(bytes, stride)| (&bytes[..], *stride)).collect();
        let packed = make::raw(&image, format);

        let (x, y, w, h) = inside(crop, width, height);
        let frame = |picture: Picture<'_>| prepare(&picture.crop(x, y, w, h).unwrap(), to.0, to.1, fit);
        let expected = frame(Picture::from_raw(format, width, height, &packed).unwrap());
        let padded = Picture::from_planes(format, width, height, &planes).unwrap();
        prop_assert_eq!(&frame(padded.clone()), &expected);
        prop_assert_eq!(&frame(padded.into_owned()), &expected);
    }

    #[test]
    fn a_flat_colour_stays_flat_and_only_contain_adds_bars(
        format in format(), (width, height) in size(), to in size(), fit in fit(), turns in 0..4,
    ) {
        let bytes = make::raw(&RgbImage::from_pixel(width, height, [180; 3].into()), format);
        let picture = Picture::from_raw(format, width, height, &bytes).unwrap();
        let picture = picture.rotate(Rotation::from_degrees(turns * 90).unwrap());
        let frame = prepare(&picture, to.0, to.1, fit);

        let lit: Vec<_> = frame.enumerate_pixels().filter(|(.., pixel)| pixel.0 != BLACK).collect();
        lit.iter().for_each(|(.., pixel)| assert_near(pixel, [180; 3], 1, format));
        let ((left, top, _), (right, bottom, _)) = (lit[0], lit[lit.len() - 1]);
        let (across, down) = (right - left + 1, bottom - top + 1);
        prop_assert_eq!(lit.len() as u32, across * down);
        if fit == Fit::Contain {
            prop_assert!(across == to.0 || down == to.1);
            prop_assert_eq!((left, top), ((to.0 - across) / 2, (to.1 - down) / 2));
            let distortion = (across * picture.height()).abs_diff(down * picture.width());
            prop_assert!(distortion <= width.max(height));
        } else {
            prop_assert_eq!((across, down), to);
        }
    }

    #[test]
    fn crops_and_turns_in_any_order_match_doing_each_in_turn(
        (width, height) in size(), edits in prop::collection::vec((0..4, any::<[Index; 4]>()), 0..4),
    ) {
        let mut expected = waves(width, height);
        let mut picture = Picture::from(expected.clone());
        for (turns, crop) in edits {
            expected = (0..turns).fold(expected, |image, _| imageops::rotate90(&image));
            let (x, y, w, h) = inside(crop, expected.width(), expected.height());
            expected = imageops::crop_imm(&expected, x, y, w, h).to_image();
            picture = picture.rotate(Rotation::from_degrees(turns * 90).unwrap());
            picture = picture.crop(x, y, w, h).unwrap();
        }
        prop_assert_eq!(shown(&picture), expected);
    }

    #[test]
    fn any_buffer_that_is_accepted_can_be_prepared(
        format in format(), width in 0..9u32, height in 0..9u32, fit in fit(),
        stride in prop_oneof![4 => 0..40usize, 1 => any::<usize>()], len in 0..300usize,
    ) {
        let (bytes, spec) = (vec![128; len], FrameSpec::new(5, 3));
        match Picture::from_raw_strided(format, width, height, stride, &bytes) {
            Ok(picture) => prop_assert_eq!(spec.prepare(&picture, fit).unwrap().spec(), spec),
            Err(_) => {
                let needed = format.frame_len(width, height, Some(stride));
                prop_assert!(needed.ok().is_none_or(|needed| needed > len));
            }
        }
    }

    #[test]
    fn a_damaged_file_gives_a_whole_frame_or_an_error(
        which: Index, changes in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4),
    ) {
        let mut file = which.get(&make::every_format(&quarters(24, 16))).1.clone();
        for (at, value) in changes {
            *at.get_mut(&mut file) = value;
        }
        // A changed size can be valid and large, which would only make this test slow.
        if !Picture::from_bytes(&file).is_ok_and(|picture| picture.width().max(picture.height()) > 999) {
            match attempt(&file, 6, 4) {
                Ok(frame) => prop_assert_eq!(frame.as_bytes().len(), 72),
                error => {
                    let message = problem(error).to_string();
                    prop_assert!(!message.is_empty() && !message.contains("panicked"), "{message}");
                }
            }
        }
    }
}
