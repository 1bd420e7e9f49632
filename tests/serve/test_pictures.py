"""Pictures, and the limit on a body's size."""

import base64
import random
import socket

import pytest
from PIL import Image

from harness import (
    VLM,
    Server,
    Start,
    encode,
    image,
    image_url,
    plain_and_streamed,
    square,
)

QUESTION = {"type": "text", "text": "What is this?"}
URL = "messages[0].content[0].image_url.url"
RED = encode(Image.new("RGB", (64, 64), "red"))


@plain_and_streamed
@pytest.mark.parametrize(
    ("model", "size"), [(VLM, (336, 336)), ("Qwen3-VL-2B-Instruct", (512, 288))]
)
def test_a_picture_reaches_each_vlm(
    server: Server, model: str, size: tuple[int, int], stream: bool
) -> None:
    blue = image(encode(Image.new("RGB", (size[0] // 4, size[1] // 4), "blue")))
    assert "(0, 0, 255)" in server.say([blue, QUESTION], model=model, stream=stream)
    prompt = server.prompts()[-1]
    assert prompt["frames"] == [size[0] * size[1] * 3]
    assert "What is this?" in prompt["text"]


def test_pictures_keep_their_order_and_base64_may_be_wrapped(server: Server) -> None:
    wrapped = image_url("data:;base64," + base64.encodebytes(RED).decode().strip("=\n"))
    server.chat([wrapped, QUESTION, square("lime")], model=VLM)
    assert server.prompts()[-1]["colors"] == [[255, 0, 0], [0, 255, 0]]


def test_a_phone_sized_photograph_is_admitted(server: Server) -> None:
    size = (4032, 3024)
    noise = Image.frombytes("L", size, random.Random(1).randbytes(size[0] * size[1]))
    photograph = encode(noise, "JPEG", quality=90)
    assert len(photograph) > 8 << 20
    server.chat([image(photograph), QUESTION], model=VLM)
    assert server.prompts()[-1]["frames"] == [336 * 336 * 3]


def test_a_body_over_the_limit(server: Server, start: Start) -> None:
    assert "32 MiB" in server.refusal(413, "a" * (32 << 20))["message"]
    small = start("--body-limit", "1")
    assert "1 MiB" in small.refusal(413, "a" * (16 << 20))["message"]
    assert small.send(iter([b" " * (1 << 20)] * 2)).getresponse().status == 413
    assert small.events() == ["open"]


@plain_and_streamed
@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("data:image/png;base64,@@@@", "not valid base64"),
        ("data:image/png,abc", "must have the form"),
        ("data:image/png;base64,", "empty"),
        (image(b"This is only text.")["image_url"]["url"], "not a picture"),
        (image(RED[:-30])["image_url"]["url"], "cut short"),
    ],
    ids=["base64", "form", "empty", "text", "truncated"],
)
def test_a_bad_picture(server: Server, url: str, cause: str, stream: bool) -> None:
    error = server.refusal(400, [image_url(url)], model=VLM, stream=stream)
    assert error["param"] == URL
    assert cause in error["message"]


def test_no_url_is_fetched_and_no_file_is_opened(start: Start) -> None:
    server = start()
    file = server.folder / "red.png"
    file.write_bytes(RED)
    with socket.create_server(("127.0.0.1", 0)) as host:
        link = f"http://127.0.0.1:{host.getsockname()[1]}/red.png"
        for url in [link, file.as_uri(), str(file)]:
            error = server.refusal(400, [image_url(url)], model=VLM)
            assert (error["param"], error["code"]) == (URL, "unsupported_value")
        host.setblocking(False)
        with pytest.raises(BlockingIOError):
            host.accept()
    assert server.events() == ["open"]


def test_an_llm_refuses_a_picture(server: Server) -> None:
    error = server.refusal(400, [square("red"), QUESTION])
    assert error["param"] == "model"
    assert "takes no pictures" in error["message"]
