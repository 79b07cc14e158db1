"""Biovision's BVH: a tree of joints, and then a row of angles for each frame."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..files import lines_of, located, open_text
from ..skeleton import InputError, brief, shown
from .naming import Match, by_names
from .reader import Array, Hints, Person, Reading, Sample

MAX_HEADER = 2**18  # characters, which hold about a thousand joints

_MOTION = re.compile(r"(?i)\sMOTION\s+Frames\s*:\s*\S+\s+Frame\s+Time\s*:\s*(\S+)")
_REST = r"(?:[^{}\n]{0,199}[^\s{}])?"  # of a name. It ends in no space, so that spaces are matched in one way only.
_PART = re.compile(
    rf"(?i)(?:(?:ROOT|JOINT)(?:\s+([^\s{{}}]{_REST}))?|End\s+Site{_REST})"
    r"\s*\{\s*OFFSET((?:\s+[^\s{}]+){3})"
    r"(?:\s+CHANNELS\s+\d+((?:\s+[XYZ](?:position|rotation)){0,6}))?|\}"
)
_BATCH = 256  # frames


class _Joint(NamedTuple):
    name: str
    parent: int | None
    offset: Array
    channels: list[str]


def find(path: Path, hints: Hints) -> list[Reading]:
    with open_text(path) as file:
        text = file.read(MAX_HEADER)
    if text.lstrip()[:9].upper() != "HIERARCHY":
        return []
    with located(path):
        if not (motion := _MOTION.search(text)):
            raise InputError(f"expected MOTION, Frames: and Frame Time: within {MAX_HEADER:,} characters")
        joints, [step] = _tree(text[: motion.start()]), _numbers(motion[1], 1)
        names = [joint.name for joint in joints]
        if not (match := by_names(names)):
            raise InputError(f"expected joints named such as LeftArm or left_elbow, got {shown(' '.join(names))}")
    samples = partial(_samples, path, text.count("\n", 0, motion.end()) + 1, joints, match)
    fps = 1 / step if 1e-4 < step < 1e3 else None
    return [Reading(match.layout, samples, fps=fps, modelled=True, notices=match.notices)]


def _tree(text: str) -> list[_Joint]:
    """Each joint comes after its parent. An end site has no name."""
    joints, open_ones = [], []
    for part in _PART.finditer(text):
        if part[0] != "}":
            parent, channels = open_ones[-1] if open_ones else None, (part[3] or "").upper().split()
            joints.append(_Joint(part[1] or "", parent, _numbers(part[2], 3), channels))
            open_ones.append(len(joints) - 1)
        elif open_ones:
            open_ones.pop()
    if open_ones or not len(joints) == text.count("{") == text.count("}"):
        raise InputError("expected each joint as JOINT name { OFFSET x y z CHANNELS ... }")
    if (roots := sum(joint.parent is None for joint in joints)) != 1:
        raise InputError(f"expected one ROOT, got {roots}; export each person by itself")
    return joints


def _numbers(text: str, count: int) -> Array:
    words = text.split()
    if len(words) != count:
        raise InputError(f"expected {count} numbers, one for each channel, got {len(words)}")
    try:
        numbers = np.array(words, np.float64)
    except ValueError as error:
        raise InputError(f"expected numbers with decimal points, got {shown(error).rpartition(': ')[2]}") from None
    if not abs(numbers).max() < 1e12:
        raise InputError(f"expected finite numbers, got {brief(words[abs(numbers).argmax()])}")
    return numbers


def _samples(path: Path, header: int, joints: list[_Joint], match: Match) -> Iterator[Sample]:
    width, index = sum(len(joint.channels) for joint in joints), 0
    lines = ((number, line) for number, line in enumerate(lines_of(path, MAX_HEADER), 1) if number > header)
    lines = (each for each in lines if each[1].strip())
    while batch := list(islice(lines, _BATCH)):
        rows, problem = [], None
        try:
            for number, line in batch:
                with located(f"{path}, line {number}"):
                    rows.append(_numbers(line, width))
        except InputError as error:
            problem = error  # the rows before it are given first
        for (number, _), points in zip(batch, _places(joints, np.array(rows)) if rows else [], strict=False):
            yield Sample(index, [Person(1, match.pick(points))], f"line {number}")
            index += 1
        if problem:
            raise problem


def _places(joints: list[_Joint], rows: Array) -> Array:
    """Positions (frames, joints, 3). As in Blender, a position channel replaces the offset, and turns are intrinsic."""
    from scipy.spatial.transform import Rotation  # which is slow to import

    columns, places, turns = iter(rows.T), [], []
    for joint in joints:
        place = np.tile(joint.offset, (len(rows), 1))
        turn = outer = np.eye(3)[None] if joint.parent is None else turns[joint.parent]
        for channel, column in zip(joint.channels, columns, strict=False):
            axis = "XYZ".index(channel[0])
            if channel.endswith("POSITION"):
                place[:, axis] = column
            else:
                turn = turn @ Rotation.from_rotvec(np.outer(column, np.eye(3)[axis]), degrees=True).as_matrix()
        places.append((outer @ place[..., None])[..., 0] + (0 if joint.parent is None else places[joint.parent]))
        turns.append(turn)
    return np.stack(places, axis=1)
