//! Asks a VLM about one or more pictures.

mod common;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use hailort_genai::{Canceller, Fit, Picture, Request, Vlm};

/// Ask a VLM about pictures. Several go into one request, if the model takes several.
#[derive(clap::Parser)]
struct Args {
    /// JPEG, PNG, WebP, GIF, BMP or TIFF files
    #[arg(value_name = "IMAGE", required_unless_present = "prompt")]
    images: Vec<PathBuf>,
    /// What to ask [default: "Describe this picture."]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// How to fit a picture to the model's frame [default: contain, or with --cpu, stretch]
    #[arg(long, value_name = "contain|cover|stretch")]
    fit: Option<Fit>,
    /// Save what the model sees; later pictures go to OUT-2.png and so on
    #[arg(long, value_name = "OUT.png")]
    save_frame: Option<PathBuf>,
    #[command(flatten)]
    answer: common::AnswerFlags,
    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> ExitCode {
    common::run(describe)
}

fn describe(args: Args, stop: &Canceller) -> Result<()> {
    // The request and the pictures are checked first, so that a mistake does not cost a load.
    let question = args.prompt.as_deref().unwrap_or("Describe this picture.");
    let mut request = args.answer.apply(Request::user(question));
    request.validate()?;
    let pictures = args
        .images
        .iter()
        .map(Picture::open)
        .collect::<Result<Vec<_>, _>>()?;
    let builder = args.flags.configure(Vlm::builder()).canceller(stop);
    let vlm = args.flags.load(common::DEFAULT_VLM, |device, model| {
        builder.load(device, model)
    })?;

    // SmolVLM was trained on stretched pictures, and can take one between black bars for a chart.
    let default_fit = if args.flags.cpu {
        Fit::Stretch
    } else {
        Fit::default()
    };
    let fit = args.fit.unwrap_or(default_fit);
    for (index, picture) in pictures.iter().enumerate() {
        // `request.image(picture)` would do this by itself, but then there is no frame to save.
        let frame = vlm.frame_spec().prepare(picture, fit)?;
        if let Some(path) = &args.save_frame {
            frame.save(numbered(path, index + 1))?;
        }
        request = request.image(frame);
    }
    args.flags
        .print(vlm.generate(request.canceller(stop))?)
        .map(drop)
}

fn numbered(path: &Path, number: usize) -> PathBuf {
    let [stem, extension] =
        [path.file_stem(), path.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
    if number == 1 {
        path.into()
    } else {
        path.with_file_name(format!("{stem}-{number}.{extension}"))
    }
}
