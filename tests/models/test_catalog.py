"""Any sequence of edits, frames, undos, failures and reopenings, against a plain model of the catalog."""

import copy
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import pytest
from acting import about, clip, frames_of
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from posewords.models import Model, Recognizer, Teacher
from posewords.models.catalog.catalog import Catalog
from posewords.models.detectors.taught import classifier
from posewords.models.model import state_of

ACTS = st.sampled_from(["wave", "sit", "clap"])
NAMES = st.sampled_from(["a", "b", "c"])
PICK = st.integers(0, 20)
FAILURE = st.sampled_from([None, None, None, 1, 2, 3, 5])  # after so many changes of the catalog


class Injected(Exception):
    pass


class Plain:
    """`clusters` maps an id to ("name", name) or ("into", id); `marks` to (cluster, placed, rejected, withdrawn)."""

    def __init__(self):
        self.clusters, self.marks, self.seconds, self.done, self.undone = {}, {}, {}, [], []

    def heir(self, id):
        return id if id is None or self.clusters[id][0] == "name" else self.heir(self.clusters[id][1])

    def names(self):
        return {id: value for id, (kind, value) in self.clusters.items() if kind == "name"}

    def stored(self):
        return {id: (self.heir(c), p, tuple(sorted(r))) for id, (c, p, r, gone) in self.marks.items() if not gone}

    def group(self, name, new_id):
        id = next((id for id, own in self.names().items() if own == name), new_id)
        self.clusters[id] = "name", name
        return id

    def mark(self, id, cluster, placed, rejected=None):
        self.marks[id] = cluster, placed, self.marks[id][2] if rejected is None else rejected, False

    def make_examples(self, cluster):
        own = [id for id, marks in self.stored().items() if marks[0] == cluster and self.names()[cluster] is None]
        return [id for id in own if self.seconds[id] >= min(1, max(self.seconds[id] for id in own) / 2)]

    def tidy(self):
        names = self.names()
        for id, (cluster, placed, rejected, withdrawn) in self.marks.items():
            own, groups = self.heir(cluster), {self.heir(each) for each in rejected if names.get(self.heir(each))}
            placed = placed and (cluster is None or bool(names.get(own)))
            if own in groups and not placed:  # it leaves the group, and stays rejected from it
                cluster = own = None
            self.marks[id] = cluster, placed, groups - {own}, withdrawn

    def hear(self, events):
        for event in events:
            if event.topic == "novel":
                self.clusters[event.cluster] = "name", None
            elif event.topic == "episode" and event.state == "ended":
                self.marks[event.id], self.seconds[event.id] = (
                    (event.cluster, False, set(), False),
                    event.time - event.start,
                )

    def reverse_of(self, clusters, marks, parent=None):
        return (
            {id: clusters.get(id, ("into", parent)) for id, now in self.clusters.items() if now != clusters.get(id)},
            {id: marks.get(id, (now[0], False, set(), True)) for id, now in self.marks.items() if now != marks.get(id)},
        )


