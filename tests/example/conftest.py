"""Stands in for the model that a robot's author would have: one that knows three activities by name."""

import pytest

from posewords.device import synthesize
from posewords.models import Model, Recognizer


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("robot") / "home.posewords"
    with Model(path, write=True) as model:
        for name in ("stand", "wave", "sit"):
            events = Recognizer(model).run(synthesize([(name, 8)], seed=7))
            entry = model.table.by_id[[event.cluster for event in events if event.topic == "activity"][-1]]
            entry.name = name
            model.put_cluster(entry)
    return path
