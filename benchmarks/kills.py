"""Kills a real service at random moments, under frames and teaching, and checks what its model file then holds.

    python benchmarks/kills.py [KILLS] [SEED]

One model lives through ten kills, of which the first comes while its file is being made. All motion is synthetic.
"""

import itertools
import random
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from posewords.device import Frame, synthesize
from posewords.models import ClusterChange, Episode, Event, Model, Novel, clips_of
from posewords.models.model import state_of
from posewords.stream import Client, Sender, ServiceError, ServiceTimeout

FPS = 30
ACTS = ("wave", "drink", "clap", "point", "walk", "stand")
TOPICS = ("episode", "novel", "cluster")
FEW_SECONDS = 5.0

Facts = dict[int, str | None]  # for each episode that was taught: the name of the group in which it is now, if any


@dataclass
class Life:
    """What the owners of one model have been told."""

    path: Path
    facts: Facts = field(default_factory=dict)
    highest: Counter = field(default_factory=Counter)  # of the ids that earlier runs announced
    erased: set[int] = field(default_factory=set)


@dataclass
class Outcome:
    faults: list[str] = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    losses: list[float] = field(default_factory=list)  # for each kill: the age of the oldest thing that was lost


class Run:
    """One service, from its first frame to its death."""

    def __init__(self, life: Life, port: int, seed: int) -> None:
        self.life, self.port, self.random = life, port, random.Random(seed)
        self.dead, self.asking = threading.Event(), threading.Event()
        self.heard: list[tuple[float, Event]] = []
        self.sent: dict[tuple[str, int], float] = {}  # when each sensor's frame of each number left
        self.possible = [life.facts]  # two while a command is unanswered
        self.acknowledged = 0
        self._undoable: list[Facts] = []
        script = [(self.random.choice(ACTS), self.random.uniform(2, 5)) for _ in range(12)]
        self._streams = {"busy": (6, synthesize(script, seed=seed)), "sitter": (1, synthesize([("sit", 8)], seed=seed))}
        self._clips = [clip for act in ACTS[:3] for clip in clips_of(synthesize([(act, 2)], seed=seed)).values()]

    def send(self, sender: Sender) -> None:
        """One sensor sees a quick routine at six times its speed, and one a single long episode in real time."""
        began = time.monotonic()
        for tick in itertools.count():
            if self.dead.wait(began + tick / FPS - time.monotonic()):
                return
            for sensor, (speed, frames) in self._streams.items():
                for number in range(tick * speed, (tick + 1) * speed):
                    self.sent[sensor, number] = time.monotonic()
                    with suppress(ServiceTimeout):
                        sender.send(Frame(sensor, number / FPS, frames[number % len(frames)].bodies))

    def listen(self, client: Client) -> None:
        with suppress(ServiceTimeout):
            while (event := client.receive(0.1)) or not self.dead.is_set():
                if event:
                    self.heard.append((time.monotonic(), event))

    def teach(self, client: Client) -> None:
        while not self.dead.wait(self.random.uniform(0, 0.2)):
            before = self.life.facts
            op, command, after = self._choose(client, before)
            self.possible = [before, after]
            self.asking.set()
            try:
                reply = command()
            except ServiceTimeout:
                return
            except ServiceError as error:
                if "no such episode" not in str(error):  # one of a single frame is not stored
                    raise
            else:
                if op == "teach":
                    after = after | dict.fromkeys(reply["episodes"], reply["name"])
                made = [before] if reply.get("step") else []  # a command that changes nothing is no step
                self._undoable = {"undo": self._undoable[:-1], "erase": []}.get(op, self._undoable + made)
                self.life.facts = after
                self.acknowledged += 1
            self.possible = [self.life.facts]

    def _choose(self, client: Client, facts: Facts) -> tuple[str, Callable[[], dict], Facts]:
        """A command, and the facts as it would leave them."""
        pick, new = self.random.choice, f"group {self.random.getrandbits(32):x}"
        groups = sorted({name for name in facts.values() if name})
        group = pick(groups) if len(groups) > 3 else new
        ended = [e.id for _, e in self.heard if isinstance(e, Episode) and e.reason and e.id not in self.life.erased]
        op = pick(["teach", "teach", "place", "place", "unplace", "name", "forget", "undo", "erase"])
        if op in ("place", "unplace", "erase") and ended:
            id = pick(ended)
            if op == "place":
                return op, lambda: client.place(id, group), facts | {id: group}
            if op == "erase":
                self.life.erased.add(id)
            return op, lambda: getattr(client, op)(id), facts | {id: None}
        if op in ("name", "forget") and group in groups:
            name = new if op == "name" else None
            after = {id: name if each == group else each for id, each in facts.items()}
            return op, lambda: client.name(group, name) if name else client.forget(group), after
        if op == "undo" and self._undoable:
            return op, client.undo, dict.fromkeys(facts) | self._undoable[-1]
        return "teach", lambda: client.teach(group, pick(self._clips)), facts

    def check(self, model: Model, history: set[tuple], killed: float, outcome: Outcome) -> None:
        """`history` holds the state and id of each episode event that the file has."""
        life = self.life
        catalog = state_of(model).catalog
        found = {e.id: catalog.name_of(e.cluster) for e in catalog.taught.values() if e.placed and e.cluster}
        if not any(all(found.get(id) == name for id, name in facts.items()) for facts in self.possible):
            outcome.faults.append("an acknowledged command was lost, or one was carried out in part")
        life.facts = dict(found)

        events = [event for _, event in self.heard]
        episodes = {event.id: event for event in events if isinstance(event, Episode)}
        spawned = {event.cluster: when for when, event in self.heard if isinstance(event, Novel)}
        for kind, ids in (("episode", episodes), ("cluster", spawned)):
            if ids and min(ids) <= life.highest[kind]:
                outcome.faults.append(f"the id of {kind} {min(ids)} may have been used before")
            life.highest[kind] = max([life.highest[kind], *ids])

        gone = {event.cluster for event in events if isinstance(event, ClusterChange) and event.change != "named"}
        lost = {f"cluster {id}": when for id, when in spawned.items() if id not in gone and id not in catalog.clusters}
        for id in episodes.keys() - life.erased:
            event, stored = episodes[id], catalog.stored.get(id)
            if not (("ended", id) in history and (stored or event.time - event.start < 1)):
                saved_until = event.start + (stored.seconds if stored else 0)
                lost[f"{event}, kept as {stored}"] = self.sent.get((event.sensor, round(saved_until * FPS)), killed)
                outcome.counts["open episodes kept"] += stored is not None
        lost |= {
            f"the history of {event}": when for when, event in self.heard
            if isinstance(event, Episode) and event.id not in life.erased and (event.state, event.id) not in history
        }  # fmt: skip
        outcome.losses.append(killed - min([killed, *lost.values()]))
        if outcome.losses[-1] > FEW_SECONDS:
            outcome.faults.append(f"lost after {outcome.losses[-1]:.1f} s: {min(lost, key=lost.__getitem__)}")
        outcome.counts.update({"commands acknowledged": self.acknowledged, "episodes announced": len(episodes)})
        outcome.counts["kills with a command unanswered"] += len(self.possible) > 1


