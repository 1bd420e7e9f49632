//! The speech model, which is loaded on first use and stays beside the language model.

use std::path::PathBuf;

use hailort_genai::{Recovery, Segment, Speech2Text, SpeechRequest, VDevice};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::error::{ApiError, Result};
use super::models::Model;
use super::stop::Stop;
use crate::Flags;

pub struct Speech {
    flags: Flags,
    /// A request holds the lock while it runs, so requests run in order. It is `None` once closed.
    state: Mutex<Option<State>>,
}

struct State {
    device: VDevice,
    loaded: Option<(PathBuf, Speech2Text)>,
}

impl Speech {
    pub fn new(device: VDevice, flags: Flags) -> Self {
        let state = State {
            device,
            loaded: None,
        };
        Self {
            flags,
            state: Mutex::new(Some(state)),
        }
    }

    /// Dropping the future cancels the request.
    pub async fn transcribe(
        &self,
        model: &Model,
        request: SpeechRequest,
        stop: &Stop,
    ) -> Result<Vec<Segment>> {
        let work = async {
            let mut state = self.state.lock().await;
            let state = state.as_mut().ok_or_else(ApiError::stopping)?;
            let outcome = state.transcribe(model, request, &self.flags).await;
            outcome.map_err(|error| {
                if error.recovery() == Recovery::Reload {
                    state.loaded = None;
                }
                ApiError::report(error, stop)
            })
        };
        tokio::select! {
            outcome = work => outcome,
            _ = stop.wait() => Err(ApiError::stopping()),
        }
    }

    /// Releases the speech model, and this handle to the device.
    pub async fn close(&self) -> hailort_genai::Result<()> {
        let Some(mut state) = self.state.lock().await.take() else {
            return Ok(());
        };
        let outcome = state.unload().await;
        // Dropping the last handle waits for the device to close.
        let _ = spawn_blocking(move || drop(state)).await;
        outcome
    }
}

impl State {
    async fn transcribe(
        &mut self,
        model: &Model,
        request: SpeechRequest,
        flags: &Flags,
    ) -> hailort_genai::Result<Vec<Segment>> {
        let whisper = match &self.loaded {
            Some((path, whisper)) if *path == model.path => whisper.clone(),
            _ => {
                self.unload().await?;
                let builder = flags.configure(Speech2Text::builder());
                let whisper = builder.load_async(&self.device, &model.path).await?;
                self.loaded = Some((model.path.clone(), whisper.clone()));
                whisper
            }
        };
        let mut transcription = whisper.transcribe(request)?;
        let mut segments = Vec::new();
        while let Some(segment) = transcription.next_async().await {
            segments.push(segment?);
        }
        Ok(segments)
    }

    async fn unload(&mut self) -> hailort_genai::Result<()> {
        match self.loaded.take() {
            Some((_, whisper)) => whisper.close_async().await,
            None => Ok(()),
        }
    }
}
