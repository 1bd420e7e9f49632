//! Describes the newest of the raw frames on standard input, again and again.
//!
//! ```sh
//! rpicam-vid -t 0 -n --codec yuv420 --width 1280 --height 720 -o - |
//!     cargo run --release --example camera -- --format i420 --size 1280x720
//! ```

mod common;

use std::io::{self, Read};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use anyhow::{Context, Result, ensure};
use hailort_genai::{
    Canceller, ColorMatrix, ColorRange, Fit, Picture, PixelFormat, Recovery, Request, Vlm,
};

/// Describe the newest of the raw camera frames on standard input, again and again.
#[derive(clap::Parser)]
struct Args {
    /// i420, nv12, yuyv, rgb, bgr, rgba, bgra or gray
    #[arg(long)]
    format: PixelFormat,
    /// The frames' width and height
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: (u32, u32),
    /// The bytes from one row to the next, if rows are padded
    #[arg(long, value_name = "N")]
    stride: Option<usize>,
    /// The range of YUV frames: full from rpicam-vid, and usually limited from ffmpeg or a webcam
    #[arg(long, value_name = "full|limited", default_value_t = ColorRange::Full)]
    range: ColorRange,
    /// The matrix of YUV frames: bt601 from rpicam-vid, and usually bt709 for HD video
    #[arg(long, value_name = "bt601|bt709|bt2020", default_value_t = ColorMatrix::Bt601)]
    matrix: ColorMatrix,
    /// What to ask about each frame
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "Describe this picture in one sentence."
    )]
    prompt: String,
    /// How to fit a frame to the model's
    #[arg(long, value_name = "contain|cover|stretch", default_value_t)]
    fit: Fit,
    #[command(flatten)]
    flags: common::Flags,
}

fn size(text: &str) -> Result<(u32, u32)> {
    let (width, height) = text
        .split_once(['x', 'X', '×'])
        .context("give it as in 1280x720")?;
    Ok((width.parse()?, height.parse()?))
}

fn main() -> ExitCode {
    common::run(camera)
}

fn camera(args: Args, stop: &Canceller) -> Result<()> {
    let (format, (width, height)) = (args.format, args.size);
    let frame_len = format.frame_len(width, height, args.stride)?;

    // The reader replaces the one waiting frame, so there is never a backlog, even during the load.
    let newest = Arc::new(Mutex::new(None));
    let (announce, arrivals) = mpsc::sync_channel(1);
    let slot = newest.clone();
    let reader = thread::spawn(move || {
        read_frames(frame_len, |frame| {
            *slot.lock().unwrap() = Some(frame);
            let _ = announce.try_send(());
        })
    });

    let builder = args.flags.configure(Vlm::builder()).canceller(stop);
    let vlm = args.flags.load(common::DEFAULT_VLM, |device, model| {
        builder.load(device, model)
    })?;
    for () in arrivals {
        let Some(bytes) = newest.lock().unwrap().take() else {
            continue;
        };
        let picture = match args.stride {
            Some(stride) => Picture::from_raw_strided(format, width, height, stride, &bytes)?,
            None => Picture::from_raw(format, width, height, &bytes)?,
        };
        let picture = picture.color_range(args.range).color_matrix(args.matrix);
        let frame = vlm.frame_spec().prepare(&picture, args.fit)?;
        let request = Request::user(&args.prompt)
            .image(frame)
            .max_tokens(96)
            .canceller(stop);
        if let Err(error) = args.flags.print(vlm.generate(request)?) {
            match error.downcast_ref().map(hailort_genai::Error::recovery) {
                Some(Recovery::Retry) => common::note(format_args!("error: {error}")),
                _ => return Err(error),
            }
        }
        if stop.is_cancelled() {
            return Ok(());
        }
    }
    reader.join().expect("the reader does not panic")
}

fn read_frames(frame_len: usize, mut take: impl FnMut(Vec<u8>)) -> Result<()> {
    let mut frames = 0_u64;
    loop {
        let mut frame = Vec::with_capacity(frame_len);
        let len = io::stdin().take(frame_len as u64).read_to_end(&mut frame)?;
        if len == 0 && frames > 0 {
            return Ok(());
        }
        ensure!(
            len == frame_len,
            "the input ended {len} bytes into a frame of {frame_len}, after {frames} whole ones. \
             Check --format, --size and --stride against the camera's"
        );
        take(frame);
        frames += 1;
    }
}
