//! Each architecture's arithmetic, on tiny models.

use std::path::Path;

use hailort_genai::Request;
use hailort_sim::engine::Input;

use crate::support::{ask, assert_close, greedy, inputs, llm, numbers, reference, text_model};
use crate::tiny::{LLAMA, QWEN2, QWEN3, Tiny};

const ALL: [Tiny; 3] = [LLAMA, QWEN2, QWEN3];
const TOLERANCE: f32 = 1e-3;

#[test]
fn logits_equal_those_of_transformers() {
    // The folders are kept, because `reference.py` reads them.
    let folder = |tiny: &Tiny| Path::new(env!("CARGO_TARGET_TMPDIR")).join(tiny.name);
    ALL.iter().for_each(|tiny| tiny.write(&folder(tiny)));
    for tiny in ALL {
        let expected = &reference("tiny")[tiny.name];
        let mut network = text_model(folder(&tiny)).load().unwrap();
        let context = inputs(&*network, expected["prompt"].as_str().unwrap());
        let logits = network.logits(&context).unwrap();
        assert_close(&logits[..8], &numbers(&expected["logits"]), TOLERANCE);
    }
}

#[test]
fn a_prompt_in_pieces_gives_the_same_logits_as_at_once() {
    for tiny in ALL {
        let folder = tiny.folder();
        let model = text_model(folder.path());
        let (mut whole, mut pieces) = (model.load().unwrap(), model.load().unwrap());
        let context = inputs(&*whole, &"The quick brown fox. ".repeat(30));
        for end in [1, 2, 5, 96, 97, 255, 257, 600, context.len() - 1] {
            pieces.logits(&context[..end]).unwrap();
        }
        let expected = whole.logits(&context).unwrap();
        assert_close(&pieces.logits(&context).unwrap(), &expected, TOLERANCE);
    }
}

#[test]
fn earlier_contexts_leave_no_trace() {
    let folder = QWEN3.folder();
    let model = text_model(folder.path());
    let (mut used, mut random) = (model.load().unwrap(), fastrand::Rng::with_seed(7));
    let mut contexts = vec![vec![Input::Token(0)]];
    for _ in 0..60 {
        let mut context = random.choice(&contexts).unwrap().clone();
        context.truncate(random.usize(1..=2 * context.len()));
        context.extend((0..random.usize(0..80)).map(|_| Input::Token(random.u32(0..256))));
        let expected = model.load().unwrap().logits(&context).unwrap();
        assert_close(&used.logits(&context).unwrap(), &expected, TOLERANCE);
        contexts.push(context);
    }
}

#[test]
fn each_answers_through_the_device_with_its_own_template() {
    for tiny in ALL {
        let folder = tiny.folder();
        let (sim, llm) = llm(folder.path());
        let reply = ask(&llm, greedy(Request::user("Hi é"), 6));
        let prompt = "<|im_start|>user\nHi é<|im_end|>\n<|im_start|>assistant\n";
        assert_eq!(sim.prompts()[0].text, prompt);
        assert_eq!(reply.usage.prompt_tokens, 24, "{}", tiny.name);
        assert_eq!(reply.usage.generated_tokens, 6, "{}", tiny.name);
    }
}
