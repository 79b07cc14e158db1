"""What `roll`, `mirror` and `range` do to any source, live or recorded."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .skeleton import OTHER_SIDE, Body, Frame, is_flat, mirrored

log = logging.getLogger(__name__)


class Adjusted:
    """A source turned by `roll`, seen in a mirror, or only up to `range` metres. All that it offers stays reachable."""

    def __init__(self, source: Iterable[Frame], mirror: bool, range: float | None, roll: float = 0.0) -> None:
        self._source, self._mirror, self._range, self._roll = source, mirror, range, roll
        self._warned = False

    def __iter__(self) -> Iterator[Frame]:
        for frame in rolled(self._source, self._roll):
            bodies, up = [body for body in frame.bodies if self._is_near(body)], frame.up
            if self._mirror:
                bodies, up = list(map(_mirrored, bodies)), up and (-up[0], up[1], up[2])
            yield replace(frame, bodies=bodies, up=up)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_source"), name)

    def _is_near(self, body: Body) -> bool:
        if self._range is None:
            return True
        if is_flat(body.joints):
            if not self._warned:
                log.warning("2D skeletons do not tell how far away people are, so --range leaves them all in")
            self._warned = True
            return True
        seen = body.joints[~np.isnan(body.joints[:, 0])]
        return not len(seen) or bool(np.linalg.norm(seen.mean(axis=0)) <= self._range)


def rolled(frames: Iterable[Frame], degrees: float) -> Iterator[Frame]:
    """Frames as if the sensor's picture were turned clockwise by so many degrees."""
    if not degrees % 360:
        yield from frames
        return
    cos, sin = (round(each(math.radians(degrees)), 12) for each in (math.cos, math.sin))
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])  # our x points to the picture's left
    for frame in frames:
        bodies = [Body(body.id, body.joints @ turn, body.confidence) for body in frame.bodies]
        yield replace(frame, bodies=bodies, up=frame.up and tuple((frame.up @ turn).tolist()))


def _mirrored(body: Body) -> Body:
    return Body(body.id, mirrored(body.joints), None if body.confidence is None else body.confidence.take(OTHER_SIDE))
