"""Each name's settings."""

import shutil

import pytest
from acting import clip

from posewords.device import InputError
from posewords.models import Model, Teacher, merge
from posewords.models.model import state_of

DEFAULTS = {"kind": None, "sensitivity": 1.0, "hold": 0.0, "cooldown": 0.0, "other_hand": None}


def changed(teacher):
    """The settings of each name that are not the defaults."""
    groups = [cluster for cluster in teacher.clusters() if cluster["name"]]
    return {each["name"]: dict(each["settings"].items() - DEFAULTS.items()) for each in groups}


def taught(model):
    teacher = Teacher(model)
    teacher.teach("wave", clip("wave", 2, fps=10))
    return teacher


def test_only_what_is_given_changes_and_it_is_saved_and_undone(tmp_path):
    with Model(tmp_path / "model", write=True) as model:
        teacher = taught(model)
        edition = state_of(model).catalog.edition
        teacher.configure("Wave", kind="lasting", hold=0.5, other_hand=False)
        assert state_of(model).catalog.edition > edition
        reply = teacher.configure("wave", kind="auto", sensitivity=2)
        assert reply["settings"] == DEFAULTS | {"sensitivity": 2, "hold": 0.5, "other_hand": False}
        assert teacher.configure("wave", sensitivity=2)["step"] is None
        teacher.name("wave", "hello")
        teacher.forget("hello")
    with Model(tmp_path / "model") as model:
        teacher = Teacher(model)
        teacher.undo()
        assert changed(teacher) == {"hello": {"sensitivity": 2, "hold": 0.5, "other_hand": False}}
        assert [teacher.undo()["undone"] for _ in range(2)] == [
            "renaming “wave” to “hello”",
            "changing the settings of “wave”",
        ]
        assert changed(teacher) == {"wave": {"kind": "lasting", "hold": 0.5, "other_hand": False}}


@pytest.mark.parametrize(
    "wrong", [{"kind": "pose"}, {"sensitivity": 5}, {"hold": -1}, {"cooldown": "long"}, {"other_hand": "left"}]
)
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=f"^{next(iter(wrong))}: expected"):
        taught(Model()).configure("wave", **wrong)


@pytest.mark.parametrize("order", ["abc", "cba", "bac"])
@pytest.mark.parametrize("copies", [True, False])
def test_a_merge_keeps_the_later_settings_beside_a_later_name(order, copies, tmp_path):
    for name in "a" if copies else "abc":
        with Model(tmp_path / name, write=True) as model:
            taught(model)
    for name in "bc" if copies else "":
        shutil.copy(tmp_path / "a", tmp_path / name)
    for name, cooldown in (("a", 1), ("b", 2)):
        with Model(tmp_path / name, write=True) as model:
            Teacher(model).configure("wave", cooldown=cooldown)
    with Model(tmp_path / "c", write=True) as model:
        Teacher(model).name("wave", "Wave")
    merge([tmp_path / name for name in order], tmp_path / "out")
    with Model(tmp_path / "out") as model:
        assert changed(Teacher(model)) == {"Wave" if copies or order[0] == "c" else "wave": {"cooldown": 2}}
