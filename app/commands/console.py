"""The `console` command, and the options that `serve` shares with it."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ... import models, stream
from ...device import InputError
from ...stream import Client, ServiceTimeout
from ...stream.protocol import CONSOLE, HOST
from ..options import common as options
from ..output.logs import log_as_service
from ..output.terminal import compile_first, note, on_interrupt
from ..sidecar import check_reach

CONSOLE_OPTIONS: dict[str, dict[str, Any]] = {
    "console_host": {"default": HOST, "metavar": "HOST", "help": "The console's. Beyond loopback, give --insecure."},
    "console_port": {
        "type": options.ANY_PORT,
        "help": "The console's; 0 finds a free one.  [default: --port plus 3]",
    },
}


@click.command()
@options.model("A model file to browse and sort, in place of a running service.")
@options.group("service", **{name: options.ADDRESS[name] for name in ("host", "port", "keys")})
@options.address_from_config
@options.group("web", **CONSOLE_OPTIONS)
@click.option("--insecure", is_flag=True, help="Let --console-host be beyond loopback, though it is plain HTTP.")
def console(path: Path | None, service: dict[str, Any], web: dict[str, Any], insecure: bool) -> None:
    """Watch, understand and teach in a web browser, until Ctrl-C."""
    from ..console.server import Console

    check_reach("console", web["console_host"], insecure)
    port = service["port"] + CONSOLE if web["console_port"] is None else web["console_port"]
    log_as_service()
    with ExitStack() as stack:
        if path is None:
            _look_for(service)
        else:
            service = {"port": _serve_privately(path, service["keys"], stack), "keys": service["keys"]}
        address = stack.enter_context(Console(service, web["console_host"], port, live=path is None)).address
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


def _serve_privately(path: Path, keys: Path | None, stack: ExitStack) -> int:
    if not path.exists():
        raise InputError(f"{path}: no such model")
    model = stack.enter_context(models.Model(path, write=True))
    compile_first()
    service = stream.Service(models.Recognizer(model), port=0, keys=keys)
    service.runner.warm_up()
    return stack.enter_context(service).port
