//! Files that are missing, cut, damaged, too large, or no picture at all.

use std::fs;
use std::path::Path;

use hailort_genai::{Error, Fit, FrameSpec, Picture, PictureProblem};
use image::ImageFormat;

use crate::make::{self, Tiff};
use crate::support::*;

#[track_caller]
fn assert_refused(path: &Path, parts: &[&str]) {
    assert_says(Picture::open(path), &[path.to_str().unwrap()]);
    assert_says(Picture::open(path), parts);
}

/// A small JPEG whose header claims another size.
fn jpeg_claiming(width: u16, height: u16, progressive: bool) -> Vec<u8> {
    let mut file = make::jpeg(&quarters(16, 16), |encoder| {
        encoder.set_progressive(progressive)
    });
    let at = make::marker(&file, if progressive { 0xC2 } else { 0xC0 }) + 5;
    file[at..at + 4].copy_from_slice(&[height, width].map(u16::to_be_bytes).concat());
    file
}

fn png_claiming(side: u32, bits: u8) -> Vec<u8> {
    let data = [(b"IDAT", &[0x78, 0x01][..])];
    make::png((side, side), (png::ColorType::Rgba, bits), &data, &[], &[])
}

#[test]
fn paths_that_are_not_files() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(&folder.path().join("cat.jpg"), &["No such file"]);
    assert_refused(folder.path(), &["a folder"]);
    assert_refused(Path::new("/dev/zero"), &["device", "from_bytes"]);

    let fifo = folder.path().join("fifo.jpg");
    let made = std::process::Command::new("mkfifo").arg(&fifo).status();
    assert!(made.unwrap().success());
    assert_refused(&fifo, &["pipe"]);
}

#[test]
fn files_that_are_something_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cat.jpg");
    let raw = Tiff::new((1, 1), Tiff::GRAY, 1, 8).tag(Tiff::DNG_VERSION, &[1]);
    let cases: [(&[u8], &[&str]); 6] = [
        (b"", &["empty"]),
        (b"<!DOCTYPE html>\n<title>404</title>", &["a web page"]),
        (
            b"version https://git-lfs.github.com/spec/v1\n",
            &["Git LFS"],
        ),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", &["HEIC", "convert"]),
        (b"\0\0\0\x18ftypavif\0\0\0\0mif1avif", &["AVIF", "convert"]),
        (&raw.write(&[0]), &["camera raw", "convert"]),
    ];
    for (content, parts) in cases {
        fs::write(&path, content).unwrap();
        assert_refused(&path, parts);
    }
}

#[test]
fn a_colour_model_that_is_not_decoded_is_named() {
    let file = Tiff::new((1, 1), Tiff::LAB, 3, 8).write(&[0; 3]);
    assert_says(attempt(&file, 8, 8), &["TIFF", "Lab", "convert"]);
}

#[test]
fn every_cut_of_every_format_is_an_error() {
    for (name, file) in make::every_format(&waves(24, 16)) {
        // Some writers leave out a GIF's trailer or a JPEG's end marker, and no pixel is lost.
        let optional = match name {
            "GIF" => 1,
            "JPEG" => 2,
            _ => 0,
        };
        for len in 0..file.len() - optional {
            let refused = problem(attempt(&file[..len], 6, 4));
            let is_named =
                matches!(refused, PictureProblem::Truncated { format, .. } if format == name);
            assert!(is_named || len < 20, "{name} cut at {len}: {refused}");
        }
    }
}

#[test]
fn damage_that_is_found_later_still_gives_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damaged.png");
    let mut file = make::encode(waves(64, 64), ImageFormat::Png);
    file[2000..2100].fill(0xFF);
    fs::write(&path, file).unwrap();
    let picture = Picture::open(&path).unwrap().into_owned();
    assert!(matches!(
        FrameSpec::new(8, 8).prepare(&picture, Fit::Contain),
        Err(Error::Picture { path: Some(at), problem: PictureProblem::Damaged { .. }, .. }) if at == path
    ));
}

#[test]
fn a_huge_picture_is_refused_from_its_header() {
    let side = 60_000u16;
    let mut gif = make::encode(quarters(4, 4), ImageFormat::Gif);
    gif[6..10].copy_from_slice(&[side.to_le_bytes(); 2].concat());
    let mut bmp = make::encode(quarters(4, 4), ImageFormat::Bmp);
    bmp[18..26].copy_from_slice(&[u32::from(side).to_le_bytes(); 2].concat());
    let mut webp = make::webp_with_exif(&quarters(4, 4), make::exif(1, false));
    webp[24..30].copy_from_slice(&[&u32::from(side - 1).to_le_bytes()[..3]; 2].concat());
    let tiff = Tiff::new((side, side), Tiff::RGB, 3, 8).write(&[0; 3]);
    let (jpeg, png) = (
        jpeg_claiming(side, side, false),
        png_claiming(side.into(), 8),
    );
    for file in [jpeg, png, gif, bmp, webp, tiff] {
        assert_says(Picture::from_bytes(&file), &["60000×60000", "268435456"]);
    }
}

#[test]
fn a_small_file_cannot_claim_a_lot_of_memory() {
    assert_says(
        Picture::from_bytes(&jpeg_claiming(16_000, 16_000, true)),
        &["cut short"],
    );

    let mut jpeg = jpeg_claiming(16_000, 16_000, true);
    jpeg.resize(600_000, 0);
    jpeg.extend([0xFF, 0xD9]);
    let tiff = Tiff::new((16_000, 16_000), Tiff::RGB, 3, 16).write(&[0; 6]);
    for file in [jpeg, png_claiming(16_000, 16), tiff] {
        assert_says(attempt(&file, 512, 288), &["memory", "1073741824"]);
    }
}

#[test]
fn a_huge_file_is_refused_without_being_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sparse");
    for (head, part) in [
        (b"\0\0\0\x14ftypisom\0\0\0\0mp41".to_vec(), "a video"),
        (jpeg_claiming(60_000, 60_000, false), "60000×60000"),
        (jpeg_claiming(16, 16, false), "4294967296 bytes"),
    ] {
        fs::write(&path, head).unwrap();
        let file = fs::File::options().write(true).open(&path).unwrap();
        file.set_len(4 << 30).unwrap();
        assert_refused(&path, &[part]);
    }
}
