"""The recognizer as a ZeroMQ service, a client for its events and commands, and a sender for its frames."""

from typing import TYPE_CHECKING, Any

from .client import Client
from .connection import ServiceError, ServiceTimeout
from .events import End, Gap, Restart, Skeleton, Status
from .sender import Sender

if TYPE_CHECKING:
    from .service import Service

__all__ = [
    "Client", "End", "Gap", "Restart", "Sender", "Service", "ServiceError", "ServiceTimeout", "Skeleton", "Status",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import the service on first use: it needs Numba, which a client should not have to load."""
    if name == "Service":
        from .service import Service

        return Service
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
