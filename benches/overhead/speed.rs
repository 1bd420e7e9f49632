//! Time: the two contenders take turns, and the median round is shown.

use std::thread::sleep;
use std::time::{Duration, Instant};

use hailort_genai::{Event, Llm, Request, Tool};
use serde_json::{Value, json};

use crate::{Pair, median, simulator, verdict};

const PROMPT: &str = "Tell me a story";
/// Qwen2.5's published time for a token.
const TOKEN_MS: u64 = 136;

/// Words that never fall into a loop.
fn words(count: usize) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count)
        .map(|_| {
            [' ', rng.lowercase(), rng.lowercase(), rng.lowercase()]
                .iter()
                .collect()
        })
        .collect()
}

/// Tokens a second, from the first that the caller sees to the `count`th.
fn rate(tokens: impl Iterator, count: usize) -> f64 {
    let times: Vec<_> = tokens.map(|_| Instant::now()).collect();
    (count - 1) as f64 / (times[count - 1] - times[0]).as_secs_f64()
}

fn compare(script: Value, count: usize, rounds: usize, target: f64) {
    let mut pair = Pair::new(script);
    let round = |_| {
        let events = pair.llm.generate(PROMPT).unwrap().map(Result::unwrap);
        let ours = rate(
            events.filter(|event| matches!(event, Event::Text(_))),
            count,
        );
        (ours, rate(pair.bare.start(PROMPT, 2000), count))
    };
    let (ours, bare): (Vec<_>, Vec<_>) = (0..rounds).map(round).unzip();
    let share = 100.0
        * median(
            ours.iter()
                .zip(&bare)
                .map(|(ours, bare)| ours / bare)
                .collect(),
        );
    let (ours, bare, verdict) = (median(ours), median(bare), verdict(share >= target));
    println!(
        "{ours:.3} tokens/s against {bare:.3} bare, {share:.2}% (target {target}%: {verdict})"
    );
}

pub fn paced() {
    compare(
        json!({"pace": "device", "loads": [{"ms": 0}], "replies": [{"tokens": words(60)}]}),
        60,
        3,
        99.9,
    );
}

pub fn instant() {
    compare(
        json!({"replies": [{"tokens": words(1500)}]}),
        1500,
        61,
        80.0,
    );
}

/// From a cancel, at some moment within a token, to the next reply's first token, which the device
/// is told to give at once.
pub fn cancel() {
    let mut pair = Pair::new(
        json!({"replies": [{"tokens": words(99), "first_token_ms": 0, "token_ms": TOKEN_MS}]}),
    );
    let phases = || (0..16).map(|n| Duration::from_millis(n * TOKEN_MS / 16 + 4));
    let mean = |times: Vec<Duration>| {
        times.iter().sum::<Duration>().as_secs_f64() * 1000.0 / times.len() as f64
    };

    let mut generation = pair.llm.generate(PROMPT).unwrap();
    generation.next();
    let ours = phases().map(|phase| {
        sleep(phase);
        let cancelled = Instant::now();
        generation.canceller().cancel();
        generation = pair.llm.generate(PROMPT).unwrap();
        generation.next().unwrap().unwrap();
        cancelled.elapsed()
    });
    let ours = mean(ours.collect());

    let bare = phases().map(|phase| {
        let mut completion = pair.bare.start(PROMPT, 2000);
        completion.next();
        sleep(phase);
        let cancelled = Instant::now();
        drop(completion);
        let mut next = pair.bare.start(PROMPT, 2000);
        next.next();
        cancelled.elapsed()
    });
    let bare = mean(bare.collect());
    let verdict = verdict(ours - bare < TOKEN_MS as f64);
    println!(
        "{ours:.0} ms against {bare:.0} bare, on average (target under {TOKEN_MS} ms more: {verdict})"
    );
}

/// The time for a reply that fills the context, and for one ten times as long. Word by word, the
/// wire takes most of it; sent in a few large tokens, the stages do.
pub fn stages() {
    println!("ms for a reply of 2,048 words, and of 20,480");
    let call = [
        "<tool_call>{\"name\": \"f\", \"arguments\": {\"s\": \"",
        "\"}}</tool_call>",
    ];
    for (kind, [start, end], filler) in [
        ("prose", ["So", "."], ""),
        ("reasoning", ["<think>", "</think>"], ""),
        ("one tool call", call, ""),
        ("near markers", ["So", "."], " <|im_ <tool_c EN"),
    ] {
        let time = |count: usize, tokens: usize| {
            let words: Vec<_> = words(count).into_iter().map(|word| word + filler).collect();
            let body = words.chunks(count / tokens).map(<[String]>::concat);
            decode_ms(
                [start.into()]
                    .into_iter()
                    .chain(body)
                    .chain([end.into()])
                    .collect(),
            )
        };
        let [short, long] = [2048, 20_480].map(|count| time(count, count));
        print!("    {kind}: {short:.0} and {long:.0} word by word, ");
        let [short, long] = [2048, 20_480].map(|count| time(count, 8));
        println!("{short:.1} and {long:.1} in 8 tokens");
    }
}

fn decode_ms(tokens: Vec<String>) -> f64 {
    let sim = simulator(&json!({"context": 30_000, "replies": [{"tokens": tokens}]}));
    let llm = Llm::load(&sim.open().unwrap(), "qwen3:1.7b").unwrap();
    let request = Request::user(PROMPT)
        .stop("END")
        .tool(Tool::new("f", "", json!({})));
    let round = |_| {
        let usage = llm.generate(&request).unwrap().reply().unwrap().usage;
        assert!(
            usage.generated_tokens > tokens.len(),
            "a stage ended the reply early"
        );
        usage.decode_time.as_secs_f64() * 1000.0
    };
    median((0..3).map(round).collect())
}
