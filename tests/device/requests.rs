//! Options, and the queue.

use std::time::Duration;

use hailort_genai::*;
use serde_json::json;

use crate::support::*;

#[test]
fn every_sampling_option_reaches_the_device_and_none_sticks() {
    let (sim, llm) = llm(QWEN, says("ok"));
    let sent = |request: Request| {
        ask(&llm, request);
        last_prompt(&sim).sampling
    };
    let defaults = sent("Hi".into());
    let all = Request::user("Hi")
        .temperature(1.5)
        .top_p(0.25)
        .top_k(7)
        .repetition_penalty(1.25);
    let s = sent(all.seed(42).max_tokens(9));
    assert_eq!(
        (s.temperature, s.top_p, s.top_k, s.frequency_penalty),
        (1.5, 0.25, 7, 1.25)
    );
    assert_eq!((s.seed, s.max_generated_tokens, s.do_sample), (42, 9, true));
    assert!(!sent(Request::user("Hi").temperature(0.0)).do_sample);
    assert!(!sent(Request::user("Hi").top_k(3).do_sample(false)).do_sample);
    assert_eq!(sent("Hi".into()), defaults);
}

#[test]
fn a_bad_option_is_refused_by_name_before_the_device_sees_it() {
    let (sim, llm) = llm(QWEN, json!({}));
    let mut called = Message::assistant("");
    called
        .tool_calls
        .push(ToolCall::new("1", "a\", \"b", json!({})));
    let hi = || Request::user("Hi");
    for (name, request) in [
        ("temperature", hi().temperature(f32::NAN)),
        ("temperature", hi().temperature(-0.1)),
        ("temperature", hi().temperature(f32::INFINITY)),
        ("top_p", hi().top_p(1.1)),
        ("top_p", hi().top_p(f32::NAN)),
        ("top_k", hi().top_k(0)),
        ("top_k", hi().top_k(u32::MAX)),
        ("repetition_penalty", hi().repetition_penalty(0.0)),
        ("max_tokens", hi().max_tokens(0)),
        ("seed", hi().seed(u32::MAX)),
        ("tool", called.into()),
        ("stop", hi().stop("")),
        ("tool", hi().tool(Tool::new("a\"b", "", json!({})))),
    ] {
        let error = llm.generate(request).unwrap_err();
        assert!(
            matches!(error, Error::InvalidOption { option, .. } if option == name),
            "{error}"
        );
    }
    for empty in [
        Request::from(Vec::new()),
        Request::raw(""),
        Request::raw("x").system("lost"),
    ] {
        assert!(matches!(
            llm.generate(empty),
            Err(Error::InvalidRequest { .. })
        ));
    }
    let device = sim.open().unwrap();
    assert_says(
        Llm::builder()
            .token_timeout(Duration::ZERO)
            .load(&device, QWEN)
            .unwrap_err(),
        &["token_timeout"],
    );
    assert_says(
        Llm::builder()
            .template("{% if")
            .load(&device, QWEN)
            .unwrap_err(),
        &["invalid template"],
    );
    assert_eq!(events(&sim), "open load");
}

#[test]
fn a_full_queue_is_a_typed_error_and_a_cancel_makes_room() {
    let sim = sim(json!({"replies": [long_reply(), {"text": "ok"}]}));
    let llm = Llm::builder()
        .queue_limit(2)
        .load(&sim.open().unwrap(), QWEN)
        .unwrap();
    let running = started(llm.generate("first"));
    let (second, third) = (
        llm.generate("second").unwrap(),
        llm.generate("third").unwrap(),
    );
    assert!(matches!(
        llm.generate("refused"),
        Err(Error::QueueFull { limit: 2, .. })
    ));
    drop(second);
    let fourth = llm.generate("fourth").unwrap();
    drop(running);
    assert!(third.reply().is_ok() && fourth.reply().unwrap().usage.queue_time > Duration::ZERO);
    let asked = |word| {
        sim.prompts()
            .iter()
            .position(|prompt| prompt.text.contains(word))
    };
    assert_eq!(
        ["first", "second", "third", "fourth"].map(asked),
        [Some(0), None, Some(1), Some(2)]
    );
}

#[test]
fn a_raw_request_and_another_template_get_round_a_broken_one() {
    let (sim, llm) = llm(QWEN, json!({"template": ""}));
    assert_says(try_ask(&llm, "Hi").unwrap_err(), &["template", "raw"]);
    ask(&llm, Request::raw("<|im_start|>{{ as is }}"));
    assert_eq!(last_prompt(&sim).text, "<|im_start|>{{ as is }}");
    drop(llm);

    let builder = Llm::builder().template("Q: {{ messages[-1].content }}\nA:");
    ask(&builder.load(&sim.open().unwrap(), QWEN).unwrap(), "Hi");
    assert_eq!(last_prompt(&sim).text, "Q: Hi\nA:");
}
