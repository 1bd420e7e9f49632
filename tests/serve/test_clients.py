"""Clients that come together, wait, and leave."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from harness import ENDLESS, LLAMA, LLM, Start, plain_and_streamed, text, wait_for


def test_sixteen_clients_each_get_their_own_reply(start: Start) -> None:
    server = start(replies=[{"text": f"reply {n}", "token_ms": 5} for n in range(16)])
    together = Barrier(16)
    assert server.client

    def ask(n: int) -> str:
        together.wait()
        model = LLAMA if n % 4 == 0 else LLM
        return server.say(f"client {n}.", model=model, stream=n % 2 == 1)

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(ask, range(16)))
    prompts = server.prompts()
    assert len(prompts) == 16
    for turn, prompt in enumerate(prompts):
        (client,) = re.findall(r"client (\d+)\.", prompt["context"])
        assert replies[int(client)] == f"reply {turn}"


def test_the_list_answers_during_a_reply(start: Start) -> None:
    server = start(replies=[ENDLESS])
    with server.chat(stream=True) as stream:
        assert next(filter(None, (text([chunk]) for chunk in stream))) == " w0"
        assert LLM in [model.id for model in server.client.models.list()]
        assert "abort" not in server.events()
        assert text([next(stream)]) == " w1"


def test_keep_alives_flow_during_a_load(start: Start) -> None:
    server = start(loads=[{"ms": 5000}], replies=[{"text": "Loaded"}])
    response = server.send({"stream": True}).getresponse()
    stream = server.chat(stream=True)
    assert response.status == 200
    keep_alives = (line for line in response if line.startswith(b":"))
    assert [next(keep_alives), next(keep_alives)] == [b": keep-alive\n"] * 2
    assert server.client.models.list().data
    assert server.prompts() == []
    assert response.read().endswith(b"data: [DONE]\n\n")
    assert text(stream) == "Loaded"


@plain_and_streamed
def test_a_client_that_leaves_cancels(start: Start, stream: bool) -> None:
    server = start(replies=[ENDLESS, {"text": "Next"}])
    connection = server.send({"stream": stream})
    wait_for(server.prompts)
    connection.close()
    wait_for(lambda: "abort" in server.events())
    assert server.say() == "Next"


def test_a_client_that_leaves_the_queue_is_never_run(start: Start) -> None:
    server = start(replies=[ENDLESS, {"text": "Next"}])
    with server.chat(stream=True):
        server.chat("Never mind", model=LLAMA, stream=True).close()
        last = server.chat(stream=True)
    assert text(last) == "Next"
    assert (server.loads(), len(server.prompts())) == ([LLM], 2)


def test_a_full_queue(start: Start) -> None:
    server = start("--queue-limit", "1", replies=[ENDLESS, {"text": "Next"}])
    with server.chat(stream=True):
        waiting = server.chat(stream=True)
        for stream in [False, True]:
            error = server.refusal(429, stream=stream)
            assert (error["type"], error["code"]) == ("rate_limit_error", "queue_full")
    assert text(waiting) == server.say() == "Next"
    assert len(server.prompts()) == 3
