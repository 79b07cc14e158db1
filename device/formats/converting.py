"""Turns the samples of a chosen reading into frames: in metres and seconds, in our axes, and with ids."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from ..camera.placing import Placer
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
    # Users of a sensor's layout may have been told to give --tilt -90 for z up, which a frame's own `up` overrules.
    up = (0.0, 1.0, 0.0) if choice.axes[2, 1] and hints.axes is None and not choice.reading.free else None
    cameras = defaultdict[str, _Camera](lambda: _Camera(choice, hints.fps))
    for sample in choice.reading.samples():
        camera = cameras[sample.camera]
        try:
            camera.advance(sample.time)
            bodies = [body for place, person in enumerate(sample.people) if (body := camera.body(place, person))]
        except InputError as error:
            raise InputError(f"{path}, {sample.place}: {error}" if sample.place else f"{path}: {error}") from None
        frame = Frame(hints.sensor + sample.camera, camera.time, bodies, up)
        yield camera.numbering.named(frame) if any(each.id is None for each in sample.people) else frame


class _Camera:
    def __init__(self, choice: Choice, fps: float | None) -> None:
        self.time, self.numbering = -math.inf, _Numbering()
        self._choice, self._layout, self._ticks = choice, choice.reading.layout, choice.ticks or fps or 1
        self._counter, self._placers = count(), defaultdict[BodyId, Placer](Placer)
        turn = choice.axes * self._layout.signs * (choice.unit / self._layout.unit)  # into the layout's axes and unit
        self._order, self._factors = abs(turn).argmax(axis=0), turn.sum(axis=0)
        self._is_ours = self._layout.name == "body15" and (turn == np.eye(3)).all() and not choice.reading.modelled

    def advance(self, read: float | None) -> None:
        index = next(self._counter)
        time = (index if read is None or not self._choice.ticks else read) / self._ticks
        if not self.time <= time < math.inf:
            raise InputError(f"time: expected {self.time if index else 0:.15g} s or later, got {time:.15g} s")
        self.time = time

    def body(self, place: int, person: Person) -> Body | None:
        """None for a row of blanks or zeros, which trackers write for nobody."""
        layout, choice = self._layout, self._choice
        if self._is_ours and person.id is not None and person.confidence is None and not choice.flat:
            return layout.body(person.id, person.points)
        with np.errstate(all="ignore"):
            points, confidence = _cleaned(person, choice)
            if (layout.name != "body15" or person.id is None) and np.isnan(points).all():
                return None
            if person.image is not None and not choice.flat and np.isfinite(points + person.image[:, :1]).all():
                placer = self._placers[place if person.id is None else person.id]
                sure, aspect = np.ones(len(points)) if confidence is None else confidence, choice.aspect or USUAL_ASPECT
                points = placer.place(self.time, points * choice.unit, person.image, sure, aspect) / choice.unit
            points = (points[:, self._order] * self._factors)[:, : 2 if layout.flat else 3]
            if choice.reading.modelled and is_flat(points):  # a z of exactly 0 would mean 2D
                points[:, 2] += 1e-6
            return layout.body(1 if person.id is None else person.id, points, confidence, choice.aspect)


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
