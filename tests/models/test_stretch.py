"""What can be replayed of the diary's stretches."""

import pytest

from posewords.device import InputError, synthesize
from posewords.models import Recognizer, Teacher

DAY = 86_400


def watch(script):
    recognizer = Recognizer()
    list(recognizer.run(synthesize(script)))
    return recognizer, Teacher(recognizer)


def timeline(teacher):
    now = teacher.diary()["until"]
    return teacher.diary(now - 2 * DAY, now)["timeline"]


def replay(teacher, entry):
    return teacher.stretch(entry["episodes"], entry["start"], entry["end"])


def test_a_short_stretch_is_kept_whole_and_a_long_one_has_its_last_seconds():
    _, teacher = watch([("sit", 8), ("stand", 40)])
    short, *_, long = timeline(teacher)
    [whole], [end] = replay(teacher, short)["parts"], replay(teacher, long)["parts"]
    assert whole["utc"] == pytest.approx(short["start"], abs=0.1)
    assert whole["last"] - whole["first"] == pytest.approx(short["end"] - short["start"], abs=0.1)
    assert end["last"] == pytest.approx(teacher.clip(end["episode"]).times[-1], abs=0.01)
    assert end["utc"] == pytest.approx(long["end"] - 20, abs=0.2)
    [middle] = teacher.stretch(short["episodes"], short["start"] + 2, short["start"] + 3)["parts"]
    assert (middle["first"], middle["last"]) == pytest.approx((2, 3), abs=0.1)
    assert teacher.stretch(long["episodes"], long["start"], long["start"] + 5) == {"parts": [], "open": False}
    with pytest.raises(InputError, match="since"):
        teacher.stretch([1], 2, 1)


def test_a_frozen_recognizer_keeps_nothing_and_an_open_stretch_says_so():
    recognizer, teacher = watch([("sit", 8)])
    recognizer.frozen, before = True, {id for entry in timeline(teacher) for id in entry["episodes"]}
    for frame in synthesize([("sit", 8)], body=2):
        recognizer.update(frame)
    [entry] = [entry for entry in timeline(teacher) if not before & {*entry["episodes"]}]
    assert replay(teacher, entry) == {"parts": [], "open": True}
    recognizer.lose("synthetic")
    assert replay(teacher, entry) == {"parts": [], "open": False}


def test_an_empty_day_tells_when_someone_was_last_seen():
    _, teacher = watch([("sit", 8)])
    [entry] = timeline(teacher)
    assert teacher.diary(entry["end"] + DAY, entry["end"] + 2 * DAY)["seen_before"] == pytest.approx(
        entry["start"], abs=3
    )
    assert teacher.diary(entry["end"] - 2 * DAY, entry["end"] - DAY)["seen_before"] is None
