"""The service's messages as JSON that a browser reads without loss."""

import math
import re
from typing import Any

import msgspec
import numpy as np

CLIP_RATE = 12
_EXACT = 2**53  # JavaScript rounds integers from here up, such as a Kinect v2's body ids
_LONG_INTEGER = re.compile(rb"(?:^|[-:,\[])\d{16}")


def to_json(value: Any) -> str:
    """JSON with null for NaN and the infinities, and a string for an integer that JavaScript would round."""
    text = msgspec.json.encode(value)
    return (msgspec.json.encode(_plain(value)) if _LONG_INTEGER.search(text) else text).decode()


def preview(clip: dict[str, Any]) -> dict[str, Any]:
    """The reply to `clip`, thinned for a looping figure: seconds from 0, and joints to the millimetre or None."""
    times = np.subtract(clip["times"], clip["times"][:1])
    _, kept = np.unique(np.floor(times * CLIP_RATE), return_index=True)
    frames = np.frombuffer(clip["joints"], "<f4").reshape(-1, 15, 3)[kept].astype(float).round(3).tolist()
    return {
        "times": times[kept].round(3).tolist(),
        "joints": [[joint if math.isfinite(sum(joint)) else None for joint in frame] for frame in frames],
    }


def _plain(value: Any) -> Any:
    match value:
        case int():
            return value if abs(value) < _EXACT else str(value)
        case dict():
            return {key: _plain(each) for key, each in value.items()}
        case list() | tuple():
            return [_plain(each) for each in value]
    return value
