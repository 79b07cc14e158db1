"""Live sensors at 30 frames a second on one core: many, then one beside a flood and a stalled subscriber."""

import itertools
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.synchronize import Event
from pathlib import Path

import msgpack
import numpy as np
import rig
import zmq

from posewords.stream import Client

SECONDS = 30
CORE = 0  # the service's; everything else runs on the other cores


def live(line: rig.Line, joints: np.ndarray, sensors: int, bodies: int = 1) -> str:
    """Each sensor has its own connection, and their frames are spread evenly over each thirtieth of a second."""
    names = [f"live {n}" for n in range(sensors)]
    streams = [rig.frames(name, joints, first=37 * n, bodies=bodies) for n, name in enumerate(names)]
    sockets, count = [line.sender() for _ in names], sensors * SECONDS * rig.FPS
    due, waits, sent = {name: n / sensors / rig.FPS for n, name in enumerate(names)}, [], 0
    start = heard = time.perf_counter() + 0.5
    busy = line.cpu_seconds()
    while sent < count or (len(waits) < count and line.sub.poll(2000)):
        while sent < count and time.perf_counter() - start >= sent / sensors / rig.FPS:
            sockets[sent % sensors].send(next(streams[sent % sensors]))
            sent += 1
        until = time.perf_counter() + 0.001
        with suppress(zmq.Again):
            while time.perf_counter() < until:
                event = msgpack.unpackb(line.hear(zmq.NOBLOCK))
                if event["sensor"] in due and event.get("body", 0) == 0:
                    heard = time.perf_counter()
                    waits.append(heard - start - due[event["sensor"]] - event["time"])
        line.sub.poll(1)
    median, worst = np.percentile(waits, (50, 99)) * 1e3
    cpu = (line.cpu_seconds() - busy) / max(SECONDS, heard - start)
    return f"{count - len(waits):7} of {count:6} lost {median:8.1f} ms median {worst:8.1f} ms 99th {cpu:5.0%} of a core"


def _flood(port: int, joints: np.ndarray, over: Event) -> None:
    context = zmq.Context()
    push, stalled = context.socket(zmq.PUSH), context.socket(zmq.SUB)
    push.connect(f"tcp://127.0.0.1:{port + 1}")
    stalled.connect(f"tcp://127.0.0.1:{port + 2}")
    stalled.subscribe(b"activity")
    for frame in itertools.takewhile(lambda _: not over.is_set(), rig.frames("flood", joints)):
        push.send(frame)
    context.destroy(linger=0)


@contextmanager
def flooded(line: rig.Line, joints: np.ndarray) -> Iterator[None]:
    """Meanwhile, another process sends as fast as it may, and subscribes without ever reading."""
    spawn = multiprocessing.get_context("spawn")
    over = spawn.Event()
    flooder = spawn.Process(target=_flood, args=(line.port, joints, over), daemon=True)
    flooder.start()
    line.hear()
    yield
    over.set()
    flooder.join()


def main(folder: Path) -> None:
    joints, model = rig.routine(), rig.make_model(folder / "taught.posewords", 100)
    os.sched_setaffinity(0, os.sched_getaffinity(0) - {CORE})

    def beside_a_flood(line: rig.Line) -> str:
        with flooded(line, joints):
            return live(line, joints, 1)

    trials: dict[str, Callable[[rig.Line], str]] = {
        "100 sensors": lambda line: live(line, joints, 100),
        "200 sensors": lambda line: live(line, joints, 200),
        "1 beside a flood": beside_a_flood,
        "200, 5 people each": lambda line: live(line, joints, 200, bodies=5),
    }
    for name, trial in trials.items():
        with rig.echo(CORE) as line:
            print(f"{name:20} echo    {trial(line)}", flush=True)
        with rig.service(model, core=CORE) as line, Client(line.port, topics=[]) as client:
            result, status = trial(line), client.status()
            print(f"{name:20} service {result}; status: {status.dropped} dropped, {status.stalls} stalls", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
