"""Each kernel against its naive twin. `make test-kernels` runs these with bounds checked, and uncompiled."""

from itertools import pairwise

import naive
import naive_spotting
import numpy as np
import pytest
from acting import LEGS, arrays

from posewords.device import synthesize
from posewords.models import Clip
from posewords.models.catalog.records import NameSettings
from posewords.models.detectors import clusters, falls
from posewords.models.detectors.cluster_table import ClusterTable
from posewords.models.detectors.spotting import matching
from posewords.models.detectors.spotting.features import REST, SIZE, features_of, mirror_image
from posewords.models.detectors.spotting.templates import Learned, Shape, assemble
from posewords.models.detectors.taught import byte_matrix, detector
from posewords.models.detectors.taught.classifier import TaughtClassifier
from posewords.models.detectors.tuning import Tuning
from posewords.models.holding import bound
from posewords.models.model import Model, state_of
from posewords.models.online import arbiter
from posewords.models.online.pipeline import Batch, process
from posewords.models.online.track import BodyPool
from posewords.models.postures import kernels
from posewords.models.postures.featurizer import Featurizer
from posewords.models.postures.measures import MEASURES, UP, Kind, Measure, sides_of
from posewords.models.postures.smoothing import smoothed_features
from posewords.models.postures.vocabulary import VOCABULARY, Vocabulary, group_of

FEATURIZER = Featurizer()
# Uncompiled, NumPy warns of the infinities and NaNs that the kernels mean to make.
pytestmark = pytest.mark.filterwarnings("ignore:(divide by zero|invalid value) encountered:RuntimeWarning")


def patchy(rng, frames, size):
    """Times, and features of which some are unseen for a moment, some for long, and for a while nearly all."""
    values = rng.random((frames, size), np.float32)
    values[rng.random(values.shape) < 0.1] = values[10:30, :3] = values[40:44, 1:] = np.nan
    return np.cumsum(rng.uniform(0.02, 0.07, frames)), values


def random_rbf(rng, size, groups=3):
    """Its matrices are plain, as its twin takes them."""

    def normal(*shape):
        return rng.normal(0, 0.3, shape).astype(np.float32)

    inputs, owners = 4 * size, np.arange(12) % (groups + 1) - 1
    basis = np.linalg.qr(normal(inputs + 1, 6))[0].T
    centre, gains, metric, descriptors = normal(inputs + 1), normal(inputs), normal(4, 6), normal(12, 4)
    basis, metric, descriptors = map(byte_matrix.rounded, (basis, metric, descriptors))
    return detector.RbfClassifier(
        centre, gains, basis, metric, descriptors, lengths=(descriptors**2).sum(axis=1), owners=owners,
        coefficients=normal(groups, 12), width=0.3, radius=1.5, doubt=0.7,
    )  # fmt: skip


def in_bytes(rbf):
    rbf = rbf._replace(**{name: byte_matrix.packed(getattr(rbf, name)) for name in ("basis", "metric", "descriptors")})
    return TaughtClassifier(rbf, rbf).read_only()


def teach_standing(table, rbf, scale):
    poses = Shape(REST[None], np.ones((1, SIZE), np.float32), scale, ordered=False)
    table.set_taught(in_bytes(rbf), assemble([Learned(False, [poses])]), [1], {1: NameSettings()})


def through_pipeline(table, times, joints, rows=None, frozen=False, at_once=256):
    """Each skeleton's answer, and the raw events. `rows` says of which body each skeleton is."""
    rows = np.zeros(len(times), int) if rows is None else rows
    pool, batch, done, events = BodyPool(table.size, table.templates), Batch.array(), 0, []
    normal = state_of(Model()).normal.arrays
    for _ in range(rows.max() + 1):
        pool.take(times[0])
    entries, step = batch["entries"][0, : len(times)], bound(process, (batch, pool.bodies, table.knowledge, normal))
    batch["settings"]["frozen"], entries["row"] = frozen, rows
    entries["skeleton"]["time"], entries["skeleton"]["joints"] = times, joints
    while done < len(times):
        done, count = step(done, min(done + at_once, len(times)))
        events += [(done - 1, *event) for event in batch["buffer"]["events"][0, :count].tolist()]
    return batch["answers"][0, : len(times)], events


def test_cells_match_their_twin():
    times, joints = arrays(synthesize([("wave", 1), ("sit", 1), ("walk", 1)], fps=5, facing=1, noise=0.05))
    assert np.array_equal(FEATURIZER(times, joints).cells, [naive.cells(skeleton, 21) for skeleton in joints])


