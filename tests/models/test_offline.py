import numpy as np
import pytest
from acting import about, arrays, stored, usual
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import InputError, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher, fit, merge
from posewords.models.catalog.records import Label
from posewords.models.model import state_of
from posewords.models.offline import settling
from posewords.models.offline.aligning import match, orders
from posewords.stream import Client, Service

ACTIVITIES = ("stand", "wave", "sit", "clap")
quick = settings(max_examples=30, deadline=None, derandomize=True)


def clip(*script, seed=0):
    return Clip(*arrays(synthesize(list(script), seed=seed)))


@pytest.fixture(scope="module")
def days():
    return [clip(*((activity, 14) for activity in ACTIVITIES), seed=seed) for seed in (1, 2)]


def state(model):
    episodes = {id: (each.cluster, each.placed, each.rejected) for id, each in stored(model).items()}
    return episodes, [(each.id, each.name, each.description, each.episodes) for each in model.clusters()]


def twins(model):
    """A model with two clusters of waving, as if from two people. Returns their ids."""
    fit(model, [clip((activity, 5), seed=seed) for activity in ACTIVITIES for seed in range(6)], clusters=4)
    wave = model.classify(clip(("wave", 4))).cluster
    twin = Teacher(model).split(wave, [each.id for each in state_of(model).catalog.members(wave)[:2]])["cluster"]
    for id in (wave, twin):
        state_of(model).catalog.relabel({id: Label()})
    return wave, twin


@quick
@given(st.permutations(range(6)), st.integers(0, 99))
def test_switched_labels_are_put_back(switch, seed):
    rng, labels = np.random.default_rng(seed), np.repeat(range(6), 10)
    features, run = np.eye(6)[labels] + rng.normal(0, 0.2, (60, 6)), np.eye(6)[labels]
    assert (run[:, switch][:, orders(features, [run, run[:, switch]])[1]] == run).all()


def test_a_descriptor_without_a_counterpart_stays_single():
    assert match(np.eye(3)[:2], np.eye(3)[[2, 0]], within=0.3) == {1: 0}


@quick
@given(st.integers(0, 999), st.floats(0, 2))
def test_settling_respects_what_is_fixed_and_barred(seed, within):
    rng = np.random.default_rng(seed)
    labels = rng.integers(1, 7, 40)
    fixed, barred = (labels > 4) & (rng.random(40) < 0.5), [(item, 6) for item in np.flatnonzero(labels < 3)]
    settled = settling.settle(
        rng.normal(size=(40, 3)), labels, np.ones(40), within, fixed=fixed, kept={5, 6}, barred=barred
    )
    assert (settled[fixed] == labels[fixed]).all()
    assert (settled[labels < 3] != 6).all()


def test_a_fitted_model_starts_warm_and_spawns_no_twins(days, tmp_path):
    with Model(tmp_path / "model", write=True) as model:
        found = fit(model, days)
    assert len(found.clusters) == 4
    with Model(tmp_path / "model") as model:
        events = list(Recognizer(model).run(synthesize([(activity, 6) for activity in ACTIVITIES], seed=3)))
    assert not about(events, "novel")
    assert [usual(events, start + 2, start + 6) for start in (0, 6, 12, 18)] == found.clusters


@pytest.mark.parametrize("method", ["kmeans", "lda"])
def test_combined_runs_give_distributions_that_beat_chance(days, method):
    found = fit(Model(), days, method=method, clusters=4, runs=3)
    assert found.theta.shape == (len(found.stretches), len(found.clusters))
    assert np.allclose(found.theta.sum(axis=1), 1)
    assert np.allclose(found.phi.sum(axis=1), 1)
    assert -np.log(len(found.words)) < found.held_out < 0
    sitting = {each.cluster for each in found.stretches if 29 < each.start < each.end < 42}
    assert sitting
    assert not sitting & {each.cluster for each in found.stretches if each.end < 14}


