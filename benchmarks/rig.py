"""What the service's benchmarks share: a taught model, a service or a bare echo in its own process, and plain sockets.

Run as a script, this is the echo: it unpacks each frame, and publishes its sensor and time.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgpack
import numpy as np
import psutil
import zmq

FPS = 30
IN_FLIGHT = 200
REAL = bool(os.environ.get("POSEWORDS_DATA"))
TAUGHT = ("wave", "drink", "clap", "sit", "walk")
_IN_KARD = dict(zip(TAUGHT, ("high arm wave", "drink", "hand clap", "sit down", "walk"), strict=True))
_APART = 1.5  # metres between two people whom one sensor sees


@cache
def _all_of_kard() -> list:
    import sets

    return sets.load("kard")


def _kard(person: int) -> list:
    return [take for take in _all_of_kard() if take.person == person]


def examples(name: str, person: int = 1) -> list:
    """Three clips of one of TAUGHT: KARD's if there are real data, and otherwise synthetic ones. People are 1 to 10."""
    from posewords.device import synthesize
    from posewords.models import clips_of

    if REAL:
        return [take.clip for take in _kard(person) if take.activity == _IN_KARD[name]]
    return [clip for n in range(3) for clip in clips_of(synthesize([(name, 6)], seed=3 * person - 2 + n)).values()]


def routine(seed: int = 0, seconds: float = 8) -> np.ndarray:
    """One person's skeletons.

    With real data, they are a KARD person's 54 clips of 18 activities, in a random order and joined end to end. A
    synthetic person does each taught activity for so many seconds, and stands between them.
    """
    from posewords.device import synthesize

    if REAL:
        takes = _kard(2 + seed % 9)
        return np.concatenate([takes[n].clip.joints for n in np.random.default_rng(seed).permutation(len(takes))])
    script = [step for name in TAUGHT for step in ((name, seconds), ("stand", seconds / 2))]
    return np.array([frame.bodies[0].joints for frame in synthesize(script, seed=seed, fps=FPS)])


def make_model(path: Path, clusters: int = 20) -> Path:
    """A model file with three examples of each taught activity, and discovered clusters up to `clusters` in all."""
    from speed import model_of

    from posewords.models import Model, Teacher

    with Model(path, write=True) as model:
        Teacher(model).teach_all((name, clip) for name in TAUGHT for clip in examples(name))
        model_of(clusters, model)
    return path


def frames(sensor: str, joints: np.ndarray, first: int = 0, bodies: int = 1, start: float = 0) -> Iterator[bytes]:
    """Messages at 30 frames a second of the sensor's time, from the `first` skeleton on, round and round."""
    rows, places = joints.astype("<f4", copy=False), np.float32([(_APART * id, 0, 0) for id in range(bodies)])
    for n in itertools.count():
        skeletons = (rows[(first + n + 300 * id) % len(rows)] + place for id, place in enumerate(places))
        seen = [{"id": id, "joints": skeleton.tobytes()} for id, skeleton in enumerate(skeletons)]
        yield msgpack.packb({"v": 1, "sensor": sensor, "time": start + n / FPS, "layout": "body15", "bodies": seen})


class Line:
    """A sender and a subscriber to `activity`, without our client's own costs."""

    def __init__(self, port: int, pid: int) -> None:
        self.port, self.process, self._context = port, psutil.Process(pid), zmq.Context()
        self.is_echo = __file__ in self.process.cmdline()
        self._context.max_sockets = 4096
        self.push, self.sub = self.sender(), self._context.socket(zmq.SUB)
        self.sub.rcvtimeo, self.sub.rcvhwm = 30_000, 0
        self.sub.connect(f"tcp://127.0.0.1:{port + 2}")
        self.sub.subscribe(b"activity")
        hello = frames("hello", routine()[:1])
        while not self.sub.poll(200):
            self.push.send(next(hello))
        while self.sub.poll(300):
            self.hear()

    def hear(self, flags: int = 0) -> bytes:
        self.sub.recv(flags)
        return self.sub.recv()

    def sender(self) -> zmq.Socket:
        push = self._context.socket(zmq.PUSH)
        push.connect(f"tcp://127.0.0.1:{self.port + 1}")
        return push

    def stream(self, messages: list[bytes], senders: Sequence[zmq.Socket] = (), events: int = 1) -> None:
        """Send frames so that some are always waiting, and hear so many events of each. Senders take turns."""
        senders = senders or [self.push]
        for n in range(len(messages) + IN_FLIGHT):
            if n < len(messages):
                senders[n % len(senders)].send(messages[n])
            for _ in range(events * (n >= IN_FLIGHT)):
                self.hear()

    def cpu_seconds(self) -> float:
        """Of all the threads of the process at the other end."""
        return sum(self.process.cpu_times()[:2])

    def megabytes(self) -> tuple[float, float]:
        """Its resident memory, and that of it and its children together."""
        sizes = [each.memory_info().rss / 1e6 for each in (self.process, *self.process.children(recursive=True))]
        return sizes[0], sum(sizes)

    def close(self) -> None:
        self._context.destroy(linger=0)


@contextmanager
def _running(command: list[str], core: int | None) -> Iterator[Line]:
    pin = None if core is None else lambda: os.sched_setaffinity(0, {core})
    with tempfile.NamedTemporaryFile("w+") as log, subprocess.Popen(command, stderr=log, preexec_fn=pin) as process:
        try:
            while not (found := re.search(r"Serving on \S+:(\d+)", Path(log.name).read_text())):
                assert process.poll() is None, Path(log.name).read_text()
                zmq.zmq_poll([], 100)
            line = Line(int(found[1]), process.pid)
            yield line
            line.close()
        finally:
            process.terminate()


@contextmanager
def service(model: Path, *options: str, core: int | None = None) -> Iterator[Line]:
    """`posewords serve` on a copy of a model. With a `core`, all its threads and children stay on that one."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(model, folder)
        command = [sys.executable, "-m", "posewords.app", "serve", "--port", "0", "--model", copy, *options]
        with _running(command, core) as line:
            yield line


@contextmanager
def echo(core: int | None = None) -> Iterator[Line]:
    with _running([sys.executable, __file__], core) as line:
        yield line


def _echo() -> None:
    context = zmq.Context()
    pull, pub = context.socket(zmq.PULL), context.socket(zmq.PUB)
    pub.sndhwm = 10_000
    port = pull.bind_to_random_port("tcp://127.0.0.1", 20_000, 30_000) - 1
    pub.bind(f"tcp://127.0.0.1:{port + 2}")
    print(f"Serving on 127.0.0.1:{port}", file=sys.stderr, flush=True)
    while True:
        frame = msgpack.unpackb(pull.recv())
        pub.send_multipart([b"activity", msgpack.packb({"v": 1, "sensor": frame["sensor"], "time": frame["time"]})])


if __name__ == "__main__":
    _echo()
