//! The calls of an LLM or a VLM, and of its generations.

use std::time::Duration;

use hailort_sim::wire::genai::{GenerateVlm, Params, ParamsMessage, action};
use hailort_sim::wire::{Release, status};

use super::{Closure, Shared, Span, run};
use crate::completion::Completion;
use crate::{RELEASE, check};

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_load(
    session: &Shared,
    path: Span<u8>,
    lora: Span<u8>,
    vision: bool,
    template: Closure<Span<u8>>,
    format: &mut [u32; 5],
) -> u32 {
    run(|| {
        let reply = session.0.load(path.path(), lora.text()?, vision)?;
        template.put(reply.template.as_bytes());
        let (shape, layout) = (
            reply.shape.unwrap_or_default(),
            reply.format.unwrap_or_default(),
        );
        *format = [
            shape.height,
            shape.width,
            shape.features,
            layout.element,
            layout.order,
        ];
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_query(
    session: &Shared,
    action: u32,
    inputs: Span<Span<u8>>,
    out: Closure<Span<u8>>,
) -> u32 {
    run(|| {
        session
            .0
            .query(action, &inputs.all())?
            .iter()
            .for_each(|output| out.put(output));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_sampling(session: &Shared, out: &mut Params) -> u32 {
    run(|| {
        let ParamsMessage { params, status } = session.0.call(action::DEFAULT_PARAMS, &())?;
        check(status)?;
        *out = params.unwrap_or_default();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_generator(session: &Shared, params: &Params) -> u32 {
    run(|| {
        if !(params.temperature > 0.0
            && (0.0..=1.0).contains(&params.top_p)
            && params.top_k > 0
            && params.frequency_penalty != 0.0
            && (params.max_tokens > 0 || *RELEASE > Release::V5_1_1))
        {
            return Err(status::INVALID_ARGUMENT);
        }
        session.0.command(
            action::CREATE_GENERATOR,
            &ParamsMessage {
                params: Some(params.clone()),
                status: 0,
            },
        )?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_generate(
    session: &Shared,
    prompt: Span<u8>,
    prefill_only: bool,
    out: &mut Option<Box<Completion>>,
) -> u32 {
    run(|| {
        *out = Some(
            Completion::start(session.0.clone(), prompt.text()?.into(), None, prefill_only)?.into(),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_generate_vlm(
    session: &Shared,
    prompt: Span<u8>,
    frames: Span<Span<u8>>,
    videos: Span<u32>,
    embeddings: bool,
    prefill_only: bool,
    out: &mut Option<Box<Completion>>,
) -> u32 {
    run(|| {
        let videos = videos.get().to_vec();
        let stills = frames.size as u32 - videos.iter().sum::<u32>();
        let (request, frames) = (
            GenerateVlm {
                frames: stills,
                videos,
                embeddings,
            },
            frames.all(),
        );
        let vision = Some((request, &frames[..]));
        *out = Some(
            Completion::start(
                session.0.clone(),
                prompt.text()?.into(),
                vision,
                prefill_only,
            )?
            .into(),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_read(
    completion: &Completion,
    timeout_ms: u64,
    out: Closure<Span<u8>>,
) -> u32 {
    run(|| {
        out.put(
            completion
                .read(Duration::from_millis(timeout_ms))?
                .as_bytes(),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_progress(completion: &Completion, out: &mut u32) -> u32 {
    *out = completion.progress();
    status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_abort(completion: &Completion) -> u32 {
    run(|| {
        completion.abort()?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hailort_standin_finish(completion: Option<Box<Completion>>) -> u32 {
    drop(completion);
    status::SUCCESS
}
