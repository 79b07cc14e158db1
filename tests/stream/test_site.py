"""A site that has outgrown one core: a service for each share of the sensors, and one model from them all."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

import pytest
from acting import clip, heard
from click.testing import CliRunner

from posewords.app import cli
from posewords.device import synthesize
from posewords.models import Model, Recognizer, Teacher
from posewords.stream import Client, Sender, Service

SHARES = {"east": (["hall", "door"], "wave"), "west": (["kitchen"], "drink")}


def posewords(*arguments):
    assert CliRunner().invoke(cli.posewords, list(map(str, arguments)), catch_exceptions=False).exit_code == 0


def seconds(asked):
    """Of the diary: the time in view, that of each name, and that of each sensor."""
    diary = asked.diary(since=time.time() - 3600, until=time.time() + 3600)
    found = Counter({"in view": diary["in_view"]})
    for key, entries in (("name", diary["activities"]), ("sensor", diary["people"])):
        for entry in entries:
            found[entry[key]] += entry["seconds"]
    return found


def test_two_services_merge_into_a_model_that_knows_what_each_did_and_whose_diary_adds_up(tmp_path):
    apart = Counter()
    with ExitStack() as running:
        clients = {}
        for share, (_, act) in SHARES.items():
            model = running.enter_context(Model(tmp_path / share, write=True))
            service = running.enter_context(Service(Recognizer(model), port=0))
            clients[share] = running.enter_context(Client(service.port, timeout=60))
            clients[share].teach_all((own, clip(own, 3, seed=len(clients), fps=15)) for own in (act, "sit"))
        for share, (sensors, act) in SHARES.items():
            with Sender(clients[share].port) as sender:
                for seed, sensor in enumerate(sensors, 5):
                    frames = synthesize([("sit", 5), (act, 5)], seed=seed, fps=15)
                    sender.stream(replace(frame, sensor=sensor) for frame in frames)
                    clients[share].run(until_end=True)
            apart += seconds(clients[share])
            clients[share].freeze(False)  # which is answered once all is saved
        posewords("merge", *(tmp_path / share for share in SHARES), "--model", tmp_path / "site")  # while they run

    assert apart["in view"] == pytest.approx(30, abs=0.5)
    assert min(apart[key] for key in ("wave", "drink", "sit", "hall", "door", "kitchen")) > 3
    with Model(tmp_path / "site") as site:
        assert seconds(Teacher(site)) == pytest.approx(apart, abs=0.01)
        assert {each.name: each.examples for each in site.clusters() if each.name} == {"wave": 1, "sit": 2, "drink": 1}
        for act in ("wave", "drink", "sit"):
            assert heard(site, clip(act, 5, seed=9), frozen=True) == act

    posewords("merge", tmp_path / "site", *(tmp_path / share for share in SHARES), "--model", tmp_path / "again")
    with Model(tmp_path / "again") as again:
        assert seconds(Teacher(again)) == pytest.approx(apart, abs=0.01)
