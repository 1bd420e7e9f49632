//! Installed models: their names, their kinds and their files.

use std::fs;
use std::os::unix::fs::symlink;

use hailort_genai::{Error, FileProblem, Llm, ModelKind, ModelStore, Switcher};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

fn folder_with(files: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files {
        let path = folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    folder
}

#[test]
fn a_hef_that_lacks_its_resources_is_refused_before_the_upload() {
    let (sim, folder) = (sim(json!({})), folder_with(&[]));
    let mut hef = fs::read(sim.model(QWEN).unwrap()).unwrap();
    hef[32..40].copy_from_slice(&400_000_000_u64.to_be_bytes());
    let path = folder.path().join("cut.hef");
    fs::write(&path, hef).unwrap();
    let error = Llm::load(&sim.open().unwrap(), &path).unwrap_err();
    let Error::File { problem, .. } = error else {
        panic!("{error}")
    };
    assert!(matches!(problem, FileProblem::Truncated { .. }));
    assert_eq!(count(&sim, "load"), 0);
}

#[test]
fn a_name_that_fits_two_models_gives_both() {
    let folder = folder_with(&["Llama3.2-1B-Instruct.hef", "Llama-3_2-3B-Instruct.hef"]);
    let sim = sim(json!({}));
    let store = ModelStore::new([folder.path()]);
    let device = sim.device().models(store).open().unwrap();
    for name in ["llama3.2", "llama3.2:latest"] {
        let error = Llm::load(&device, name).unwrap_err();
        assert!(matches!(error, Error::AmbiguousModel { .. }), "{error}");
        assert_says(error, &["ambiguous", LLAMA, "Llama3.2-3B-Instruct"]);
    }
}

#[test]
fn the_names_that_clients_send_for_qwen3_find_it() {
    let folder = folder_with(&["Qwen3-1.7B-Instruct.hef", "Qwen3-4B-Instruct-2507.hef"]);
    let store = ModelStore::new([folder.path()]);
    for name in ["qwen3", "qwen3:latest", "manifests:qwen3"] {
        assert_eq!(store.find(name).unwrap().name, QWEN3);
    }
}

#[test]
fn whisper_is_listed_as_speech_even_among_the_networks_of_hailos_apps() {
    let root = folder_with(&[
        "resources/models/hailo10h/Whisper-Base.hef",
        "resources/models/hailo10h/base-whisper-encoder-10s.hef",
    ]);
    let folder = root.path().join("resources/models/hailo10h");
    assert_eq!(
        json!(ModelStore::new([&folder]).list()),
        json!([{"name": "Whisper-Base", "path": folder.join("Whisper-Base.hef"), "kind": "speech"}])
    );
}

#[test]
fn a_folder_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    let root = folder_with(&["good/Mine.hef"]);
    // Not even root can read a link to itself.
    let [good, missing, bad] = ["good", "missing", "bad"].map(|name| root.path().join(name));
    symlink(&bad, &bad).unwrap();
    assert_eq!(
        ModelStore::new([&missing, &good]).try_list().unwrap().len(),
        1
    );

    let store = ModelStore::new([&bad, &good]);
    for error in [store.try_list().unwrap_err(), store.find(QWEN).unwrap_err()] {
        assert!(
            matches!(&error, Error::File { path, .. } if *path == bad),
            "{error}"
        );
    }
    assert_eq!(store.list(), [store.find("mine").unwrap()]);
}

#[test]
fn the_catalogue_agrees_with_the_loaded_models() {
    let sim = sim(json!({}));
    let switcher = Switcher::builder().build(&sim.open().unwrap()).unwrap();
    let mut models = ModelStore::published();
    models.retain(|model| model.kind != ModelKind::Speech && !model.untested);
    assert!(models.len() >= 6);
    for model in models {
        let info = switcher.load(model.name).unwrap();
        assert_eq!(
            (info.kind, info.supports_tools),
            (model.kind, model.tools),
            "{}",
            model.name
        );
    }
}
