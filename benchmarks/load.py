"""Live sensors at 30 frames a second on one core: many, too many, and some beside a neighbour in trouble.

Arguments choose trials by the start of their names.
"""

import itertools
import multiprocessing
import os
import resource
import sys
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

SECONDS = 30
CORE = 0  # the service's; everything else runs on the other cores

Trouble = Callable[[int, np.ndarray, Event], None]


def live(line: rig.Line, joints: np.ndarray, sensors: int, bodies: int = 1) -> str:
    """Each sensor has its own connection, and their frames are spread evenly over each thirtieth of a second.

    Everybody appears at once, so the rate and the waits are those of the second half. Losses are of the whole time.
    """
    names = [f"live {n}" for n in range(sensors)]
    streams = [rig.frames(name, joints, first=37 * n, bodies=bodies) for n, name in enumerate(names)]
    sockets, count = [line.sender() for _ in names], sensors * SECONDS * rig.FPS
    due, waits, sent = {name: n / sensors / rig.FPS for n, name in enumerate(names)}, [], 0
    start = heard = time.perf_counter() + 0.5
    busy = line.cpu_seconds()
    while sent < count or (len(waits) < count and time.perf_counter() < heard + 2):
        while sent < count and time.perf_counter() - start >= sent / sensors / rig.FPS:
            sockets[sent % sensors].send(next(streams[sent % sensors]))
            sent += 1
        until = time.perf_counter() + 0.001
        with suppress(zmq.Again):
            while time.perf_counter() < until:
                event = msgpack.unpackb(line.hear(zmq.NOBLOCK))
                if event["sensor"] in due and event.get("body", 0) == 0:
                    heard = time.perf_counter()
                    waits.append((heard - start, heard - start - due[event["sensor"]] - event["time"]))
        line.sub.poll(1)
    settled = [wait for at, wait in waits if SECONDS / 2 <= at < SECONDS]
    median, worst = np.percentile(settled, (50, 99)) * 1e3
    cpu = (line.cpu_seconds() - busy) / max(SECONDS, heard - start)
    lost, rate = f"{count - len(waits):7} of {count:6} lost", len(settled) / (SECONDS / 2)
    return f"{lost} {rate:6.0f} a second {median:7.1f} ms median {worst:7.1f} ms 99th {cpu:4.0%} of a core"


def _flood(port: int, joints: np.ndarray, over: Event) -> None:
    """It sends as fast as it may, and subscribes without ever reading."""
    context = zmq.Context()
    push, stalled = context.socket(zmq.PUSH), context.socket(zmq.SUB)
    push.connect(f"tcp://127.0.0.1:{port + 1}")
    stalled.connect(f"tcp://127.0.0.1:{port + 2}")
    stalled.subscribe(b"activity")
    for frame in itertools.takewhile(lambda _: not over.is_set(), rig.frames("flood", joints)):
        push.send(frame)
    context.destroy(linger=0)


def _changing_ids(port: int, joints: np.ndarray, over: Event) -> None:
    context, rng = zmq.Context(), np.random.default_rng(0)
    push, start = context.socket(zmq.PUSH), time.perf_counter()
    push.connect(f"tcp://127.0.0.1:{port + 1}")
    for n in itertools.takewhile(lambda n: not over.wait(start + n / rig.FPS - time.perf_counter()), itertools.count()):
        ghosts = (rng.choice(joints, 64) + rng.uniform(-20, 20, (64, 1, 3)) * (1, 0, 1)).astype("<f4")
        bodies = [{"id": 64 * n + id, "joints": ghost.tobytes()} for id, ghost in enumerate(ghosts)]
        push.send(msgpack.packb({"v": 1, "sensor": "ids", "time": n / rig.FPS, "layout": "body15", "bodies": bodies}))
    context.destroy(linger=0)


@contextmanager
def beside(trouble: Trouble | None, line: rig.Line, joints: np.ndarray) -> Iterator[None]:
    """Meanwhile, another process is a sensor in trouble."""
    if trouble is None:
        yield
        return
    spawn = multiprocessing.get_context("spawn")
    over = spawn.Event()
    neighbour = spawn.Process(target=trouble, args=(line.port, joints, over), daemon=True)
    neighbour.start()
    line.hear()
    yield
    over.set()
    neighbour.join()


TRIALS: dict[str, tuple[int, int, Trouble | None]] = {  # sensors, and people for each
    "100 sensors": (100, 1, None),
    "200 sensors": (200, 1, None),
    "300 sensors": (300, 1, None),
    "400 sensors": (400, 1, None),
    "800 sensors": (800, 1, None),
    "five people, 50 sensors": (50, 5, None),
    "five people, 100 sensors": (100, 5, None),
    "five people, 250 sensors": (250, 5, None),
    "ten alone": (10, 1, None),
    "ten beside changing ids": (10, 1, _changing_ids),
    "ten beside a flood": (10, 1, _flood),
}


def main(folder: Path, chosen: tuple[str, ...]) -> None:
    joints, model = rig.routine(), rig.make_model(folder / "taught.posewords", 100)
    os.sched_setaffinity(0, os.sched_getaffinity(0) - {CORE})
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for name, (sensors, bodies, trouble) in TRIALS.items():
        if not name.startswith(chosen or ""):
            continue
        with rig.echo(CORE) as line, beside(trouble, line, joints):
            print(f"{name:25} echo    {live(line, joints, sensors, bodies)}", flush=True)
        with rig.service(model, core=CORE) as line, beside(trouble, line, joints):
            result = live(line, joints, sensors, bodies)
            print(f"{name:25} service {result} {line.megabytes()[0]:4.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), tuple(sys.argv[1:]))