@pytest.mark.parametrize("granularity", [3, 4, 9, 21, 45])
def test_relevance_is_the_share_of_angles_in_the_cells_for_which_a_feature_holds(granularity):
    rng = np.random.default_rng(granularity)
    times, joints = arrays(synthesize([("wave", 2), ("squat", 3), ("walk", 3), ("drink", 2), ("sit", 2)], noise=0))
    postures = Featurizer(granularity)(times[::20] * 10, joints[::20] + rng.normal(0, 0.08, joints[::20].shape))
    errors = []
    for cells, relevances in zip(postures.cells, VOCABULARY.relevances(postures.cumulative_relevances), strict=True):
        measures = naive.sampled_measures(cells.astype(int), granularity, rng)
        for index, group in enumerate(VOCABULARY.groups):
            if not group.measure.motion:
                expected = np.histogram(measures[group.measure.name], [-np.inf, *group.cuts, np.inf])[0] / 4000
                errors.append(abs(relevances[VOCABULARY.group_of_feature == index] - expected).max())
    assert np.mean(errors) < 0.07
    assert max(errors) < 0.25


def test_motion_matches_its_twin():
    times, joints = arrays(synthesize([("wave", 1), ("squat", 1), ("walk", 2)], fps=10, facing=1, height=1.5))
    found, measures = FEATURIZER(times, joints).cumulative_relevances, naive.motion_measures(times, joints)
    assert set(measures) == {name for name, measure in MEASURES.items() if measure.motion}
    for index, group in enumerate(VOCABULARY.groups):
        if group.measure.motion:
            expected = 0.5 + (measures[group.measure.name][:, None] - group.cuts) / (1.2 * np.abs(group.cuts))
            assert found[:, VOCABULARY.group_of_cut == index] == pytest.approx(expected.clip(0, 1), abs=0.02)


@pytest.mark.parametrize(("kind", "axis"), [(Kind.OFFSET, UP), (Kind.DISTANCE, None)])
def test_a_new_measure_is_one_row(kind, axis):
    """This one spans the trunk, as none in the table does."""
    cuts = np.arange(-0.2, 1.6, 0.02)
    words = [*(item for cut in cuts for item in (f"{{}} below {cut}", cut)), "{} beyond"]
    row = Measure("{} hand from knee", [98, 99], kind, "knee wrist", axis, "m", False, "hands", 1.0, 1.0, words)
    times, joints = arrays(synthesize([("wave", 1), ("sit", 1)], fps=3, noise=0))
    found = Featurizer(127, Vocabulary(map(group_of, sides_of(row))))(times, joints).cumulative_relevances
    size = np.linalg.norm(naive.bones(joints[0]), axis=1).sum() / sum(kernels.LENGTH)
    for side, (knee, wrist) in zip(np.split(found, 2, axis=1), ((10, 5), (13, 8)), strict=True):
        offsets = (joints[:, wrist] - joints[:, knee]) / size
        expected = offsets[:, 1] if kind == Kind.OFFSET else np.linalg.norm(offsets, axis=1)
        assert cuts[0] + 0.02 * (side.sum(axis=1) - 0.5) == pytest.approx(expected, abs=0.04)


def test_stored_features_keep_their_fingerprint():
    """If this changes, every model file is rebuilt from its skeletons when it is next opened."""
    assert FEATURIZER.fingerprint == "ac6edeccb98fd793"


def test_smoothed_features_match_their_twin():
    times, values = patchy(np.random.default_rng(0), 60, 9)
    np.testing.assert_allclose(smoothed_features(times, values), naive.smoothed_features(times, values), atol=1e-5)


def test_falls_match_their_twin():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.uniform(0.03, 0.2, 600))
    uprights, hips, shoulders = rng.uniform([-0.2, -0.5, 0], [1, 0.8, 1.8], (600, 3)).T
    unseen = np.repeat(rng.random(200) < 0.4, 3)
    uprights[unseen] = hips[unseen] = shoulders[unseen] = np.nan
    state, found = falls.FallState.one(), []
    for time, upright, hip, shoulder in zip(times, uprights, hips, shoulders, strict=True):
        info = kernels.FrameInfo.one(time=time, upright=upright, hips_descent=hip, shoulders_descent=shoulder)
        found += [time] * (falls.detect(info, state) == falls.FALLEN)
    assert found == naive.falls(times, uprights, hips, shoulders)
    assert set(np.isnan(uprights[np.isin(times, found)])) == {False, True}  # both ways of falling occur


def test_histories_match_their_twin_and_start_afresh_after_a_gap():
    times, values = patchy(np.random.default_rng(0), 80, 9)
    times[60:] += 2
    wanted = np.arange(80) % 3 > 0
    expected = np.vstack([naive.histories(times[part], values[part]) for part in np.s_[:60, 60:]])
    np.testing.assert_allclose(detector.histories(times, values, wanted), expected[wanted], atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (32, 6), (33, 7), (70, 3000)])
