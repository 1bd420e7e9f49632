//! What a simulated Whisper is told to do.

use serde::Deserialize;

use crate::Then;

/// What a simulated Whisper hears in one clip. A string converts to a transcript of that text.
///
/// The words pass through the device's windows and its limit on tokens, so some can be lost as
/// they would be on a device. With no `text` and no `segments`, the model answers as it does with
/// no script.
///
/// ```
/// use hailort_sim::ScriptedTranscript;
///
/// let json = r#"{"segments": [[0.0, 1.5, "Hello."], [2.0, 3.0, "Who is there?"]], "ms": 20}"#;
/// let typed = ScriptedTranscript::segments([(0.0, 1.5, "Hello."), (2.0, 3.0, "Who is there?")]);
/// assert_eq!(serde_json::from_str::<ScriptedTranscript>(json)?, typed.ms(20));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ScriptedTranscript {
    /// Words that are spoken evenly from the clip's start to its end, as one segment.
    pub text: Option<String>,
    /// In place of `text`: the start, end and words of each segment, in order. Times are in seconds
    /// from the clip's start.
    pub segments: Vec<(f32, f32, String)>,
    /// The clip takes this long, whatever the pace.
    pub ms: Option<u64>,
    /// How the clip ends. [`Then::Repeat`] says the words again until a window's tokens run out,
    /// and [`Then::Crc`] does the same after a CRC notification. [`Then::Hang`] affects
    /// only this clip.
    pub then: Then,
}

impl ScriptedTranscript {
    /// A transcript of these segments, each with its start, end and words.
    pub fn segments(segments: impl IntoIterator<Item = (f32, f32, impl Into<String>)>) -> Self {
        let owned = segments
            .into_iter()
            .map(|(start, end, text)| (start, end, text.into()));
        Self {
            segments: owned.collect(),
            ..Self::default()
        }
    }

    /// Sets how the clip ends.
    #[must_use]
    pub fn then(self, then: Then) -> Self {
        Self { then, ..self }
    }

    /// Makes the clip take this long, so that a test can act in the middle of it.
    #[must_use]
    pub fn ms(self, ms: u64) -> Self {
        Self {
            ms: Some(ms),
            ..self
        }
    }
}

impl<Text: Into<String>> From<Text> for ScriptedTranscript {
    fn from(text: Text) -> Self {
        Self {
            text: Some(text.into()),
            ..Self::default()
        }
    }
}
