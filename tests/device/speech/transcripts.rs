//! Options, long audio and silence.

use std::time::Duration;

use hailort_genai::{Audio, Error, Segment, Speech2Text, SpeechRequest};
use serde_json::json;

use super::{WHISPER, audio, has_speech_options, whisper};
use crate::support::*;

fn segments(whisper: &Speech2Text, audio: Audio) -> Vec<Segment> {
    let segments = whisper.transcribe(audio).unwrap();
    segments.collect::<Result<_, _>>().unwrap()
}

fn tenths(time: Duration) -> u128 {
    (time.as_millis() + 50) / 100
}

#[test]
fn segments_are_timed_from_the_start_of_the_clip_and_stay_inside_it() {
    let (sim, whisper) = whisper(json!([
        {"text": "One."},
        {"segments": [[0.5, 1.0, "Two."], [1.0, 1.2, ""], [1.2, 2.7, "Three!?"]]},
        {"text": "Three!?"},
    ]));
    let segments = segments(&whisper, audio(&[1.0, 11.0, 2.0]));
    let found: Vec<_> = segments
        .iter()
        .map(|segment| (tenths(segment.start), tenths(segment.end), &*segment.text))
        .collect();
    assert_eq!(
        found,
        [(0, 14, "One."), (120, 125, "Two."), (127, 140, "Three!?")]
    );
    assert_eq!(sim.clips().len(), 3);
    assert_eq!(
        serde_json::to_value(&segments[1]).unwrap(),
        json!({"start": 12.0, "end": 12.5, "text": "Two."})
    );
}

#[test]
fn silence_gives_no_text_and_is_not_sent() {
    let (sim, whisper) = whisper(json!([]));
    let text = whisper.transcribe(audio(&[0.0, 12.0])).unwrap().text();
    assert_eq!(text.unwrap(), "");
    assert_eq!(sim.clips(), []);
}

#[test]
fn no_clip_fills_the_devices_window() {
    let (sim, whisper) = whisper(json!([]));
    let text = whisper.transcribe(audio(&[10.0])).unwrap().text().unwrap();
    assert!(!text.contains("Thank you"), "{text}");
    let lengths: Vec<_> = sim.clips().iter().map(|clip| clip.samples).collect();
    assert_eq!((lengths.len(), lengths.iter().sum()), (2, 160_000));
}

#[test]
fn a_clip_with_too_many_words_is_sent_again_in_halves() {
    let words = |range: std::ops::Range<u32>| {
        let words: Vec<_> = range.map(|n| format!("w{n}")).collect();
        words.join(" ")
    };
    let script = [0..40, 0..20, 20..40].map(|range| json!({"text": words(range)}));
    let (sim, whisper) = whisper(json!(script));
    let segments = segments(&whisper, audio(&[2.4, 0.2, 3.4]));
    assert_eq!(Segment::join(&segments), words(0..40));
    assert!((24..=26).contains(&tenths(segments[1].start)));
    let [whole, first, second] = &sim.clips()[..] else {
        panic!("{:?}", sim.clips());
    };
    assert_eq!(first.samples + second.samples, whole.samples);
}

#[test]
fn a_loop_gives_its_phrase_once_for_each_half_and_real_repeats_stay() {
    let (sim, whisper) = whisper(json!([
        {"text": "No, no, no, no."},
        {"text": "close the blinds", "then": "repeat"},
    ]));
    let text = || Segment::join(&segments(&whisper, audio(&[6.9])));
    assert_eq!(text(), "No, no, no, no.");
    assert_eq!(text(), "close the blinds close the blinds");
    assert_eq!(sim.clips().len(), 4);
}

#[test]
fn the_last_word_of_several_segments_is_not_lost() {
    let both = json!({"segments": [[0, 1, "Okay."], [1, 3, "set a timer for ten minutes"]]});
    let (sim, whisper) = whisper(json!([both, {"text": "Set a timer for ten minutes"}]));
    let text = Segment::join(&segments(&whisper, audio(&[3.0])));
    assert_eq!(text, "Okay. set a timer for ten minutes");
    let lengths: Vec<_> = sim.clips().iter().map(|clip| clip.samples).collect();
    assert_eq!(lengths, [48_000, 32_000]);
}

