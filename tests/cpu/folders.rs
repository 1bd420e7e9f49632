//! Models in a folder: the forms that their files take, and what can be wrong with them.

use std::fs;
use std::path::Path;

use hailort_genai::{Chat, Llm, Message};
use serde_json::{Value, json};

use crate::support::{ask, assert_has, greedy, llm, simulator, text_model};
use crate::tiny::{LLAMA, QWEN2, TEMPLATE, set};

fn refusal(model: impl AsRef<Path>) -> String {
    let device = simulator().open().unwrap();
    Llm::load(&device, model).unwrap_err().to_string()
}

#[test]
fn end_tokens_come_from_the_generation_config_with_the_templates_first() {
    let folder = LLAMA.folder();
    let end_tokens = || text_model(folder.path()).describe().end_tokens;
    set(&folder, "tokenizer_config.json", "eos_token", Value::Null);
    assert_eq!(end_tokens(), ["<|im_end|>", "<|endoftext|>"]);

    fs::remove_file(folder.path().join("generation_config.json")).unwrap();
    assert_has(&refusal(folder.path()), &["no end token", "eos_token_id"]);
    set(&folder, "config.json", "eos_token_id", json!(256));
    assert_eq!(end_tokens(), ["<|endoftext|>"]);
}

#[test]
fn a_template_is_found_in_each_place_that_can_hold_one() {
    let folder = LLAMA.folder();
    let template = || text_model(folder.path()).describe().template;
    let named = json!([{"name": "rag", "template": "A"}, {"name": "default", "template": "B"}]);
    set(&folder, "tokenizer_config.json", "chat_template", named);
    assert_eq!(template(), "B");

    let from_windows = format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n"));
    fs::write(folder.path().join("chat_template.jinja"), from_windows).unwrap();
    assert_eq!(template(), TEMPLATE);
}

#[test]
fn a_template_that_names_its_tokens_gets_them() {
    let folder = LLAMA.folder();
    let template = "{{ bos_token }}{% for m in messages %}{{ m.content + eos_token }}{% endfor %}";
    let settings = "tokenizer_config.json";
    set(&folder, settings, "chat_template", json!(template));
    let start = json!({"content": "<|im_start|>"});
    set(&folder, settings, "bos_token", start);
    let (sim, llm) = llm(folder.path());
    let mut chat = Chat::new().system("A");
    chat.push(Message::user("B"));
    ask(&llm, greedy(chat, 1));
    assert_eq!(sim.prompts()[0].text, "<|im_start|>A<|im_end|>B<|im_end|>");
}

#[test]
fn a_tokenizer_that_drops_a_first_space_keeps_it_inside_a_reply() {
    let folder = LLAMA.folder();
    let strip = json!({"type": "Sequence", "decoders": [
        {"type": "Replace", "pattern": {"String": "Ġ"}, "content": " "},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]});
    set(&folder, "tokenizer.json", "decoder", strip);
    let network = text_model(folder.path()).load().unwrap();
    let tokens = network.tokenize(" a").unwrap();
    assert_eq!(network.detokenize(&tokens).unwrap(), " a");
}

#[test]
fn what_cannot_run_is_named() {
    for (field, value, expected) in [
        ("model_type", json!("gpt2"), "architecture `gpt2`"),
        ("quantization_config", json!({"bits": 4}), "quantized"),
        ("rope_scaling", json!({"type": "yarn"}), "`yarn`"),
        ("hidden_act", json!("gelu"), "`gelu`"),
        ("use_sliding_window", json!(true), "sliding"),
        ("num_attention_heads", json!(0), "config.json"),
        (
            "num_attention_heads",
            json!(2),
            "k_proj.weight has the shape",
        ),
        ("num_hidden_layers", json!(3), "model.layers.2"),
    ] {
        let folder = LLAMA.folder();
        set(&folder, "config.json", field, value);
        assert_has(&refusal(folder.path()), &[expected]);
    }
    let supported = ["`qwen2_vl`", "SmolVLM-256M-Instruct"];
    assert_has(&refusal("qwen2-vl:2b"), &supported);
}

#[test]
fn a_missing_or_cut_file_is_named() {
    let shard = "model-00002-of-00003.safetensors";
    for file in ["config.json", "tokenizer.json", shard] {
        let folder = QWEN2.folder();
        let path = folder.path().join(file);
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[..whole.len() - 10]).unwrap();
        assert_has(&refusal(folder.path()), &[file, "damaged or incomplete"]);
        fs::remove_file(&path).unwrap();
        assert_has(&refusal(folder.path()), &["has no", file]);
    }
    let folder = LLAMA.folder();
    fs::remove_file(folder.path().join("tokenizer_config.json")).unwrap();
    assert_has(&refusal(folder.path()), &["no chat template", "Instruct"]);
}

#[test]
fn an_unknown_name_gets_the_forms_of_a_name() {
    for name in ["qwen2.5:70b", "./no/such/folder"] {
        let forms = [name, "folder", "Hugging Face id", "Qwen2.5-1.5B-Instruct"];
        assert_has(&refusal(name), &forms);
    }
}
