//! Repairing what the device gives for a clip: loops, invented or lost endings, and stray times and
//! bytes.

use std::time::Duration;

use crate::Segment;
use crate::audio::Clip;
use crate::native::speech::RawSegment;

/// A text that ends in this many rounds of one phrase, with no end in sight, is a loop. Equal
/// segments in a row are kept up to this number too.
const LOOP_ROUNDS: usize = 3;
/// The latest that a window's first timestamp can be, in seconds.
const MAX_FIRST_TIMESTAMP: f32 = 1.0;
/// Nobody says this many bytes of text in a second.
const MAX_BYTES_PER_SECOND: usize = 50;
/// Only the last word or two of a clip fit in this time.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// The least time in which a letter is said.
const TIME_PER_LETTER: Duration = Duration::from_millis(40);
/// Speech that goes on this long after the last segment was skipped. A segment's end can be 2 s early.
const MIN_SKIPPED: Duration = Duration::from_millis(2500);
/// The rest of a clip starts at least this far on, which limits how often it can be sent.
const MIN_ADVANCE: Duration = Duration::from_millis(200);
/// Two texts have the same ending if this many of their last letters match.
const MIN_OVERLAP: usize = 3;

/// Whether the device stopped decoding before the speech ended, which it does not report.
///
/// It then has no closing timestamp. For the end it gives the opening one, if that is not zero, and
/// otherwise the end of its spectrogram, which is 10 ms after the last sample. A timestamp is never
/// there: timestamps and clips both come in steps of 20 ms.
pub(super) fn ran_out_of_tokens(clip: &Clip, raw: &[RawSegment]) -> bool {
    let spectrogram_end = clip.padded_duration().as_secs_f32() + 0.01;
    raw.last().is_some_and(|last| {
        let ends_at_opening = last.end - last.start < MAX_FIRST_TIMESTAMP + 0.01
            && last.text.len() > MAX_BYTES_PER_SECOND;
        ends_at_opening || (last.end - spectrogram_end).abs() < 0.004
    })
}

/// Drops the last segments if no speech was left for them.
///
/// When Whisper opens a segment at the very end of a clip, the device goes on decoding in its own
/// padding. That gives "I'm sorry", or the last phrase again, with an end beyond the clip's.
pub(super) fn drop_invented(clip: &Clip, raw: &mut Vec<RawSegment>) {
    let is_invented = |segment: &RawSegment| {
        let time_to_say = TIME_PER_LETTER * letters(&segment.text).len() as u32;
        clip.start + offset(segment.end) > clip.end
            && clip.speech_after(offset(segment.start)) <= time_to_say.min(LAST_WORDS)
    };
    let invented = raw.iter().skip(1).rev().take_while(|it| is_invented(it));
    raw.truncate(raw.len() - invented.count());
}

/// The rest of a clip, if Whisper ended its text long before the speech ended. The last of several
/// segments has lost a token, so it is taken out, and the rest starts where it did.
pub(super) fn take_skipped(clip: &Clip, raw: &mut Vec<RawSegment>) -> Option<Clip> {
    let mut from = raw.last()?.end;
    if clip.speech_after(offset(from)) < MIN_SKIPPED {
        return None;
    }
    if raw.len() > 1 {
        from = raw.pop()?.start;
    }
    clip.tail(offset(from).max(MIN_ADVANCE))
}

/// Cuts a loop at the end of an unfinished text down to its first round, and tells whether there
/// was one.
pub(super) fn cut_loop(text: &mut String) -> bool {
    let chars: Vec<char> = clean(text).chars().collect();
    let loops = (1..=chars.len() / LOOP_ROUNDS).filter_map(|period| {
        let pairs = chars.iter().rev().zip(chars.iter().rev().skip(period));
        let repeated = pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        // A shorter run is more likely a number or a laugh that happens to come last.
        let is_loop = repeated + 1 >= (LOOP_ROUNDS - 1) * period && repeated >= chars.len() / 4;
        is_loop.then_some(chars.len() - repeated)
    });
    let Some(mut len) = loops.min() else {
        return false;
    };
    // A round can seem to start inside a word, if the word before the loop ends as the phrase does.
    let rest_of_word = chars[len..].iter().position(|&c| c == ' ');
    if chars[len - 1] != ' ' {
        len += rest_of_word.unwrap_or(0);
    }
    *text = chars[..len].iter().collect();
    true
}

