"""The four real labelled sets, read from the archives in $POSEWORDS_DATA/sets.

CAD-60 is by Sung, Ponce, Selman and Saxena; KARD by Gaglio, Lo Re and Morana; UTKinect by Xia, Chen and Aggarwal; and
Florence 3D by Seidenari and others. None states its frame rate: we take 10 a second for Florence and 30 for the rest.
"""

import csv
import os
import re
import tarfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posewords.device import find_layout
from posewords.device.formats.datasets import CAD60, UTKINECT, NumberedRows
from posewords.models import Clip

NAMES = ("cad60", "kard", "utkinect", "florence3d")

_KARD = (
    "horizontal arm wave", "high arm wave", "two hand wave", "catch cap", "high throw", "draw X", "draw tick",
    "toss paper", "forward kick", "side kick", "take umbrella", "bend", "hand clap", "walk", "phone call", "drink",
    "sit down", "stand up",
)  # fmt: skip
_FLORENCE = ("wave", "drink", "answer phone", "clap", "tie lace", "sit down", "stand up", "read watch", "bow")


class Take(NamedTuple):
    person: int
    activity: str
    clip: Clip


class Stream(NamedTuple):
    """An uncut recording. Each of `ranges` is an activity with its first and last second, on the clip's clock."""

    person: int
    clip: Clip
    ranges: list[tuple[str, float, float]]


def load(name: str) -> list[Take]:
    """Every labelled clip of one of NAMES, timed from 0. CAD-60's `still` is an activity; its `random` is not."""
    if name == "cad60":
        return [take for take in _cad60() if take.activity != "random"]
    if name == "utkinect":
        return [Take(s.person, what, _cut(s.clip, *span)) for s in utkinect_streams() for what, *span in s.ranges]
    layout, activities, fps = {"kard": ("kard15", _KARD, 30), "florence3d": ("openni15", _FLORENCE, 10)}[name]
    takes = []
    for file, lines in _files(name):
        if numbers := re.match(r"a(\d+)_s(\d+)_", file):
            joints = _ours(layout, np.loadtxt(lines).reshape(-1, 15, 3))
            clip = Clip(np.arange(len(joints)) / fps, joints)
            takes.append((file, Take(int(numbers[2]), activities[int(numbers[1]) - 1], clip)))
    return [take for _, take in sorted(takes)]


def cad60_random() -> list[Take]:
    """Recordings in which people do none of CAD-60's activities."""
    return [take for take in _cad60() if take.activity == "random"]


def utkinect_streams() -> list[Stream]:
    """Some ranges overlap, and most frames lie in none."""
    files, streams = dict(_files("utkinect")), []
    for words in map(str.split, files["actionLabel.txt"]):
        if len(words) == 1:
            clip = _numbered(UTKINECT, np.loadtxt(files[f"joints_{words[0]}.txt"]))
            streams.append(Stream(int(words[0][1:3]), clip, []))
        elif words and "NaN" not in words:
            streams[-1].ranges.append((words[0].rstrip(":"), int(words[1]) / 30, int(words[2]) / 30))
    return streams


@cache
def _cad60() -> list[Take]:
    clips, labels = {}, []
    for file, lines in _files("cad60"):
        if file == "labels_derived.csv":
            labels = list(csv.DictReader(lines))
        elif file[0].isdecimal():
            rows = np.loadtxt(lines, delimiter=",", usecols=range(CAD60.width), comments="END")
            clips[Path(file).stem] = _cut(_numbered(CAD60, rows), 0, np.inf)
    return [Take(int(row["subject"]), row["activity"], clips[row["id"]]) for row in labels]


def _files(name: str) -> Iterator[tuple[str, list[str]]]:
    path = Path(os.environ.get("POSEWORDS_DATA", "")) / "sets" / f"{name}.tar.xz"
    if not path.is_file():
        raise SystemExit(f"{path} is missing: set POSEWORDS_DATA to the folder that holds sets/")
    with tarfile.open(path, "r|xz") as archive:
        for member in archive:
            if file := archive.extractfile(member):
                yield Path(member.name).name, file.read().decode().splitlines()


def _numbered(format: NumberedRows, rows: np.ndarray) -> Clip:
    """Of rows that repeat a frame number, the first counts."""
    numbers, first = np.unique(rows[:, 0], return_index=True)
    return Clip(numbers / 30, _ours(format.layout.name, rows[first][:, np.add.outer(format.starts, range(3))]))


def _ours(layout: str, frames: np.ndarray) -> np.ndarray:
    body = find_layout(layout).body
    return np.array([body(1, joints).joints for joints in frames], np.float32)


def _cut(clip: Clip, first: float, last: float) -> Clip:
    inside = (clip.times >= first) & (clip.times <= last)
    return Clip(clip.times[inside] - clip.times[inside][0], clip.joints[inside])
