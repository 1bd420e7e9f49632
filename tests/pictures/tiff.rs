//! TIFFs that are refused by name, and those that would take far more work than they are worth.

use crate::blank::{tiff_of, zlib_zeros};
use crate::make::{self, Tiff};
use crate::support::*;

const TILE_WIDTH: u16 = 322;
const TILE_HEIGHT: u16 = 323;
const ROWS_PER_STRIP: u16 = 278;

#[test]
fn variants_that_are_not_read_are_named() {
    let gray = || Tiff::new((2, 2), Tiff::GRAY, 1, 8);
    let ycbcr = || Tiff::new((2, 2), Tiff::YCBCR, 3, 8);
    let thumbnail = || gray().tag(254, &[1]);
    for (tiff, name) in [
        (ycbcr(), "subsampled YCbCr"),
        (ycbcr().tag(Tiff::SUBSAMPLING, &[2, 1]), "subsampled YCbCr"),
        (gray().tag(Tiff::COMPRESSION, &[5]), "old-style LZW"),
        (gray().tag(Tiff::COMPRESSION, &[6]), "old-style JPEG"),
        (gray().tag(Tiff::COMPRESSION, &[3]), "Fax3"),
        (thumbnail(), "TIFF (its first page is a thumbnail)"),
        (
            gray().tag(255, &[2]),
            "TIFF (its first page is a thumbnail)",
        ),
        (thumbnail().tag(271, &[0]).tag(330, &[8]), "camera raw"),
    ] {
        let file = tiff.write(&[0, 1, 2, 3, 4, 5]);
        assert_says(attempt(&file, 2, 2), &[name, "is not supported", "convert"]);
    }
}

#[test]
fn ordinary_lzw_is_not_taken_for_the_old_kind() {
    // These are the 9-bit codes that clear the table, give the level 85, and end the data.
    let codes = [0x80_u8, 0x15, 0x60, 0x20];
    let tiff = || Tiff::new((1, 1), Tiff::GRAY, 1, 8).tag(Tiff::COMPRESSION, &[5]);
    assert_flat(&decoded(&tiff().write(&codes)), [85; 3], 0, "LZW");
    let reversed = tiff()
        .tag(Tiff::FILL_ORDER, &[2])
        .write(&codes.map(u8::reverse_bits));
    assert_flat(&decoded(&reversed), [85; 3], 0, "reversed LZW");
}

#[test]
fn bits_that_many_strips_share_are_reversed_once() {
    let file = tiff_of(
        (1, 60_000),
        &[(Tiff::FILL_ORDER, 2)],
        60_000,
        &[0x03; 200_000],
    );
    assert_flat(
        &pixels(&attempt(&file, 1, 4).unwrap()),
        [0xC0; 3],
        0,
        "shared",
    );
}

#[test]
fn strips_cannot_make_the_decoder_read_the_same_filler_again_and_again() {
    let pack_bits = [&[0x80; 50_000][..], &[0, 7]].concat();
    let empty_blocks = [0, 0, 0, 0xFF, 0xFF].repeat(10_000);
    let deflate = [&[0x78, 0x01], &empty_blocks[..], &zlib_zeros(1)[2..]].concat();
    let mut jpeg = make::jpeg_of(&[7], (1, 1), jpeg_encoder::ColorType::Luma, |_| {});
    jpeg.resize(50_000, 0);
    for (compression, data) in [(32_773, pack_bits), (8, deflate), (7, jpeg)] {
        let tags = [(Tiff::COMPRESSION, compression)];
        attempt(&tiff_of((1, 1), &tags, 1, &data), 1, 1).unwrap();
        let file = tiff_of((1, 2000), &tags, 2000, &data);
        assert_says(attempt(&file, 1, 1), &["damaged", "overlap"]);
    }
}

#[test]
fn tiles_may_reach_past_the_picture_but_not_absurdly() {
    let tiled = |width, height| {
        let tags = [
            (Tiff::COMPRESSION, 8),
            (TILE_WIDTH, width),
            (TILE_HEIGHT, height),
        ];
        attempt(&tiff_of((10, 10), &tags, 1, &zlib_zeros(512 * 512)), 2, 2)
    };
    assert_flat(&pixels(&tiled(512, 512).unwrap()), BLACK, 0, "one tile");
    assert_says(tiled(1 << 30, 16), &["far larger than the picture"]);
}

#[test]
fn a_jpeg_in_a_strip_must_have_the_strips_size() {
    let tags = [
        (Tiff::COMPRESSION, 7),
        (262, 6),
        (277, 3),
        (ROWS_PER_STRIP, 16),
    ];
    let strips_of = |side| tiff_of((16, 64), &tags, 4, &crate::blank::jpeg(side, false));
    assert_flat(&decoded(&strips_of(16)), [128; 3], 0, "a JPEG that fits");
    for side in [8, 24, 400] {
        assert_says(attempt(&strips_of(side), 2, 2), &["does not fit its strip"]);
    }
}
