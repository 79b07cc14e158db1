"""Stands in for the model that a robot's author would have: one that knows three activities by name."""

import pytest

from posewords.device import synthesize
from posewords.models import Model, Teacher, clips_of


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("robot") / "home.posewords"
    with Model(path, write=True) as model:
        for name in ("stand", "wave", "sit"):
            [clip] = clips_of(synthesize([(name, 8)], seed=7)).values()
            Teacher(model).teach(name, clip)
    return path
