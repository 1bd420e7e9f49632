//! Speech2Text, and the quirks that the simulator copies from the device.

use std::path::Path;

use hailort_sim::Clip;

use super::*;

const BASE: &str = "Whisper-Base.hef";

/// A segment's start and end in hundredths of a second, and its text.
type Segment = (u32, u32, String);

struct Whisper {
    sim: Simulator,
    device: *mut hgenai_device,
    link: *mut hgenai_link,
    speech: *mut hgenai_speech,
}

impl Whisper {
    fn unloaded(script: &str) -> Self {
        let sim = simulator(script);
        let (device, mut link, speech) = (open(&sim), null_mut(), null_mut());
        assert_eq!(call!(hgenai_link_new(&mut link)), 0);
        Self {
            sim,
            device,
            link,
            speech,
        }
    }

    fn new(script: &str) -> Self {
        let mut whisper = Self::unloaded(script);
        assert_eq!(whisper.load(BASE), 0);
        whisper
    }

    fn load(&mut self, file: impl AsRef<Path>) -> hgenai_status {
        let hef = self.sim.models().join(file);
        let hef = hef.as_os_str().as_bytes().into();
        call!(hgenai_speech_load(
            self.device,
            self.link,
            hef,
            &mut self.speech
        ))
    }

    fn transcribe(
        &self,
        samples: &[f32],
        options: hgenai_speech_options,
    ) -> Result<Vec<Segment>, hgenai_status> {
        let (mut times, mut texts) = (Vec::new(), Vec::new());
        let (to_times, to_texts) = ((&mut times).into(), (&mut texts).into());
        let (data, count) = (samples.as_ptr(), samples.len());
        match call!(hgenai_speech_transcribe(
            self.speech,
            &options,
            data,
            count,
            to_times,
            to_texts
        )) {
            0 => assert_eq!((times.len(), times[0].len()), (1, texts.len() * 8)),
            status => return Err(status),
        }
        let time =
            |bytes: &[u8]| (f32::from_ne_bytes(bytes.try_into().unwrap()) * 100.0).round() as u32;
        let segment = |(times, text): (&[u8], _)| {
            (
                time(&times[..4]),
                time(&times[4..]),
                String::from_utf8(text).unwrap(),
            )
        };
        Ok(times[0].chunks(8).zip(texts).map(segment).collect())
    }

    /// Transcribes this many samples of a loud sound.
    fn hear(&self, samples: usize) -> Vec<Segment> {
        self.transcribe(&vec![0.5; samples], options("en", 0.0))
            .unwrap()
    }

    fn clips(&self) -> Vec<Clip> {
        let clip = |event| match event {
            TraceEvent::Transcribe(clip) => Some(clip),
            _ => None,
        };
        self.sim.trace().into_iter().filter_map(clip).collect()
    }

    /// Frees the device's handle first, which the shim must make harmless.
    fn release(self) -> Vec<&'static str> {
        call!(hgenai_device_close(self.device));
        call!(hgenai_speech_free(self.speech));
        call!(hgenai_link_free(self.link));
        events(&self.sim)
    }
}

fn options(language: &'static str, repetition_penalty: f32) -> hgenai_speech_options {
    hgenai_speech_options {
        language: language.into(),
        translate: false,
        repetition_penalty,
    }
}

fn segment(start: u32, end: u32, text: &str) -> Segment {
    (start, end, text.into())
}

#[test]
fn an_unscripted_model_says_what_it_received_and_the_release_is_in_order() {
    let whisper = Whisper::new("{}");
    let mut samples = [0.5, -0.5].repeat(20_000);
    samples[7] = f32::NAN;
    let translate = hgenai_speech_options {
        translate: true,
        ..options("haw", 0.0)
    };
    let text = " A simulated translation of 2.5 seconds of audio, language haw.";
    assert_eq!(
        whisper.transcribe(&samples, translate),
        Ok(vec![segment(0, 250, text)])
    );

    let clip = &whisper.clips()[0];
    assert_eq!(
        (clip.samples, clip.level, clip.peak, clip.not_finite),
        (40_000, 0.5, 0.5, 1)
    );
    assert_eq!(
        (&*clip.language, clip.translate, clip.repetition_penalty),
        ("haw", true, 1.0)
    );
    assert_eq!(
        whisper.release(),
        ["open", "load", "transcribe", "unload", "close"]
    );
}

