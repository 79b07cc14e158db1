"""Tells a camera that hangs upside down from one whose accelerometer has the wrong sign, by the people in view.

Orbbec's K4A wrapper negated the accelerometer before its release 1.9.1.
"""

import math
from collections.abc import Iterable

import numpy as np

from ..skeleton import JOINTS, Body

Up = tuple[float, float, float]

INVERTED = "the accelerometer says that the camera is upside down, but the people in view say that it is not"
ADVICE = "With an Orbbec, install its K4A wrapper 1.9.1 or later, since earlier ones negate the accelerometer."

_LEANING = -0.2  # the y of `up` down to which a camera may just be on its side, or face the floor
_STEEP = 0.5  # the cosine between a body and the vertical from which it stands or sits
_MEMORY = 300  # votes
_NECK = JOINTS.index("neck")
_LEGS = [index for index, name in enumerate(JOINTS) if name.endswith(("hip", "knee", "ankle"))]


def is_upside_down(up: Up) -> bool:
    """Whether that is what a vertical says of its camera."""
    return up[1] < _LEANING


def votes(up: Up, bodies: Iterable[Body]) -> int:
    """How many more of the people have their necks above their legs than below them."""
    total = 0
    for body in bodies:
        spans = body.joints[_NECK] - body.joints[_LEGS]
        span = np.nansum(spans, axis=0)
        if abs(height := span @ up) > _STEEP * math.hypot(*span):
            total += 1 if height > 0 else -1
    return total


class Upright:
    """A vertical that says upright is always believed, so nobody's handstand turns the room over."""

    def __init__(self) -> None:
        self._votes = 0

    def mended(self, up: Up | None, bodies: Iterable[Body]) -> Up | None:
        """One that says upside down is kept or negated as people show, and is withheld until someone has."""
        if up is None or not is_upside_down(up):
            return up
        self._votes = max(min(self._votes + votes(up, bodies), _MEMORY), -_MEMORY)
        return up if self._votes > 0 else (-up[0], -up[1], -up[2]) if self._votes else None

    @property
    def inverted(self) -> bool:
        """Whether the accelerometer has been found to have the wrong sign."""
        return self._votes < 0
