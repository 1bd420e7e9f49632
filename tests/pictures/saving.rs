//! Frames as files, and images in saved chats.

use std::{env, fs};

use hailort_genai::{ColorMatrix, ColorRange, Frame, Image, Picture, PixelFormat, Rotation};
use image::ImageFormat;
use serde_json::{Value, from_value, json, to_value};

use crate::make::{self, PIXEL_FORMATS};
use crate::support::*;

#[track_caller]
fn round_trip(image: impl Into<Image>) -> Value {
    let image = image.into();
    let saved = to_value(&image).unwrap();
    assert_eq!(from_value::<Image>(saved.clone()).unwrap(), image);
    saved
}

#[test]
fn a_saved_frame_has_the_same_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let frame = Frame::from_rgb(33, 21, waves(33, 21).into_raw()).unwrap();
    for (name, min) in [
        ("a.png", 99.0),
        ("a.BMP", 99.0),
        ("a.webp", 99.0),
        ("a.jpg", 30.0),
    ] {
        let path = folder.path().join(name);
        frame.save(&path).unwrap();
        assert_psnr(
            &shown(&Picture::open(path).unwrap()),
            &pixels(&frame),
            min,
            name,
        );
    }
}

#[test]
fn a_frame_that_cannot_be_saved_gives_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let frame = Frame::from_rgb(1, 1, RED).unwrap();
    assert_says(frame.save(folder.path().join("a.xyz")), &["a.xyz", ".png"]);
    assert_says(
        frame.save(folder.path().join("no/a.png")),
        &["no/a.png", "folder"],
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_serialized_shapes_are_stable() {
    assert_eq!(
        round_trip(Frame::from_rgb(1, 1, RED).unwrap()),
        json!({"type": "frame", "width": 1, "height": 1, "data": "/wAA"})
    );

    let raw = Picture::from_raw(PixelFormat::I420, 2, 2, &[0, 0, 0, 255, 0, 0]).unwrap();
    let raw = raw
        .color_matrix(ColorMatrix::Bt709)
        .color_range(ColorRange::Full);
    assert_eq!(
        round_trip(raw),
        json!({"type": "raw", "format": "i420", "width": 2, "height": 2,
               "matrix": "bt709", "range": "full", "data": "AAAA/wAA"})
    );

    let file = Picture::from_vec(make::encode(waves(8, 6), ImageFormat::Png)).unwrap();
    let saved = round_trip(file.rotate(Rotation::Clockwise90).crop(0, 0, 2, 3).unwrap());
    assert!(saved["data"].as_str().unwrap().starts_with("iVBORw0KGgo"));
    assert_eq!(
        saved,
        json!({"type": "file", "crop": {"x": 0, "y": 4, "width": 3, "height": 2},
               "rotate": 90, "data": saved["data"]})
    );
}

#[test]
fn every_pixel_format_survives() {
    for format in PIXEL_FORMATS {
        let bytes = make::raw(&waves(7, 5), format);
        let picture = Picture::from_raw(format, 7, 5, &bytes).unwrap();
        let saved = round_trip(picture.color_range(ColorRange::Full));
        assert_eq!(saved["format"], format.to_string());
    }
}

#[test]
fn a_saved_image_is_checked_like_any_other() {
    let raw = |key: &str, value: Value| {
        let mut saved =
            json!({"type": "raw", "format": "rgb", "width": 1, "height": 1, "data": "/wAA"});
        saved[key] = value;
        saved
    };
    for (saved, part) in [
        (
            json!({"type": "frame", "width": 2, "height": 1, "data": "/wAA"}),
            "6 bytes",
        ),
        (json!({"type": "file", "data": "PGh0bWw+"}), "a web page"),
        (raw("type", json!("film")), "film"),
        (raw("data", json!("not base64!")), "base64"),
        (raw("width", json!(u32::MAX)), "over the limit"),
        (raw("format", json!("p010")), "p010"),
        (raw("matrix", json!("srgb")), "bt601"),
        (raw("rotate", json!(45)), "\"45\" is not a rotation"),
        (
            raw("crop", json!({"x": 1, "y": 0, "width": 1, "height": 1})),
            "outside",
        ),
        (raw("mirror", json!(true)), "mirror"),
    ] {
        assert_says(from_value::<Image>(saved), &[part]);
    }
}

#[test]
fn debug_output_leaves_out_the_pixels() {
    let frame = Frame::from_rgb(2, 1, [9; 6]).unwrap();
    assert_eq!(format!("{:?}", Image::from(frame)), "Frame(2×1)");
    assert_eq!(
        format!("{:?}", Image::from(waves(3, 2))),
        "Picture(3×2 rgb)"
    );
}

/// The test runs itself again with a limit on the size of a file, which stands for a full disk.
#[test]
fn an_old_file_survives_a_failed_save() {
    if let Some(path) = env::var_os("HAILORT_TEST_SAVE_TO") {
        let frame = Frame::from_rgb(64, 64, waves(64, 64).into_raw()).unwrap();
        return assert_says(frame.save(path), &["seen.bmp", "free space"]);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("seen.bmp");
    fs::write(&path, "old").unwrap();
    let output = shell_command("trap '' XFSZ && ulimit -f 4", &env::current_exe().unwrap())
        .arg("an_old_file_survives")
        .env("HAILORT_TEST_SAVE_TO", &path)
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
        "{output:?}"
    );
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_saved_frame_has_the_permissions_of_any_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let (plain, saved) = (folder.path().join("plain"), folder.path().join("seen.png"));
    fs::write(&plain, "").unwrap();
    Frame::from_rgb(1, 1, RED).unwrap().save(&saved).unwrap();
    let permissions = |path| fs::metadata(path).unwrap().permissions();
    assert_eq!(permissions(saved), permissions(plain));
}
