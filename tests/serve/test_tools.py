"""Tools, their calls and their results."""

import json

from harness import LLM, Json, Server, Start, user

CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
WEATHER = {"name": "weather", "description": "Gives the weather", "parameters": CITY}
TOOLS = [{"type": "function", "function": WEATHER}]


def calls(*cities: str) -> Json:
    """A scripted reply that asks for the weather in each city."""
    bodies = (json.dumps({"name": "weather", "arguments": {"city": c}}) for c in cities)
    return {"text": "\n".join(f"<tool_call>\n{b}\n</tool_call>" for b in bodies)}


def test_a_call_and_its_result(start: Start) -> None:
    server = start(replies=[calls("Oslo"), {"text": "It is cold."}])
    (choice,) = server.chat(tools=TOOLS).choices
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert (call.type, call.function.name) == ("function", "weather")
    assert json.loads(call.function.arguments) == {"city": "Oslo"}
    assert "Gives the weather" in server.prompts()[0]["text"]

    result = {"role": "tool", "tool_call_id": call.id, "content": "-3 degrees"}
    messages = [user("Hello"), choice.message, result]
    assert server.say(messages=messages, tools=TOOLS) == "It is cold."
    prompt = server.prompts()[1]
    assert '"arguments": {"city": "Oslo"}' in prompt["context"]
    assert "<tool_response>\n-3 degrees" in prompt["text"]
    assert "Gives the weather" not in prompt["text"]


def test_the_client_assembles_streamed_calls(start: Start) -> None:
    completions = start(replies=[calls("Oslo", "Lima")]).client.chat.completions
    with completions.stream(model=LLM, messages=[user("Hello")], tools=TOOLS) as stream:
        (choice,) = stream.get_final_completion().choices
    made = choice.message.tool_calls
    assert choice.finish_reason == "tool_calls"
    assert [json.loads(c.function.arguments)["city"] for c in made] == ["Oslo", "Lima"]
    assert made[0].id != made[1].id


def test_one_call_at_a_time(start: Start) -> None:
    server = start(replies=[calls("Oslo", "Lima")])
    fields = {"tools": TOOLS, "parallel_tool_calls": False}
    (plain,) = server.chat(**fields).choices[0].message.tool_calls
    deltas = [chunk.choices[0].delta for chunk in server.chat(stream=True, **fields)]
    (streamed,) = [call for delta in deltas for call in delta.tool_calls or []]
    assert plain.function.arguments == streamed.function.arguments == '{"city":"Oslo"}'


def test_tool_choice_none_hides_the_tools(server: Server) -> None:
    server.chat(tools=TOOLS, tool_choice="none")
    assert "weather" not in server.prompts()[-1]["context"]


def test_a_model_that_takes_no_tools_says_so(server: Server) -> None:
    error = server.refusal(400, model="qwen2:1.5b", tools=TOOLS)
    assert error["param"] == "model"
    assert "ignores tools" in error["message"]


def test_a_call_that_the_cap_cuts_off_is_the_requests_fault(start: Start) -> None:
    server = start(replies=[{"tokens": ["<tool_call>", '{"name": ', '"weather"}']}])
    assert server.refusal(400, tools=TOOLS, max_tokens=2)["param"] == "max_tokens"


def test_a_malformed_call_is_an_error_with_its_text(start: Start) -> None:
    server = start(replies=[{"text": "<tool_call>\n{oops}\n</tool_call>"}])
    error = server.refusal(500, tools=TOOLS)
    assert error["code"] == "malformed_tool_call"
    assert "{oops}" in error["message"]
