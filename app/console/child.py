"""Running the console in a process of its own, where it cannot hold up recognition."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...device import InputError
from ...stream.protocol import CONSOLE, HOST

# Out of reach of the terminal's Ctrl-C, which is for the parent to act on.
_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


@contextmanager
def console_beside(port: int, host: str = HOST, bind: str = HOST, http_port: int | None = None) -> Iterator[str]:
    """Serve a console for the service at `port`, and give its address. It ends when we do, even if we are killed."""
    settings = {
        "service": {"port": port, "host": HOST if host in ("", "0.0.0.0") else host},
        "bind": bind,
        "port": port + CONSOLE if http_port is None else http_port,
    }
    command = [sys.executable, "-P", "-m", str(__package__), json.dumps(settings)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **_APART) as child:
        try:
            assert child.stdout is not None
            answer = json.loads(child.stdout.readline() or '{"error": "the console failed to start"}')
            if "error" in answer:
                raise InputError(answer["error"])
            yield answer["address"]
        finally:
            child.kill()  # it holds nothing that needs saving
