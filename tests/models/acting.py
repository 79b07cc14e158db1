"""Synthetic recordings, altered and read back in the ways that tests need."""

from collections import Counter

import numpy as np

from posewords.device import JOINTS, Body, Frame

LEGS = [i for i, name in enumerate(JOINTS) if "knee" in name or "ankle" in name]


def arrays(frames):
    return np.array([frame.time for frame in frames]), np.array([frame.bodies[0].joints for frame in frames])


def frames_of(times, joints, **fields):
    return [Frame("test", time, [Body(1, skeleton)], **fields) for time, skeleton in zip(times, joints, strict=True)]


def turned(joints, axis, degrees):
    """Rotated about one axis by the right-hand rule."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    a, b = (axis + 1) % 3, (axis + 2) % 3
    result = joints.copy()
    result[..., a] = cos * joints[..., a] - sin * joints[..., b]
    result[..., b] = sin * joints[..., a] + cos * joints[..., b]
    return result


def about(events, topic):
    return [event for event in events if event.topic == topic]


def usual(events, start, end, field="cluster", body=None):
    """The commonest answer in a stretch of time, which must hold for nine frames in ten."""
    said = [
        getattr(event, field)
        for event in about(events, "activity")
        if start <= event.time < end and body in (None, event.body)
    ]
    answer, count = Counter(said).most_common(1)[0]
    assert count >= 0.9 * len(said), Counter(said)
    return answer
