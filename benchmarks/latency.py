"""From sending a frame to receiving its event, and frames a second, beside a bare echo."""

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

ROUNDS = 9
PAUSE = 0.004  # between one event and the next frame, in which both ends fall asleep as they do between real frames
_names = (f"sensor {n}" for n in itertools.count())


def latency(line: rig.Line, joints: np.ndarray) -> tuple[float, float]:
    """The median and the 99th percentile in microseconds, over one routine."""
    took = []
    for frame in itertools.islice(rig.frames(next(_names), joints), len(joints)):
        time.sleep(PAUSE)
        start = time.perf_counter()
        line.push.send(frame)
        line.hear()
        took.append(time.perf_counter() - start)
    return tuple(np.percentile(took, (50, 99)) * 1e6)


def throughput(line: rig.Line, joints: np.ndarray, count: int = 20_000) -> float:
    """Frames a second whose events came back, when there are always some waiting."""
    frames = list(itertools.islice(rig.frames(next(_names), joints), count))
    start = time.perf_counter()
    line.stream(frames)
    return count / (time.perf_counter() - start)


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
        print(f"{'':28}{'median µs':>20}{'99th percentile µs':>22}{'frames a second':>24}")
        for count, model in models.items():
            with rig.service(model) as service:
                rounds = [
                    [(*latency(line, joints), throughput(line, joints)) for line in (echo, service)]
                    for _ in range(ROUNDS)
                ]
            bare, ours = np.median(rounds, axis=0)
            _row(f"{count} clusters", ours, bare)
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
