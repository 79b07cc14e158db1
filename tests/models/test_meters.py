"""The meters and the list of starts, by which a person tries names."""

import math

import pytest
from acting import about, clip

from posewords.device import synthesize, together
from posewords.models import Model, Recognizer, Teacher
from posewords.models.online.meter import STEP


def taught(**options):
    teacher = Teacher(recognizer := Recognizer(Model(), **options))
    teacher.teach_all([(name, clip(name, 4)) for name in ("point", "sit")])
    teacher.configure("point", kind="gesture")
    return recognizer, teacher


def levels(teacher):
    [body] = teacher.meters()["bodies"]
    return {each["name"]: each["levels"] for each in body["names"]}


@pytest.mark.parametrize(
    ("fps", "threshold", "started"), [(30, 1.0, ["point", "sit"]), (5, 1.0, ["point", "sit"]), (30, 0.8, ["sit"])]
)
def test_a_meter_has_crossed_its_line_when_its_name_starts_however_seldom_it_is_read(fps, threshold, started):
    recognizer, teacher = taught(threshold=threshold)
    first, *frames = synthesize([("stand", 2), ("point", 2), ("stand", 2), ("sit", 3)], seed=3, fps=fps)
    recognizer.update(first)
    assert set(levels(teacher)["sit"]) == {None}
    events = [event for frame in frames for event in recognizer.update(frame)]
    starts = [event for event in about(events, "episode") if event.name and event.state == "started"]
    read = levels(teacher)
    assert [start.name for start in starts] == started
    assert [name for name, own in read.items() if max(level or 0 for level in own) > 1] == started
    for start in starts:
        own = read[start.name][math.floor(start.time / STEP) - math.floor(frames[-1].time / STEP) - 1 :: -1]
        assert own[0] > 1
        assert max(level or 0 for level in own[8:]) < 1


def test_sensitivity_multiplies_the_meter_of_a_gesture():
    def peak(sensitivity):
        recognizer, teacher = taught(frozen=True)
        teacher.configure("point", sensitivity=sensitivity)
        for frame in synthesize([("stand", 1)]):
            recognizer.update(frame)
            last = levels(teacher)["point"][-1]
        return last

    assert peak(2) == pytest.approx(2 * peak(1), abs=0.02)


def test_only_those_who_are_looked_at_are_measured():
    recognizer, teacher = taught()
    first, *frames = together(synthesize([("sit", 11)], body=1), synthesize([("sit", 11)], body=2, at=(1.0, 3.0)))
    recognizer.update(first)
    assert [body["body"] for body in teacher.meters(body="2")["bodies"]] == [2]
    measured = []
    for frame in frames:
        recognizer.update(frame)
        measured.append([track.body for track in recognizer.bookkeeper.tracks() if track.meter])
    assert (measured[0], measured[-1]) == ([2], [])


@pytest.mark.parametrize("frozen", [True, False])
def test_starts_are_listed_and_say_whether_they_were_called_wrong(frozen):
    recognizer, teacher = taught(frozen=frozen)
    for frame in synthesize([("stand", 2), ("point", 2), ("stand", 2), ("sit", 3)], seed=3):
        recognizer.update(frame)

    def listed():
        return [(start["name"], start["seconds"] is None, start["wrong"]) for start in teacher.starts()]

    assert listed() == [("sit", True, False), ("point", False, False)]
    teacher.wrong(teacher.starts()[1]["id"])
    assert listed()[-1] == ("point", False, True)
    teacher.undo()
    assert listed()[-1] == ("point", False, False)
