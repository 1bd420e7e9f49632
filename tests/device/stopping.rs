//! Stopping at awkward moments. Signals and exits are in the soak.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use hailort_genai::sim::Notification;
use hailort_genai::*;
use serde_json::json;

use crate::support::*;

#[test]
fn the_release_timeout_holds_whatever_call_the_device_has_stalled_in() {
    let long = Request::user("word ".repeat(500));
    for (script, request) in [
        (json!({"tokenize_ms": FOR_EVER_MS}), Request::user("Hi")),
        (
            json!({"replies": [{"first_token_ms": FOR_EVER_MS}]}),
            Request::user("Hi"),
        ),
        (
            json!({"replies": [{"tokens": ["a"], "then": "stall"}]}),
            Request::user("Hi"),
        ),
        (json!({"save_ms": FOR_EVER_MS}), long),
    ] {
        let sim = sim(script);
        let llm = Llm::builder()
            .token_timeout(Duration::MAX)
            .load_timeout(Duration::MAX)
            .release_timeout(Duration::from_millis(200))
            .keep_contexts(1)
            .load(&sim.open().unwrap(), QWEN)
            .unwrap();
        let generation = llm.generate(request).unwrap();
        thread::sleep(Duration::from_millis(1000));
        assert!(matches!(
            llm.close(),
            Err(Error::Fault {
                fault: Fault::Stalled { .. },
                ..
            })
        ));
        drop(generation);
        assert_eq!(count(&sim, "close"), 1);
    }
}

#[test]
fn only_a_reload_needs_the_file() {
    let sim = sim(json!({"replies": [{"text": "Fine"}, {"then": "disconnect"}]}));
    let llm = Llm::load(&sim.open().unwrap(), "qwen2.5:1.5b").unwrap();
    fs::remove_file(&llm.info().path).unwrap();
    assert_eq!(ask(&llm, "Hi").text, "Fine");
    assert!(matches!(try_ask(&llm, "Hi"), Err(Error::Fault { .. })));
    assert_says(try_ask(&llm, "Hi").unwrap_err(), &["no such file"]);
}

#[test]
fn a_second_open_in_another_group_names_this_program() {
    let sim = sim(json!({}));
    let _first = sim.open().unwrap();
    let error = sim.device().shared().open().unwrap_err();
    assert!(
        matches!(&error, Error::DeviceBusy { holders, .. } if holders[0].pid == std::process::id())
    );
    assert_says(error, &["this program", "Clone the first VDevice"]);
}

#[test]
fn a_switcher_says_what_it_has_loaded_and_can_give_the_device_up() {
    let sim = sim(json!({}));
    let device = sim.open().unwrap();
    let switcher = Switcher::new(&device).unwrap();
    assert!(switcher.loaded().is_none());
    let queued = switcher.generate(QWEN2_VL, "Hi").unwrap();
    switcher.unload().unwrap();
    assert_eq!(queued.reply().unwrap().finish, Finish::End);
    assert!(switcher.loaded().is_none());
    drop(Llm::load(&device, LLAMA).unwrap());

    switcher.load(QWEN2_VL).unwrap();
    let info = json!(switcher.loaded());
    assert_eq!(
        [&info["name"], &info["kind"], &info["frame_spec"]["width"]],
        [&json!(QWEN2_VL), &json!("vlm"), &json!(336)]
    );
    assert_eq!(
        json!(device.health().unwrap())["firmware"],
        Host::inspect().library.to_string()
    );
    assert_eq!(events(&sim), "open load prompt unload load unload load");
}

#[test]
fn a_crc_error_between_requests_and_its_reload_are_logged() {
    #[derive(Default)]
    struct Log(Mutex<Vec<u8>>);
    impl std::io::Write for &Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let log = Arc::new(Log::default());
    tracing_subscriber::fmt().with_writer(log.clone()).init();

    // No other test has a fault with this model, so a line that names it is this test's.
    let model = "Qwen2.5-Coder-1.5B-Instruct";
    let sim = sim(json!({}));
    let device = sim.open().unwrap();
    let llm = Llm::load(&device, model).unwrap();
    sim.notify(Notification::Crc);
    eventually(|| device.health().unwrap().crc_errors == 1);
    assert_eq!(ask(&llm, "Hi").finish, Finish::End);
    let text = String::from_utf8_lossy(&log.0.lock().unwrap()).into_owned();
    assert_says(&text, &["reported a CRC error"]);
    assert!(text.lines().any(|line| {
        ["WARN", "reloaded", model]
            .iter()
            .all(|part| line.contains(part))
    }));
}

#[test]
fn a_main_that_returns_an_error_prints_its_message() {
    assert_eq!(format!("{:?}", Error::StandIn), Error::StandIn.to_string());
}

#[test]
fn a_slow_model_gets_longer_to_act_on_an_abort() {
    let slow = json!({"tokens": ["a", "b", "c"], "first_token_ms": 2000, "token_ms": 3300});
    let (sim, llm) = llm(QWEN, json!({"replies": [slow, {"text": "Fine"}]}));
    drop(started(llm.generate("Hi")));
    assert_eq!((&*ask(&llm, "Next").text, count(&sim, "load")), ("Fine", 1));
}
