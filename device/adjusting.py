"""What `mirror` and `range` do to any source, live or recorded."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .skeleton import OTHER_SIDE, Body, Frame, mirrored


class Adjusted:
    """A source seen in a mirror, or only up to `range` metres. Whatever else the source offers stays reachable."""

    def __init__(self, source: Iterable[Frame], mirror: bool, range: float | None) -> None:
        self._source, self._mirror, self._range = source, mirror, range

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._source:
            bodies, up = [body for body in frame.bodies if self._is_near(body)], frame.up
            if self._mirror:
                bodies, up = list(map(_mirrored, bodies)), up and (-up[0], up[1], up[2])
            yield replace(frame, bodies=bodies, up=up)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_source"), name)

    def _is_near(self, body: Body) -> bool:
        if self._range is None:
            return True
        seen = body.joints[~np.isnan(body.joints[:, 0])]
        return not len(seen) or bool(np.linalg.norm(seen.mean(axis=0)) <= self._range)


def _mirrored(body: Body) -> Body:
    return Body(body.id, mirrored(body.joints), None if body.confidence is None else body.confidence.take(OTHER_SIDE))
