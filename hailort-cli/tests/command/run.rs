//! `run`, and what it shares with the examples.

use std::fs;

use hailort_genai::Frame;
use hailort_genai::sim::Simulator;
use serde_json::json;

use crate::support::*;

#[test]
fn one_question_gets_its_answer_alone_on_standard_output() {
    let user = User::new();
    let args = ["run", "qwen2.5:1.5b", "Where?", "--system", "Be brief."];
    let mut command = user.simulated(json!({"replies": [{"text": "Paris"}]}), &args);
    assert_eq!(finish(&mut command, b"").succeeded().out, "Paris\n");
    assert_says(
        &user.prompts().pop().unwrap().context,
        &["Be brief.", "Where?"],
    );
    assert_eq!(user.trace().last().unwrap().name(), "close");
}

#[test]
fn a_picture_goes_with_the_first_question_of_a_chat() {
    let user = User::new();
    let frame = Frame::from_rgb(8, 8, [0, 128, 255].repeat(64)).unwrap();
    frame.save(user.file("blue.png")).unwrap();
    let mut command = user.simulated(json!({}), &["run", VLM, "--image", "blue.png"]);
    let output = finish(&mut command, b"What is it?\nSure?\n").succeeded();
    assert_eq!(output.out.matches("(0, 128, 255)").count(), 2, "{output:?}");
    let context = user.prompts().pop().unwrap().context;
    assert_eq!(context.matches("<|vision_start|>").count(), 1, "{context}");

    let mut command = user.simulated(json!({}), &["run", "qwen2.5", "Hi", "--image", "blue.png"]);
    finish(&mut command, b"").failed_with(&["takes no pictures"]);
    user.run(&["run", VLM, "Hi", "--image", "no.png"])
        .failed_with(&["no.png"]);
}

#[test]
fn escape_codes_are_text_on_a_terminal_and_unchanged_in_a_pipe() {
    let user = User::new();
    let reply = "a\u{1b}]0;title\u{7}b\u{9b}c";
    let command = || {
        user.simulated(
            json!({"replies": [{"text": reply}]}),
            &["run", "qwen2.5", "Hi"],
        )
    };
    assert_eq!(finish(&mut command(), b"").out, format!("{reply}\n"));
    let shown = finish_on_terminal(command(), "").succeeded().out;
    assert_says(&shown, &[r"a\u{1b}]0;title\u{7}b\u{9b}c"]);
}

#[test]
fn shared_opens_a_device_that_its_group_holds() {
    let (user, sim) = (User::new(), Simulator::start().unwrap());
    let _holder = sim.device().shared().open().unwrap();
    fs::copy(sim.model(VLM).unwrap(), user.file("my-vl.hef")).unwrap();
    let id = sim.id();
    let args = ["run", "my-vl.hef", "Hi", "--device", &id];
    finish(user.command(&args).arg("--shared"), b"").succeeded();
    user.run(&args).failed_with(&["busy"]);
}

#[cfg(not(feature = "cpu"))]
#[test]
fn cpu_says_which_feature_it_needs() {
    User::new()
        .run(&["run", "qwen2.5", "Hi", "--cpu"])
        .failed_with(&["--features cpu"]);
}

#[test]
fn each_subcommand_has_help() {
    let user = User::new();
    for name in ["run", "pull", "list", "rm", "transcribe", "serve", "doctor"] {
        let output = user.run(&[name, "--help"]).succeeded();
        assert_says(&output.out, &[&format!("Usage: hailort-genai {name}")]);
    }
}