@contextmanager
def service(path: Path, outcome: Outcome) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-m", "posewords.app", "serve", "--port", "0", "--model", str(path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
        process.wait()
        FileLock(f"{path}.lock", timeout=0).acquire().lock.release()
        log = process.communicate(timeout=30)[1]  # its workers share this pipe, so it ends when the last of them has
        if "Traceback" in log:
            outcome.faults.append(log)


@contextmanager
def opened(path: Path, outcome: Outcome) -> Iterator[tuple[Model, set[tuple]]]:
    """A copy, so that the next service finds the file as the kill left it."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(path.parent, folder, dirs_exist_ok=True), path.name)
        outcome.counts["kills in the middle of a save"] += Path(f"{copy}-journal").exists()
        with Model(copy) as model, closing(sqlite3.connect(copy)) as db:
            sound = db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            if (
                not sound
                or state_of(model).clips.read(state_of(model).catalog.stored).keys()
                != state_of(model).catalog.stored.keys()
            ):
                outcome.faults.append("the file is damaged")
            yield model, set(db.execute("SELECT json_extract(fields, '$.state'), episode FROM history"))


def kill_at_birth(life: Life, chance: random.Random, outcome: Outcome) -> None:
    with service(life.path, outcome) as process:
        while not Path(f"{life.path}.lock").exists() and process.poll() is None:
            time.sleep(0.0001)
        time.sleep(0.03 * chance.random() ** 3)
    outcome.counts["kills before the file existed"] += not life.path.exists()
    if life.path.exists():
        with opened(life.path, outcome):
            pass


def kill_at_work(life: Life, seconds: float, seed: int, outcome: Outcome) -> None:
    with service(life.path, outcome) as process, ThreadPoolExecutor() as pool:
        assert process.stderr
        port = next(int(found[1]) for line in process.stderr if (found := re.match(r"Serving on \S+:(\d+)", line)))
        run = Run(life, port, seed)
        with (
            Client(port, topics=TOPICS) as listener, Client(port, topics=()) as teacher,
            Sender(port, timeout=0.1) as sender,
        ):  # fmt: skip
            teacher.timeout = 1.5  # of silence
            jobs = pool.submit(run.listen, listener), pool.submit(run.send, sender), pool.submit(run.teach, teacher)
            time.sleep(seconds)
            if seed % 2:  # half of the kills aim at a command
                run.asking.clear()
                run.asking.wait(1)
                time.sleep(seed % 1000 * 5e-6)
            process.kill()
            killed = time.monotonic()
            run.dead.set()
            for job in jobs:
                job.result()
    with opened(life.path, outcome) as (model, history):
        run.check(model, history, killed, outcome)


def main(kills: int = 100, seed: int = 0) -> None:
    chance, outcome = random.Random(seed), Outcome()
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, kills, 10):
            life = Life(Path(tempfile.mkdtemp(dir=folder), "home.posewords"))
            kill_at_birth(life, chance, outcome)
            for _ in range(min(9, kills - first - 1)):
                kill_at_work(life, chance.uniform(0.1, 7), chance.getrandbits(32), outcome)
            print(f"{min(first + 10, kills)} kills, {len(outcome.faults)} faults", file=sys.stderr)
    for what, count in sorted(outcome.counts.items()):
        print(f"{count:6} {what}")
    losses = outcome.losses or [0.0]
    print(f"Learning lost: median {statistics.median(losses):.1f} s, worst {max(losses):.1f} s")
    print(f"{len(outcome.faults)} faults in {kills} kills", *outcome.faults, sep="\n")
    sys.exit(bool(outcome.faults))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
