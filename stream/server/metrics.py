"""A service's health as Prometheus metrics. No keys guard them, so they name no body and no activity.

Where the service has keys, they name no sensor either.
"""

import hmac
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from ...device.skeleton import InputError
from ..client.blocking import Client
from ..events import Status
from ..keys import Keys
from ..protocol import HEARTBEAT, HOST, ServiceError

PATIENCE = 2.0  # seconds of silence after which the service counts as down

# For each field of a status: the metric's kind, its name, and what it means.
_SERVICE = {
    "uptime": (Gauge, "uptime_seconds", "Time since the service started."),
    "frozen": (Gauge, "frozen", "1 while learning is off."),
    "load": (Gauge, "load_ratio", "Share of the last second for which the service was busy."),
    "frames": (Counter, "frames_total", "Frames recognized."),
    "dropped": (Counter, "dropped_frames_total", "Frames shed under overload."),
    "rejected": (Counter, "rejected_frames_total", "Frames that could not be used."),
    "stalls": (Counter, "stalls_total", "Times that a subscriber fell behind and began to miss events."),
    "clusters": (Gauge, "clusters", "Known activities."),
    "episodes": (Gauge, "episodes", "Stored episodes."),
    "unacknowledged": (Gauge, "unacknowledged_alarms", "Alarms that nobody has acknowledged."),
}
_SENSOR = {
    "live": (Gauge, "live", "1 while its frames are coming."),
    "age": (Gauge, "age_seconds", "Time since the last frame."),
    "frames": (Counter, "frames_total", "Frames recognized in this stream."),
    "dropped": (Counter, "dropped_frames_total", "Frames shed in this stream."),
    "rejected": (Counter, "rejected_frames_total", "Frames of this stream that could not be used."),
    "latency": (Gauge, "latency_seconds", "From taking a frame to publishing its events: the last second's mean."),
    "worst_latency": (Gauge, "worst_latency_seconds", "The last second's worst latency."),
    "behind": (Gauge, "behind_seconds", "How long its frames waited to be taken."),
    "reconnects": (Counter, "reconnects_total", "Times that a camera was opened again."),
}


class Metrics(Collector):
    """Asks the service as any client does, and at most once a second. `service` holds the arguments of a Client."""

    def __init__(self, service: dict[str, Any]) -> None:
        self._service = service
        self._secret = Keys(service["keys"]).service()[1] if service.get("keys") else None
        self._lock = threading.Lock()
        self._status: Status | None = None
        self._asked = -HEARTBEAT

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            if monotonic() - self._asked >= HEARTBEAT:
                try:
                    with Client(**self._service, topics=(), timeout=PATIENCE) as client:
                        self._status = client.status()
                except (ServiceError, InputError):
                    self._status = None
                self._asked = monotonic()
            status = self._status
        yield Gauge("posewords_up", "1 if the service answers.", status is not None)
        yield from _metrics(status, self._label) if status else ()

    def _label(self, sensor: str) -> str:
        """With keys, a code that stays the same for a sensor, and that a stranger cannot match to a guessed name."""
        return hmac.digest(self._secret, sensor.encode(), "sha256").hex()[:12] if self._secret else sensor


@contextmanager
def serve_metrics(service: dict[str, Any], host: str = HOST, port: int = 0) -> Iterator[str]:
    """Serve metrics over HTTP, and give their address. In the service's own process, a scrape would delay frames."""
    registry = CollectorRegistry()
    registry.register(Metrics(service))
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise InputError(f"the metrics cannot listen on {host}:{port}: {error.strerror}") from None
    with server:
        try:
            yield f"http://{host}:{server.server_port}/metrics"
        finally:
            server.shutdown()


def _metrics(status: Status, label: Callable[[str], str]) -> Iterator[Metric]:
    for field, (kind, name, meaning) in _SERVICE.items():
        yield kind(f"posewords_{name}", meaning, getattr(status, field))
    yield Gauge("posewords_save_failing", "1 while the model cannot be saved.", status.save_error is not None)
    yield Gauge("posewords_learn_failing", "1 while taught names cannot be learned.", status.learn_error is not None)
    if recording := status.recording:
        yield Gauge("posewords_recording_failing", "1 while recording fails.", recording["error"] is not None)
        yield Counter("posewords_recording_dropped_frames_total", "Frames not recorded.", recording["dropped"])
    sensors = {sensor: health | {"live": health["state"] == "live"} for sensor, health in status.sensors.items()}
    for field, (kind, name, meaning) in _SENSOR.items():
        metric = kind(f"posewords_sensor_{name}", meaning, labels=["sensor"])
        for sensor, health in sensors.items():
            if field in health:
                metric.add_metric([label(sensor)], health[field])
        yield metric