#[test]
fn text_after_the_end_of_the_speech_is_dropped_but_a_last_word_is_not() {
    // The speech ends at 3 s, and its clip at 3.4 s. The device loses each script's last token.
    for (start, end, ending, expected) in [
        (3.0, 3.5, "So sorry..", "Lock the door."),
        (2.7, 3.5, "Lock the door..", "Lock the door."),
        (2.7, 3.5, "Now..", "Lock the door. Now."),
        (2.9, 3.2, "All of it..", "Lock the door. All of it."),
    ] {
        let all = json!([[0, start, "Lock the door."], [start, end, ending]]);
        let (_sim, whisper) = whisper(json!([{"segments": all}, {"text": "?"}]));
        let text = Segment::join(&segments(&whisper, audio(&[3.0, 1.0])));
        assert_eq!(text, expected, "{ending}");
    }
}

#[test]
fn speech_that_goes_on_long_after_the_last_segment_is_sent_again() {
    let early = json!({"segments": [[0, 2, "Chapter six."]]});
    let (sim, whisper) = whisper(json!([early, {"text": "Of what took place."}, early]));
    let text = |seconds| Segment::join(&segments(&whisper, audio(&[seconds])));
    assert_eq!(text(5.5), "Chapter six. Of what took place.");
    assert_eq!(text(4.0), "Chapter six.");
    let lengths: Vec<_> = sim.clips().iter().map(|clip| clip.samples).collect();
    assert_eq!(lengths, [88_000, 56_000, 64_000]);
}

#[test]
fn skipped_speech_after_several_segments_is_written_once() {
    let early = json!({"segments": [[0, 1, "Okay."], [1, 2, "Chapter six."]]});
    let (sim, whisper) = whisper(json!([early, {"text": "Chapter six. Of what took place."}]));
    let text = Segment::join(&segments(&whisper, audio(&[5.5])));
    assert_eq!(text, "Okay. Chapter six. Of what took place.");
    let lengths: Vec<_> = sim.clips().iter().map(|clip| clip.samples).collect();
    assert_eq!(lengths, [88_000, 72_000]);
}

#[test]
fn running_out_of_tokens_is_noticed_when_the_speech_starts_late() {
    let words: Vec<_> = (0..40).map(|n| format!("w{n}")).collect();
    let (first, second) = (words[..20].join(" "), words[20..].join(" "));
    let all = json!({"segments": [[0.5, 6.0, words.join(" ")]]});
    let (_sim, whisper) = whisper(json!([all, {"text": first}, {"text": second}]));
    let text = Segment::join(&segments(&whisper, audio(&[6.0])));
    assert_eq!(text, words.join(" "));
}

#[test]
fn parts_of_characters_and_line_breaks_are_removed() {
    let (_sim, whisper) = whisper(json!([{"text": "开\u{FFFD}灯\n\nOK \u{FFFD}"}]));
    assert_eq!(segments(&whisper, audio(&[1.0]))[0].text, "开灯 OK");
}

#[test]
fn a_file_reaches_the_device_as_16_khz_mono_even_after_it_is_deleted() {
    let (sim, whisper) = whisper(json!([]));
    let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("audio/fixtures");
    for name in [
        "tone.flac",
        "tone.mp3",
        "tone.ogg",
        "tone.m4a",
        "opus.ogg",
        "piped.webm",
        "tone.aiff",
        "tone.caf",
        "second-track.mp4",
        "second-track.mkv",
    ] {
        let copy = tempfile::NamedTempFile::new().unwrap();
        std::fs::copy(fixtures.join(name), &copy).unwrap();
        let audio = Audio::open(&copy).unwrap();
        drop(copy);
        assert_eq!(segments(&whisper, audio).len(), 1, "{name}");
        // Each is 1.5 s of a tone with an amplitude of 0.125.
        let clip = sim.clips().pop().unwrap();
        assert!((24_000..26_000).contains(&clip.samples), "{name}: {clip:?}");
        assert!((0.08..0.095).contains(&clip.level), "{name}: {clip:?}");
    }
}

