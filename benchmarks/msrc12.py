"""Reads MSRC-12, by Fothergill, Mentis, Kohli and Nowozin: uncut recordings of people who repeat one gesture."""

import csv
import io
import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posewords.models import Clip

GESTURES = (
    "lift arms", "duck", "push right", "goggles", "wind up", "shoot", "bow", "throw", "had enough", "change weapon",
    "beat both", "kick",
)  # fmt: skip
EARLY, LATE = 1.0, 1.5  # seconds before and after an action point, in which a start is right


class Recording(NamedTuple):
    """`points` are the set's action points: the moments at which the gesture is clear."""

    person: int
    name: str
    clip: Clip
    points: list[float]

    def demonstrations(self, count: int) -> list[tuple[str, Clip]]:
        """The two seconds around each of the first points."""
        spans = (abs(self.clip.times - point) <= 1 for point in self.points[:count])
        return [(self.name, Clip(self.clip.times[span], self.clip.joints[span])) for span in spans]

    def after(self, count: int) -> "Recording":
        """Without so many repetitions."""
        later = self.clip.times >= np.mean(self.points[count - 1 : count + 1])
        return self._replace(clip=Clip(self.clip.times[later], self.clip.joints[later]), points=self.points[count:])


def recordings() -> Iterator[Recording]:
    with tarfile.open(Path(os.environ["POSEWORDS_DATA"]) / "sets" / "msrc12.tar.xz") as archive:
        files = {Path(each.name).stem: file.read() for each in archive if (file := archive.extractfile(each))}
    points = list(csv.DictReader(files.pop("points").decode().splitlines()))
    for file, data in files.items():
        *_, gesture, person = map(int, re.findall(r"\d+", file))
        rows = np.load(io.BytesIO(data)).cumsum(axis=0, dtype=int) / 1000  # stored as differences, in ms and mm
        rows = rows[rows[:, 1:].any(axis=1)]
        clip = Clip(rows[:, 0], rows[:, 1:].reshape(-1, 15, 3).astype(np.float32))
        own = [float(row["time"]) for row in points if row["recording"] == file]
        yield Recording(person, GESTURES[gesture - 1], clip, [at for at in own if rows[0, 0] <= at <= rows[-1, 0]])
