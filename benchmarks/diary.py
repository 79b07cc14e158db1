"""Replays a synthetic week into a model file, and holds its diary against the times that people were in view.

The week is thinned so that it takes a minute or two: 5 frames a second while anyone is there, and one otherwise. It
has a change of clocks, visits across midnight, a guest, and a sensor that is silent for three hours.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from posewords.device import Body, Frame, synthesize
from posewords.models import Model, Recognizer, Teacher
from posewords.stream import Service

ZONE = ZoneInfo("Europe/Berlin")
DAYS = [date(2025, 3, 26) + timedelta(number) for number in range(7)]  # the fifth has 23 hours
LEARNING = 3  # days, after which the model is frozen
FPS = 5
ACTS = ("sit", "stand", "walk", "drink", "reach")
VISITS = ((7, 60), (9, 45), (12, 50), (16.5, 70), (19, 120), (23.5, 60))  # the hour, and about how many minutes
SENSOR = "kitchen"


def at(day: date, hour: float = 0) -> float:
    return (datetime(day.year, day.month, day.day, tzinfo=ZONE) + timedelta(hours=hour)).timestamp()


START, END = at(DAYS[0]), at(DAYS[-1], 24)
SILENCE = at(DAYS[5], 13.5), at(DAYS[5], 16.5)


def routine(seed: int, acts: tuple[str, ...], **how: object) -> list[np.ndarray]:
    """Twenty minutes of skeletons, with a change of activity every 5 to 35 seconds."""
    rng = np.random.default_rng(seed)
    script = [(str(rng.choice(acts)), rng.uniform(5, 35)) for _ in range(60)]
    return [frame.bodies[0].joints for frame in synthesize(script, seed=seed, fps=FPS, **how)]


def visits() -> list[tuple[int, int, list[np.ndarray]]]:
    """For each, its first second, its last, and the skeletons that it repeats."""
    rng, routines, found = np.random.default_rng(0), [routine(seed, ACTS) for seed in range(6)], []
    for day in DAYS:
        for hour, minutes in VISITS:
            start = int(at(day, hour) + rng.uniform(1, 600))
            found.append((start, start + int(60 * minutes * rng.uniform(0.8, 1.2)), routines[rng.integers(6)]))
    guest = int(at(DAYS[4], 19.5))
    found.append((guest, guest + 3600, routine(7, ACTS, at=(1.5, 4), height=1.6)))
    accident = synthesize([("stand", 20), ("squat", 20), ("stand", 10), ("fall", 130), ("stand", 20)], fps=FPS)
    found.append((int(at(DAYS[6], 15)), int(at(DAYS[6], 15)) + 199, [frame.bodies[0].joints for frame in accident]))
    return sorted(found, key=lambda visit: visit[0])


def frames(planned: list, since: float, until: float) -> Iterator[Frame]:
    for second in range(int(since), int(until)):
        if second % 600 == 0 or second == since:
            near = [(id, *each) for id, each in enumerate(planned) if each[0] <= second + 600 and each[1] > second]
        here = [(id, start, joints) for id, start, end, joints in near if start <= second < end]
        for tick in range(FPS if here else 1):
            bodies = [Body(id, joints[(FPS * (second - start) + tick) % len(joints)]) for id, start, joints in here]
            yield Frame(SENSOR, second - START + tick / FPS, bodies, utc=second + tick / FPS)


def replay(path: Path, planned: list) -> None:
    began, count = time.perf_counter(), 0
    with Model(path, write=True) as model:
        recognizer = Recognizer(model)
        for since, until in ((START, SILENCE[0]), (SILENCE[1], END)):
            for frame in frames(planned, since, until):
                if frame.utc % 3600 == 0:
                    recognizer.frozen = frame.utc >= at(DAYS[LEARNING])
                    model.save(wait=False)
                recognizer.update(frame)
                count += 1
            recognizer.lose(SENSOR)
    print(f"{count:,} frames in {time.perf_counter() - began:.0f} s; the file has {path.stat().st_size / 1e6:.0f} MB")


def in_view(planned: list, since: float, until: float) -> float:
    return sum(max(min(end, until) - max(start, since), 0) for start, end, _ in planned)


def command(day: date, *where: object) -> float:
    """The seconds that the whole command takes, with starting Python."""
    began = time.perf_counter()
    words = [sys.executable, "-m", "posewords.app", "diary", day, "--zone", ZONE.key, *where]
    subprocess.run(list(map(str, words)), check=True, capture_output=True)
    return time.perf_counter() - began


def check(path: Path, planned: list) -> None:
    print(
        "day       hours frozen planned s   diary s unrecognised episodes alarms silent s library s  --port s --model s"
    )
    with Model(path) as model, Service(Recognizer(Model(path)), port=0) as service:
        for number, day in enumerate(DAYS):
            began = time.perf_counter()
            diary = Teacher(model).diary(day, zone=ZONE.key)
            seconds = time.perf_counter() - began, command(day, "--port", service.port), command(day, "--model", path)
            spent = sum(each["seconds"] for each in diary["activities"])
            episodes = sum(each["count"] for each in diary["activities"])
            silent = sum(each["end"] - each["start"] for each in diary["silent"])
            assert abs(spent + diary["unrecognised"] - diary["in_view"]) < 0.01
            print(
                f"{day}{(at(day, 24) - at(day)) / 3600:5.0f}{'yes' if number >= LEARNING else 'no':>7}"
                f"{in_view(planned, at(day), at(day, 24)):10.1f}{diary['in_view']:10.1f}"
                f"{diary['unrecognised'] / diary['in_view']:13.1%}{episodes:9}{len(diary['alarms']):7}{silent:9.0f}"
                f"{seconds[0]:10.2f}{seconds[1]:10.2f}{seconds[2]:10.2f}"
            )
        week = Teacher(model).diary(START, END, zone=ZONE.key, timeline=False)
    print(f"the week: {week['in_view']:,.1f} s in the diary, {in_view(planned, START, END):,.1f} s planned")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        file, plan = Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/week.posewords"), visits()
        if not file.exists():  # a path that is given keeps the week, to look at or to ask again
            replay(file, plan)
        check(file, plan)
