//! A stretch of speech and its text.

use std::time::Duration;

use serde::{Serialize, Serializer};

/// A stretch of speech, usually a sentence or a clause, and its text.
///
/// Times count from the start of the audio. They can include up to half a second of the pause on
/// each side. Segments come in order, and do not overlap. In JSON the times are seconds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Segment {
    /// When it starts.
    #[serde(serialize_with = "seconds")]
    pub start: Duration,
    /// When it ends.
    #[serde(serialize_with = "seconds")]
    pub end: Duration,
    /// What was said. It is never empty, and has no white space at either end.
    pub text: String,
}

impl Segment {
    /// The text of these segments, with a space between them except in Chinese and Japanese.
    pub fn join(segments: &[Self]) -> String {
        let mut text = String::new();
        for segment in segments {
            let unspaced = text.ends_with(is_unspaced) && segment.text.starts_with(is_unspaced);
            if !text.is_empty() && !unspaced {
                text.push(' ');
            }
            text += &segment.text;
        }
        text
    }
}

fn seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_millis() as f64 / 1000.0)
}

/// Whether this is a Chinese or Japanese character, or a punctuation mark of theirs.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{FF00}'..='\u{FF9F}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_scripts_that_use_spaces_are_joined_with_one() {
        let join = |texts: [&str; 2]| {
            Segment::join(&texts.map(|text| Segment {
                start: Duration::ZERO,
                end: Duration::ZERO,
                text: text.into(),
            }))
        };
        assert_eq!(join(["Hello.", "Who?"]), "Hello. Who?");
        assert_eq!(join(["你好。", "是谁"]), "你好。是谁");
        assert_eq!(join(["안녕", "누구"]), "안녕 누구");
    }
}
