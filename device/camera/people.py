"""Follows each person in the pictures with a landmarker of their own, which gives them their id.

MediaPipe can look for several people at once, but it then stops smoothing, and soon loses someone who falls.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..layouts import find_layout
from ..skeleton import Body
from .placing import Array, Placer, confidence

MAX_PEOPLE = 4
SEARCH_SECONDS = 0.5  # between searches for newcomers, while someone is followed and nobody is missing
PROOF_SECONDS = 0.4  # for which a newcomer beside someone else is held back, since most false ones are gone by then
MISSING_SECONDS = 3.0  # for which someone who was lost can get their id back

# As shares of a person's extent in the picture:
_SAME = 0.1  # two trunks that are nearer than this are one
_RETURN = 0.6  # how far from where they were lost someone may be found again
_MARGIN = 0.08  # what is covered around their landmarks during a search

Picture = NDArray[np.uint8]  # rows, columns, and red, green and blue
_BLANK = np.zeros((64, 64, 3), np.uint8)


class Landmarks(NamedTuple):
    """MediaPipe's 33: `world` in metres from the hips, and `image` as shares of the picture's width and height."""

    world: Array
    image: Array
    visibility: Array


# It keeps to the person whom it found in the picture before, and otherwise looks for anyone.
Landmarker = Callable[[Picture, float], Landmarks | None]


class _Outline:
    """Where someone is in the picture, in pixels."""

    def __init__(self, landmarks: Landmarks, picture: Picture) -> None:
        points = landmarks.image * picture.shape[1::-1]
        low, high = points.min(axis=0), points.max(axis=0)
        self.extent = math.dist(low, high)
        self.low, self.high = low - _MARGIN * self.extent, high + _MARGIN * self.extent
        self.trunk = (points[[11, 23]] + points[[12, 24]]) / 2  # between the shoulders, and between the hips

    def distance(self, other: "_Outline") -> float:
        return sum(map(math.dist, self.trunk, other.trunk)) / 2 / max(self.extent, other.extent, 1.0)

    def covers(self, other: "_Outline") -> bool:
        return bool(((self.low < other.trunk) & (other.trunk < self.high)).all())


@dataclass(eq=False)
class _Person:
    id: int
    outline: _Outline
    seen: float
    proven: float  # the time from which they are reported
    placer: Placer = field(default_factory=Placer)


class People:
    """Everyone in one camera's pictures."""

    def __init__(self, new_landmarker: Callable[[], Landmarker]) -> None:
        self._new_landmarker, self._spare = new_landmarker, [new_landmarker()]
        self._followed: dict[_Person, Landmarker] = {}
        self._missing: list[_Person] = []
        self._ids, self._searched, self._layout = itertools.count(1), -math.inf, find_layout("mediapipe33")

    def find(self, picture: Picture, time: float) -> dict[int, Body]:
        """The bodies in the next picture, by their ids."""
        found = self._follow(picture, time)
        self._missing = [each for each in self._missing if max(each.proven, time - MISSING_SECONDS) <= each.seen]
        due = not found or self._missing or not 0 <= time - self._searched < SEARCH_SECONDS
        if due and len(found) < MAX_PEOPLE:
            found |= self._search(picture, time)
        bodies, aspect = {}, picture.shape[1] / picture.shape[0]
        for person, (world, image, visibility) in found.items():
            joints = person.placer.place(time, world, image, visibility, aspect)
            if time >= person.proven:
                bodies[person.id] = self._layout.body(person.id, joints, confidence(image, visibility))
        return bodies

    def _follow(self, picture: Picture, time: float) -> dict[_Person, Landmarks]:
        """If two landmarkers come to follow one person, the one that moved less keeps them."""
        results = {person: landmarker(picture, time) for person, landmarker in self._followed.items()}
        seen = [(person, each, _Outline(each, picture)) for person, each in results.items() if each]
        found: dict[_Person, Landmarks] = {}
        for person, landmarks, outline in sorted(seen, key=lambda each: each[2].distance(each[0].outline)):
            if any(outline.distance(other.outline) < _SAME for other in found):
                self._followed[person](_BLANK, time)  # which makes it let go
            else:
                found[person], person.outline, person.seen = landmarks, outline, time
        for person in [each for each in results if each not in found]:
            self._spare.append(self._followed.pop(person))
            self._missing.append(person)
        return {person: found[person] for person in self._followed}

    def _search(self, picture: Picture, time: float) -> dict[_Person, Landmarks]:
        """Look for one more person, with those who are known covered up."""
        self._searched, self._spare = time, self._spare or [self._new_landmarker()]
        known = [person.outline for person in self._followed]
        rest = picture.copy() if known else picture
        for each in known:
            (left, top), (right, bottom) = np.maximum([each.low, each.high], 0).astype(int)
            rest[top:bottom, left:right] = 128
        landmarks = self._spare[-1](rest, time)
        if landmarks is None:
            return {}
        outline = _Outline(landmarks, picture)
        if any(each.covers(outline) for each in known):
            self._spare[-1](_BLANK, time)
            return {}
        person = min(self._missing, key=lambda each: outline.distance(each.outline), default=None)
        if person and outline.distance(person.outline) < _RETURN:
            self._missing.remove(person)
            person.outline, person.seen = outline, time
        else:
            person = _Person(next(self._ids), outline, time, time + PROOF_SECONDS * bool(known))
        self._followed[person], self._searched = self._spare.pop(), -math.inf  # there may be yet another
        return {person: landmarks}
