//! Aborts, broken connections and signals.

use super::*;

const ENDLESS: &str = r#"{"replies": [{"tokens": ["a"], "then": "repeat", "token_ms": 20}]}"#;

#[test]
fn an_abort_overtakes_the_reader_thread() {
    let mut rig = Rig::new(LLM, ENDLESS);
    let mut late_tokens = Vec::new();
    for _ in 0..15 {
        assert_eq!(rig.start("p", &[], 200), 0);
        assert_eq!(rig.read(10_000).as_deref(), Ok("a"));
        while rig.read(0).is_ok() {}
        assert_eq!(call!(hgenai_completion_abort(rig.completion)), 0);
        let (tokens, progress) = rig.read_to_end();
        assert_eq!(progress, HGENAI_PROGRESS_ABORTED);
        late_tokens.push(tokens.iter().filter(|token| *token == "a").count());
    }
    // One token was under way. A busy host can hold this thread back for more, now and then.
    let slow = late_tokens.iter().filter(|&&count| count > 2).count();
    assert!(slow <= 2, "{late_tokens:?}");
    let aborts = rig.release().into_iter().filter(|event| *event == "abort");
    assert_eq!(aborts.count(), 15);
}

#[test]
fn freeing_a_running_completion_aborts_it_once_and_leaves_the_model_usable() {
    let mut rig = Rig::new(LLM, ENDLESS);
    assert_eq!(rig.start("p", &[], 500), 0);
    assert_eq!(rig.read(10_000).as_deref(), Ok("a"));
    assert_eq!(rig.start("q", &[], 2), 0);
    assert_eq!(rig.read_to_end().1, HGENAI_PROGRESS_MAX_TOKENS_REACHED);
    assert_eq!(
        rig.release(),
        [
            "open", "load", "prompt", "abort", "prompt", "unload", "close"
        ]
    );
}

#[test]
fn a_completion_whose_abort_fails_is_freed() {
    let mut rig = Rig::new(LLM, r#"{"replies": [{"then": "disconnect"}]}"#);
    assert_eq!(rig.start("p", &[], 9), 0);
    wait_for(&rig.sim, "lost");
    let completion = std::mem::replace(&mut rig.completion, null_mut());
    assert_eq!(call!(hgenai_completion_free(completion)), 0);
    assert!(rig.usage().is_err());
    rig.release();
}

/// libhailort reads a prefill's one reply itself, and destroys the completion if that fails.
#[test]
fn a_cut_during_a_prefill_is_an_error() {
    let mut rig = Rig::new(LLM, r#"{"pace": "device", "loads": [{"ms": 0}]}"#);
    let long_prompt = "word ".repeat(2000);
    if release() == Release::V5_1_1 {
        assert_eq!(rig.start(&long_prompt, &[], 0), HGENAI_UNSUPPORTED);
    } else {
        let link = rig.link as usize;
        let cutter = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(300));
            call!(hgenai_link_cut(link as *const hgenai_link))
        });
        assert_ne!(rig.start(&long_prompt, &[], 0), 0);
        assert_eq!(cutter.join().unwrap(), 0);
    }
    rig.release();
}

/// The numbers of the signals that the calling thread blocks.
fn blocked_signals() -> Vec<u32> {
    unsafe extern "C" {
        fn pthread_sigmask(how: i32, new: *const [u64; 16], old: *mut [u64; 16]) -> i32;
    }
    let mut mask = [0; 16];
    // SAFETY: with no new mask this only writes the old one, and `mask` has a `sigset_t`'s size.
    let status = unsafe { pthread_sigmask(0, std::ptr::null(), &mut mask) };
    assert_eq!(status, 0);
    (1..32)
        .filter(|signal| mask[0] >> (signal - 1) & 1 == 1)
        .collect()
}

#[test]
fn only_asynchronous_signals_are_blocked_and_only_on_the_calling_thread() {
    let before = blocked_signals();
    let inherited = std::thread::spawn(|| {
        assert_eq!(call!(hgenai_block_signals()), 0);
        std::thread::spawn(blocked_signals).join().unwrap()
    });
    let inherited = inherited.join().unwrap();
    // SIGHUP, SIGINT, SIGUSR1, SIGALRM, SIGTERM, SIGCHLD and SIGWINCH.
    for signal in [1, 2, 10, 14, 15, 17, 28] {
        assert!(inherited.contains(&signal), "{signal}");
    }
    // SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGSYS.
    for signal in [4, 5, 6, 7, 8, 11, 31] {
        assert!(!inherited.contains(&signal), "{signal}");
    }
    assert_eq!(blocked_signals(), before);
}
