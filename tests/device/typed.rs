//! Choices, schemas and forced calls: what the model is asked, and what the caller gets.

use std::time::Duration;

use hailort_genai::sim::{Prompt, Simulator};
use hailort_genai::*;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Visitor {
    /// What they are called.
    name: String,
    mood: Mood,
    parcels: Vec<Parcel>,
    age: Option<u8>,
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mood {
    Calm,
    /// They shout.
    Angry,
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Parcel {
    grams: i32,
}

fn saying(model: &str, replies: &[&str]) -> (Simulator, Llm) {
    let replies: Vec<_> = replies.iter().map(|text| json!({"text": text})).collect();
    llm(model, json!({"replies": replies}))
}

/// The prompts that asked for a reply. One with a cap of 0 is only a piece of the next.
fn tries(sim: &Simulator) -> Vec<Prompt> {
    let mut prompts = sim.prompts();
    prompts.retain(|prompt| prompt.sampling.max_generated_tokens > 0);
    prompts
}

fn object(fields: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": fields, "required": required})
}

fn count_schema() -> Value {
    object(json!({"n": {"type": "integer", "maximum": 9}}), &["n"])
}

fn counting() -> Request {
    Request::user("How many?").schema(count_schema())
}

fn counter() -> Tool {
    Tool::new("count", "Counts", count_schema())
}

#[test]
fn a_type_is_described_in_prose_and_its_answer_is_begun_and_repaired() {
    let (sim, llm) = saying(
        QWEN,
        &[r#"{"name": "Ann", 'mood': "Calm", "parcels": [{"grams": "20"},],} Is that all?"#],
    );
    let request = Request::user("Who came?").schema_of::<Visitor>();
    let events: Vec<_> = llm
        .generate(&request)
        .unwrap()
        .map(Result::unwrap)
        .collect();
    let [Event::Text(text), Event::Finished(reply)] = &events[..] else {
        panic!("{events:?}")
    };
    assert_eq!(
        text,
        r#"{"name":"Ann","mood":"calm","parcels":[{"grams":20}]}"#
    );
    assert_eq!((&reply.text, reply.finish), (text, Finish::End));
    assert_eq!(
        reply.parse::<Visitor>().unwrap().parcels,
        [Parcel { grams: 20 }]
    );

    let prompt = last_prompt(&sim);
    assert_says(
        &prompt.text,
        &[
            "Who came?\n\n",
            "What they are called.",
            "calm or angry",
            "grams",
        ],
    );
    assert!(prompt.text.ends_with("assistant\n{\"name\":") && !prompt.text.contains("$ref"));
    assert_eq!(
        (prompt.sampling.frequency_penalty, prompt.sampling.do_sample),
        (1.0, false)
    );
    assert_eq!(llm.count_tokens(&request).unwrap(), prompt.tokens);
}

#[test]
fn a_model_that_starts_again_is_understood_at_the_first_try() {
    let pair = object(
        json!({"a": {"type": "integer"}, "b": {"type": "string"}}),
        &["a"],
    );
    let optional = object(pair["properties"].clone(), &[]);
    let nested = json!({
        "$defs": {"Pair": pair},
        "properties": {"p": {"$ref": "#/$defs/Pair"}, "q": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}},
        "required": ["p"],
    });
    let list = |items: Value| json!({"type": "array", "items": items});
    let cases = [
        (
            pair.clone(),
            r#"{"b": "}", "a": 1}"#,
            json!({"a": 1, "b": "}"}),
        ),
        (
            pair.clone(),
            "Sure:\n```json\n{\"a\": 1}\n```",
            json!({"a": 1}),
        ),
        (
            pair.clone(),
            r#"<think>Is it {"a": 0}?</think>{"a": 1}"#,
            json!({"a": 1}),
        ),
        (pair.clone(), r#"{"a": 1, "b": null}"#, json!({"a": 1})),
        (optional.clone(), r#"{"b": "x"}"#, json!({"b": "x"})),
        (optional, "```\n{}\n```", json!({})),
        (
            nested.clone(),
            r#"{"p": {"a": 1}, "q": null}"#,
            json!({"p": {"a": 1}, "q": null}),
        ),
        (
            nested,
            r#"{"q": {"p": {"a": 2}}, "p": {"a": 1}}"#,
            json!({"p": {"a": 1}, "q": {"p": {"a": 2}}}),
        ),
        (
            list(pair),
            r#"[{"a": 1}, {"a": 2}]"#,
            json!([{"a": 1}, {"a": 2}]),
        ),
        (
            list(json!({"type": "integer"})),
            "Here: [1, 2]",
            json!([1, 2]),
        ),
        (list(json!({})), "[[1], [2]]", json!([[1], [2]])),
        (
            json!({"type": "object"}),
            r#"{"any": [1]}"#,
            json!({"any": [1]}),
        ),
        (json!({"type": "integer"}), "42.", json!(42)),
        (
            json!({"type": "integer"}),
            r#"{"answer": 7} legs"#,
            json!(7),
        ),
        (json!({"type": "boolean"}), "True", json!(true)),
        (json!({"type": "string"}), r#""a {b}""#, json!("a {b}")),
        (json!({"enum": ["red", "blue"]}), "Blue", json!("blue")),
    ];
    let replies: Vec<_> = cases.iter().map(|(_, reply, _)| *reply).collect();
    let (sim, llm) = saying(QWEN, &replies);
    for (index, (schema, written, meant)) in cases.into_iter().enumerate() {
        let reply = ask(&llm, Request::user("?").schema(schema));
        assert_eq!(reply.text.parse::<Value>().unwrap(), meant, "{written}");
        assert_eq!(tries(&sim).len(), index + 1, "{written}");
    }
}

#[test]
fn the_reply_stops_when_the_value_closes() {
    let mut tokens = vec![r#"{"n":"#.to_owned(), " 1".into(), "}".into()];
    tokens.extend((0..1000).map(|n| format!(" {n}")));
    let (_sim, llm) = llm(QWEN, json!({"replies": [{"tokens": tokens}]}));
    let reply = ask(&llm, counting());
    assert_eq!(
        (&*reply.text, reply.usage.generated_tokens),
        (r#"{"n":1}"#, 2)
    );
}

#[test]
fn a_new_try_has_the_reason_and_every_try_is_counted() {
    let (sim, llm) = saying(QWEN, &[r#"{"n": 12}"#, r#"{"m": 1}"#, r#"{"n": 3}"#]);
    let reply = ask(&llm, counting());
    assert_eq!(reply.text, r#"{"n":3}"#);
    let prompts = tries(&sim);
    assert_says(
        &prompts[1].context,
        &["12 is greater than the maximum of 9"],
    );
    assert_says(&prompts[2].context, &["\"n\" is a required property"]);
    let samples: Vec<_> = prompts.iter().map(|p| p.sampling.do_sample).collect();
    assert_eq!(samples, [false, false, true]);

    let once = ask(&llm, counting()).usage;
    assert!(reply.usage.generated_tokens >= 3 * once.generated_tokens);
    assert!(reply.usage.prompt_tokens >= 3 * once.prompt_tokens);
}

#[test]
fn an_answer_that_only_lacks_keys_is_resumed_at_the_first_of_them() {
    let number = json!({"type": "integer"});
    let numbers = |names: &[&str]| {
        let fields = names.iter().map(|name| (*name, number.clone()));
        object(fields.collect(), names)
    };
    let list = |items: Value| json!({"type": "array", "items": items});
    let nested = object(json!({"n": number, "p": numbers(&["a", "b"])}), &["n", "p"]);
    let tree = object(json!({"n": number, "kids": {"$ref": "#"}}), &["n", "kids"]);
    let cases: [(Value, &[&str], &str); 8] = [
        // Each try that adds a key is resumed, so there can be more than three.
        (
            numbers(&["a", "b", "c", "d"]),
            &[
                r#"{"a": "1", "invented": 0},"#,
                r#"{"a": 1, "b": 2}"#,
                r#"{"a": 1, "b": 2, "c": 3}"#,
                r#"{"a":1,"b":2,"c":3,"d":4}"#,
            ],
            r#"{"a": 1, "b": 2, "c": 3, "d":"#,
        ),
        (
            nested.clone(),
            &[r#"{"n": 1}"#, r#"{"n":1,"p":{"a":2,"b":3}}"#],
            r#"{"n": 1, "p": {"a":"#,
        ),
        (
            nested,
            &[r#"{"n": 1, "p": {"a": 2}}"#, r#"{"n":1,"p":{"a":2,"b":3}}"#],
            r#"{"n": 1, "p": {"a": 2, "b":"#,
        ),
        (
            list(numbers(&["a", "b"])),
            &[r#"[{"a": 1}, {"a": 2}]"#, r#"[{"a":1,"b":2}]"#],
            r#"[{"a": 1, "b":"#,
        ),
        (
            object(json!({"n": number, "box": list(number.clone())}), &["box"]),
            &[r#"{"n": 1}"#, r#"{"n":1,"box":[2,3]}"#],
            r#"{"n": 1, "box": ["#,
        ),
        // A model that begins again is believed, and nothing of its first try is kept.
        (
            list(numbers(&["a", "b"])),
            &[r#"[{"a": 1}]"#, r#"[{"a":5,"b":6}]"#],
            r#"[{"a": 1, "b":"#,
        ),
        // A wrong value is never put in the model's mouth again.
        (
            numbers(&["a", "b"]),
            &[r#"{"a": "many"}"#, r#"{"a":1,"b":2}"#],
            r#"{"a":"#,
        ),
        // After "kids", a list could be that field or the whole answer.
        (
            list(tree),
            &[r#"[{"n": 1}]"#, r#"[{"n":1,"kids":[]}]"#],
            "[",
        ),
    ];
    for (schema, replies, last_start) in cases {
        let (sim, llm) = saying(QWEN, replies);
        let reply = ask(&llm, Request::user("?").schema(schema));
        assert_eq!(Some(&&*reply.text), replies.last());
        assert_eq!(tries(&sim).len(), replies.len(), "{replies:?}");
        let context = last_prompt(&sim).context;
        assert!(
            context.ends_with(&format!("assistant\n{last_start}")),
            "{context}"
        );
    }
}

#[test]
fn the_last_try_asks_for_each_wrong_listed_value_as_a_choice() {
    let colour = json!({"enum": ["red", "blue"], "description": "Of the coat."});
    let inner = object(json!({"is/wet": {"type": "boolean"}}), &["is/wet"]);
    let fields = json!({"n": {"type": "integer"}, "colour": colour, "coat": inner});
    let schema = object(fields, &["n", "colour", "coat"]);
    let wrong = r#"{"n": 1, "colour": "a string", "coat": {"is/wet": "no"}}"#;
    let whole = r#"{"n":2,"colour":"red","coat":{"is/wet":true}}"#;
    let (sim, llm) = saying(
        QWEN,
        &[wrong, wrong, "Blue", "no", wrong, wrong, whole, wrong],
    );
    let request = Request::user("?").schema(schema);

    let mended = r#"{"n":1,"colour":"blue","coat":{"is/wet":false}}"#;
    assert_eq!(ask(&llm, &request).text, mended);
    let [_, _, colour, wet] = &tries(&sim)[..] else {
        panic!("{:?}", tries(&sim))
    };
    let question = r#"What is "colour"? Answer with exactly one of: "red", "blue"."#;
    assert_says(&colour.context, &["Of the coat.", question]);
    assert_says(&wet.context, &[r#"Is "is/wet" true?"#, r#""yes", "no""#]);
    assert!(!colour.sampling.do_sample);

    // The model may write all of its answer again, and no value is picked for it.
    assert_eq!(ask(&llm, &request).text, whole);
    let error = try_ask(&llm, &request).unwrap_err();
    assert!(
        matches!(&error, Error::MalformedAnswer { raw, .. } if raw == wrong),
        "{error}"
    );
    assert_eq!(tries(&sim).len(), 10);
}

#[test]
fn a_boolean_is_picked_and_an_item_of_a_list_is_not() {
    let (_sim, llm) = saying(QWEN, &["\"maybe\"", "\"maybe\"", "Yes."]);
    let reply = ask(&llm, Request::user("?").schema(json!({"type": "boolean"})));
    assert_eq!(reply.text, "true");

    // Only the last try gives an answer that can be mended.
    let (_sim, llm) = saying(QWEN, &["Hm", "Hm", r#"{"on": "maybe"}"#, "no"]);
    let switch = object(json!({"on": {"type": "boolean"}}), &["on"]);
    let reply = ask(&llm, Request::user("?").schema(switch));
    assert_eq!(reply.text, r#"{"on":false}"#);

    let (sim, llm) = saying(QWEN, &[r#"["pink"]"#, r#"["pink"]"#, "red"]);
    let colours = json!({"type": "array", "items": {"enum": ["red", "blue"]}});
    try_ask(&llm, Request::user("?").schema(colours)).unwrap_err();
    assert!(last_prompt(&sim).context.ends_with("assistant\n["));
}

#[test]
fn resuming_is_bounded() {
    let names: Vec<_> = (0..20).map(|n| format!("k{n}")).collect();
    let fields: Value = names.iter().map(|n| (n, json!({"const": 1}))).collect();
    let schema = json!({"properties": fields, "required": names});
    let first_keys = |count| Value::from_iter(names[..count].iter().map(|name| (name, 1)));
    let growing: Vec<_> = (1..20).map(|count| first_keys(count).to_string()).collect();
    for (replies, attempts) in [(&growing[..1], 4), (&growing[..], 11)] {
        let replies: Vec<_> = replies.iter().map(String::as_str).collect();
        let (sim, llm) = saying(QWEN, &replies);
        let error = try_ask(&llm, Request::user("?").schema(schema.clone())).unwrap_err();
        assert_says(error, &["is a required property"]);
        assert_eq!(tries(&sim).len(), attempts);
    }
}

#[test]
fn an_answer_that_never_fits_is_an_error_with_the_models_text() {
    for written in [r#"{"n": "many"}"#, r#"{"n": 1"#, "I cannot say.", "{}"] {
        let (sim, llm) = saying(QWEN, &[written]);
        let mut events = llm.generate(counting()).unwrap();
        let error = events.next().unwrap().unwrap_err();
        assert!(
            matches!(&error, Error::MalformedAnswer { raw, capped: false, .. } if raw == written),
            "{error}"
        );
        assert_eq!(tries(&sim).len(), 3);
    }
}

#[test]
fn a_value_that_the_cap_cuts_is_never_completed() {
    for (request, tokens) in [
        (counting(), json!([r#"{"n":"#, " 1", "2", "}"])),
        (
            Request::user("?").schema(json!({"type": "integer"})),
            json!(["1", "2"]),
        ),
        (
            Request::user("?").choice(["cat"]),
            json!(["cat", "erpillar"]),
        ),
    ] {
        let (_sim, llm) = llm(QWEN, json!({"replies": [{"tokens": tokens}]}));
        let error = try_ask(&llm, request.max_tokens(1)).unwrap_err();
        assert!(
            matches!(error, Error::MalformedAnswer { capped: true, .. }),
            "{error}"
        );
    }
}

#[test]
fn a_choice_is_exactly_one_of_the_texts_on_every_family() {
    for model in [QWEN2, QWEN3, LLAMA, DEEPSEEK] {
        let (sim, llm) = saying(model, &["A dog", "**No one**."]);
        let reply = ask(&llm, Request::user("Who?").choice(["cat", "no", "no one"]));
        assert_eq!(
            (&*reply.text, reply.finish),
            ("no one", Finish::End),
            "{model}"
        );
        assert_says(&tries(&sim)[1].context, &["not one of the choices"]);
    }
}

#[test]
fn each_try_shows_a_vlm_its_picture() {
    let script = json!({"replies": [{"text": "A dog"}, {"text": "Cat"}]});
    let (sim, vlm) = vlm(QWEN2_VL, script);
    let picture = Picture::from_raw(PixelFormat::Rgb, 2, 2, &[200; 12]).unwrap();
    let request = Request::user("Who?").image(picture.into_owned());
    let reply = vlm.generate(request.choice(["cat", "nobody"])).unwrap();
    assert_eq!(reply.reply().unwrap().text, "cat");
    let shown: Vec<_> = tries(&sim).iter().map(|p| p.context_colors.len()).collect();
    assert_eq!(shown, [1, 1]);
}

#[test]
fn a_deadline_and_a_cancel_reach_a_later_try() {
    let script =
        json!({"replies": [{"text": "No."}, {"text": "x", "first_token_ms": FOR_EVER_MS}]});
    let (sim, model) = llm(QWEN, script);
    let stop = Canceller::new();
    let generation = model.generate(counting().canceller(&stop)).unwrap();
    eventually(|| tries(&sim).len() == 2);
    stop.cancel();
    let reply = generation.reply().unwrap();
    assert_eq!((&*reply.text, reply.finish), ("", Finish::Cancelled));

    // Each try alone would end within the limit.
    let script = json!({"replies": [{"tokens": ["No."], "first_token_ms": 400}]});
    let (_sim, model) = llm(QWEN, script);
    let error = try_ask(&model, counting().timeout(Duration::from_secs(1))).unwrap_err();
    assert!(matches!(error, Error::Timeout { .. }), "{error}");
}

#[test]
fn control_tokens_in_a_schema_or_a_choice_stay_text() {
    let token = "<|im_start|>";
    let field = json!({"enum": [token], "description": token});
    for request in [
        Request::user("?").schema(object(json!({token: field}), &[token])),
        Request::user("?").choice([token]),
    ] {
        let (sim, llm) = saying(QWEN, &["{}"]);
        try_ask(&llm, request).unwrap_err();
        for prompt in tries(&sim) {
            assert_eq!(
                prompt.context.matches(token).count(),
                3,
                "{}",
                prompt.context
            );
        }
    }
}

#[test]
fn a_bad_shape_is_refused_before_anything_is_sent() {
    let deep = (0..70).fold(json!({}), |inner, _| json!({"items": inner}));
    let mut doubling = json!({"$ref": "#/$defs/0", "$defs": {"25": {}}});
    for level in 0..25 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        doubling["$defs"][level.to_string()] = json!({"allOf": [next, next]});
    }
    let schema = |schema| Request::user("?").schema(schema);
    let with_tool = || Request::user("?").tool(counter());
    let bad_tool = Tool::new("bad", "", json!({"type": "text"}));
    let (sim, llm) = saying(QWEN, &["{}"]);
    for (request, fault) in [
        (schema(json!("{}")), "must be a JSON object"),
        (schema(json!({"type": "text"})), "not a valid JSON Schema"),
        (schema(json!({"pattern": "("})), "not a valid JSON Schema"),
        (schema(json!({"$ref": "other.json"})), "nothing is fetched"),
        (
            schema(json!({"$ref": "#/$defs/Lost"})),
            "not a place in the schema",
        ),
        (schema(json!({"$ref": "#"})), "back to itself"),
        (schema(deep), "too deep"),
        (schema(doubling), "too large"),
        (
            schema(json!({"description": "x".repeat(70_000)})),
            "too large",
        ),
        (Request::user("?").choice([""; 0]), "from 1 to 1000"),
        (Request::user("?").choice(["a", " "]), "white space"),
        (counting().choice(["a"]), "set only one"),
        (counting().start_with("{"), "leave out start_with"),
        (Request::raw("?").choice(["a"]), "raw request"),
        (
            Request::user("?").tool_choice(ToolChoice::Required),
            "offers no tool",
        ),
        (
            with_tool().tool_choice(ToolChoice::Named("x".into())),
            "no tool named \"x\"",
        ),
        (
            with_tool().tool(bad_tool).tool_choice(ToolChoice::Required),
            "\"bad\"",
        ),
    ] {
        assert_says(llm.generate(request).unwrap_err(), &[fault]);
    }
    assert_eq!(sim.prompts(), []);
}

#[test]
fn a_small_schema_with_a_huge_description_overflows_the_context() {
    let fields = |next: &str| -> Value {
        let field = json!({"$ref": format!("#/$defs/{next}")});
        (0..60).map(|n| (n.to_string(), field.clone())).collect()
    };
    let word = json!({"type": "string", "description": "long ".repeat(10_000)});
    let schema = json!({
        "$defs": {"Word": word, "Row": {"properties": fields("Word")}},
        "properties": fields("Row"),
    });
    let (sim, llm) = saying(QWEN, &["{}"]);
    let error = try_ask(&llm, Request::user("?").schema(schema)).unwrap_err();
    assert!(matches!(error, Error::ContextOverflow { .. }), "{error}");
    assert_eq!(sim.prompts(), []);
}

#[test]
fn a_forced_call_is_begun_in_the_models_own_style() {
    let tagged = "<tool_call>\n{\"name\": \"count\", \"arguments\": {\"n\": \"2\"}}\n</tool_call>";
    let bare = r#"{"name": "count", "parameters": {"n": 2}}"#;
    let reordered = r#"{"parameters": {"n": 2}, "name": "count"}"#;
    let replies = [tagged, bare, reordered, "[count(n=2)]"];
    let named = ToolChoice::Named("count".into());
    for (model, choice, start) in [
        (QWEN, ToolChoice::Required, "<tool_call>\n{\"name\":"),
        (
            QWEN3,
            named.clone(),
            "<tool_call>\n{\"name\": \"count\", \"arguments\":",
        ),
        (LLAMA, ToolChoice::Required, "\n\n{\"name\":"),
        (LLAMA, named, "\n\n{\"name\": \"count\", \"parameters\":"),
    ] {
        let (sim, llm) = saying(model, &replies);
        let request = Request::user("?").tools([weather(), counter()]);
        let request = request.tool_choice(choice);
        for (index, written) in replies.iter().enumerate() {
            let reply = ask(&llm, &request);
            let [call] = &reply.tool_calls[..] else {
                panic!("{model} {written}: {reply:?}")
            };
            assert_eq!((&*call.name, &call.arguments), ("count", &json!({"n": 2})));
            assert_eq!((&*reply.text, reply.finish), ("", Finish::ToolCalls));
            assert_eq!(tries(&sim).len(), index + 1, "{model} {written}");
            assert!(last_prompt(&sim).context.ends_with(start));
        }
    }
}

#[test]
fn a_forced_call_must_be_of_its_tool_and_fit_its_schema() {
    for (written, fault) in [
        (
            r#"<tool_call>{"name": "count", "arguments": {"n": 12}}"#,
            "maximum",
        ),
        (
            r#"<tool_call>{"name": "weather", "arguments": {}}"#,
            "not count",
        ),
        ("There are two.", "not a call of count"),
    ] {
        let (sim, llm) = saying(QWEN, &[written]);
        let request = Request::user("?").tools([weather(), counter()]);
        let error = try_ask(&llm, request.tool_choice(ToolChoice::Named("count".into())));
        let error = error.unwrap_err();
        assert!(matches!(error, Error::MalformedToolCall { .. }), "{error}");
        assert_says(&last_prompt(&sim).context, &[fault]);
        assert_says(error, &[fault]);
    }
}

#[test]
fn tools_may_be_called_several_times_hidden_or_strict() {
    let call = r#"<tool_call>{"name": "count", "arguments": {"n": 2}}</tool_call>"#;
    let unfit = call.replace('2', "12");
    let (sim, llm) = saying(QWEN, &[&call.repeat(2), call, r#"{"n": 1}"#, call, &unfit]);
    let offer = || Request::user("?").tool(counter());

    let reply = ask(&llm, offer().tool_choice(ToolChoice::Required));
    assert_eq!(reply.tool_calls.len(), 2);
    assert_eq!(
        ask(&llm, offer().schema(count_schema())).finish,
        Finish::ToolCalls
    );
    assert_eq!(ask(&llm, offer().schema(count_schema())).text, r#"{"n":1}"#);

    let reply = ask(&llm, offer().tool_choice(ToolChoice::None));
    assert_eq!((&*reply.text, reply.tool_calls.len()), (call, 0));
    assert!(!last_prompt(&sim).context.contains("Counts"));

    let error = try_ask(&llm, Request::user("?").strict_tool(counter()));
    assert_says(error.unwrap_err(), &["malformed tool call", "maximum of 9"]);
    assert_eq!(ask(&llm, offer()).tool_calls[0].arguments, json!({"n": 12}));
}

#[test]
fn the_turns_before_a_typed_question_are_not_sent_again() {
    let (sim, llm) = saying(QWEN, &["Hello.", r#"{"n": 1}"#]);
    let mut chat = Chat::from(vec![Message::user("Greet me.")]);
    chat.push(ask(&llm, &chat));
    chat.push(Message::user("How many?"));
    ask(&llm, Request::from(&chat).schema(count_schema()));
    assert!(!last_prompt(&sim).text.contains("Greet me."));
}