class Machine(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.folder = Path(tempfile.mkdtemp())
        self.plain, self.clock, self.started = Plain(), 0.0, set()
        self.open()
        self.watch("wave", 0)
        self.watch("sit", 1)

    def open(self):
        self.model = Model(self.folder / "model", write=True)
        self.recognizers = [Recognizer(self.model), Recognizer(self.model)]
        self.teacher = Teacher(self.recognizers[0])

    def teardown(self):
        if hasattr(self, "model"):
            self.close()
            shutil.rmtree(self.folder)

    def close(self):
        for recognizer in self.recognizers:
            self.hear(recognizer.end("test"))
        assert not self.started
        self.model.close()

    def hear(self, events, automatic=True):
        self.plain.hear(events)
        for event in about(events, "episode"):
            self.started.add(event.id) if event.state == "started" else self.started.remove(event.id)
        for event in about(events, "cluster") if automatic else ():
            self.plain.clusters[event.cluster] = "into", event.into

    def carry_out(self, call, failure):
        """The reply, or None if the edit failed on its way."""
        changes = []

        def failing(original):
            def change(catalog, *arguments):
                original(catalog, *arguments)
                changes.append(bool(catalog.journal))
                if catalog.journal and sum(changes) == failure:
                    raise Injected

            return change

        faults = {name: failing(getattr(Catalog, name)) for name in ("_put_cluster", "_put_episode")}
        try:
            with patch.multiple(Catalog, **faults) if failure else nullcontext():
                return call(self.teacher)
        except Injected:
            return None
        finally:
            self.hear(self.teacher.events + self.recognizers[1].bookkeeper.take_pending(), automatic=False)
            self.teacher.events.clear()

    def edit(self, call, expected, failure, parent=None):
        plain = self.plain
        if reply := self.carry_out(call, failure):
            before = copy.deepcopy((plain.clusters, plain.marks))
            expected(reply)
            plain.tidy()
            step = plain.reverse_of(*before, parent)
            assert reply["step"] or not any(step)
            if reply["step"]:
                plain.done, plain.undone = [*plain.done, (reply["step"], step)], []

    def pick(self, among, number):
        return sorted(among)[number % len(among)]

    def clipped(self):
        """An episode of a single frame has no skeletons."""
        return self.plain.stored().keys() & state_of(self.model).catalog.stored.keys()

    def join(self, one, other, name):
        examples = [*self.plain.make_examples(one), *self.plain.make_examples(other)] if name else []
        self.plain.clusters |= {one: ("into", other), other: ("name", name)}
        for id in self.clipped().intersection(examples):
            self.plain.mark(id, other, True)

    @rule(act=ACTS, which=st.integers(0, 1))
    def watch(self, act, which):
        times, joints, _ = clip(act, 3, fps=10)
        for frame in frames_of(times + self.clock, joints):
            self.hear(self.recognizers[which].update(frame))
        self.clock += 3

    @rule(act=ACTS, name=NAMES, failure=FAILURE)
    def teach(self, act, name, failure):
        def expected(reply):
            [id] = reply["episodes"]
            self.plain.marks[id] = self.plain.group(name, reply["cluster"]), True, set(), False
            self.plain.seconds[id] = clip(act, 1, 1, 10).times[-1]

        self.edit(lambda t: t.teach(name, clip(act, 1, 1, 10)), expected, failure)

    @precondition(lambda self: self.plain.names())
    @rule(number=PICK, name=st.none() | NAMES, failure=FAILURE)
    def name(self, number, name, failure):
        id = self.pick(names := self.plain.names(), number)
        namesake = next((other for other, own in names.items() if name and own == name and other != id), None)

        def expected(_):
            examples = self.plain.make_examples(id) if name else []
            self.plain.clusters[id] = ("into", namesake) if namesake else ("name", name)
            for episode in self.clipped().intersection(examples):
                self.plain.mark(episode, namesake or id, True)

        self.edit(lambda t: t.name(id, name), expected, failure)

    @precondition(lambda self: len(self.plain.names()) > 1)
    @rule(first=PICK, second=PICK, failure=FAILURE)
    def combine(self, first, second, failure):
        one = self.pick(names := self.plain.names(), first)
        other = self.pick(names.keys() - {one}, second)
        self.edit(lambda t: t.combine(one, other), lambda _: self.join(one, other, names[other] or names[one]), failure)

    @precondition(lambda self: self.plain.names())
    @rule(number=PICK, failure=FAILURE)
    def forget(self, number, failure):
        id = self.pick(self.plain.names(), number)
        self.edit(lambda t: t.forget(id), lambda _: self.plain.clusters.update({id: ("into", None)}), failure)

    @precondition(lambda self: self.clipped())
    @rule(number=PICK, name=NAMES, how=st.sampled_from(["place", "unplace", "reject", "split"]), failure=FAILURE)
    def sort(self, number, name, how, failure):
        plain, id = self.plain, self.pick(self.clipped(), number)
        (cluster, placed, rejected), raw = plain.stored()[id], plain.marks[id][0]
        group = next((other for other, own in plain.names().items() if own == name), None)

        def split(reply):
            plain.clusters[reply["cluster"]] = "name", None
            plain.mark(id, reply["cluster"], False)

        if how == "place":
            self.edit(
                lambda t: t.place(id, name), lambda r: plain.mark(id, plain.group(name, r["cluster"]), True), failure
            )
        elif how == "unplace":
            self.edit(lambda t: t.unplace(id), lambda _: plain.mark(id, None if placed else raw, False, set()), failure)
        elif how == "reject":
            marks = (raw, placed and cluster != group, {*rejected, group}) if group else (None, True)
            self.edit(lambda t: t.reject(id, group), lambda _: plain.mark(id, *marks), failure)
        elif cluster and sum(plain.stored()[each][0] == cluster for each in self.clipped()) > 1:
            self.edit(lambda t: t.split(cluster, id), split, failure, parent=cluster)

    @precondition(lambda self: self.plain.done)
    @rule(failure=FAILURE)
    def undo(self, failure):
        self.reverse(Teacher.undo, self.plain.done, self.plain.undone, failure)

    @precondition(lambda self: self.plain.undone)
    @rule(failure=FAILURE)
    def redo(self, failure):
        self.reverse(Teacher.redo, self.plain.undone, self.plain.done, failure)

    def reverse(self, method, source, target, failure):
        plain = self.plain
        if self.carry_out(lambda teacher: method(teacher, source[-1][0]), failure):
            before, (id, (clusters, marks)) = copy.deepcopy((plain.clusters, plain.marks)), source.pop()
            plain.clusters |= clusters
            plain.marks |= marks
            plain.tidy()
            target.append((id, plain.reverse_of(*before)))

    @rule()
    def reopen(self):
        """A copy that is opened afresh recognises as the model that has been through it all."""
        probes = [clip(act, 2, 2, 10) for act in ("wave", "sit", "clap")]
        for recognizer in self.recognizers:
            self.hear(recognizer.end("test"))
        live = Recognizer(self.model, frozen=True)
        events = [list(live.run(frames_of(*probe[:2]))) for probe in probes]
        self.hear([event for own in events for event in own])
        answers = [self.model.classify(probe) for probe in probes]
        self.close()
        self.open()
        with Model(self.folder / "model") as fresh:
            said = [about(Recognizer(fresh, frozen=True).run(frames_of(*probe[:2])), "activity") for probe in probes]
            assert said == [about(own, "activity") for own in events]
            assert [fresh.classify(probe) for probe in probes] == [pytest.approx(answer) for answer in answers]

    @invariant()
    def agrees_with_the_plain_model(self):
        plain, catalog, expected = self.plain, state_of(self.model).catalog, self.plain.stored()
        assert {cluster.id: cluster.name for cluster in self.model.clusters()} == plain.names()
        assert {id: each.marks[:3] for id, each in catalog.stored.items()} == {
            id: expected[id] for id in catalog.stored
        }
        assert all(id in catalog.stored for id, marks in expected.items() if any(marks[1:]))
        for cluster in self.model.clusters():
            own = [id for id, marks in expected.items() if marks[0] == cluster.id]
            assert (cluster.episodes, cluster.examples) == (len(own), sum(expected[id][1] for id in own))
            assert cluster.seconds == pytest.approx(sum(plain.seconds[id] for id in own), abs=0.01)
        steps = [(id, False) for id, _ in plain.done] + [(id, True) for id, _ in reversed(plain.undone)]
        assert [(step["id"], step["undone"]) for step in self.teacher.steps()] == steps


@pytest.fixture(autouse=True)
def _little_training(monkeypatch):
    monkeypatch.setattr(classifier, "effort_for", lambda _: 120)


TestCatalog = Machine.TestCase
TestCatalog.settings = settings(
    max_examples=settings().max_examples // 2, stateful_step_count=25, phases=[Phase.generate]
)
