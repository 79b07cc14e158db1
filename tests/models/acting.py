"""Synthetic recordings, altered and read back in the ways that tests need."""

from collections import Counter
from functools import cache

import numpy as np

from posewords.device import JOINTS, Body, Frame, synthesize
from posewords.models import Clip, Recognizer
from posewords.models.catalog.records import EpisodeRecord
from posewords.models.model import state_of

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


@cache
def clip(activity, seconds=5, seed=0, fps=30):
    return Clip(*arrays(synthesize([(activity, seconds)], seed=seed, fps=fps)))


def heard(model, shown, **options):
    """The name that a recognizer gives a clip, once it has settled."""
    return usual(list(Recognizer(model, **options).run(frames_of(*shown[:2]))), 1.5, 99, "name")


def totals(model):
    """The seconds and episodes of each cluster, by its name or else its id."""
    return {each.name or each.id: (round(each.seconds, 2), each.episodes) for each in model.clusters()}


def stored(model):
    return state_of(model).catalog.stored


def add_unsorted(model, shown, utc=0.0, cluster=None, sensor="s"):
    """Enter an episode as a recognizer would."""
    state = state_of(model)
    id, seconds = state.catalog.new_id("episode"), float(shown.times[-1])
    state.record(EpisodeRecord(id, state.catalog.uid(id), sensor, 1, utc, 0.0, seconds, False, True, cluster), shown)
    return id