#[test]
fn options_reach_the_device_and_do_not_carry_over() {
    let (sim, whisper) = whisper(json!([]));
    let request = || SpeechRequest::new(audio(&[0.5]));
    let send = |request: SpeechRequest| {
        whisper.transcribe(request)?.text()?;
        Ok::<_, Error>(sim.clips().pop().unwrap())
    };
    let default = send(request()).unwrap();
    assert_eq!(
        default.language,
        if has_speech_options() { "" } else { "en" }
    );
    for tag in ["en-US", "EN"] {
        assert_eq!(send(request().language(tag)).unwrap().language, "en");
    }
    let translated = send(request().language("de").translate(true)).unwrap();
    assert_eq!((&*translated.language, translated.translate), ("de", true));

    let penalized = send(request().repetition_penalty(1.25));
    let detected = send(request().language("auto"));
    if has_speech_options() {
        assert_eq!(penalized.unwrap().repetition_penalty, 1.25);
        assert_eq!(detected.unwrap().language, "");
    } else {
        assert!(matches!(penalized, Err(Error::Unsupported { .. })));
        assert!(matches!(detected, Err(Error::Unsupported { .. })));
    }
    assert_eq!(send(request()).unwrap(), default);
}

#[test]
fn bad_options_are_refused_before_the_device_sees_anything() {
    let (sim, whisper) = whisper(json!([]));
    let request = || SpeechRequest::new(audio(&[0.5]));
    let error = whisper
        .transcribe(request().language("klingon"))
        .unwrap_err();
    assert_says(error, &["invalid language", "\"klingon\"", " de "]);
    for penalty in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        let error = whisper.transcribe(request().repetition_penalty(penalty));
        assert_says(error.unwrap_err(), &["invalid repetition_penalty"]);
    }
    assert_eq!(sim.clips(), []);
}

#[test]
fn the_wrong_kind_of_model_is_refused_before_its_upload() {
    let sim = sim(json!({}));
    let device = sim.open().unwrap();
    let path = device.models().find(QWEN).unwrap().path;
    for model in [QWEN.into(), path] {
        let error = Speech2Text::load(&device, model).unwrap_err();
        assert_says(error, &[QWEN, "not a speech model"]);
    }
    let error = hailort_genai::Llm::load(&device, WHISPER).unwrap_err();
    assert_says(error, &[WHISPER, "Speech2Text"]);
    assert_eq!(events(&sim), "open");
}

#[tokio::test]
async fn a_task_gets_the_same_segments() {
    use futures_util::StreamExt;

    let sim = sim(json!({"transcripts": [{"text": "One."}, {"text": "Two."}]}));
    let device = sim.open().unwrap();
    let load = async move { Speech2Text::load_async(&device, WHISPER).await };
    let whisper = tokio::spawn(load).await.unwrap().unwrap();
    let audio = audio(&[0.5, 2.0, 0.5]);

    let mut transcription = whisper.transcribe(&audio).unwrap();
    assert_eq!(
        transcription.next_async().await.unwrap().unwrap().text,
        "One."
    );
    let text = tokio::spawn(transcription.text_async()).await.unwrap();
    assert_eq!(text.unwrap(), "One. Two.");
    let stream = whisper.transcribe(&audio).unwrap().into_stream();
    let texts: Vec<_> = stream.map(|segment| segment.unwrap().text).collect().await;
    assert_eq!(texts, ["Two.", "Two."]);
    whisper.close_async().await.unwrap();
    assert_eq!(count(&sim, "unload"), 1);
}
