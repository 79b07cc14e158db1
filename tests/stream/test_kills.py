"""A small part of benchmarks/kills.py."""

import random
import runpy
from pathlib import Path
from types import SimpleNamespace

kills = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "kills.py")))


def test_a_killed_service_leaves_a_model_with_all_that_it_acknowledged(tmp_path):
    life, outcome = kills.Life(tmp_path / "home.posewords"), kills.Outcome()
    kills.kill_at_birth(life, random.Random(0), outcome)
    for seed in (1, 2):
        kills.kill_at_work(life, 1.0, seed, outcome)
    assert outcome.faults == []
    assert outcome.counts["commands acknowledged"]
    assert outcome.counts["episodes announced"]