#[test]
fn detection_and_the_penalty_need_5_2() {
    let whisper = Whisper::new("{}");
    let results = [options("", 0.0), options("en", 1.5)]
        .map(|options| whisper.transcribe(&[0.5; 1600], options).err());
    let sent = whisper
        .clips()
        .into_iter()
        .map(|clip| (clip.language, clip.repetition_penalty));
    let sent: Vec<_> = sent.collect();
    if release() == Release::V5_1_1 {
        assert_eq!((results, sent), ([Some(HGENAI_UNSUPPORTED); 2], vec![]));
    } else {
        assert_eq!(
            (results, sent),
            ([None; 2], vec![("".into(), 1.0), ("en".into(), 1.5)])
        );
    }
    assert!(whisper.transcribe(&[0.5; 1600], options("en", 1.0)).is_ok());
    whisper.release();
}

#[test]
fn a_refused_or_failed_clip_leaves_the_model_usable() {
    let whisper = Whisper::new(r#"{"transcripts": [{"then": {"status": 8}}, {"text": "Hi."}]}"#);
    let refused = Err(HGENAI_INVALID_ARGUMENT);
    assert_eq!(whisper.transcribe(&[], options("en", 0.0)), refused);
    for penalty in [-1.0, f32::NAN, f32::INFINITY] {
        assert_eq!(whisper.transcribe(&[0.5], options("en", penalty)), refused);
    }
    assert_eq!(whisper.clips(), []);
    for language in ["EN", "en-US", "auto"] {
        assert_eq!(whisper.transcribe(&[0.5], options(language, 0.0)), refused);
    }
    assert_eq!(
        whisper.transcribe(&[0.5], options("en", 0.0)),
        Err(HGENAI_INTERNAL_FAILURE)
    );
    assert_eq!(whisper.hear(16_000), [segment(0, 100, " Hi.")]);
    whisper.release();
}

#[test]
fn silence_and_the_frame_after_a_full_window_become_words() {
    let whisper = Whisper::new("{}");
    let silence = whisper.transcribe(&[0.0; 16_000], options("en", 0.0));
    assert_eq!(silence, Ok(vec![segment(0, 100, " Thank you.")]));
    assert_eq!(whisper.hear(159_999).len(), 1);
    assert_eq!(
        whisper.hear(160_000)[1..],
        [segment(1000, 1001, " Thank you.")]
    );
    whisper.release();
}

#[test]
fn a_window_of_several_segments_loses_its_last_token() {
    let whisper = Whisper::new(
        r#"{"transcripts": [{"segments": [[0.2, 1, "One."], [2, 3, "Two, three."]]}]}"#,
    );
    assert_eq!(
        whisper.hear(64_000),
        [segment(20, 200, " One."), segment(200, 300, " Two, three")]
    );
    whisper.release();
}

#[test]
fn the_next_window_starts_at_the_last_boundary_or_else_in_mid_speech() {
    let whisper = Whisper::new(
        r#"{"transcripts": [{"segments": [[0, 5, "One."], [8, 12, "a b c d"]]},
                            {"segments": [[8, 12, "a b c d"]]}]}"#,
    );
    assert_eq!(
        whisper.hear(200_000),
        [segment(0, 800, " One."), segment(800, 1200, " a b c d")]
    );
    assert_eq!(
        whisper.hear(200_000),
        [segment(0, 800, " a b"), segment(1000, 1200, " c d")]
    );
    whisper.release();
}

