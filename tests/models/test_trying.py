from pathlib import Path

import pytest
from acting import clip

from posewords.device import InputError, synthesize
from posewords.device.labels import Label
from posewords.models import Model, Teacher, try_names


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("trying") / "model"
    with Model(path, write=True) as model:
        Teacher(model).teach_all([(name, clip(name, 4, seed)) for name in ("point", "sit") for seed in (0, 1)])
    return path


def test_starts_are_found_confused_or_unlabelled_and_nothing_changes(path):
    before, day = path.read_bytes(), Path("day.csv")
    frames = synthesize([("point", 5), ("sit", 5)] * 3, seed=2)
    labels = [Label(day, "Point", 1, 5), Label(day, "reach", 10, 14), Label(day, "point", 20, 25, body="9")]
    point, sit = try_names(path, {"day.csv": frames}, [*labels, Label(day, "sit", 5, 10), Label(day, "sit", 16, 18)])
    assert (point.starts, point.labelled, point.found) == (3, 2, 1)
    assert (point.confused_with, point.unlabelled) == ({"reach": 1}, {"day.csv": 1})
    assert (point.seconds, point.per_hour) == pytest.approx((30, 360), rel=0.01)
    assert (sit.labelled, sit.found, sit.confused_with) == (2, 2, {})
    assert path.read_bytes() == before


def test_without_recordings_the_stored_episodes_are_played(path):
    assert [(each.name, each.labelled, each.found) for each in try_names(path)] == [("point", 2, 2), ("sit", 2, 2)]


def test_what_cannot_be_tried_is_refused(path, tmp_path):
    Model(tmp_path / "empty", write=True).close()
    with pytest.raises(InputError, match="no names to try"):
        try_names(tmp_path / "empty")
    with pytest.raises(InputError, match="not among the recordings"):
        try_names(path, {}, [Label(Path("day.csv"), "sit")])
