from .client.blocking import Client
from .client.sender import Sender
from .connection import ServiceError, ServiceTimeout
from .events import End, Gap, Restart, Skeleton, Status
from .rehearsal import Rehearsal, Transcript
from .server.service import Service

__all__ = [
    "Client", "End", "Gap", "Rehearsal", "Restart", "Sender", "Service", "ServiceError", "ServiceTimeout", "Skeleton",
    "Status", "Transcript",
]  # fmt: skip
