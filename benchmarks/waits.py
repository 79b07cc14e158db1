"""The longest that a frame waits in a service with a large model, during each long job: `waits.py [ROWS]`.

The model is that of crowded.py, with so many more rows in its ledger. One process sends a frame whenever the last has
been answered, and another gives the commands. Linux also tells for how long the serving thread ran during each wait,
which other work on the machine does not lengthen.
"""

import itertools
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import crowded
import numpy as np
import rig

from posewords.models import Clip, Model, Teacher
from posewords.models.model import state_of
from posewords.stream import Client

DAY = 86_400
TAUGHT, IMPORTED = 500, 5000  # examples
EXPIRING, KEEP_DAYS = 3000, 400
PAUSE = 0.003  # seconds between an answer and the next frame


def make(path: Path, rows: int) -> tuple[dict, list[tuple[str, Clip]]]:
    """Returns names to import, and examples to teach."""
    with Model(path, write=True) as model:
        crowded.fill(model)
        state, now = state_of(model), time.time()
        clusters = itertools.cycle(state.catalog.clusters)
        for utc in (now - DAY - crowded.SECONDS * np.arange(rows, 0, -1)).tolist():
            state.record(crowded.row(state, "episode", 1, utc, crowded.SECONDS, cluster=next(clusters)), None)
        exported = Teacher(model).export_names()
    own = itertools.islice(itertools.cycle(exported["episodes"]), IMPORTED)
    exported["episodes"] = [each | {"uid": uid} for uid, each in enumerate(own)]
    examples = [(name, clip) for name in rig.TAUGHT for clip in rig.examples(name)]
    return exported, list(itertools.islice(itertools.cycle(examples), TAUGHT))


def add_expiring(path: Path, at: float) -> None:
    with Model(path, write=True) as model:
        state, clip = state_of(model), Clip(*crowded.falling())
        for _ in range(EXPIRING):
            state.record(crowded.row(state, "episode", 1, at - KEEP_DAYS * DAY, crowded.SECONDS), clip)


def command(port: int, expires: float, exported: dict, examples: list, told: Connection) -> None:
    def counted(reply: dict) -> str:
        return f"{len(reply['episodes']):,} episodes"

    def wait(until: float) -> str:
        time.sleep(max(until - time.time(), 0))
        return f"{client.status().episodes:,} episodes are stored"

    jobs: dict[str, Callable[[], str]] = {
        "saving": lambda: wait(max(expires, time.time() + 5)),
        "expiry": lambda: wait(time.time() + EXPIRING / 150),
        "search": lambda: counted(client.episodes("sitting")),
        "recluster": lambda: counted(client.recluster()),
        "undo of that": lambda: client.undo()["undone"],
        "teach_all": lambda: counted(client.teach_all(examples)),
        "import_names": lambda: counted(client.import_names(exported)),
        "erase an hour": lambda: counted(client.erase(since=time.time() - 7200, until=time.time() - 3600)),
        "erase a sensor": lambda: counted(client.erase(sensor=crowded.SENSOR)),
        "erase everything": lambda: counted(client.erase(everything=True)),
    }
    with Client(port, topics=[], timeout=300) as client:
        for name, job in jobs.items():
            began, said = time.perf_counter(), job()
            took = time.perf_counter() - began
            time.sleep(2)  # for what follows the reply
            told.send(f"{name:18}{{}}{took:9.1f}  {said}")
            time.sleep(0.5)  # so that the next job's waits do not count for this one


def main(path: Path, rows: int) -> None:
    made = make(path, rows)
    add_expiring(path, expires := time.time() + 30 + rows / 10_000)
    with rig.service(path, "--keep-days", str(KEEP_DAYS), "--lossless") as line:
        frames, clock = rig.frames("probe", rig.routine()), Path(f"/proc/{line.process.pid}/schedstat")

        def one_frame() -> np.ndarray:
            def clocks() -> np.ndarray:
                return np.array([time.perf_counter_ns(), int(clock.read_text().split()[0]) if clock.exists() else 0])

            time.sleep(PAUSE)
            message, before = next(frames), clocks()
            line.push.send(message)
            line.hear()
            return (clocks() - before) / 1e6

        context = multiprocessing.get_context("spawn")
        heard, told = context.Pipe(duplex=False)
        commands = context.Process(target=command, args=(line.port, expires, *made, told), daemon=True)
        commands.start()
        print("job                frames  longest wait, ms  longest run, ms  took, s")
        waits = [one_frame()]
        while commands.is_alive() or heard.poll():
            waits.append(one_frame())
            if heard.poll():
                wait, run = np.max(waits, axis=0)
                print(heard.recv().format(f"{len(waits):7}{wait:18.0f}{run:17.0f}"), flush=True)
                waits = []
        assert commands.exitcode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "crowded.posewords"), int(sys.argv[1]) if len(sys.argv) > 1 else 0)
