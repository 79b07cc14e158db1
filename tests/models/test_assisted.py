import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from posewords.device import InputError
from posewords.models.sorting import assisted
from posewords.models.sorting.assisted import ClassifierLearner, HybridLearner, Items, MetricLearner

LEARNERS = {
    "metric": MetricLearner,
    "classifier": ClassifierLearner,
    "classifier l1": lambda: ClassifierLearner("l1"),
    "hybrid": HybridLearner,
    "hybrid l1": lambda: HybridLearner("l1"),
}


def fields(count=60, width=8, noise=0.3):
    """Row n is of kind n % 3, which shows in `shape` alone."""
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(3, width))[np.arange(count) % 3] + 0.1 * rng.normal(size=(count, width))
    return {"shape": shape, "colour": noise * rng.normal(size=(count, width))}


def kinds(rows):
    return [row % 3 for row in rows]


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
class TestEveryLearner:
    @pytest.mark.parametrize("size", [(60, 8), (60, 80), (240, 80)], ids=["narrow", "wide", "wide and many"])
    def test_one_example_is_enough_whether_dense_or_sparse(self, make, size):
        for form in (np.asarray, sparse.csr_matrix, sparse.coo_array):
            items = Items({name: form(field) for name, field in fields(*size).items()})
            assert kinds(make().fit(items, {"a": [1]}).suggest_items("a")).count(1) >= 8

    def test_it_suggests_groups_for_an_item(self, make):
        learner = make().fit(Items(fields()), {"a": [0], "b": [1], "c": [2], "empty": []}, {"a": [30]})
        assert [learner.suggest_groups(row, 1) for row in (9, 10, 11)] == [["a"], ["b"], ["c"]]
        assert sorted(learner.suggest_groups(30)) == ["b", "c"]
        assert learner.suggest_items("empty") == []

    def test_unknown_values_are_tolerated(self, make):
        given = fields()
        given["shape"][::2, 0] = given["colour"][:, 1] = given["shape"][59] = np.nan
        assert kinds(make().fit(Items(given), {"a": [0], "b": [1]}).suggest_items("a")) == [0] * 10

    def test_nothing_to_go_by_is_no_error(self, make):
        assert make().fit(Items(fields()), {}).suggest_groups(0) == []
        learner = make().fit(Items({"same": np.ones((4, 2))}), {"a": [0, 1], "b": [2]})
        assert np.isfinite(learner.distances).all()
        assert learner.suggest_items("a") == [3]

    @settings(max_examples=20, derandomize=True, deadline=None)
    @given(st.lists(st.sampled_from(["a", "b", "aside", "not a", "unsorted"]), max_size=12))
    def test_only_the_unsorted_are_suggested_and_results_repeat(self, make, said):
        said = np.array(["a", *said])
        rows = {what: np.flatnonzero(said == what) for what in ("a", "b", "aside", "not a", "unsorted")}
        arguments = Items(fields(len(said))), {"a": rows["a"], "b": rows["b"]}, {"a": rows["not a"]}, rows["aside"]
        learner = make().fit(*arguments)
        assert np.isfinite(learner.distances).all()
        assert sorted(learner.suggest_items("a", 99)) == rows["unsorted"].tolist()
        assert np.array_equal(learner.distances.copy(), learner.fit(*arguments).distances)


def test_the_metric_learns_to_ignore_a_loud_field():
    items = Items(fields(noise=2))
    assert kinds(MetricLearner().fit(items, {0: [0]}).suggest_items(0)) != [0] * 10
    learner = MetricLearner().fit(items, {kind: range(kind, 24, 3) for kind in range(3)})
    assert learner.weights["shape"] > 0.9
    assert kinds(learner.suggest_items(0)) == [0] * 10


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_the_regression_agrees_with_scikit_learn(penalty, monkeypatch):
    monkeypatch.setattr(assisted, "STEPS", 2000)
    rng = np.random.default_rng(0)
    inputs = (0.4 * rng.normal(size=(80, 5))).astype(np.float32)
    labels = inputs[:, :1] + 0.3 * rng.normal(size=(80, 1)) > 0.2
    slopes, bias = assisted._regress(inputs, assisted._halved(labels), assisted._halved(~labels), penalty)
    theirs = LogisticRegression(
        C=1 / (80 * assisted.PENALTIES[penalty]), class_weight="balanced", solver="saga", tol=1e-8, max_iter=10_000,
        l1_ratio=float(penalty == "l1"), random_state=0,
        **({"penalty": "elasticnet"} if LogisticRegression().get_params().get("penalty") == "l2" else {}),
    ).fit(inputs.astype(float), labels.ravel())  # fmt: skip
    assert [*slopes.ravel(), *bias] == pytest.approx([*theirs.coef_[0], *theirs.intercept_], abs=0.01)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Items({}), "fields"),
        (lambda: Items({"a": np.ones((2, 2)), "b": np.ones((3, 2))}), "a row for every item"),
        (lambda: Items({"a": [[1.0], [np.inf]]}), "finite"),
        (lambda: HybridLearner("l3"), "penalty"),
        (lambda: MetricLearner().fit(Items(fields()), {"a": [60]}), "0 to 59"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
