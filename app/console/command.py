"""The `console` command, and the options that `serve` shares with it."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ...device import InputError
from ...stream import Client, ServiceTimeout
from ...stream.protocol import CONSOLE, HOST
from .. import options
from ..terminal import compile_first, note, on_interrupt

listening = options.group(
    "listening",
    lambda console_host, console_port: (console_host, console_port),
    console_host={"default": HOST, "help": "The address for browsers. Beyond loopback, they need the printed token."},
    console_port={"type": click.IntRange(0, 65535), "help": "0 finds a free one.  [default: --port plus 3]"},
)


@click.command()
@options.model("A model file to browse and sort, in place of a running service.")
@options.group("service", host=options.ADDRESS["host"], port=options.ADDRESS["port"])
@listening
def console(path: Path | None, service: dict[str, Any], listening: tuple[str, int | None]) -> None:
    """Watch, understand and teach in a web browser, until Ctrl-C."""
    from .server import Console

    bind, port = listening
    port = service["port"] + CONSOLE if port is None else port
    with ExitStack() as stack:
        if path is None:
            _look_for(service)
        else:
            service = {"port": _serve_privately(path, stack)}
        address = stack.enter_context(Console(service, bind, port, live=path is None)).address
        wait_for_interrupt(f"Console at {address}")
    note(f"Stopped, and saved {path}." if path else "Stopped.")


def wait_for_interrupt(announcement: str) -> None:
    """Say a line, and return at Ctrl-C or SIGTERM."""
    stopped: list[bool] = []
    with on_interrupt(lambda: stopped.append(True)):
        note(announcement)
        while not stopped:
            time.sleep(0.1)


def _look_for(service: dict[str, Any]) -> None:
    try:
        Client(**service, topics=(), timeout=1).close()
    except ServiceTimeout:
        note(f"No service answers at {service['host']}:{service['port']} yet. The page will wait for one.")


def _serve_privately(path: Path, stack: ExitStack) -> int:
    if not path.exists():
        raise InputError(f"{path}: no such model")
    from ...models import Model, Recognizer
    from ...stream import Service

    model = stack.enter_context(Model(path, write=True))
    compile_first()
    service = Service(Recognizer(model), port=0)
    service.desk.warm_up()
    return stack.enter_context(service).port
