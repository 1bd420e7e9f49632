//! The colours of a Raspberry Pi camera, in the library and in the example `camera`.

use std::io::Write;
use std::process::Stdio;
use std::{env, fs};

use hailort_genai::sim::TraceEvent;
use hailort_genai::{Fit, Picture, PixelFormat};

use crate::make::{self, BT601, BT709};
use crate::support::*;

const SKIN: [u8; 3] = [224, 172, 140];

/// A flat I420 frame that is wide enough for the library's default to be BT.709.
fn i420([y, u, v]: [u8; 3]) -> Vec<u8> {
    [vec![y; 1280 * 2], vec![u; 640], vec![v; 640]].concat()
}

#[test]
fn rpicam_colors_are_full_range_bt601_at_every_size() {
    for color in [[16; 3], SKIN] {
        let bytes = i420(make::yuv(color, BT601, true));
        let picture = Picture::from_raw(PixelFormat::I420, 1280, 2, &bytes).unwrap();
        assert_flat(
            &prepare(&picture.rpicam_colors(), 4, 2, Fit::Stretch),
            color,
            1,
            color,
        );
    }
}

/// A plain `cargo test` builds the example first.
#[test]
fn the_example_reads_rpicam_colors_unless_it_is_told_otherwise() {
    let program = env::current_exe()
        .unwrap()
        .with_file_name("../examples/camera");
    let cases: [(&[&str], _); 2] = [
        (&[], make::yuv(SKIN, BT601, true)),
        (
            &["--range", "limited", "--matrix", "bt709"],
            make::yuv(SKIN, BT709, false),
        ),
    ];
    for (flags, samples) in cases {
        let folder = tempfile::tempdir().unwrap();
        let mut child = shell_command("true", &program)
            .args(["--sim", "--trace", "trace", "--fit", "stretch"])
            .args(["--format", "yuv420", "--size", "1280x2"])
            .args(flags)
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(&i420(samples))
            .unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");

        let trace = fs::read_to_string(folder.path().join("trace")).unwrap();
        let mut colors = Vec::new();
        for line in trace.lines() {
            if let Ok(TraceEvent::Prompt(prompt)) = serde_json::from_str(line) {
                colors.extend(prompt.colors);
            }
        }
        assert_eq!(colors.len(), 1, "{trace}");
        assert_near(&colors[0].into(), SKIN, 2, flags);
    }
}
