//! Sound, and how it becomes the short clips of 16 kHz mono floats that the device takes.
//!
//! An [`Audio`] is read twice, a block at a time. The first pass checks it and plans the mix. The
//! second goes through `input`, `mix`, `resample`, `activity`, `cutter` and `denoise`, in that order.

mod activity;
mod clip;
mod clips;
mod cutter;
mod denoise;
#[cfg(feature = "audio")]
mod file;
mod input;
mod level;
mod mix;
mod problem;
mod resample;
mod spectrum;
#[cfg(test)]
mod tests;
mod utterances;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use clip::Clip;
pub(crate) use clips::Clips;
pub use problem::AudioProblem;
pub use utterances::UtteranceDetector;

use crate::Result;
use input::{Input, Layout};
use mix::{Mix, Survey};

/// The sample rate that the device takes.
const RATE: u32 = 16_000;

/// Sound to transcribe: samples in memory, or with the feature `audio` a file.
///
/// Any sample rate and any number of channels will do. The sound is checked when it is made, so a
/// bad file fails before the device sees any of it. It is converted a little at a time during a
/// transcription, so a long file takes little memory. Clones share the sound.
///
/// ```
/// use hailort_genai::Audio;
///
/// let samples = vec![0_i16; 2 * 48_000]; // left, right, left, right…
/// let audio = Audio::from_i16(samples, 48_000, 2)?;
/// assert_eq!(audio.duration().as_secs(), 1);
/// # Ok::<(), hailort_genai::Error>(())
/// ```
#[derive(Clone)]
pub struct Audio {
    input: Input,
    path: Option<PathBuf>,
    rate: u32,
    duration: Duration,
    mix: Mix,
}

impl Audio {
    /// The longest sound that is accepted: ten hours.
    pub const MAX_DURATION: Duration = Duration::from_secs(10 * 3600);

    /// Takes 16-bit samples, with the channels interleaved. The rate is in hertz.
    ///
    /// # Errors
    ///
    /// [`Error::Audio`](crate::Error::Audio) if there are no samples or no channels, the samples do
    /// not divide among the channels, the rate is outside 1 to 768 kHz, or the sound is longer than
    /// [`MAX_DURATION`](Self::MAX_DURATION).
    pub fn from_i16(samples: impl Into<Vec<i16>>, rate: u32, channels: u16) -> Result<Self> {
        let layout = Layout::new(rate, channels.into());
        Self::new(Input::Integers(Arc::new(samples.into()), layout), None)
    }

    /// Takes float samples from -1 to 1, with the channels interleaved. Sound that goes beyond
    /// that range is scaled down to fit it.
    ///
    /// # Errors
    ///
    /// As [`from_i16`](Self::from_i16), and also if a sample is NaN or infinite.
    pub fn from_f32(samples: impl Into<Vec<f32>>, rate: u32, channels: u16) -> Result<Self> {
        let layout = Layout::new(rate, channels.into());
        Self::new(Input::Floats(Arc::new(samples.into()), layout), None)
    }

    /// Opens a WAV, FLAC, MP3, Ogg, WebM, Matroska, MP4, AIFF or CAF file, and takes its default
    /// audio track. The content decides the format, not the name.
    ///
    /// This decodes the whole file once to check it, which takes a few seconds for an hour of
    /// sound. The file then stays open, and is read again for each transcription.
    ///
    /// # Errors
    ///
    /// [`Error::Audio`](crate::Error::Audio) if the file is missing, empty, cut short, damaged,
    /// longer than [`MAX_DURATION`](Self::MAX_DURATION), or in another format, such as WMA.
    #[cfg(feature = "audio")]
    pub fn open(path: impl AsRef<std::path::Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = file::Content::open(path).and_then(file::AudioFile::new);
        let file = file.map_err(|problem| problem.at(Some(path)))?;
        Self::new(Input::File(file.into()), Some(path.into()))
    }

    /// [`open`](Self::open), for a file's bytes.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    #[cfg(feature = "audio")]
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let file = file::AudioFile::new(file::Content::from_bytes(bytes.into()));
        let file = file.map_err(|problem| problem.at(None))?;
        Self::new(Input::File(file.into()), None)
    }

    /// How long the sound lasts.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    fn new(input: Input, path: Option<PathBuf>) -> Result<Self> {
        let survey = Survey::of(&input).map_err(|problem| problem.at(path.as_deref()))?;
        Ok(Self {
            input,
            path,
            rate: survey.rate(),
            duration: survey.duration(),
            mix: survey.mix(),
        })
    }
}

impl fmt::Debug for Audio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Audio")
            .field("path", &self.path)
            .field("rate", &self.rate)
            .field("duration", &self.duration)
            .finish_non_exhaustive()
    }
}

/// How long this many samples of one channel last. The rate must not be zero.
fn duration_of(samples: u64, rate: u32) -> Duration {
    Duration::from_secs(samples) / rate
}