/// Adds the lost end of a text, from a second transcript of the same sound. The first is otherwise
/// kept, since it had more context.
pub(super) fn complete(text: &str, again: &str) -> String {
    let text = clean(text);
    let (old, new) = (letters(&text), letters(again));
    let same = |(a, b): &(&(usize, char), &(usize, char))| a.1 == b.1;
    let overlap_at = |end: &usize| {
        let pairs = old.iter().rev().zip(new[..*end].iter().rev());
        pairs.take_while(same).count()
    };
    let best = (1..=new.len()).max_by_key(overlap_at);
    if let Some(end) = best.filter(|end| overlap_at(end) >= old.len().clamp(1, MIN_OVERLAP)) {
        let (kept, added) = (old[old.len() - 1].0, &again[new[end - 1].0..]);
        if added.len() > text.len() - kept {
            return format!("{}{added}", &text[..kept]);
        }
        return text;
    }
    // The last word was heard in another way, such as "10" for "ten", or the only one was lost.
    let common_start = old.iter().zip(&new).take_while(same).count();
    if new.len() > old.len() && 2 * common_start >= old.len() {
        return again.into();
    }
    text
}

/// Each letter and digit in lower case, with the position after it.
fn letters(text: &str) -> Vec<(usize, char)> {
    let letters = text.char_indices().filter(|(_, c)| c.is_alphanumeric());
    let lower = |c: char| c.to_lowercase().next().unwrap_or(c);
    letters
        .map(|(at, c)| (at + c.len_utf8(), lower(c)))
        .collect()
}

/// The text on one line, without the marks that stand for parts of characters.
fn clean(text: &str) -> String {
    let text = text.replace(char::REPLACEMENT_CHARACTER, "");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// One of the device's times, from the start of its clip.
pub(super) fn offset(seconds: f32) -> Duration {
    Duration::from_millis((seconds * 1000.0).round() as u64)
}

/// The segments that have text, timed from the recording's start. The device's times can lie
/// outside the clip, so they are held within it, and in order.
pub(super) fn segments(clip: &Clip, raw: Vec<RawSegment>) -> Vec<Segment> {
    let mut latest = clip.start;
    let mut in_recording = |seconds: f32| {
        latest = (clip.start + offset(seconds)).clamp(latest, clip.end.max(latest));
        latest
    };
    let mut segments: Vec<Segment> = Vec::new();
    for raw in raw {
        let text = clean(&raw.text);
        let earlier_rounds = segments
            .iter()
            .rev()
            .take_while(|earlier| earlier.text == text);
        if !text.is_empty() && earlier_rounds.count() < LOOP_ROUNDS {
            let (start, end) = (in_recording(raw.start), in_recording(raw.end));
            segments.push(Segment { start, end, text });
        }
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_cut_to_one_round() {
        for (start, round, end, expected) in [
            ("", " close the blinds", " close the", "close the blinds"),
            (" Please", " stop it.", " st", "Please stop it."),
            (
                " It finds",
                " close the blinds",
                "",
                "It finds close the blinds",
            ),
            (" No,", " no,", " no", "No,"),
            ("", "关灯", "\u{FFFD}", "关灯"),
        ] {
            let mut text = format!("{start}{}{end}", round.repeat(8));
            assert!(cut_loop(&mut text), "{text}");
            assert_eq!(text.trim(), expected);
        }
    }

    #[test]
    fn fast_speech_is_no_loop() {
        for text in [
            "and when they had counted it all again the sum came to 1000",
            "no, no, no, I said that we would never go there on a",
            "",
        ] {
            assert!(!cut_loop(&mut text.to_owned()), "{text}");
        }
    }

    #[test]
    fn only_the_lost_end_is_taken_from_a_second_transcript() {
        for (text, again, expected) in [
            (
                " set it for ten",
                "Said it for ten minutes.",
                "set it for ten minutes.",
            ),
            (
                "set it for 10",
                "Set it for ten minutes.",
                "Set it for ten minutes.",
            ),
            ("in Westmin", "In Westminster", "in Westminster"),
            ("Who is there", "who is there?", "Who is there?"),
            ("Really?", "Really", "Really?"),
            ("请打开客厅的\u{FFFD}", "打开客厅的灯", "请打开客厅的灯"),
            ("", "Yes", "Yes"),
            ("lock the door", "Thank you for watching.", "lock the door"),
            ("lock the door", "", "lock the door"),
        ] {
            assert_eq!(complete(text, again), expected);
        }
    }
}