def test_a_byte_matrix_multiplies_as_its_rounded_twin_and_never_overflows(shape):
    rng = np.random.default_rng(0)
    matrix, vector = rng.uniform(0.9, 1, shape), rng.uniform(900, 1000, shape[1]).astype(np.float32)
    matrix[1::3] *= -1e-3
    matrix[2::3] = 0
    found = byte_matrix.product(byte_matrix.packed(matrix), vector)
    np.testing.assert_allclose(byte_matrix.rounded(matrix), matrix, rtol=0.005)
    np.testing.assert_allclose(found[: len(matrix)], byte_matrix.rounded(matrix) @ vector, rtol=1e-4)
    assert not found[len(matrix) :].any()


def test_taught_names_match_their_twin():
    rng = np.random.default_rng(3)
    (times, values), rbf = patchy(rng, 80, 9), random_rbf(rng, 9)
    names = detector.TaughtNames(in_bytes(rbf).live, np.array([7, -1, 2]), edition=1)
    memory, state = np.full((5, 9), np.nan, np.float32), detector.TaughtState.one()
    leader, last, slots = -1, -np.inf, set()
    for time, row, history in zip(times, values, naive.histories(times, values), strict=True):
        detector.detect(time, row, names, memory, state)
        if time - last >= 0.06:
            (leader, distance), last = naive.predict(rbf, history, leader), time
        assert (state.slot, state.distance) == (names.slots[leader], pytest.approx(distance, rel=1e-4))
        slots.add(state.slot)
    assert len(slots) > 1


def test_clusters_learn_and_are_measured_as_their_twins():
    rng, table = np.random.default_rng(0), ClusterTable(Featurizer(vocabulary=Vocabulary(VOCABULARY.groups[:4])))
    twins = [naive.Cluster(table.arrays.weights, table.arrays.idle) for _ in range(9)]
    for slot, twin in enumerate(twins):
        table.add(slot)
        for smoothed in patchy(rng, 2 + 8 * slot, 2 * table.size)[1]:
            clusters.absorb(smoothed, 1.1, 1.4, slot, table.arrays)
            twin.absorb(smoothed, 1.1, 1.4)
        np.testing.assert_allclose(table.rows(slot).descriptors, twin.descriptors, atol=1e-5)
        assert table.rows(slot).masses == pytest.approx(twin.masses)
    assert len(twins[-1].masses) == 1 + clusters.MAX_PHASES
    for current, smoothed in enumerate(patchy(rng, 9, 2 * table.size)[1]):
        found, means = np.empty(10), [twin.to_mean(smoothed) for twin in twins]
        clusters.measure(smoothed, current, table.arrays, found)
        assert found == pytest.approx([*naive.distances(twins, smoothed, current), np.inf], rel=1e-5)
        means[current] = np.inf
        assert clusters.nearest_mean(smoothed, current, table.arrays) == pytest.approx((np.argmin(means), min(means)))


def test_among_many_clusters_the_near_ones_are_exact_and_the_far_ones_nearly_so():
    rng, table = np.random.default_rng(0), ClusterTable(FEATURIZER)
    twins = [naive.Cluster(table.arrays.weights, table.arrays.idle) for _ in range(30)]
    for slot in range(len(twins)):
        table.add(slot)
    for _ in range(3):  # what has been measured goes on learning
        for slot, twin in enumerate(twins):
            for smoothed in rng.random((3, 2 * table.size), np.float32):
                smoothed[:9] += np.nan if slot == 5 else 0
                clusters.absorb(smoothed, 1.1, 1.4, slot, table.arrays)
                twin.absorb(smoothed, 1.1, 1.4)
        found, smoothed = np.empty(len(twins)), rng.random(2 * table.size, np.float32)
        clusters.measure(smoothed, -1, table.arrays, found)
        expected = np.array(naive.distances(twins, smoothed, -1))
        near = np.argsort([twin.to_mean(smoothed) for twin in twins])[: clusters.CONTENDERS]
        assert found[near] == pytest.approx(expected[near], rel=1e-5)
        assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("spread", [0.0, 4.0, 9.0])
def test_the_calm_threshold_matches_its_twin(spread):
    found = clusters.calm_threshold(spread, Tuning.threshold, Tuning.spread_power)
    assert found == pytest.approx(naive.calm_threshold(spread))


