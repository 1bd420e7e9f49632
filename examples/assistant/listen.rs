//! Utterances from the raw audio on standard input.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hailort_genai::{Audio, Canceller, UtteranceDetector};

const USAGE: &str = "give raw 16-bit audio, as from `arecord -q -t raw -f S16_LE -r 16000`";
/// A microphone makes its reader wait at least this long between two utterances. A recording
/// does not, and none of its utterances is a reaction to an answer, so none interrupts.
const LIVE_WAIT: Duration = Duration::from_millis(50);

pub struct Utterance {
    pub audio: Audio,
    /// This is cancelled when the speaker starts again.
    pub interrupted: Canceller,
}

pub struct Microphone {
    detector: UtteranceDetector,
    /// The bytes in one sample of every channel.
    frame_len: usize,
}

impl Microphone {
    pub fn new(rate: u32, channels: u16) -> Result<Self> {
        ensure!(
            !io::stdin().is_terminal(),
            "standard input is a terminal; {USAGE}"
        );
        Ok(Self {
            detector: UtteranceDetector::new(rate, channels)?,
            frame_len: 2 * usize::from(channels),
        })
    }

    /// Sends each utterance as it ends, until the input ends.
    pub fn listen(mut self, utterances: Sender<Utterance>) -> Result<()> {
        let send = |audio| {
            let interrupted = Canceller::new();
            let latest = interrupted.clone();
            utterances
                .send(Utterance { audio, interrupted })
                .map(|()| latest)
        };
        let mut latest = Canceller::new();
        let mut waited = Duration::ZERO;
        loop {
            let asked = Instant::now();
            let samples = self.read()?;
            waited += asked.elapsed();
            if samples.is_empty() {
                break;
            }
            for audio in self.detector.push_i16(&samples)? {
                latest = send(audio)?;
                waited = Duration::ZERO;
            }
            if self.detector.is_speaking() && waited >= LIVE_WAIT {
                latest.cancel();
            }
        }
        self.detector.finish().map(send).transpose()?;
        Ok(())
    }

    /// The next few milliseconds of samples, or none at the end.
    fn read(&self) -> Result<Vec<i16>> {
        let mut bytes = Vec::new();
        let block_len = 320 * self.frame_len as u64;
        io::stdin().take(block_len).read_to_end(&mut bytes)?;
        let is_wav = bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WAVE");
        ensure!(!is_wav, "standard input has a WAV header; {USAGE}");
        bytes.truncate(bytes.len() - bytes.len() % self.frame_len);
        let sample = |pair: &[u8]| i16::from_le_bytes([pair[0], pair[1]]);
        Ok(bytes.chunks_exact(2).map(sample).collect())
    }
}
