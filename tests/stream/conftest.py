import pytest
import zmq

from posewords import stream
from posewords.device import synthesize
from posewords.stream import connection
from posewords.stream.connection import listen


@pytest.fixture
def service():
    with stream.Service(port=0) as running:
        yield running


@pytest.fixture
def context():
    context = zmq.Context()
    context.rcvtimeo = 10_000
    yield context
    context.destroy(linger=0)


@pytest.fixture
def raw(context, service):
    """Connects a bare socket to the service, as a client in another language would."""
    sockets = []

    def connect(kind):
        sockets.append(context.socket(kind))
        offset = {zmq.REQ: 0, zmq.DEALER: 0, zmq.PUSH: 1, zmq.SUB: 2}[kind]
        sockets[-1].connect(f"tcp://127.0.0.1:{service.port + offset}")
        return sockets[-1]

    yield connect
    for socket in sockets:
        socket.close(linger=0)


@pytest.fixture
def unattended(context):
    """A service's sockets with nobody behind them, for a test to play the service's part or leave silent."""
    return listen(context, "127.0.0.1", 0)


@pytest.fixture
def short_backlog(monkeypatch):
    """Shrinks ZeroMQ's queues and the kernel's, so that a few dozen postures fill them."""

    class Narrow(zmq.Context):
        def __init__(self):
            super().__init__()
            self.sndbuf = self.rcvbuf = 100_000

    monkeypatch.setattr(connection, "MAX_BACKLOG", 10)
    monkeypatch.setattr(zmq, "Context", Narrow)


@pytest.fixture(scope="session")
def routine():
    return synthesize([("stand", 4), ("wave", 4), ("sit", 4), ("wave", 4)], seed=3)


@pytest.fixture
def wait_for():
    """The next event of a kind for which a condition holds. Gives up after ten heartbeats."""

    def wait(client, kind, condition=lambda event: True):
        beats = 0
        for event in client:
            if isinstance(event, kind) and condition(event):
                return event
            beats += isinstance(event, stream.Status)
            assert beats < 10, f"no such {kind.__name__} came"

    return wait
