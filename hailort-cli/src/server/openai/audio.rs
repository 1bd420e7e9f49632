//! `POST /v1/audio/transcriptions` and `POST /v1/audio/translations`.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, Multipart, Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hailort_genai::{Audio, Segment, SpeechRequest};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::server::error::{ApiError, Result, excerpt};
use crate::server::log::LogLine;
use crate::server::{App, body};

/// The fields of a request that are used. `prompt` and `temperature` are ignored, because they are
/// only hints, and the device has neither.
#[derive(Default)]
struct Fields {
    file: Option<Vec<u8>>,
    model: String,
    language: String,
    format: Format,
}

#[derive(Default, Clone, Copy)]
enum Format {
    #[default]
    Json,
    VerboseJson,
    Text,
    Srt,
    Vtt,
}

pub async fn transcribe(
    State(app): State<Arc<App>>,
    Extension(log): Extension<LogLine>,
    request: Request,
) -> Result<Response> {
    respond(app, log, request, false).await
}

pub async fn translate(
    State(app): State<Arc<App>>,
    Extension(log): Extension<LogLine>,
    request: Request,
) -> Result<Response> {
    respond(app, log, request, true).await
}

async fn respond(
    app: Arc<App>,
    log: LogLine,
    request: Request,
    translate: bool,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    let (bytes, ticket) = body::read_queued(body, &app.queue).await?;
    let fields = Fields::read(Request::from_parts(head, bytes.into())).await?;
    let Fields {
        file,
        model,
        language,
        format,
    } = fields;
    let file = file.ok_or_else(|| ApiError::invalid("file", "it is missing"))?;

    // The whole file is decoded to check it. The ticket goes along, because that work and its
    // memory remain even if the client leaves.
    let shared = app.clone();
    let prepare = move || {
        let model = shared.models.find_speech(&model)?;
        let audio = Audio::from_bytes(file).map_err(|error| ApiError::invalid("file", error))?;
        Ok::<_, ApiError>((model, audio, ticket))
    };
    let (model, audio, _ticket) = spawn_blocking(prepare).await??;
    let duration = audio.duration();
    log.add("model", &model.name);
    log.add(
        "audio_seconds",
        format_args!("{:.1}", duration.as_secs_f32()),
    );

    let request = SpeechRequest::new(audio)
        .language(language.as_str())
        .translate(translate);
    // A wrong language is refused before a load is spent on it.
    request
        .validate()
        .map_err(|error| ApiError::report(error, &app.stop))?;
    let segments = app.speech.transcribe(&model, request, &app.stop).await?;
    let text = Segment::join(&segments);
    Ok(match format {
        Format::Json => Json(json!({"text": text})).into_response(),
        Format::VerboseJson => Json(json!({
            "task": if translate { "translate" } else { "transcribe" },
            // The device does not say which language it detected.
            "language": language,
            "duration": duration.as_secs_f64(),
            "text": text,
            "segments": Vec::from_iter(segments.iter().enumerate().map(segment_json)),
        }))
        .into_response(),
        Format::Text => format!("{text}\n").into_response(),
        Format::Srt => cues(&segments, ',').into_response(),
        Format::Vtt => format!("WEBVTT\n\n{}", cues(&segments, '.')).into_response(),
    })
}

impl Fields {
    async fn read(request: Request) -> Result<Self> {
        let mut parts = Multipart::from_request(request, &()).await.map_err(|_| {
            let message = "the body must be multipart/form-data, with the audio in `file`";
            ApiError::new(400, "invalid_body", message)
        })?;
        let mut fields = Self::default();
        while let Some(part) = parts.next_field().await.map_err(broken_form)? {
            let name = part.name().unwrap_or_default().to_owned();
            if name == "file" {
                if fields.file.is_some() {
                    return Err(ApiError::invalid("file", "send one file in each request"));
                }
                fields.file = Some(part.bytes().await.map_err(broken_form)?.into());
            } else {
                fields.set(&name, part.text().await.map_err(broken_form)?)?;
            }
            // A body may have a great many parts, and other requests share this thread.
            tokio::task::yield_now().await;
        }
        Ok(fields)
    }

    fn set(&mut self, name: &str, value: String) -> Result<()> {
        match name {
            "model" => self.model = value,
            "language" => self.language = value,
            "response_format" => self.format = Format::named(&value)?,
            "stream" if value.eq_ignore_ascii_case("true") => {
                return Err(ApiError::unsupported(
                    name,
                    "a transcript is sent whole. Leave it out",
                ));
            }
            "timestamp_granularities[]" if value != "segment" => {
                let reason = "the device gives the times of segments only";
                return Err(ApiError::unsupported("timestamp_granularities", reason));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Format {
    fn named(name: &str) -> Result<Self> {
        match name {
            "json" => Ok(Self::Json),
            "verbose_json" => Ok(Self::VerboseJson),
            "text" => Ok(Self::Text),
            "srt" => Ok(Self::Srt),
            "vtt" => Ok(Self::Vtt),
            _ => {
                let reason = format!(
                    "it must be json, verbose_json, text, srt or vtt, but it is {:?}",
                    excerpt(name)
                );
                Err(ApiError::invalid("response_format", reason))
            }
        }
    }
}

fn broken_form(error: MultipartError) -> ApiError {
    let message = format!(
        "the body is not valid multipart/form-data: {}",
        error.body_text()
    );
    ApiError::new(400, "invalid_body", message)
}

fn segment_json((id, segment): (usize, &Segment)) -> Value {
    let (start, end) = (segment.start.as_secs_f64(), segment.end.as_secs_f64());
    json!({"id": id, "start": start, "end": end, "text": segment.text})
}

/// Numbered subtitles. SubRip and WebVTT differ in the mark before the milliseconds.
fn cues(segments: &[Segment], decimal_mark: char) -> String {
    let clock = |time: Duration| {
        let (seconds, millis) = (time.as_secs(), time.subsec_millis());
        let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        format!("{hours:02}:{minutes:02}:{seconds:02}{decimal_mark}{millis:03}")
    };
    let mut cues = String::new();
    for (number, segment) in (1..).zip(segments) {
        let (start, end) = (clock(segment.start), clock(segment.end));
        cues += &format!("{number}\n{start} --> {end}\n{}\n\n", segment.text);
    }
    cues
}
