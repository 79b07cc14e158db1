from unittest.mock import patch

import numpy as np
import pytest
from acting import arrays
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

from posewords.device import InputError, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher
from posewords.models.explaining.descriptors import METHODS, explain
from posewords.models.explaining.frames import explain_model, features_of
from posewords.models.model import state_of
from posewords.models.postures.declared import read_declared
from posewords.models.postures.vocabulary import VOCABULARY

ARMS = ["left arm raised", "right arm raised"]
SALUTE = '[salute]\nmeasure = "Hand_Height"\ncuts = 0\nfeatures = ["hand low", "hand saluting"]\nusual = "Hand low"\n'


def clip(activity):
    return Clip(*arrays(list(synthesize([(activity, 3)], seed=1))))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(1, 40), st.sampled_from(["expected", "agglomerative"]))
def test_theorem_1_a_group_has_one_degree_of_freedom_fewer_than_features(seed, count, method):
    rng = np.random.default_rng(seed)
    values = np.hstack([rng.dirichlet([0.3] * len(group.features), count) for group in VOCABULARY.groups])
    labels, weights = rng.integers(0, 3, count), rng.random(count) + 0.01
    for label, found in explain(values, labels, VOCABULARY.features, method, weights=weights).items():
        assert np.bincount(VOCABULARY.group_of_feature, found.descriptor) == pytest.approx(1)
        if method == "expected":
            free = np.average(VOCABULARY.cumulative(values[labels == label]), axis=0, weights=weights[labels == label])
            assert VOCABULARY.relevances(free) == pytest.approx(found.descriptor, abs=1e-5)


@pytest.mark.parametrize("form", [np.array, csr_matrix])
def test_exclusive_or_is_lost_by_the_mean_and_kept_by_alternatives_and_rules(form):
    values = form([[1.0, 0], [0, 1], [0, 0], [1, 1]] * 100)
    labels = np.array(["one", "one", "other", "other"] * 100)
    mean = explain(values, labels, ARMS)["one"]
    assert (mean.descriptor.tolist(), mean.text) == ([0.5, 0.5], "nothing sets it apart")
    for intersection in ("soft", "hard"):
        either = explain(values, labels, ARMS, "agglomerative", intersection=intersection)["one"]
        assert sorted(either.text.split(" or ")) == ARMS
    rules = explain(values, labels, ARMS, "tree")["one"]
    assert (rules.precision, rules.recall, rules.warning) == (1, 1, None)
    assert (rules.matches(values) == (labels == "one")).all()


def test_weights_count_and_noise_and_unseen_features_do_not():
    found = explain([[1, np.nan], [0, 1], [0, 0]], [0, 0, -1], ARMS, weights=[3, 1, 1])
    assert {label: each.descriptor.tolist() for label, each in found.items()} == {0: [0.75, 1]}


def test_a_tree_warns_of_a_cluster_split_at_random():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 900)
    values = np.column_stack([labels == 2, rng.random(900)])
    assert [each.confused_with for each in explain(values, labels, ARMS, "tree").values()] == [1, 0, None]


@pytest.mark.parametrize("method", METHODS)
def test_no_items_or_one_are_no_trouble_and_mistakes_are_named(method):
    assert explain(np.empty((0, 2)), [], ARMS, method) == {}
    assert list(explain([[1, np.nan]], [7], ARMS, method)) == [7]
    for values, labels, cause in (([[2, 0]], [0], "0 to 1"), ([[1]], [0], "column"), ([[1, 0]], [0, 1], "labels")):
        with pytest.raises(InputError, match=cause):
            explain(values, labels, ARMS, method)


def test_declared_features_are_stored_and_used_and_names_survive(tmp_path):
    path, file = tmp_path / "m.posewords", tmp_path / "mine.toml"
    file.write_text(SALUTE, encoding="utf-8-sig", newline="\r\n")
    with Model(path, write=True) as model:
        Teacher(model).teach_all((name, clip(name)) for name in ("wave", "sit"))
    Model(path, write=True, features=file).close()
    with Model(path) as model:
        assert model.classify(clip("wave")).name == "wave"
        assert "hand saluting" in model.clusters()[0].description
        assert "hand saluting" in explain_model(model)[1].text
        assert features_of(clip("sit"), model).values.shape[1] == len(VOCABULARY.features) + 4
    Model(path, write=True, features={}).close()
    with Model(path) as model:
        assert (state_of(model).features, model.classify(clip("sit")).name) == ({}, "sit")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("Height", "hight", "did you mean"), ("= 0", "= 45", "between -2 and 2"), ("= 0", "= [0, 1]", "one feature more"),
     ("saluting", "raised", "already a feature"), ("Hand low", "x", "usual"), ("= 0", "= 0,1", "TOML"),
     ("[salute]", "", "heading")],
)  # fmt: skip
def test_mistakes_in_declared_features_are_named(tmp_path, old, new, cause):
    (file := tmp_path / "mine.toml").write_text(SALUTE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_declared(file)


def test_declaring_features_keeps_episodes_searchable_and_clusters_without_skeletons(tmp_path):
    path, file = tmp_path / "m.posewords", tmp_path / "mine.toml"
    file.write_text(SALUTE)
    with Model(path, write=True) as model:
        with patch("time.time", lambda: 1e9):
            list(Recognizer(model).run(synthesize([("sit", 4)])))
        Teacher(model).teach("wave", clip("wave"))
        list(Recognizer(model).run(synthesize([("wave", 4)], seed=1)))
    Model(path, write=True, keep_days=1).close()
    Model(path, write=True, features=file).close()
    with Model(path) as model:
        assert [card["id"] for card in Teacher(model).episodes("saluting")["episodes"]] == [2, 3]
        assert [card["id"] for card in Teacher(model).suggest("wave")["groups"][0]["episodes"]] == [3]
        assert model.classify(clip("sit")).cluster == 1
