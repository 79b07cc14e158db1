import numpy as np
import pytest
from acting import about

from posewords.device import Body, Frame, synthesize
from posewords.models import Model, Recognizer


def run(frames, model=None, **options):
    return list(Recognizer(model, **options).run(frames))


def learned(*activities):
    model = Model()
    run(synthesize([(activity, 8) for activity in activities], seed=9), model)
    return model


@pytest.mark.parametrize("frozen", [False, True])
def test_every_fall_is_unusual_and_spawns_nothing(frozen):
    script = [("stand", 6), ("fall", 1.2), ("stand", 6)] * 3
    events = run(synthesize(script, seed=3), learned("stand"), frozen=frozen)
    falls = [event.time for event in about(events, "unusual") if event.kind == "fall"]
    assert falls == pytest.approx([6.55, 19.75, 32.95], abs=0.15)  # before the body reaches the floor, at 0.8 s
    assert not about(events, "novel")


@pytest.mark.parametrize("then", ["nobody", "no joints", "end"])
def test_a_fall_during_which_tracking_is_lost_is_unusual(then):
    frames = [frame for frame in synthesize([("stand", 3), ("fall", 1)]) if frame.time < 3.51]
    bodies = [] if then == "nobody" else [Body(1, np.full((15, 3), np.nan))]
    frames += [] if then == "end" else [Frame(frames[0].sensor, 3.5 + i / 30, bodies) for i in range(1, 90)]
    [fall] = about(run(frames), "unusual")
    assert fall.kind == "fall"
    assert fall.time < 4


def test_sitting_squatting_and_lying_down_are_not_falls():
    script = [(activity, 4) for activity in ("stand", "sit", "stand", "squat", "stand", "lie")]
    assert not [event for event in about(run(synthesize(script)), "unusual") if event.kind == "fall"]
