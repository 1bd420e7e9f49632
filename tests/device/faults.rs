//! A device that fails.

use std::time::Duration;

use hailort_genai::sim::Notification;
use hailort_genai::*;
use serde_json::{Value, json};

use crate::support::*;

fn fault_of(result: Result<Reply>) -> (Fault, String) {
    match result {
        Err(Error::Fault { fault, partial, .. }) => (fault, partial),
        other => panic!("{other:?}"),
    }
}

/// Gives the fault, and how many loads there had been once the next request had worked.
fn survive(model: &str, faulty: Value, partial: &str) -> (Fault, usize) {
    let sim = sim(json!({"replies": [faulty, {"text": "Fine"}]}));
    let builder = Switcher::builder().token_timeout(Duration::from_secs(2));
    let switcher = builder.build(&sim.open().unwrap()).unwrap();
    let result = switcher.generate(model, "Hi").unwrap().reply();
    assert_eq!(result.as_ref().unwrap_err().recovery(), Recovery::Retry);
    let (fault, text) = fault_of(result);
    assert_eq!(text, partial);

    assert_eq!(
        switcher
            .generate(model, "Again")
            .unwrap()
            .reply()
            .unwrap()
            .text,
        "Fine"
    );
    assert_eq!(last_prompt(&sim).context, last_prompt(&sim).text);
    drop(switcher);
    assert!(
        events(&sim).ends_with("prompt unload close"),
        "{}",
        events(&sim)
    );
    (fault, count(&sim, "load"))
}

#[test]
fn a_crc_error_ends_the_reply_before_the_garbage() {
    for model in [QWEN, QWEN2_VL] {
        assert_eq!(
            survive(
                model,
                json!({"tokens": ["It", " is", " the"], "then": "crc"}),
                "It is the"
            ),
            (Fault::Crc, 2)
        );
    }
}

#[test]
fn a_crc_error_outranks_a_finish() {
    let (_, llm) = llm(
        QWEN,
        json!({"replies": [{"notify": "crc", "first_token_ms": 300}]}),
    );
    assert_eq!(fault_of(try_ask(&llm, "Hi")).0, Fault::Crc);
}

#[test]
fn a_stall_is_given_up_with_the_text_that_was_held_back() {
    let (fault, loads) = survive(
        QWEN,
        json!({"tokens": ["a", " <|im_"], "then": "stall"}),
        "a <|im_",
    );
    assert!(matches!((fault, loads), (Fault::Stalled { .. }, 2)));
}

/// libhailort reports these at once if no token is queued, and otherwise only times out.
#[test]
fn a_lost_connection_and_a_device_error_are_told_apart() {
    let many: Vec<_> = (0..300).map(|n| format!("{n} ")).collect();
    for (tokens, pause) in [(&many[..0], 0), (&many[..2], 50), (&many[..], 0)] {
        let reply = |then| json!({"tokens": tokens, "token_ms": pause, "then": then});
        assert_eq!(
            survive(QWEN, reply(json!("disconnect")), &tokens.concat()),
            (Fault::ConnectionLost, 2)
        );
        assert_eq!(
            survive(QWEN, reply(json!({"status": 8})), &tokens.concat()),
            (Fault::Device, 1)
        );
    }
}

#[test]
fn a_vlm_is_reloaded_after_a_device_error_and_an_llm_after_two() {
    assert_eq!(
        survive(QWEN2_VL, json!({"then": {"status": 6}}), ""),
        (Fault::Device, 2)
    );

    let failing = json!({"then": {"status": 8}});
    let (sim, llm) = llm(QWEN, json!({"replies": [failing, failing, {}]}));
    assert_eq!(
        [(); 3].map(|()| try_ask(&llm, "Hi").is_ok()),
        [false, false, true]
    );
    assert_eq!(count(&sim, "load"), 2);
}

#[test]
fn a_reload_that_fails_is_worth_another_try() {
    let script = json!({"replies": [{"then": "disconnect"}, {}], "loads": [{}, {"status": 6}, {}]});
    let (_, llm) = llm(QWEN, script);
    let outcomes = [(); 3].map(|()| try_ask(&llm, "Hi").err().map(|error| error.recovery()));
    assert_eq!(
        outcomes,
        [Some(Recovery::Retry), Some(Recovery::Retry), None]
    );
}

#[test]
fn a_crc_error_between_requests_costs_a_reload_and_no_reply() {
    let (sim, llm) = llm(QWEN, says("Fine"));
    let device = sim.open().unwrap();
    sim.notify(Notification::Crc);
    eventually(|| device.health().unwrap().crc_errors == 1);
    assert_eq!(ask(&llm, "Hi").text, "Fine");
    assert_eq!(events(&sim), "open load unload load prompt");
}

#[test]
fn other_notifications_are_counted_and_spoil_no_reply() {
    let kinds = ["temperature", "overcurrent", "overcurrent", "throttling"];
    let (sim, llm) = llm(
        QWEN,
        json!({"replies": kinds.map(|kind| json!({"notify": kind, "text": "Fine"}))}),
    );
    assert_eq!(kinds.map(|_| ask(&llm, "Hi").text), ["Fine"; 4]);
    let device = sim.open().unwrap();
    // HailoRT 5.1.1 has no notification of throttling.
    let throttled = u32::from(release() >= (5, 2));
    eventually(|| {
        let health = device.health().unwrap();
        (health.overcurrent_alarms, health.throttling_changes) == (2, throttled)
    });
    let health = device.health().unwrap();
    assert_eq!(
        (
            health.crc_errors,
            health.temperature_alarms,
            health.overcurrent_alarms
        ),
        (0, 1, 2)
    );
    assert_eq!(
        (health.firmware.to_string(), health.temperature),
        (Host::inspect().library.to_string(), 46.5)
    );
}

#[test]
fn a_device_that_is_gone_says_so_to_every_later_request() {
    let (sim, llm) = llm(QWEN, json!({"replies": [long_reply()]}));
    let generation = started(llm.generate("Hi"));
    sim.unplug();
    assert_eq!(fault_of(generation.reply()).0, Fault::ConnectionLost);
    for _ in 0..3 {
        let error = try_ask(&llm, "Hi").unwrap_err();
        assert!(matches!(error, Error::DeviceLost { .. }), "{error}");
        assert_eq!(error.recovery(), Recovery::Reopen);
    }
    // An open goes to the device again, and does not get the dead claim.
    assert_eq!(
        sim.open().unwrap_err().status(),
        Some(Status::ConnectionRefused)
    );
}
