from .client.asynchronous import AsyncClient, AsyncTake
from .client.blocking import Client
from .client.sender import Sender
from .events import End, Gap, Restart, Skeleton, Status
from .protocol import ServiceError, ServiceTimeout
from .rehearsing.rehearsal import Rehearsal
from .rehearsing.transcript import Transcript
from .server.service import Service

__all__ = [
    "AsyncClient", "AsyncTake", "Client", "End", "Gap", "Rehearsal", "Restart", "Sender", "Service", "ServiceError",
    "ServiceTimeout", "Skeleton", "Status", "Transcript",
]  # fmt: skip
