"""The service's two web servers, each run in a process of its own, where it cannot hold up recognition."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Any, Literal

from ..device import InputError
from ..device.process import Child, Parent
from ..stream.connection import resolve
from .output.logs import log_as_service

Server = Literal["console", "metrics"]


def check_reach(server: Server, host: str, insecure: bool) -> None:
    """The service's keys cannot protect plain HTTP, so it stays on loopback unless a person says otherwise."""
    if not insecure and not ip_address(resolve(host)).is_loopback:
        raise InputError(
            f"--{server}-host: {host!r} is beyond loopback, and this is plain HTTP, which keys do not protect; "
            "use a tunnel, or give --insecure"
        )


@contextmanager
def sidecar(server: Server, service: dict[str, Any], host: str, port: int) -> Iterator[str]:
    """Start a server for the service that these arguments of a Client reach, and give its address.

    It ends when we do, even if we are killed.
    """
    with Child(_serve, server, service, host, port) as child:
        try:
            address = child.receive()
        except EOFError:
            raise InputError(f"the {server} failed to start") from None
        yield address


def _serve(parent: Parent, server: Server, *arguments: Any) -> None:
    if server == "console":
        from .console.server import Console as serve
    else:
        from ..stream.server.metrics import serve_metrics as serve

    log_as_service()
    try:
        with serve(*arguments) as served:
            parent.send(served if isinstance(served, str) else served.address)
            parent.gone.wait()
    except InputError as error:
        parent.send(error)
