//! Deadlines and cancels. The simulated device is told to take for ever, so a test that ends has
//! shown that the caller did not wait for it.

use std::thread;
use std::time::Duration;

use hailort_genai::*;
use serde_json::json;

use crate::support::*;

const SOON: Duration = Duration::from_millis(200);

fn cancel_soon() -> Canceller {
    let canceller = Canceller::new();
    let clone = canceller.clone();
    thread::spawn(move || {
        thread::sleep(SOON);
        clone.cancel();
    });
    canceller
}

#[test]
fn the_defaults_allow_a_load_and_a_prefill_longer_than_libhailorts_ten_seconds() {
    thread::scope(|scope| {
        for script in [
            json!({"loads": [{"ms": 11_000}]}),
            json!({"replies": [{"first_token_ms": 11_000}]}),
        ] {
            scope.spawn(|| assert_eq!(ask(&llm(QWEN, script).1, "Hi").finish, Finish::End));
        }
    });
}

#[test]
fn a_wait_for_a_busy_device_can_be_cancelled() {
    let sim = sim(json!({"busy_ms": FOR_EVER_MS}));
    let opened = sim
        .device()
        .wait(Duration::MAX)
        .canceller(&cancel_soon())
        .open();
    assert!(matches!(opened, Err(Error::Cancelled)));
}

#[test]
fn a_load_that_never_ends_can_be_cancelled_or_time_out() {
    let script = json!({"loads": [{"ms": FOR_EVER_MS}]});
    let sims = [sim(script.clone()), sim(script)];
    let cancelled = Llm::builder()
        .canceller(&cancel_soon())
        .load(&sims[0].open().unwrap(), QWEN);
    assert!(matches!(cancelled, Err(Error::Cancelled)));

    let device = sims[1].open().unwrap();
    assert_says(
        Llm::builder()
            .load_timeout(SOON * 10)
            .load(&device, QWEN)
            .unwrap_err(),
        &["loading the model", "2s"],
    );
    assert!(matches!(Llm::load(&device, QWEN), Err(Error::DeviceStuck)));
    sims.iter().for_each(|sim| sim.unplug());
}

#[test]
fn a_cancelled_load_is_released_before_the_next() {
    let sim = sim(json!({"loads": [{"ms": 2000}, {}]}));
    let device = sim.open().unwrap();
    assert!(
        Llm::builder()
            .canceller(&cancel_soon())
            .load(&device, QWEN)
            .is_err()
    );
    assert_says(
        ask(&Llm::load(&device, LLAMA).unwrap(), "Hi").text,
        &[LLAMA],
    );
    assert!(
        events(&sim).ends_with("load prompt unload")
            && count(&sim, "load") == count(&sim, "unload")
    );
}

#[test]
fn a_request_that_is_cancelled_before_it_starts_is_never_sent() {
    let sim = sim(json!({"loads": [{"ms": 2000}]}));
    let switcher = Switcher::new(&sim.open().unwrap()).unwrap();
    let stop = cancel_soon();
    let in_load_and_in_queue = [(); 2].map(|()| {
        switcher.generate(
            QWEN,
            Request::user("Never")
                .canceller(&stop)
                .canceller(&Canceller::new()),
        )
    });
    for generation in in_load_and_in_queue {
        assert_eq!(
            generation.unwrap().reply().unwrap().finish,
            Finish::Cancelled
        );
    }
    switcher.generate(QWEN, "Next").unwrap().reply().unwrap();
    assert_eq!(events(&sim), "open load prompt");
}

#[test]
fn a_cancel_in_a_prefill_or_a_reply_needs_no_reload() {
    let (sim, llm) = llm(
        QWEN,
        json!({"replies": [{"first_token_ms": 1500, "text": "late"}, long_reply(), {"text": "Fine"}]}),
    );
    let generation = llm.generate("Hi").unwrap();
    eventually(|| count(&sim, "prompt") == 1);
    generation.canceller().cancel();
    let reply = generation.reply().unwrap();
    assert_eq!((&*reply.text, reply.finish), ("", Finish::Cancelled));
    assert!(matches!(reply.parse::<u32>(), Err(Error::Cancelled)));

    let generation = started(llm.generate("Hi"));
    generation.canceller().cancel();
    let reply = generation.reply().unwrap();
    assert!(
        reply.text.starts_with(" 0")
            && !reply.text.contains('<')
            && reply.finish == Finish::Cancelled
    );
    assert_eq!(ask(&llm, "Next").text, "Fine");
    assert_eq!(count(&sim, "load"), 1);
}

#[test]
fn a_requests_deadline_covers_the_queue_and_the_reply() {
    let (sim, llm) = llm(QWEN, json!({"replies": [long_reply(), {"text": "Fine"}]}));
    let running = started(llm.generate(Request::user("Hi").timeout(Duration::from_secs(3))));
    assert!(matches!(
        try_ask(&llm, Request::user("Queued").timeout(SOON)),
        Err(Error::Timeout { .. })
    ));
    let error = running.reply().unwrap_err();
    assert!(matches!(error, Error::Timeout { .. }) && error.partial_text().starts_with(" 0"));
    assert_eq!(
        ask(&llm, Request::user("Next").timeout(Duration::MAX)).text,
        "Fine"
    );
    assert_eq!(count(&sim, "prompt"), 2);
}

#[test]
fn drop_gives_up_on_a_stalled_device_and_frees_it() {
    let (stalled, slow) = (
        json!({"replies": [{"then": "stall"}]}),
        json!({"replies": [{"tokens": ["a"], "then": "stall"}]}),
    );
    for script in [stalled, slow] {
        let sim = sim(script);
        let builder = Llm::builder()
            .token_timeout(Duration::MAX)
            .release_timeout(SOON);
        let generation = builder
            .load(&sim.open().unwrap(), QWEN)
            .unwrap()
            .generate("Hi")
            .unwrap();
        eventually(|| count(&sim, "prompt") == 1);
        thread::sleep(SOON);
        drop(generation);
        eventually(|| count(&sim, "lost") == 1 && count(&sim, "close") == 1);
    }
}

#[test]
fn any_other_call_that_stalls_is_cut_off() {
    let sims = [
        sim(json!({"unload_ms": FOR_EVER_MS})),
        sim(json!({"tokenize_ms": FOR_EVER_MS})),
    ];
    let load = |n: usize| {
        Llm::builder()
            .token_timeout(SOON)
            .release_timeout(SOON)
            .load(&sims[n].open().unwrap(), QWEN)
            .unwrap()
    };
    assert!(matches!(
        load(0).close(),
        Err(Error::Fault {
            fault: Fault::Stalled { .. },
            ..
        })
    ));
    assert!(matches!(
        load(1).count_tokens("Hi"),
        Err(Error::Fault {
            fault: Fault::Stalled { .. },
            ..
        })
    ));
    assert_eq!(sims.each_ref().map(|sim| count(sim, "close")), [1, 1]);
}
