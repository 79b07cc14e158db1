"""Kills a real service during and just after every kind of edit, and checks what its model file then holds.

    python benchmarks/kills.py [KILLS] [SEED] [EDITS]

Each service takes synthetic frames, answers EDITS edits, and is killed at one more. The kinds take turns. One model
lives through 25 kills, of which the first comes while its file is being made, and the last while nobody teaches.
It needs Linux.
"""

import asyncio
import itertools
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random

import forking
import zmq
from filelock import FileLock
from kill_checks import Moment, judge, spy, unread
from kill_edits import ACTS, EDITS, Command, Editor, without_a_method

from posewords.device import Frame, synthesize
from posewords.models import Episode, Model, Novel
from posewords.models.model import state_of
from posewords.models.storage.database import Database
from posewords.stream import AsyncClient, ServiceError, protocol

LIFE = 25  # kills
FPS, AT_A_TIME, PAUSE = 15, 6, 0.02  # the busy sensor runs at up to twenty times its speed
PATIENCE = 120  # seconds, after which a service counts as hung
COLUMNS = "acknowledged", "changed the model", "killed before the answer", "killed at the answer"
SERVE = "import sys, __main__; __main__.serve(*sys.argv[1:])"


class Trial:
    """The choices and counts of a whole run."""

    def __init__(self, seed: int) -> None:
        self.chance = Random(seed)
        self.counts: Counter = Counter()
        self.faults: list[str] = []
        self.losses: list[float] = []  # for each kill without teaching: the age of the save that the file held
        self.seconds = defaultdict(lambda: 0.02)  # that each kind of edit last took
        self.aims, self.others = (itertools.cycle(self.chance.sample(EDITS, len(EDITS))) for _ in range(2))
        script = [step for act in ACTS for step in ((act, 2.5), ("stand", 1), ("fall", 3.5), ("walk", 2))]
        self.routine = synthesize(script, seed=seed, fps=FPS)
        self.sitting = synthesize([("sit", 8)], seed=seed, fps=FPS)


