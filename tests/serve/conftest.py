"""Fixtures that start the example. HAILORT_SERVE is the path of its binary."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from harness import Server, Start


@pytest.fixture
def start(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Start]:
    """Starts servers with the given flags. Other keywords are keys of the script."""
    with ExitStack() as stack:

        def start(
            *flags: str, env: dict[str, str] | None = None, **script: Any
        ) -> Server:
            server = Server(tmp_path_factory.mktemp("serve"), flags, env or {}, script)
            stack.callback(server.close)
            return server

        yield start


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A module's shared server, whose models say what they received."""
    server = Server(tmp_path_factory.mktemp("serve"), (), {}, {})
    yield server
    server.close()
