//! The flags of every program that transcribes files.

use hailort_genai::{Audio, Result, SpeechRequest};

/// How to transcribe, and how to print the result.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TranscriptFlags {
    /// The spoken language, such as en or de [default: detect it]
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// Translate the speech into English
    #[arg(long)]
    translate: bool,
    /// Print one line of JSON for each file, with its text and timed segments
    #[arg(long)]
    pub json: bool,
}

impl TranscriptFlags {
    /// The request for one clip.
    ///
    /// # Errors
    ///
    /// Those of [`SpeechRequest::validate`], so that a wrong language fails before a model loads.
    pub fn request(&self, audio: Audio) -> Result<SpeechRequest> {
        let mut request = SpeechRequest::new(audio).translate(self.translate);
        if let Some(language) = &self.language {
            request = request.language(language);
        }
        request.validate()?;
        Ok(request)
    }
}
