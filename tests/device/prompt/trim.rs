//! What `auto_trim` keeps.

use hailort_genai::*;
use serde_json::json;

use crate::support::*;

/// A chat of a document of this many tokens, a reply and a question.
fn about_document(tokens: usize) -> Vec<Message> {
    vec![
        Message::user("7".repeat(tokens)),
        Message::assistant("OK"),
        Message::user("Summarize it"),
    ]
}

#[test]
fn nothing_is_dropped_while_the_reply_has_256_tokens_or_its_cap() {
    let (_, llm) = llm(QWEN, says("Yes"));
    let overhead = llm.count_tokens(about_document(0)).unwrap();
    for (prompt_tokens, cap, dropped) in [
        (1542, None, 0),
        (1087, Some(4096), 0),
        (1792, None, 0),
        (1793, None, 2),
        (1793, Some(4096), 2),
        (2000, Some(48), 0),
        (2001, Some(48), 2),
    ] {
        let request = Request::from(about_document(prompt_tokens - overhead)).auto_trim(true);
        let usage = ask(&llm, cap.into_iter().fold(request, Request::max_tokens)).usage;
        assert_eq!(usage.dropped_messages, dropped, "{prompt_tokens} {cap:?}");
        assert_eq!(usage.prompt_tokens == prompt_tokens, dropped == 0);
    }
}

#[test]
fn the_turn_before_the_question_stays_whenever_it_fits() {
    let (sim, llm) = llm(QWEN, says("Yes"));
    for earlier in [300, 700, 1100, 1700] {
        for document in [5, 600, 1200, 1700] {
            let mut messages = vec![Message::user("3".repeat(earlier)), Message::assistant("OK")];
            messages.extend([Message::user("4".repeat(earlier)), Message::assistant("OK")]);
            messages.extend(about_document(document));
            ask(&llm, Request::from(messages).auto_trim(true));
            assert_says(last_prompt(&sim).context, &[&"7".repeat(document)]);
        }
    }
}

#[test]
fn a_call_stays_or_goes_with_its_results() {
    let (sim, llm) = llm(QWEN, json!({"context": 700}));
    let mut chat = Chat::new().system("Be brief.").tool(weather());
    for turn in 0..20 {
        let (id, mut call) = (turn.to_string(), Message::assistant(""));
        call.tool_calls
            .push(ToolCall::new(&id, "weather", json!({"days": turn})));
        chat.messages.extend([
            Message::user("Rain?"),
            call,
            Message::tool_result(id, "wet"),
        ]);
        let dropped = ask(&llm, Request::from(&chat).auto_trim(true))
            .usage
            .dropped_messages;
        let context = last_prompt(&sim).context;
        let kept = ["Rain?", "\"arguments\"", "wet"].map(|text| context.matches(text).count());
        assert_eq!((kept, dropped % 4), ([turn + 1 - dropped / 4; 3], 0));
        assert!(turn < 19 || dropped > 0);
        chat.push(Message::assistant("Yes"));
    }
}

#[test]
fn a_chat_of_many_contexts_keeps_its_latest_turns_whatever_its_text_costs() {
    let (sim, llm) = llm(QWEN, says("Yes"));
    // A digit is a token, and so is a long word.
    for text in ["7".repeat(40), "counterrevolutionaries ".repeat(8)] {
        for turns in [30, 100, 1000] {
            let mut chat = Chat::new();
            for turn in 0..turns {
                chat.push(Message::user(format!("#{turn} {text}")));
                chat.push(Message::assistant("OK"));
            }
            chat.push(Message::user("And now?"));
            let fits = llm.count_tokens(&chat).unwrap() <= 1792;
            let usage = ask(&llm, Request::from(&chat).auto_trim(true)).usage;
            assert_eq!(usage.dropped_messages == 0, fits, "{turns} of {text}");
            assert!((220..=1792).contains(&usage.prompt_tokens), "{usage:?}");
            let kept = last_prompt(&sim).context.matches('#').count();
            assert_eq!(kept, turns - usage.dropped_messages / 2);
        }
    }
}