#[test]
fn speech_past_a_windows_tokens_is_skipped() {
    let whisper = Whisper::new(&format!(
        r#"{{"transcripts": [{{"text": "{}"}}, {{"text": "no", "then": "repeat"}}]}}"#,
        " go".repeat(40)
    ));
    assert_eq!(whisper.hear(80_000), [segment(0, 501, &" go".repeat(31))]);
    assert_eq!(whisper.hear(80_000), [segment(0, 501, &" no".repeat(31))]);
    whisper.release();
}

#[test]
fn a_failed_load_gives_its_cause_and_can_be_tried_again() {
    let mut whisper = Whisper::unloaded(r#"{"loads": [{"status": 3}, {}]}"#);
    let folder = whisper.sim.models().to_owned();
    let whole = std::fs::read(folder.join(BASE)).unwrap();
    std::fs::write(folder.join("cut.hef"), &whole[..whole.len() - 1]).unwrap();
    assert_eq!(whisper.load(BASE), HGENAI_OUT_OF_HOST_MEMORY);
    assert_eq!(whisper.load(format!("{LLM}.hef")), HGENAI_INVALID_ARGUMENT);
    assert_eq!(whisper.load("cut.hef"), HGENAI_INVALID_HEF);
    assert_eq!(whisper.load("missing.hef"), HGENAI_OPEN_FILE_FAILURE);
    if release() == Release::V5_1_1 {
        assert_eq!(whisper.load("Whisper-Small.hef"), HGENAI_INVALID_ARGUMENT);
    }
    assert_eq!(whisper.load(BASE), 0);
    assert_eq!(whisper.release(), ["open", "load", "unload", "close"]);
}

#[test]
fn it_tokenizes() {
    let whisper = Whisper::new("{}");
    let mut ids = Vec::new();
    assert_eq!(
        call!(hgenai_speech_tokenize(
            whisper.speech,
            "a b b".into(),
            (&mut ids).into()
        )),
        0
    );
    assert_eq!(ids, [[0_i32, 1, 1].map(i32::to_ne_bytes).concat()]);
    whisper.release();
}

#[test]
fn cutting_the_link_frees_the_caller_and_not_the_device() {
    let whisper = Whisper::new(r#"{"transcripts": [{"ms": 600000}]}"#);
    let (sim, link) = (&whisper.sim, whisper.link as usize);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            wait_for(sim, "transcribe");
            assert_eq!(call!(hgenai_link_cut(link as *const hgenai_link)), 0);
        });
        assert!(whisper.transcribe(&[0.5], options("en", 0.0)).is_err());
    });
    assert_eq!(whisper.release(), ["open", "load", "transcribe", "close"]);
}

#[test]
fn it_works_while_an_llm_generates() {
    let mut rig = Rig::new(LLM, r#"{"replies": [{"tokens": ["a"], "then": "stall"}]}"#);
    assert_eq!(rig.start("p", &[], 9), 0);
    assert_eq!(rig.read(10_000).as_deref(), Ok("a"));

    let (mut link, mut speech, mut times) = (null_mut(), null_mut(), Vec::new());
    let hef = rig.sim.models().join(BASE);
    assert_eq!(call!(hgenai_link_new(&mut link)), 0);
    assert_eq!(
        call!(hgenai_speech_load(
            rig.device,
            link,
            hef.as_os_str().as_bytes().into(),
            &mut speech
        )),
        0
    );
    // Each model has its own connection.
    assert_eq!(call!(hgenai_link_cut(rig.link)), 0);
    let (english, sample) = (options("en", 0.0), 0.0);
    let texts = items(|texts| {
        call!(hgenai_speech_transcribe(
            speech,
            &english,
            &sample,
            1,
            (&mut times).into(),
            texts
        ))
    });
    assert_eq!(texts, [" Thank you."]);
    call!(hgenai_speech_free(speech));
    call!(hgenai_link_free(link));
    assert!(rig.release().contains(&"unload"));
}
