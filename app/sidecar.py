"""The service's two web servers, each run in a process of its own, where it cannot hold up recognition."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Any, Literal

from ..device import InputError
from ..stream.connection import resolve
from .output.logs import log_as_service
from .output.terminal import say_json

Server = Literal["console", "metrics"]

# Out of reach of the terminal's Ctrl-C, which is for the parent to act on.
_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


def check_reach(server: Server, host: str, insecure: bool) -> None:
    """The service's keys cannot protect plain HTTP, so it stays on loopback unless a person says otherwise."""
    if not insecure and not ip_address(resolve(host)).is_loopback:
        raise InputError(
            f"--{server}-host: {host!r} is beyond loopback, and this is plain HTTP, which keys do not protect; "
            "use a tunnel, or give --insecure"
        )


@contextmanager
def beside(server: Server, service: dict[str, Any], host: str, port: int) -> Iterator[str]:
    """Start a server for the service that these arguments of a Client reach, and give its address.

    It ends when we do, even if we are killed.
    """
    command = [sys.executable, "-P", "-m", __name__, json.dumps([server, service, host, port], default=os.fspath)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **_APART) as child:
        try:
            assert child.stdout is not None
            answer = json.loads(child.stdout.readline() or "{}")
            if "address" not in answer:
                raise InputError(answer.get("error", f"the {server} failed to start"))
            yield answer["address"]
        finally:
            child.kill()  # it holds nothing that needs saving


@contextmanager
def _serving(server: Server, *arguments: Any) -> Iterator[str]:
    if server == "console":
        from .console.server import Console

        with Console(*arguments) as console:
            yield console.address
    else:
        from ..stream.server.metrics import serve_metrics

        with serve_metrics(*arguments) as address:
            yield address


def _be_the_child() -> None:
    """Answer with one line, and live until standard input closes."""
    log_as_service()
    try:
        with _serving(*json.loads(sys.argv[1])) as address:
            say_json({"address": address})
            sys.stdin.read()
            os._exit(0)  # without waiting for commands that a dead service will never answer
    except InputError as error:
        say_json({"error": str(error)})


if __name__ == "__main__":
    _be_the_child()
