//! Sending only what the device does not hold.

use hailort_genai::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_tenth_turn_sends_at_most_an_eighth_of_a_replay() {
    for model in [QWEN2, QWEN, LLAMA] {
        let (sim, llm) = llm(
            model,
            says("That is a fair question, and the answer is yes."),
        );
        let mut chat = Chat::new().system("Be brief.");
        for turn in 1..10 {
            chat.push(Message::user(format!("Question {turn}: is it so?")));
            chat.push(ask(&llm, &chat));
        }
        chat.push(Message::user("Question 10: is it so?"));
        let usage = ask(&llm, &chat).usage;
        let reused = last_prompt(&sim);
        assert_eq!(
            (
                usage.prompt_tokens - usage.cached_tokens,
                count(&sim, "clear")
            ),
            (reused.tokens, 0)
        );

        assert_eq!(
            ask(&llm, Request::from(&chat).fresh()).usage.cached_tokens,
            0
        );
        let replayed = last_prompt(&sim);
        assert_eq!(reused.context, replayed.text);
        assert!(
            reused.tokens * 8 <= replayed.tokens,
            "{model}: {} of {}",
            reused.tokens,
            replayed.tokens
        );
    }
}

#[test]
fn a_reply_that_was_cut_oddly_is_reused_until_room_is_short() {
    let letters: Vec<_> = "Here is a reply that comes one letter at a time"
        .chars()
        .map(String::from)
        .collect();
    let (sim, llm) = llm(
        QWEN,
        json!({"context": 160, "replies": [{"tokens": letters}]}),
    );
    let mut chat = Chat::new();
    for _ in 0..3 {
        chat.push(Message::user("Go on"));
        let reply = ask(&llm, &chat);
        assert_eq!(reply.finish, Finish::End);
        chat.push(reply);
    }
    assert_eq!(events(&sim), "open load prompt prompt clear prompt");
}

#[derive(Debug, Clone)]
enum Step {
    Turn,
    Capped(usize),
    Cancelled,
    Stopped,
    Edit(usize),
    Undo,
    Aside,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        5 => Just(Step::Turn),
        1 => (1..6_usize).prop_map(Step::Capped),
        1 => Just(Step::Cancelled),
        1 => Just(Step::Stopped),
        1 => (0..20_usize).prop_map(Step::Edit),
        1 => Just(Step::Undo),
        1 => Just(Step::Aside),
    ]
}

fn scripted_reply() -> impl Strategy<Value = Value> {
    let tokens = json!([
        "Yes",
        " no",
        "1",
        "\n",
        " ",
        "<think>",
        "</think>",
        "<|im_start|>",
        "<|odd|>",
        "<|endoftext|>",
        "<",
        "é",
        [255]
    ]);
    let odd = prop::sample::select(tokens.as_array().unwrap().clone());
    let token = prop_oneof![3 => Just(json!("Word")), 1 => odd];
    prop::collection::vec(token, 0..6).prop_map(|tokens| json!({"tokens": tokens}))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_device_always_holds_what_a_replay_would_give_it(
        model in prop::sample::select(vec![QWEN2, QWEN, LLAMA, QWEN3, DEEPSEEK, QWEN2_VL]),
        steps in prop::collection::vec(step(), 1..14),
        replies in prop::collection::vec(scripted_reply(), 14),
    ) {
        let (sim, oracle) = (sim(json!({"replies": replies})), sim(json!({"replies": [{}]})));
        let [tested, replayer] = [&sim, &oracle].map(|sim| Switcher::new(&sim.open().unwrap()).unwrap());
        let mut chat = Chat::new().system("Be brief.");
        for (n, step) in steps.into_iter().enumerate() {
            match step {
                Step::Edit(at) if at < chat.messages.len() => chat.messages[at].content.push(Part::Text("!".into())),
                Step::Undo => chat.messages.truncate(chat.messages.len().saturating_sub(2).max(1)),
                Step::Aside => drop(tested.generate(model, "Something else").unwrap().reply()),
                _ => {}
            }
            chat.push(Message::user(format!("Turn {n}")));
            let request = match step {
                Step::Capped(cap) => Request::from(&chat).max_tokens(cap),
                Step::Stopped => Request::from(&chat).stop("rd"),
                _ => Request::from(&chat),
            };
            let mut generation = tested.generate(model, request).unwrap();
            if matches!(step, Step::Cancelled) {
                generation.next();
                generation.canceller().cancel();
            }
            let reply = generation.reply();

            replayer.generate(model, Request::from(&chat).fresh()).unwrap().reply().unwrap();
            prop_assert_eq!(last_prompt(&sim).context, last_prompt(&oracle).context);
            chat.push(reply.map_or_else(|error| Message::assistant(error.partial_text()), Message::from));
        }
    }
}
