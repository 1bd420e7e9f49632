//! Opening, sharing and releasing.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use hailort_genai::sim::Simulator;
use hailort_genai::*;
use serde_json::json;

use crate::support::*;

#[test]
fn handles_can_cross_threads() {
    fn shared<T: Clone + Send + Sync + 'static>() {}
    fn sent<T: Send + 'static>() {}
    let _ = [
        shared::<VDevice>,
        shared::<Llm>,
        shared::<Vlm>,
        shared::<Switcher>,
        shared::<Request>,
    ];
    let _ = [
        shared::<Snapshot>,
        shared::<Canceller>,
        shared::<Error>,
        sent::<Generation>,
    ];

    let (sim, llm) = llm(QWEN, json!({}));
    let asking = (0..8).map(|n| {
        let llm = llm.clone();
        thread::spawn(move || ask(&llm, "1".repeat(n)))
    });
    for reply in asking
        .collect::<Vec<_>>()
        .into_iter()
        .map(|thread| thread.join().unwrap())
    {
        assert_says(
            reply.text,
            &[&format!("received {} tokens", reply.usage.prompt_tokens)],
        );
    }
    assert_eq!(count(&sim, "prompt"), 8);
}

#[test]
fn the_device_is_released_last_in_every_drop_order() {
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        let sim = sim(json!({"replies": [long_reply()]}));
        let device = sim.open().unwrap();
        let llm = Llm::load(&device, QWEN).unwrap();
        let generation = started(llm.generate("Hi"));
        let mut parts: [Option<Box<dyn Any>>; 3] = [
            Some(Box::new(device)),
            Some(Box::new(llm)),
            Some(Box::new(generation)),
        ];
        order.into_iter().for_each(|index| parts[index] = None);
        assert_eq!(
            events(&sim),
            "open load prompt abort unload close",
            "{order:?}"
        );
    }
}

#[test]
fn a_panic_releases_the_device() {
    let sim = sim(json!({"replies": [long_reply()]}));
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        let llm = Llm::load(&sim.open().unwrap(), QWEN).unwrap();
        let _generation = started(llm.generate("Hi"));
        std::panic::resume_unwind(Box::new("the caller's own bug"));
    }));
    assert!(panicked.is_err());
    assert_eq!(events(&sim), "open load prompt abort unload close");
}

#[test]
fn a_generation_outlives_its_model_and_its_end_frees_the_device() {
    let (sim, llm) = llm(
        QWEN,
        json!({"replies": [{"text": "one two", "token_ms": 30}]}),
    );
    let generation = llm.generate("Hi").unwrap();
    drop(llm);
    eventually(|| events(&sim) == "open load prompt unload close");
    assert_eq!(generation.reply().unwrap().text, "one two");
}

#[test]
fn close_ends_the_model_for_every_clone() {
    let (sim, llm) = llm(QWEN, json!({"replies": [long_reply()]}));
    let clone = llm.clone();
    let (running, queued) = (started(llm.generate("Hi")), llm.generate("Later").unwrap());
    llm.close().unwrap();
    assert_eq!(events(&sim), "open load prompt abort unload close");
    assert!(
        running
            .reply()
            .unwrap_err()
            .partial_text()
            .starts_with(" 0")
    );
    assert!(matches!(queued.reply(), Err(Error::Closed { .. })));
    assert_eq!(
        clone.generate("Hi").unwrap_err().recovery(),
        Recovery::Reload
    );
    clone.close().unwrap();
}

#[test]
fn close_reports_a_release_that_the_device_never_heard() {
    let (sim, llm) = llm(QWEN, json!({}));
    sim.unplug();
    assert!(matches!(
        llm.close(),
        Err(Error::Fault {
            fault: Fault::ConnectionLost,
            ..
        })
    ));
}

#[test]
fn a_second_model_is_refused_by_name_until_the_first_is_gone() {
    let sim = sim(json!({}));
    let device = sim.open().unwrap();
    let llm = Llm::load(&device, "qwen2.5:1.5b").unwrap();
    let error = Vlm::load(&sim.open().unwrap(), QWEN2_VL).unwrap_err();
    assert!(matches!(&error, Error::ModelAlreadyLoaded { loaded, .. } if loaded == QWEN));
    assert_eq!(events(&sim), "open load");
    drop(llm);
    Vlm::load(&device, QWEN2_VL).unwrap();
    assert_eq!(events(&sim), "open load unload load unload");
}

#[test]
fn opens_from_many_threads_all_work_even_while_others_close() {
    let sim = sim(json!({}));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..10).for_each(|_| drop(sim.open().unwrap())));
        }
    });
    assert!(events(&sim).ends_with("close"));
    assert_eq!(
        count(&sim, "open"),
        count(&sim, "close") + count(&sim, "lost")
    );
}

#[test]
fn a_busy_device_is_waited_for_as_long_as_asked() {
    let held = sim(json!({"busy_ms": FOR_EVER_MS}));
    let wait = Duration::from_millis(300);
    let error = held.device().wait(wait).open().unwrap_err();
    assert!(matches!(error, Error::DeviceBusy { waited, .. } if waited >= wait));
    assert_says(
        &error,
        &[
            "HAILO_DEVICE_IN_USE(73)",
            "shared()",
            "HAILO_OLLAMA_VDEVICE_GROUP_ID",
        ],
    );
    assert_eq!(error.recovery(), Recovery::Retry);

    let freed = sim(json!({"busy_ms": 500}));
    drop(freed.device().wait(Duration::MAX).open().unwrap());
    assert_eq!(events(&freed), "open close");
}

#[test]
fn only_the_same_group_shares_the_device() {
    let sim = sim(json!({}));
    let _other_program = crate::bare::Device::open(&sim.id(), "SHARED");
    assert!(matches!(sim.open(), Err(Error::DeviceBusy { .. })));
    Llm::load(&sim.device().shared().open().unwrap(), QWEN).unwrap();
    assert_eq!(events(&sim), "open open load unload close");
}

#[test]
fn a_machine_with_no_device_says_so_without_waiting() {
    let host = Host::inspect();
    if host.nodes.is_empty() {
        let error = VDevice::builder().wait(Duration::MAX).open().unwrap_err();
        assert_says(
            &error,
            &[if host.stand_in {
                "built without HailoRT"
            } else {
                "driver"
            }],
        );
        assert_eq!(error.recovery(), Recovery::GiveUp);
    }
    let error = VDevice::builder().id("127.0.0.1\0").open().unwrap_err();
    assert!(matches!(error, Error::InvalidOption { option: "id", .. }));
}

#[test]
fn a_device_that_is_not_listening_gives_the_status_and_a_remedy() {
    let sim = Simulator::start().unwrap();
    sim.unplug();
    assert_says(
        sim.open().unwrap_err(),
        &[
            "opening the device",
            "HAILO_CONNECTION_REFUSED(89)",
            "check",
        ],
    );
}

#[test]
fn a_device_and_a_generation_need_no_assertion_to_cross_catch_unwind() {
    let builder = hailort_genai::sim::Simulator::builder().reply("Hello.");
    let sim = catch_unwind(|| builder.clone().start()).unwrap().unwrap();
    let device = sim.open().unwrap();
    catch_unwind(|| device.health().unwrap()).unwrap();
    let generation = Llm::load(&device, QWEN).unwrap().generate("Hi").unwrap();
    let text = catch_unwind(move || generation.reply().unwrap().text);
    assert_eq!(text.unwrap(), "Hello.");
}
