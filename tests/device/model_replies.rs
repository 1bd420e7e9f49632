//! Replies in the shapes that users have reported from real models.

use hailort_genai::*;
use serde_json::{Value, json};

use crate::support::*;

fn folded(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_reported_reply_is_understood() {
    let file: Value = serde_json::from_str(include_str!("model_replies.json")).unwrap();
    let tools: Vec<Tool> = serde_json::from_value(file["tools"].clone()).unwrap();
    for case in file["cases"].as_array().unwrap() {
        let (id, expected) = (&case["id"], &case["expect"]);
        let script = json!({"replies": [case["reply"]]});
        let (_sim, llm) = llm(case["model"].as_str().unwrap(), script);
        let mut request = Request::user("Go ahead.");
        if case["offer_tools"] == true {
            request = request.tools(tools.clone());
        }

        let reply = match try_ask(&llm, request) {
            Err(Error::MalformedToolCall { .. }) if expected["no_call"] == true => continue,
            outcome => outcome.unwrap_or_else(|error| panic!("{id}: {error}")),
        };
        if expected["no_call"] == true {
            assert_eq!(reply.tool_calls, [], "{id}");
            continue;
        }
        let calls = reply.tool_calls.iter();
        let calls = calls.map(|call| json!({"name": call.name, "arguments": call.arguments}));
        assert_eq!(calls.collect::<Value>(), expected["calls"], "{id}");
        assert_eq!(json!(reply.finish), expected["finish"], "{id}");
        match expected["text"].as_str() {
            Some(text) => assert_eq!(folded(&reply.text), folded(text), "{id}"),
            None => assert_says(&reply.text, &[expected["text_has"].as_str().unwrap()]),
        }
    }
}

#[test]
fn arguments_that_do_not_parse_name_the_tool_and_the_field() {
    #[derive(Debug, serde::Deserialize)]
    #[expect(dead_code, reason = "the fields are only parsed")]
    struct Fan {
        room: String,
        speed: u8,
    }
    #[derive(Debug, serde::Deserialize)]
    #[expect(dead_code, reason = "the fields are only parsed")]
    struct Fans {
        fans: Vec<Fan>,
        quiet: bool,
    }
    let hall = json!({"room": "hall", "speed": 1});
    for (arguments, field) in [
        (json!({"fans": [], "quiet": 3}), "`quiet`"),
        (json!({"quiet": {"a": 1}, "fans": []}), "`quiet`"),
        (json!({"fans": [hall]}), "missing field `quiet`"),
        (
            json!({"fans": [hall, {"room": "den", "speed": 300}]}),
            "`fans/1/speed`",
        ),
        (json!({"fans": [{"room": 4, "speed": 1}]}), "`fans/0/room`"),
        (json!({"fans": [{"room": "den"}, hall]}), "`fans/0`"),
    ] {
        let error = ToolCall::new("1", "set_fans", arguments).parse::<Fans>();
        assert_says(error.unwrap_err(), &["set_fans", field]);
    }
}
