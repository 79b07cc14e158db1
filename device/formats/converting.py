"""Turns the samples of a chosen reading into frames: in metres and seconds, in our axes, and with ids."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from ..camera import placing
from ..files import located
from ..layouts import USUAL_ASPECT, from_levels
from ..relinking import Linker, relabelled
from ..skeleton import Body, BodyId, Frame, InputError, is_flat, with_depth
from .reader import Array, Hints, Person, Reading


@dataclass(frozen=True)
class Choice:
    """A reading's points, times `axes` and `unit`, are ours. `ticks` of its clock make a second, unless that is None.

    `full` is its highest confidence, and `aspect` its picture's width over its height.
    """

    reading: Reading
    axes: Array
    unit: float
    flat: bool
    ticks: float | None
    full: float
    aspect: float | None
    notices: list[str]


def converted(path: Path, choice: Choice, hints: Hints) -> Iterator[Frame]:
    layout = choice.reading.layout
    turn = choice.axes * layout.signs * (choice.unit / layout.unit)  # into the layout's own axes and unit
    order, factors = abs(turn).argmax(axis=0), turn.sum(axis=0)
    # Users of a sensor's layout may have been told to give --tilt -90 for z up, which a frame's own `up` overrules.
    up = (0.0, 1.0, 0.0) if choice.axes[2, 1] and hints.axes is None and not choice.reading.free else None
    counts, numberings, placers = Counter[str](), defaultdict(_Numbering), defaultdict(placing.Placer)
    latest: dict[str, float] = {}
    for sample in choice.reading.samples():
        index, bodies = counts[sample.camera], []
        counts[sample.camera] += 1
        time = index if sample.time is None or not choice.ticks else sample.time
        time /= choice.ticks or hints.fps or 1
        with located(f"{path}, {sample.place}" if sample.place else path), np.errstate(all="ignore"):
            if not latest.get(sample.camera, -math.inf) <= time < math.inf:
                raise InputError(f"time: expected {latest.get(sample.camera, 0):.15g} s or later, got {time:.15g} s")
            latest[sample.camera] = time
            for place, person in enumerate(sample.people):
                points, confidence = _cleaned(person, choice)
                if np.isnan(points).all() and (layout.name != "body15" or person.id is None):
                    continue
                if person.image is not None and not choice.flat and np.isfinite(points + person.image[:, :1]).all():
                    sure, aspect = np.ones(len(points)) if confidence is None else confidence, choice.aspect
                    placer = placers[place if person.id is None else person.id]
                    points = placer.place(time, points * choice.unit, person.image, sure, aspect or USUAL_ASPECT)
                    points /= choice.unit
                points = (points[:, order] * factors)[:, : 2 if layout.flat else 3]
                if choice.reading.modelled and is_flat(points):  # a z of exactly 0 would mean 2D
                    points[:, 2] += 1e-6
                bodies.append(layout.body(1 if person.id is None else person.id, points, confidence, choice.aspect))
        frame = Frame(hints.sensor + sample.camera, time, bodies, up)
        yield numberings[sample.camera].named(frame) if any(each.id is None for each in sample.people) else frame


def _cleaned(person: Person, choice: Choice) -> tuple[Array, Array | None]:
    """Three coordinates, with NaN for a joint that is unseen, and confidence from 0 to 1."""
    layout, confidence = choice.reading.layout, person.confidence
    is_2d = layout.flat or person.points.shape[1] == 2
    points = with_depth(person.points[:, :2]) if is_2d else np.array(person.points, np.float64)
    if is_2d or layout.name != "body15":  # trackers write zeros for what they have not found
        points[~points.any(axis=1)] = np.nan
    if confidence is None:
        return points, None
    if choice.reading.levels:
        points[confidence == 0], confidence = np.nan, from_levels(confidence)
    confidence = np.where(np.isnan(confidence), 1.0, confidence / choice.full)
    return points, confidence.clip(0, 1) if layout.free else confidence


class _Numbering:
    """Gives ids from 1 to people who have none. Until two are seen at once, whoever is seen is the first."""

    def __init__(self) -> None:
        self._linker, self._fresh, self._ids = Linker(), count(2), dict[BodyId, int]()
        self._alone: Frame | None = None

    def named(self, frame: Frame) -> Frame:
        if not self._ids and len(frame.bodies) < 2:
            self._alone = frame if frame.bodies else self._alone
            return frame
        if not self._ids and self._alone:
            self._ids[self._linker.link(self._alone)[0]] = 1
        unnamed = Frame(frame.sensor, frame.time, [Body(next(self._fresh), body.joints) for body in frame.bodies])
        return relabelled(frame, [self._ids.setdefault(id, len(self._ids) + 1) for id in self._linker.link(unnamed)])
