"""Streams and taught models that the parts of field.py share."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sets
from sets import Stream, Take

from posewords.device import Body, Frame
from posewords.models import Clip, Model, Teacher
from posewords.models.evaluation import _joined

HOUR = 3600
TITLES = dict(zip(sets.NAMES, ("CAD-60", "KARD", "UTKinect", "Florence"), strict=True))

load = cache(sets.load)
_folder = TemporaryDirectory()


def held_out(person: int) -> bool:
    """One of CAD-60's four people, and three of each other set's ten."""
    return person % 3 == 2


def tested(name: str) -> list[Take]:
    return [take for take in load(name) if held_out(take.person)]


def taught(name: str, activities: tuple[str, ...] = ()) -> Model:
    """A fresh model that has learned these activities, or all, from the people who are not held out."""
    return Model(_model_file(name, activities))


@cache
def _model_file(name: str, activities: tuple[str, ...]) -> Path:
    path = Path(_folder.name) / f"{name} {' '.join(activities)}.posewords"
    takes = [t for t in load(name) if not held_out(t.person) and (t.activity in activities or not activities)]
    with Model(path, write=True) as model:
        Teacher(model).teach_all((take.activity, take.clip) for take in takes)
    return path


def by_person(takes: Sequence[Take]) -> list[list[Take]]:
    return [[take for take in takes if take.person == person] for person in sorted({take.person for take in takes})]


def shuffled(takes: Sequence[Take], seed: int = 0) -> list[Take]:
    return [takes[index] for index in np.random.default_rng(seed).permutation(len(takes))]


def spliced(takes: Sequence[Take]) -> Stream:
    clip, source = _joined([take.clip for take in takes])
    real = np.flatnonzero(source >= 0)
    spans = np.split(clip.times[real], np.flatnonzero(np.diff(source[real])) + 1)
    return Stream(takes[0].person, clip, [(t.activity, s[0], s[-1]) for t, s in zip(takes, spans, strict=True)])


def repeated(takes: Sequence[Take], seconds: float, seed: int = 0) -> list[Take]:
    """The takes again and again: each time in another order, and each faster or slower, with its joints displaced."""
    random, found = np.random.default_rng(seed), []
    while seconds > 0:
        for take in shuffled(takes, random.integers(1 << 30)):
            times, joints, _ = take.clip
            joints = joints + random.normal(0, 0.01, (15, 3)) + random.normal(0, 0.003, joints.shape)
            found.append(take._replace(clip=Clip(times * random.uniform(0.85, 1.15), joints.astype(np.float32))))
            if (seconds := seconds - found[-1].clip.times[-1] - 0.5) <= 0:
                break
    return found


def truth(stream: Stream, times: np.ndarray) -> np.ndarray:
    """The activity at each time; empty where there is none."""
    names = np.full(len(times), "", object)
    for activity, first, last in stream.ranges:
        names[(first <= times) & (times <= last)] = activity
    return names


def frames_of(clip: Clip) -> Iterator[Frame]:
    return (Frame("bench", t, [Body(1, joints)]) for t, joints in zip(clip.times.tolist(), clip.joints, strict=True))


def hours(clips: Iterable[Clip]) -> float:
    return sum(clip.times[-1] - clip.times[0] for clip in clips) / HOUR


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"**{title}**\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)
    print()