class Life:
    """One model, and the services that have it in turn."""

    def __init__(self, folder: Path, trial: Trial) -> None:
        self.path, self.trial, self.chance = folder / "model" / "home.posewords", trial, trial.chance
        self.path.parent.mkdir()
        self._notes = folder / "notes"
        self._moments: list[Moment] = []  # of this service, after what its file held at the start
        self._highest: Counter = Counter()  # of the ids that earlier services announced

    def kill_at_birth(self) -> None:
        with self._service() as process:
            while not Path(f"{self.path}.lock").exists() and process.poll() is None:
                time.sleep(0.0001)
            time.sleep(0.03 * self.chance.random() ** 3)
        self.trial.counts["kills before the file existed"] += not self.path.exists()
        with self._copy() as model:
            self._moments = [Moment.of(state_of(model))]

    def kill_at_work(self, edits: int, aim: str | None) -> None:
        """Without an edit to `aim` at, it comes after a while of frames alone."""
        with self._service() as process:
            lines = iter(process.stderr.readline, "")
            port = next((int(found[1]) for line in lines if (found := re.match(r"Serving on \S+:(\d+)", line))), None)
            assert port, "the service did not start"
            announced, killed = asyncio.run(asyncio.wait_for(self._work(process, port, edits, aim), PATIENCE))
        with self._copy() as model:
            saved = judge(self._moments, state_of(model))
            self._moments = [Moment.of(state_of(model))]
        if aim is None:
            self.trial.losses.append(killed - saved.time)
        for kind, ids in announced.items():
            assert min(ids) > self._highest[kind], f"the id of {kind} {min(ids)} may have been used before"
            self._highest[kind] = max(ids)

    @contextmanager
    def _service(self) -> Iterator[subprocess.Popen]:
        self._notes.write_bytes(b"")
        command = [sys.executable, "-c", SERVE, str(self.path), str(self._notes)]
        with (
            self._notes.open("rb") as self._unread,
            forking.Fork(command, stderr=subprocess.PIPE, text=True) as process,
        ):
            try:
                yield process
            finally:
                process.kill()
            process.wait()
            self._moments += unread(self._unread)
            FileLock(f"{self.path}.lock", timeout=0).acquire().lock.release()
            log = process.communicate(timeout=PATIENCE)[1]  # its workers share this pipe, so it ends with the last
            assert "Traceback" not in log, log

    @contextmanager
    def _copy(self) -> Iterator[Model]:
        """A copy, so that the next service finds the file as the kill left it."""
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(shutil.copytree(self.path.parent, folder, dirs_exist_ok=True), self.path.name)
            self.trial.counts["kills in the middle of a save"] += Path(f"{copy}-journal").exists()
            with Model(copy if copy.exists() else None) as model:
                if copy.exists():
                    with closing(Database(copy, writable=False)) as file:
                        assert file.select("PRAGMA integrity_check") == [("ok",)], "the file is damaged"
                        file.verify()
                yield model

    def _now(self) -> Moment:
        self._moments += unread(self._unread)
        return self._moments[-1]

    async def _work(self, process: subprocess.Popen, port: int, edits: int, aim: str | None) -> tuple[dict, float]:
        announced = defaultdict(list)
        async with AsyncClient(port, topics=("episode", "novel"), timeout=PATIENCE) as client:
            tasks = [asyncio.create_task(job) for job in (self._send(port), _listen(client, announced))]
            while not await client.state():
                await asyncio.sleep(0.005)
            if self._now().remembered.startswith("[true"):
                await client.freeze(False)
            for op in itertools.islice(self.trial.others, edits):
                while not await self._edit(client, await self._prepare(client, op)):
                    pass
            await (self._until_the_kill(client, aim) if aim else asyncio.sleep(self.chance.uniform(1, 3)))
            process.kill()
            killed = time.monotonic()
            for task in tasks:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
        return announced, killed

    async def _until_the_kill(self, client: AsyncClient, op: str) -> None:
        """That is the moment of the answer, or one before it, most often near its end, where the edit is saved."""
        while True:
            editing = asyncio.create_task(self._edit(client, await self._prepare(client, op)))
            await asyncio.wait([editing], timeout=self.trial.seconds[op] * 1.2 * self.chance.random() ** 0.5)
            if editing.cancel() or editing.result():
                self.trial.counts[op, COLUMNS[2 + editing.done()]] += 1
                return

    async def _prepare(self, client: AsyncClient, op: str) -> Command:
        """Bring the model to where this edit can be made, and give its command."""
        for attempt in itertools.count():
            with suppress(IndexError):
                *before, command = Editor(self._now(), self.chance).commands(op)
                if all([await self._edit(client, each) for each in before]):
                    return command
            await asyncio.sleep(0.05)  # for more episodes and alarms
            await client.freeze(False)  # whose answer tells of them
            if attempt % 4 == 1:
                await self._edit(client, *Editor(self._now(), self.chance).commands("teach"))

    async def _edit(self, client: AsyncClient, command: Command) -> bool:
        """Whether it was acknowledged. Frames may have changed the model, so that it is refused."""
        (op, arguments), before, began = command, self._now(), time.monotonic()
        try:
            await client.command(op, **arguments)
        except ServiceError as error:
            if error.code != "bad_request":
                raise
            self.trial.counts["edits refused"] += 1
            return False
        self.trial.seconds[op], now = time.monotonic() - began, self._now()
        self.trial.counts[op, COLUMNS[0]] += 1
        self.trial.counts[op, COLUMNS[1]] += now.said() != before.said() or bool(before.episodes() - now.episodes())
        return True

    async def _send(self, port: int) -> None:
        """One sensor sees a quick routine with falls, and one a single long episode."""
        routine, first = self.trial.routine, self.chance.randrange(len(self.trial.routine))
        with zmq.Context() as context, context.socket(zmq.PUSH) as push:
            push.linger = 0
            push.connect(f"tcp://127.0.0.1:{port + protocol.FRAMES}")
            for n in itertools.count():
                frames = [Frame("busy", n / FPS, routine[(first + n) % len(routine)].bodies)]
                if n % AT_A_TIME == 0:
                    await asyncio.sleep(PAUSE if n else 0)
                    sitting = self.trial.sitting[n // AT_A_TIME % len(self.trial.sitting)]
                    frames.append(Frame("sitter", n / AT_A_TIME / FPS, sitting.bodies))
                for frame in frames:
                    with suppress(zmq.Again):
                        push.send(protocol.encode_frame(frame), zmq.NOBLOCK)


async def _listen(client: AsyncClient, announced: dict[str, list[int]]) -> None:
    async for event in client.events():
        if isinstance(event, Episode):
            announced["episode"].append(event.id)
        elif isinstance(event, Novel):
            announced["cluster"].append(event.cluster)


def serve(model: str, notes: str) -> None:
    from posewords.app.cli import main

    spy(notes, EDITS)
    sys.argv[1:] = "serve", "--port", "0", "--model", model
    main()


def live(trial: Trial, kills: int, edits: int) -> int:
    """Returns how many kills there were. A model's life ends with its first fault."""
    with tempfile.TemporaryDirectory() as folder:
        life = Life(Path(folder), trial)
        for number in range(kills):
            try:
                if number:
                    life.kill_at_work(edits, None if number == LIFE - 1 else next(trial.aims))
                else:
                    life.kill_at_birth()
            except Exception as error:
                trial.faults.append(str(error) if isinstance(error, AssertionError) else traceback.format_exc())
                return number + 1
    return kills


def main(kills: int = 1000, seed: int = 0, edits: int = 1) -> None:
    assert not without_a_method(), f"kill_edits.py does not know {without_a_method()}"
    forking.prepare()
    trial, done, began = Trial(seed), 0, time.monotonic()
    while done < kills:
        done += live(trial, min(LIFE, kills - done), edits)
        print(f"{done} kills, {len(trial.faults)} faults", file=sys.stderr)
    print(f"{'edit':12}", *COLUMNS, sep="  ")
    for op in (*EDITS, "all"):
        counts = [sum(trial.counts[each, column] for each in EDITS if op in (each, "all")) for column in COLUMNS]
        print(f"{op:12}", *(f"{n:{len(column)}}" for n, column in zip(counts, COLUMNS, strict=True)), sep="  ")
    print(*(f"{count:6} {what}" for what, count in trial.counts.items() if isinstance(what, str)), sep="\n")
    if trial.losses:
        print(f"Learning lost: median {statistics.median(trial.losses):.1f} s, worst {max(trial.losses):.1f} s")
    print(f"{len(trial.faults)} faults in {kills} kills, in {time.monotonic() - began:.0f} s", *trial.faults, sep="\n")
    sys.exit(bool(trial.faults))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
