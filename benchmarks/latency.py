"""From sending a frame to receiving its event, and the processor time that a frame costs, beside a bare echo."""

import itertools
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np
import rig

ROUNDS = 5
SENSORS = 100
_turns = itertools.count()
_names = (f"sensor {n}" for n in itertools.count())


def latency(line: rig.Line, joints: np.ndarray, bodies: int = 1) -> tuple[float, float]:
    """The median and the 99th percentile in microseconds, over 5 seconds of one live sensor."""
    took, start = [], 0.0
    for frame in itertools.islice(rig.frames(next(_names), joints, 300 * next(_turns), bodies), 150):
        time.sleep(max(start + 1 / rig.FPS - time.perf_counter(), 0))
        start = time.perf_counter()
        line.push.send(frame)
        line.hear()
        took.append(time.perf_counter() - start)
        for _ in range(0 if line.is_echo else bodies - 1):
            line.hear()
    return tuple(np.percentile(took, (50, 99)) * 1e6)


def costs(line: rig.Line, joints: np.ndarray, bodies: int = 1) -> Iterator[float]:
    """Microseconds of all the other end's threads for a frame, again and again, with some frames always waiting.

    Each of the sensors has its own connection. The first round, in which everybody appears, does not count.
    """
    streams = [rig.frames(next(_names), joints, first=67 * n, bodies=bodies) for n in range(SENSORS)]
    senders = [line.sender() for _ in streams]
    for round in itertools.count():
        frames = [next(stream) for _ in range(300 // bodies) for stream in streams]
        before = line.cpu_seconds()
        line.stream(frames, senders, events=1 if line.is_echo else bodies)
        if round:
            yield (line.cpu_seconds() - before) / len(frames) * 1e6


def _teach(port: int, begun: Event, over: Event) -> None:
    from posewords.stream import Client

    clips = [(name, rig.examples(name, person)[0]) for person in range(3, 9) for name in rig.TAUGHT]
    with Client(port, topics=[], timeout=60) as client:
        for name, clip in itertools.cycle(clips):
            client.teach(name, clip)
            client.suggest(name)
            begun.set()
            if over.wait(1.0):
                return


@contextmanager
def teaching(line: rig.Line) -> Iterator[None]:
    """Meanwhile, another process teaches a new example and asks for suggestions, with a pause of a second."""
    spawn = multiprocessing.get_context("spawn")
    begun, over = spawn.Event(), spawn.Event()
    teacher = spawn.Process(target=_teach, args=(line.port, begun, over), daemon=True)
    teacher.start()
    assert begun.wait(120)
    yield
    over.set()
    teacher.join()
    assert teacher.exitcode == 0


def main(folder: Path) -> None:
    joints = rig.routine(seconds=4)
    models = {count: rig.make_model(folder / f"{count}.posewords", count) for count in (10, 100, 1000)}
    with rig.echo() as echo:
        print(f"{'':28}{'median µs':>20}{'99th percentile µs':>24}{'CPU µs a frame':>22}")
        for count, bodies in ((10, 1), (100, 1), (1000, 1), (100, 10)):
            with rig.service(models[count], "--lossless") as service:
                waits = [[latency(line, joints, bodies) for line in (echo, service)] for _ in range(ROUNDS)]
                spent = [
                    *itertools.islice(
                        zip(*(costs(line, joints, bodies) for line in (echo, service)), strict=True), ROUNDS
                    )
                ]
            bare, ours = np.column_stack([np.median(waits, axis=0), np.median(spent, axis=0)])
            _row(f"{count} clusters, {bodies} in view", ours, bare)
        rounds = []
        for _ in range(ROUNDS):  # the echo is timed on a quiet machine, before any training begins
            bare = latency(echo, joints)
            with rig.service(models[100]) as service, teaching(service):
                rounds.append([bare, latency(service, joints)])
        bare, ours = np.median(rounds, axis=0)
        _row("100, teaching and saving", ours, bare)


def _row(label: str, ours: np.ndarray, bare: np.ndarray) -> None:
    print(
        f"{label:28}" + "".join(f"{a:9.0f} /{b:6.0f} ={a / b:5.2f}" for a, b in zip(ours, bare, strict=True)),
        flush=True,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