def test_the_whole_pass_discovers_what_its_twin_does():
    times, joints = arrays(synthesize([(what, 4) for what in ("stand", "wave", "sit", "stand", "clap")], fps=12))
    table = ClusterTable(FEATURIZER)
    answers, events = through_pipeline(table, times, joints)
    cumulative = FEATURIZER(times, joints).cumulative_relevances
    scales = table.arrays.weights, table.arrays.idle, table.scene_stats["poses"][0]
    labels, novelties, twins = naive.discover(times, cumulative, *scales)
    assert answers["slot"].tolist() == list(labels)
    assert answers["novelty"] == pytest.approx(novelties, rel=1e-3)
    assert table.masses[: len(twins), 0] == pytest.approx([twin.masses[0] for twin in twins])
    assert [slot for _, kind, slot, *_ in events if kind == arbiter.SPAWNED] == [0, 1, 2, 3]
    episodes = [(kind, slot) for _, kind, slot, *_ in events if arbiter.SPAWNED < kind < arbiter.KINDS]
    changes = [pair for a, b in pairwise([0, 1, 2, 0, 3]) for pair in ((arbiter.CHANGED, a), (arbiter.STARTED, b))]
    assert episodes == [(arbiter.STARTED, 0), *changes]


@pytest.mark.parametrize("frozen", [False, True])
def test_an_answer_does_not_depend_on_what_it_is_batched_with(frozen):
    """Two bodies take turns, with a taught name, a fall, a glitch, hidden joints and a clock that stalls."""
    times, first = arrays(synthesize([("stand", 3), ("fall", 2), ("stand", 2)], fps=10))
    _, second = arrays(synthesize([("wave", 3), ("stand", 4)], fps=10))
    second[10] += 3
    second[15:20, LEGS] = second[50:65] = np.nan
    times[8] = times[7]
    given = times.repeat(2), np.stack([first, second], axis=1).reshape(-1, 15, 3), np.tile([0, 1], len(times))

    def run(at_once):
        table, rbf = ClusterTable(FEATURIZER), random_rbf(np.random.default_rng(0), VOCABULARY.size, groups=1)
        table.add(1)
        teach_standing(table, rbf._replace(radius=50.0 if frozen else 1.0, doubt=0.0), 3.0)
        answers, events = through_pipeline(table, *given, frozen=frozen, at_once=at_once)
        return answers.tobytes(), events

    answers, events = run(256)
    assert (answers, events) == run(1)
    assert {arbiter.FELL, arbiter.STARTED, arbiter.UNSEEN} <= {kind for _, kind, *_ in events}


def test_many_bodies_with_events_in_one_batch_lose_none():
    table, rbf = ClusterTable(FEATURIZER), random_rbf(np.random.default_rng(0), VOCABULARY.size, groups=1)
    table.add(1)
    teach_standing(table, rbf._replace(radius=1e3, doubt=0.0), 1e3)
    bodies, skeleton = 70, synthesize([("stand", 0.1)])[0].bodies[0].joints
    times, rows = np.repeat([0.0, 0.3], bodies), np.tile(np.arange(bodies), 2)
    swaying = skeleton + 0.03 * times[:, None, None]  # or they might be furniture
    _, events = through_pipeline(table, times, swaying, rows, frozen=True)
    assert [(frame, kind) for frame, kind, *_ in events] == [(bodies + n, arbiter.STARTED) for n in range(bodies)]


def test_the_spotters_features():
    times, joints = arrays(synthesize([("stand", 0.4), ("wave", 0.8), ("squat", 0.8)], fps=15, noise=0))
    joints[:, [3, 6, 9, 12], 2] = joints[:, [3], 2]
    found = features_of(FEATURIZER, Clip(times, joints))
    np.testing.assert_allclose(found, naive_spotting.features(joints.astype(float)), atol=1e-4)


@pytest.mark.parametrize("gesture", [True, False])
def test_the_distance_to_a_name(gesture):
    rng = np.random.default_rng(0)
    sizes = [(5, True), (3, True), (4, False)] if gesture else [(4, False)]
    shapes = [Shape(*rng.random((2, count, SIZE), np.float32), rng.uniform(1, 2), kind) for count, kind in sizes]
    name, stream = Learned(gesture, shapes), rng.random((14, SIZE), np.float32)
    known = assemble([name])
    own, other = (naive_spotting.distances(name, known.names[0], side) for side in (stream, mirror_image(stream)))
    found = matching.trace(stream, known)
    np.testing.assert_allclose(found.distances[3:, 0], np.minimum(own, matching.OTHER_HAND * other)[3:], rtol=1e-4)
    np.testing.assert_allclose(found.costs[3:, 0].T, [naive_spotting.costs(s, stream)[3:] for s in shapes], rtol=1e-4)


def test_aligning_takes():
    rng = np.random.default_rng(0)
    path, weights, stream = (rng.random(shape, np.float32) for shape in ((4, SIZE), SIZE, (8, SIZE)))
    np.testing.assert_array_equal(matching.align(path, weights, stream), naive_spotting.aligned(path, weights, stream))
