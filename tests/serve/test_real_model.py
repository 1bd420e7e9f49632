"""A real model's typed answer, end to end.

HAILORT_CPU_COMMAND is the path of a `hailort-genai` that was built with the feature `cpu`.
"""

import os
from pathlib import Path
from typing import Literal

import ollama
import pytest
from pydantic import BaseModel

from harness import PATIENCE, Start, user, wait_for

BINARY = os.environ.get("HAILORT_CPU_COMMAND", "")
LONG_PATIENCE = 20 * PATIENCE

pytestmark = pytest.mark.skipif(not BINARY, reason="HAILORT_CPU_COMMAND is not set")


class Person(BaseModel):
    name: str
    age: int
    pet: Literal["cat", "dog", "fish"]


def test_both_protocols_get_a_typed_answer(start: Start) -> None:
    server = start(
        "--cpu",
        "--model",
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        program=lambda *flags: [str(Path(BINARY).resolve()), "serve", *flags],
    )
    # The first run downloads the model.
    wait_for(lambda: "Loaded" in server.log() or server.process.poll(), LONG_PATIENCE)
    client = server.client.with_options(timeout=LONG_PATIENCE)
    model = client.models.list().data[0].id
    messages = [user("Maria is 34 years old, and she has a dog.")]

    reply = client.chat.completions.parse(
        model=model, messages=messages, response_format=Person, temperature=0
    )
    person = reply.choices[0].message.parsed
    assert (person.name, person.age) == ("Maria", 34)
    reply = ollama.Client(server.url).chat(
        model, messages, format=Person.model_json_schema(), options={"temperature": 0}
    )
    person = Person.model_validate_json(reply.message.content)
    assert (person.name, person.age) == ("Maria", 34)
