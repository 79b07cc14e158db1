"""Replays a thinned month through `posewords serve`, and follows its memory, its file and its speed.

One person is in view for some minutes a day, in three visits with no frames in between. Before that, the model watches
for some hours, so that it stores as many episodes as it may. A real first day does that, and a thinned month does not.
The service records, and a page of its console is open. Each day has a fall, and ends with the work of an attentive
owner: reading the diary, acknowledging alarms, searching, taking a suggestion and teaching an example.
"""

import argparse
import asyncio
import itertools
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import numpy as np
import psutil
import rig

from posewords.device import synthesize
from posewords.models import Model, Recognizer, Teacher, backup
from posewords.stream import Client, Status
from posewords.stream.protocol import CONSOLE, HEARTBEAT

DAY, VISITS = 86_400, (8, 13, 19)  # seconds; hours
MOST_GROWTH = 0.05
MOST_MEGABYTES = 700  # of the file, by docs/operating.md
TURNS, TURN = 21, 1000  # frames


def person(seed: int, frames: int) -> np.ndarray:
    """One routine after another, with fresh noise."""
    joints = np.empty((0, 15, 3), np.float32)
    while len(joints) < frames:
        joints = np.concatenate([joints, rig.routine(seed + 1000 * len(joints))])
    return joints[:frames] + np.random.default_rng(seed).normal(0, 0.003, (frames, 15, 3)).astype(np.float32)


def watch(path: Path, hours: float) -> Path:
    """Within this process, which is quicker."""
    times = np.arange(600 * rig.FPS) / rig.FPS
    with Model(path, write=True) as model:
        recognizer = Recognizer(model)
        for number in range(round(6 * hours)):
            recognizer.label(times, person(500 + number, len(times)))
            model.save()
    return path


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


@contextmanager
def service(model: Path) -> Iterator[rig.Line]:
    """It records, and a page of its console is open."""

    async def keep_a_page_open(address: str) -> None:
        async with aiohttp.ClientSession() as session, session.ws_connect(address) as page:
            async for _ in page:
                pass

    options = "--lossless", "--silence", "600", "--console", "--record", str(model.with_suffix(".mcap"))
    with rig.service(model, *options) as line:
        page = keep_a_page_open(f"http://127.0.0.1:{line.port + CONSOLE}/api/socket")
        threading.Thread(target=asyncio.run, args=(page,), daemon=True).start()
        yield line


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


def main(folder: Path, days: int, minutes: float, hours: float) -> None:
    taught = watch(rig.make_model(folder / "taught.posewords", len(rig.TAUGHT) + 1), hours)
    first = (time.time() // DAY - days - 1) * DAY
    with service(taught) as line, Client(line.port, topics=[], timeout=120) as client:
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
        with Model(alike, write=True) as model:
            Teacher(model).import_names(client.export_names(), existing="replace")
        with service(copy) as restarted, service(alike) as fresh:
            lines = {"this service": line, "another on its model": restarted, "a new model, as many clusters": fresh}
            compare(lines, first + days * DAY)
    if growth >= MOST_GROWTH:
        raise SystemExit(f"memory was to grow by under {MOST_GROWTH:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--minutes", type=float, default=6, help="in view each day")
    parser.add_argument("--hours", type=float, default=8, help="in view before the first day")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
