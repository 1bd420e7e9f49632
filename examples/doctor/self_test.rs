//! Tries each thing that this crate assumes about a device.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hailort_genai::{
    Canceller, Chat, Finish, Llm, Message, ModelKind, Picture, PixelFormat, Reply, Request,
    VDevice, Vlm,
};

use crate::Report;
use crate::common::{DEFAULT_LLM, DEFAULT_VLM, Flags};

pub fn run(report: &mut Report, device: &VDevice, flags: &Flags, stop: &Canceller) {
    let load = || {
        flags
            .configure(Llm::builder())
            .canceller(stop)
            .load(device, pick(device, flags, ModelKind::Llm))
    };
    let label = flags.label();
    let mut check = |name: &str, outcome: Result<String>| {
        report.check(
            &format!("self-test, {name}"),
            outcome.map(|found| found + label),
        );
    };

    let llm = load();
    let loaded = llm
        .as_ref()
        .map(|llm| format!("{} in {:.1?}", llm.info().name, llm.info().load_time));
    check("load", loaded.map_err(|error| error.clone().into()));
    if let Ok(llm) = llm {
        let mut chat = Chat::new().system("Answer in one short sentence.");
        check(
            "reply",
            ask(&llm, &mut chat, "What is the capital of France?").map(|reply| summary(&reply)),
        );
        check("reused turn", reused_turn(&llm, &mut chat));
        check("cancel", cancel(&llm));
        let reloaded = llm.close().and_then(|()| load()).map_err(Into::into);
        check(
            "reload",
            reloaded
                .and_then(|llm| ask(&llm, &mut Chat::new(), "Say hello."))
                .map(|reply| summary(&reply)),
        );
    }

    let model = pick(device, flags, ModelKind::Vlm);
    match flags
        .configure(Vlm::builder())
        .canceller(stop)
        .load(device, model)
    {
        Err(hailort_genai::Error::ModelNotFound { .. }) => {
            report.skip("self-test, frame", "no VLM is installed")
        }
        vlm => check("frame", vlm.map_err(Into::into).and_then(|vlm| frame(&vlm))),
    }
}

/// The model of this kind that `--model` names, or the default, or another published one.
fn pick(device: &VDevice, flags: &Flags, kind: ModelKind) -> PathBuf {
    let is_vlm = |model: &PathBuf| {
        model
            .file_name()
            .is_some_and(|name| name.to_string_lossy().to_lowercase().contains("vl"))
    };
    let named = flags
        .model
        .iter()
        .find(|model| is_vlm(model) == (kind == ModelKind::Vlm))
        .cloned();
    let default = if kind == ModelKind::Vlm {
        DEFAULT_VLM
    } else {
        DEFAULT_LLM
    };
    let other = device
        .models()
        .list()
        .into_iter()
        .find(|model| model.kind == kind && model.name.contains("Instruct"));
    named
        .or(device
            .models()
            .find(default)
            .ok()
            .or(other)
            .map(|model| model.path))
        .unwrap_or(default.into())
}

fn ask(llm: &Llm, chat: &mut Chat, question: &str) -> Result<Reply> {
    chat.push(Message::user(question));
    let reply = llm
        .generate(Request::from(&*chat).temperature(0.0).max_tokens(400))?
        .reply()?;
    ensure!(
        reply.finish == Finish::End && !reply.text.is_empty(),
        "it ended as {}: {:?}",
        reply.finish,
        reply.text
    );
    chat.push(&reply);
    Ok(reply)
}

fn summary(Reply { text, usage, .. }: &Reply) -> String {
    format!(
        "{text:?}, first token in {:.2?}, {:.1} tokens/s",
        usage.first_token_time,
        usage.tokens_per_second()
    )
}

fn reused_turn(llm: &Llm, chat: &mut Chat) -> Result<String> {
    let reply = ask(llm, chat, "And of Italy?")?;
    let (cached, prompt) = (reply.usage.cached_tokens, reply.usage.prompt_tokens);
    let reasons = llm.info().template.contains("<think>");
    ensure!(
        cached > 0 || reasons,
        "the context was not reused; please report this"
    );
    Ok(format!(
        "{cached} of {prompt} tokens reused; {}",
        summary(&reply)
    ))
}

fn cancel(llm: &Llm) -> Result<String> {
    let mut generation = llm.generate("Count from 1 to 500.")?;
    generation.next().context("no event came")??;
    let cancelled = Instant::now();
    drop(generation);
    // This waits its turn, and so until the device has stopped.
    llm.count_tokens("Hello")?;
    let free = cancelled.elapsed();
    ask(llm, &mut Chat::new(), "Say hello.")?;
    Ok(format!(
        "the model was free after {free:.2?}, and answered again"
    ))
}

fn frame(vlm: &Vlm) -> Result<String> {
    let spec = vlm.frame_spec();
    let red = [255, 0, 0].repeat(spec.byte_len() / 3);
    let picture = Picture::from_raw(PixelFormat::Rgb, spec.width(), spec.height(), &red)?;
    let request = Request::user("What colour is this picture? Answer in one word.").image(picture);
    let reply = vlm
        .generate(request.temperature(0.0).max_tokens(64))?
        .reply()?;
    let is_red = reply.text.to_lowercase().contains("red") || reply.text.contains("(255, 0, 0)");
    ensure!(
        is_red,
        "a red frame was described as {:?}; please report this",
        reply.text
    );
    Ok(format!(
        "{} at {spec}: {}",
        vlm.info().name,
        summary(&reply)
    ))
}
