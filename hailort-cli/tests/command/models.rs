//! `pull`, `list` and `rm`, and pulling from `run`.

use std::fs;

use hailort_genai::Host;
use hailort_genai::sim::Simulator;
use serde_json::{Value, json};

use crate::support::*;

/// A user whose mirror has the simulator's VLM, for which Hailo publishes no hash.
fn user_with_mirror() -> (User, Simulator) {
    let (user, sim) = (
        User::new(),
        Simulator::builder().reply("Hello").start().unwrap(),
    );
    *user.served.lock().unwrap() = Some(fs::read(sim.model(VLM).unwrap()).unwrap());
    (user, sim)
}

#[test]
fn a_model_is_pulled_listed_and_removed() {
    let (user, _sim) = user_with_mirror();
    let path = user.pulled(VLM);
    for _ in 0..2 {
        let output = user.run(&["pull", "qwen2-vl"]).succeeded();
        assert_eq!(output.out, format!("{}\n", path.display()));
    }
    let release = Host::inspect().library;
    assert_eq!(user.requested(), [format!("/v{release}/blob/{VLM}.hef")]);

    assert_says(
        &user.run(&["list"]).succeeded().out,
        &[VLM, "qwen2-vl:2b", "VLM"],
    );
    let listed: Vec<Value> = serde_json::from_str(&user.run(&["list", "--json"]).out).unwrap();
    assert!(listed.contains(&json!({"name": VLM, "path": path, "kind": "vlm"})));
    let published = user.run(&["list", "--published"]).succeeded().out;
    let row = published.lines().find(|row| row.starts_with(VLM)).unwrap();
    assert_says(row, &["installed"]);

    assert_says(&user.run(&["rm", "qwen2-vl:2b"]).succeeded().out, &[VLM]);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 0);
}

#[test]
fn rm_leaves_a_file_that_the_user_put_there() {
    let (user, sim) = user_with_mirror();
    let path = user.pulled(VLM);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::copy(sim.model(VLM).unwrap(), &path).unwrap();
    user.run(&["rm", VLM]).failed_with(&["not saved by pull"]);
    user.run(&["rm", path.to_str().unwrap()])
        .failed_with(&["no model named"]);
    assert!(path.exists());
}

#[test]
fn a_failed_pull_names_its_cause() {
    let user = User::new();
    user.run(&["pull", "gpt"])
        .failed_with(&["no such model", "Whisper-Base"]);
    let mut command = user.command(&["pull", VLM]);
    finish(command.env("HAILORT_MODEL_URL", "127.0.0.1"), b"").failed_with(&["HAILORT_MODEL_URL"]);
    assert_eq!(user.requested(), [""; 0]);
    user.run(&["pull", VLM]).failed_with(&["404"]);
    assert!(!user.pulled(VLM).exists());
}

#[test]
fn run_offers_to_pull_a_missing_model() {
    let (user, sim) = user_with_mirror();
    let id = sim.id();
    let args = ["run", "qwen2-vl", "Hi", "--device", &id];
    user.run(&args)
        .failed_with(&["hailort-genai pull qwen2-vl"]);
    assert_eq!(finish_on_terminal(user.command(&args), "n\n").code, Some(1));
    assert!(user.requested().is_empty() && sim.trace().is_empty());

    let output = finish_on_terminal(user.command(&args), "\n").succeeded();
    assert_says(&output.out, &["Pull it?", "Hello"]);
    user.run(&["rm", VLM]).succeeded();
    let output = finish(user.command(&args).arg("--pull"), b"").succeeded();
    assert_eq!((&*output.out, user.requested().len()), ("Hello\n", 2));
}
