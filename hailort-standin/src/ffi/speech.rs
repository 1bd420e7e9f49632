//! The calls of a Whisper model.

use hailort_sim::wire::speech::Options;

use super::{Closure, Shared, Span, run};
use crate::speech;

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_load_speech(
    session: &Shared,
    path: Span<u8>,
    group: Span<u8>,
    penalty: &mut f32,
) -> u32 {
    run(|| {
        *penalty = speech::load(&session.0, path.path(), group.text()?)?;
        Ok(())
    })
}

/// Each output is a segment: its start and its end as floats, and then its text.
#[unsafe(no_mangle)]
extern "C" fn hailort_standin_transcribe(
    session: &Shared,
    task: u32,
    language: Span<u8>,
    penalty: f32,
    audio: Span<u8>,
    out: Closure<Span<u8>>,
) -> u32 {
    run(|| {
        let options = Options {
            task,
            language: language.text()?.into(),
            penalty,
        };
        for segment in speech::transcribe(&session.0, options, audio.get())? {
            let [start, end] = [segment.start, segment.end].map(f32::to_ne_bytes);
            out.put(&[&start, &end, segment.text.as_bytes()].concat());
        }
        Ok(())
    })
}