def test_fitting_adds_to_what_was_taught_and_can_be_undone(days):
    model = Model()
    group = Teacher(model).teach("waving", clip(("wave", 5), seed=7))["cluster"]
    state_of(model).classifier.train()
    before = state(model)
    found = fit(model, days)
    assert (found.known, len(model.clusters()), len(state_of(model).catalog.taught)) == ([group], 4, 1)
    Teacher(model).undo()
    assert state(model) == before


def test_too_little_to_fit_is_refused():
    hidden = Clip(np.arange(60) / 30, np.full((60, 15, 3), np.nan, np.float32))
    for clips in ([], [hidden], [Clip(hidden.times[:0], hidden.joints[:0])]):
        with pytest.raises(InputError, match="nobody is seen"):
            fit(Model(), clips)
    with pytest.raises(InputError, match="at most 1"):
        fit(Model(), [clip(("wave", 3))], clusters=2)
    assert fit(Model(), [clip(("wave", 3)), hidden]).clusters == [1]


def test_reclustering_joins_twins_under_the_older_id_and_can_be_undone():
    model = Model()
    wave, twin = twins(model)
    before = state(model)
    assert Teacher(model).recluster()["joined"] == [[twin, wave]]
    assert len(state_of(model).catalog.members(wave)) == 5
    assert Teacher(model).recluster()["episodes"] == []
    Teacher(model).undo()
    assert state(model) == before


def test_reclustering_keeps_names_and_leaves_examples_where_a_person_put_them():
    model = Model()
    wave, twin = twins(model)
    teacher = Teacher(model)
    teacher.name(twin, "waving")
    odd = state_of(model).catalog.members(wave)[0].id
    other = teacher.place(odd, "greeting")["cluster"]
    examples = {id: each.cluster for id, each in state_of(model).catalog.taught.items()}
    teacher.recluster()
    assert {id: each.cluster for id, each in state_of(model).catalog.taught.items()} == examples
    assert {each.id: each.name for each in model.clusters() if each.name} == {twin: "waving", other: "greeting"}
    assert wave not in state_of(model).catalog.clusters


def test_a_failure_leaves_the_model_whole(monkeypatch):
    model = Model()
    twins(model)
    before = state(model)
    monkeypatch.setattr(settling, "families", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Teacher(model).recluster()
    assert state(model) == before


def test_a_running_service_reclusters_and_has_it_on_disk(tmp_path):
    with Model(tmp_path / "model", write=True) as model:
        wave, twin = twins(model)
        with Service(Recognizer(model), port=0) as service, Client(service.port) as client:
            assert client.recluster()["joined"] == [[twin, wave]]
            with Model(tmp_path / "model") as reader:
                assert [each.id for each in reader.clusters()] == [1, 2, 3, 4]


def test_merged_models_keep_every_example_and_join_what_is_the_same(tmp_path):
    paths = [tmp_path / "first", tmp_path / "second"]
    lessons = ({"Waving": "wave", "resting": "sit"}, {"waving": "wave", "sitting": "sit", "clapping": "clap"})
    for seed, (path, names) in enumerate(zip(paths, lessons, strict=True)):
        with Model(path, write=True, granularity=21 - 4 * seed) as model:
            fit(model, [clip(("stand", 6), seed=seed)])
            Teacher(model).teach_all((name, clip((activity, 4), seed=seed)) for name, activity in names.items())
    before = [path.read_bytes() for path in paths]
    assert merge(paths, tmp_path / "both") == [{1: 1, 2: 2, 3: 3}, {1: 1, 2: 2, 3: 4, 4: 5}]
    with Model(tmp_path / "both") as model:
        examples = [(each.name, each.examples) for each in model.clusters()]
        assert examples == [(None, 0), ("Waving", 2), ("resting", 1), ("sitting", 1), ("clapping", 1)]
        assert model.classify(clip(("clap", 4), seed=9)).name == "clapping"
    with pytest.raises(InputError, match="it exists"):
        merge(paths, paths[0])
    assert [path.read_bytes() for path in paths] == before
