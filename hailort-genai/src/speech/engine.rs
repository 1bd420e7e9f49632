//! A loaded Whisper, from its load to its release.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::field::Empty;

use super::outbox::Outbox;
use super::repair;
use crate::audio::{Clip, Clips};
use crate::model::{Source, Target};
use crate::native::speech::{RawSegment, SpeechModel, SpeechOptions};
use crate::sync::Ticket;
use crate::worker::{Engine, Monitor, Settings, Worker};
use crate::{Audio, Fault, ModelInfo, Result, Segment, SpeechRequest, Status, Transcription};

/// How often the end of one clip may be sent again for its last token.
const MAX_TAIL_RETRIES: usize = 2;

pub(crate) struct Whisper {
    model: SpeechModel,
    monitor: Monitor,
    info: ModelInfo,
    clip_limit: Duration,
    /// Whether the device answered the last clip with an error.
    failed_last: bool,
}

impl Engine for Whisper {
    /// The longest wait for one clip.
    type Options = Duration;
    type Info = ModelInfo;

    fn load(
        source: &Source,
        monitor: Monitor,
        _: &Settings,
        clip_limit: &Duration,
    ) -> Result<Self> {
        let started = Instant::now();
        let model = monitor.load(source, |device, link| {
            SpeechModel::load(device, link, &source.path)
        })?;
        let info = ModelInfo::new(source, started.elapsed());
        tracing::debug!(model = info.name, time = ?info.load_time, "loaded");
        Ok(Self {
            model,
            monitor,
            info,
            clip_limit: *clip_limit,
            failed_last: false,
        })
    }

    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn release(self) -> Result<()> {
        let Self { model, monitor, .. } = self;
        // A release reports nothing, so a question first shows whether the device still answers.
        monitor.release(move || model.probe())
    }
}

impl Worker<Whisper> {
    /// Queues a request for the model of this name, inside a span that has none of its text.
    pub fn transcribe(
        &self,
        model: &str,
        target: Target,
        request: SpeechRequest,
    ) -> Result<Transcription> {
        let options = request.device_options()?;
        let span = tracing::info_span!(
            "transcription",
            model,
            audio_seconds = request.audio.duration().as_secs_f64(),
            queue_seconds = Empty,
            load_seconds = Empty,
            transcribe_seconds = Empty,
        );
        let _entered = span.enter();
        let (job_span, queued) = (span.clone(), Instant::now());
        let outbox = Arc::new(Outbox::default());
        let transcription = Transcription::new(outbox.clone(), self.lifecycle(), &request);
        self.submit(target, outbox.clone(), move |whisper, load_time| {
            let (queue_time, started) =
                (queued.elapsed().saturating_sub(load_time), Instant::now());
            let outcome = whisper.transcribe(request.audio, options, &outbox);
            job_span
                .record("queue_seconds", queue_time.as_secs_f64())
                .record("load_seconds", load_time.as_secs_f64())
                .record("transcribe_seconds", started.elapsed().as_secs_f64());
            outcome
        })?;
        Ok(transcription)
    }
}

impl Whisper {
    /// The device cannot be aborted, so a cancel takes effect between two clips.
    fn transcribe(&mut self, audio: Audio, options: SpeechOptions, outbox: &Outbox) -> Result<()> {
        let mut clips = Clips::new(audio)?;
        while let Some(clip) = clips.next_while(|| !outbox.is_over())? {
            self.transcribe_clip(&clip, options, outbox, false)?;
        }
        outbox.finish(Ok(()));
        Ok(())
    }

    /// When the device runs out of tokens, the clip is sent again in two halves. The speech was
    /// fast, or else the model looped, and halves that loop too are not cut again.
    fn transcribe_clip(
        &mut self,
        clip: &Clip,
        options: SpeechOptions,
        outbox: &Outbox,
        has_looped: bool,
    ) -> Result<()> {
        if outbox.is_over() {
            return Ok(());
        }
        let mut raw = self.send(clip, options)?;
        if repair::ran_out_of_tokens(clip, &raw) {
            let loops = raw
                .last_mut()
                .is_some_and(|last| repair::cut_loop(&mut last.text));
            if let Some([first, second]) = clip.halves().filter(|_| !(loops && has_looped)) {
                self.transcribe_clip(&first, options, outbox, loops)?;
                return self.transcribe_clip(&second, options, outbox, loops);
            }
            tracing::warn!(at = ?clip.start, "Whisper ran out of tokens, so words may be missing");
        } else if let Some(rest) = repair::take_skipped(clip, &mut raw) {
            outbox.push(repair::segments(clip, raw));
            return self.transcribe_clip(&rest, options, outbox, has_looped);
        } else {
            self.restore_last_token(clip, &mut raw, options, outbox, MAX_TAIL_RETRIES)?;
        }
        outbox.push(repair::segments(clip, raw));
        Ok(())
    }

    /// The device drops the last token of a clip with several segments: a full stop, or a word. So
    /// the last segment's sound is sent again by itself.
    fn restore_last_token(
        &mut self,
        clip: &Clip,
        raw: &mut [RawSegment],
        options: SpeechOptions,
        outbox: &Outbox,
        retries: usize,
    ) -> Result<()> {
        let [_, .., last] = raw else {
            return Ok(());
        };
        let tail = clip.tail(repair::offset(last.start));
        let Some(tail) = tail.filter(|_| retries > 0 && !outbox.is_over()) else {
            return Ok(());
        };
        let mut again = self.send(&tail, options)?;
        if !repair::ran_out_of_tokens(&tail, &again) {
            self.restore_last_token(&tail, &mut again, options, outbox, retries - 1)?;
            let again = Segment::join(&repair::segments(&tail, again));
            last.text = repair::complete(&last.text, &again);
        }
        Ok(())
    }

    fn send(&mut self, clip: &Clip, options: SpeechOptions) -> Result<Vec<RawSegment>> {
        let Self { model, monitor, .. } = &*self;
        let call = || Ok(model.transcribe(&clip.samples, options));
        let answer = monitor.call_within(self.clip_limit, call)?;
        if monitor.has_crc_error() {
            return Err(Fault::Crc.into());
        }
        let failed_before = std::mem::replace(&mut self.failed_last, answer.is_err());
        let mut raw = answer.map_err(|error| {
            // An error from the device leaves the model usable, but a second in a row is suspect.
            let is_from_device =
                |status: Status| !status.is_disconnection() && status != Status::Timeout;
            if error.status().is_some_and(is_from_device) && !failed_before {
                error
            } else {
                self.monitor.fail(error)
            }
        })?;
        repair::drop_invented(clip, &mut raw);
        Ok(raw)
    }
}
