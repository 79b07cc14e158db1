"""The diary of recordings."""

import math
from collections import deque
from collections.abc import Iterable

from ...device.skeleton import Frame, InputError
from ..model import hide_past, state_of
from ..occurrences import occurrences
from ..online.recognizer import Recognizer


def recognize_alone(recognizer: Recognizer, frames: Iterable[Frame]) -> tuple[float, float]:
    """Leave only these frames in the diary of a model that is not written. Returns their first UTC and their last."""
    hide_past(recognizer.model)
    deque(recognizer.run(frames), maxlen=0)
    if not (found := occurrences(state_of(recognizer.model), -math.inf, math.inf)):
        raise InputError("expected a recording that lasts some time, got too few frames")
    return found[0].utc, max(each.utc + each.seconds for each in found)
