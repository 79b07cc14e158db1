"""Replays a thinned month through `posewords serve`, and follows its memory, its file and its speed.

`month.py [DAYS [MINUTES]]` has one person in view for so many minutes a day, in three visits, and no frames in between.
The service records, and a page of its console is open. Each day has a fall, and ends with the work of an attentive
owner: reading the diary, acknowledging alarms, searching, taking a suggestion and teaching an example.
"""

import asyncio
import itertools
import sys
import tempfile
import threading
import time
from pathlib import Path

import aiohttp
import numpy as np
import psutil
import rig

from posewords.device import synthesize
from posewords.models import backup
from posewords.stream import Client, Status
from posewords.stream.protocol import CONSOLE, HEARTBEAT

DAY, VISITS = 86_400, (8, 13, 19)  # seconds; hours
MINUTES = 6
MOST_GROWTH = 0.05
MOST_MEGABYTES = 700  # of the file, by docs/operating.md
TURNS, TURN = 21, 1000  # frames


def person(seed: int, frames: int) -> np.ndarray:
    """One routine after another, with fresh noise."""
    joints = np.empty((0, 15, 3), np.float32)
    while len(joints) < frames:
        joints = np.concatenate([joints, rig.routine(seed + 1000 * len(joints))])
    return joints[:frames] + np.random.default_rng(seed).normal(0, 0.003, (frames, 15, 3)).astype(np.float32)


def messages(sensor: str, joints: np.ndarray, start: float) -> list[bytes]:
    return list(itertools.islice(rig.frames(sensor, joints, start=start), len(joints)))


def live(line: rig.Line, client: Client, number: int, midnight: float, minutes: float) -> int:
    """One day. Returns its alarms."""
    fall = np.array([frame.bodies[0].joints for frame in synthesize([("stand", 4), ("fall", 4)], seed=number)])
    for visit, hour in enumerate(VISITS):
        joints = person(len(VISITS) * number + visit, int(minutes * 60 * rig.FPS / len(VISITS)))
        line.stream(messages("home", joints, midnight + 3600 * hour))
    line.stream(messages("home", fall, midnight + 3600 * 22))
    assert client.diary(midnight, midnight + DAY)["activities"]
    alarms = len(client.acknowledge(everything=True)["episodes"])
    client.episodes("hand raised")
    name = rig.TAUGHT[number % len(rig.TAUGHT)]
    client.place(client.suggest(name)["groups"][0]["episodes"][0]["id"], name)
    client.teach(name, rig.examples(name, person=2 + number // len(rig.TAUGHT) % 9)[0])
    return alarms


def family(line: rig.Line) -> list[psutil.Process]:
    return [line.process, *line.process.children(recursive=True)]


def megabytes(line: rig.Line) -> list[float]:
    """The resident memory of the service, the console, and the workers, which have a lower priority."""
    own, *children = family(line)
    ordered = sorted(children, key=lambda each: (each.nice() > own.nice(), -each.nice()))
    return [each.memory_info().rss / 1e6 for each in (own, *ordered)]


def wait_until_learned(line: rig.Line) -> None:
    """Until no worker has run for half a second, and the service has then saved what they learned."""
    workers, before = [each for each in family(line) if each.nice() > line.process.nice()], None
    for _ in range(600):
        used = [each.cpu_times().user for each in workers]
        if used == before and all(each.status() != psutil.STATUS_RUNNING for each in workers):
            time.sleep(2 * HEARTBEAT)
            return
        before = used
        time.sleep(0.5)
    raise SystemExit("the workers were still busy after five minutes")


async def keep_a_page_open(port: int) -> None:
    async with aiohttp.ClientSession() as session, session.ws_connect(f"http://127.0.0.1:{port}/api/socket") as page:
        async for _ in page:
            pass


def compare(lines: dict[str, rig.Line], start: float) -> None:
    """They take turns, since the machine's own speed drifts from minute to minute."""
    frames, costs = messages("home", person(999, TURNS * TURN), start), {name: [] for name in lines}
    for line in lines.values():
        wait_until_learned(line)
    for first, (name, line) in itertools.product(range(0, len(frames), TURN), lines.items()):
        before = cpu_seconds(line)
        line.stream(frames[first : first + TURN])
        while (recording := status_of(line).recording) and recording["frames"] < status_of(line).frames:
            time.sleep(0.05)
        costs[name].append(cpu_seconds(line) - before)
    for name, own in costs.items():
        serving, whole = np.mean(own[1:], axis=0) / TURN * 1e6
        print(f"{name}: {serving:.0f} µs of processor time a frame, and {whole:.0f} with saving and recording")


def cpu_seconds(line: rig.Line) -> np.ndarray:
    """Of the serving thread, and of all threads."""
    return np.array([sum(min(line.process.threads())[1:]), line.cpu_seconds()])


def status_of(line: rig.Line) -> Status:
    with Client(line.port, topics=[]) as client:
        return client.status()


def main(folder: Path, days: int, minutes: float) -> None:
    def options(name: str) -> tuple[str, ...]:
        return "--lossless", "--silence", "600", "--console", "--record", str(folder / f"{name}.mcap")

    taught, first = (
        rig.make_model(folder / "taught.posewords", len(rig.TAUGHT) + 1),
        (time.time() // DAY - days - 1) * DAY,
    )
    with rig.service(taught, *options("month")) as line, Client(line.port, topics=[], timeout=120) as client:
        threading.Thread(target=asyncio.run, args=(keep_a_page_open(line.port + CONSOLE),), daemon=True).start()
        path, totals, alarms = Path((words := line.process.cmdline())[words.index("--model") + 1]), [], 0
        print("day  clusters  episodes  alarms  file MB  service  console  trainer   sorter   all MB")
        for number in range(days):
            alarms += live(line, client, number, first + number * DAY, minutes)
            wait_until_learned(line)
            status, sizes = client.status(), megabytes(line)
            assert status.dropped == status.rejected == status.recording["dropped"] == 0
            assert status.save_error is status.learn_error is None
            totals.append((sum(sizes), sum(sizes[:2])))
            print(
                f"{number + 1:3}{status.clusters:10}{status.episodes:10}{alarms:8}{path.stat().st_size / 1e6:9.1f}"
                + "".join(f"{size:9.1f}" for size in (*sizes, sum(sizes))), flush=True,
            )  # fmt: skip
        growth, staying = np.max(totals, axis=0) / totals[0] - 1
        used = sum(sum(each.cpu_times()[:2]) for each in family(line))
        print(f"{status.frames:,} frames and {used:.0f} s of processor time")
        print(f"memory rose by at most {growth:.1%}, and without the workers by {staying:.1%}")
        assert path.stat().st_size < MOST_MEGABYTES * 1e6
        backup(path, copy := folder / "copy.posewords")
        alike = rig.make_model(folder / "alike.posewords", status.clusters)
        with rig.service(copy, *options("copy")) as restarted, rig.service(alike, *options("alike")) as fresh:
            lines = {"this service": line, "a fresh one on its model": restarted, "one with as many clusters": fresh}
            compare(lines, first + days * DAY)
    if growth >= MOST_GROWTH:
        raise SystemExit(f"memory was to grow by under {MOST_GROWTH:.0%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 30, float(sys.argv[2]) if sys.argv[2:] else MINUTES)
