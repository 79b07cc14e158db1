"""The recognizer as a ZeroMQ service, a client for its events and commands, and a sender for its frames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .client.blocking import Client
from .client.sender import Sender
from .connection import ServiceError, ServiceTimeout
from .events import End, Gap, Restart, Skeleton, Status

if TYPE_CHECKING:
    from .rehearsal import Rehearsal, Transcript
    from .server.service import Service

__all__ = [
    "Client", "End", "Gap", "Rehearsal", "Restart", "Sender", "Service", "ServiceError", "ServiceTimeout", "Skeleton",
    "Status", "Transcript",
]  # fmt: skip

_ON_FIRST_USE = {"Service": ".server.service", "Rehearsal": ".rehearsal", "Transcript": ".rehearsal"}


def __getattr__(name: str) -> Any:
    """Import the service on first use: it needs Numba, which a client should not have to load."""
    if name in _ON_FIRST_USE:
        return getattr(import_module(_ON_FIRST_USE[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
