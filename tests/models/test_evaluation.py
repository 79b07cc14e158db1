import numpy as np
import pytest

from posewords.device import synthesize
from posewords.models import clips_of
from posewords.models.evaluation import LabelledClip, evaluate

ACTS = ["wave", "sit", "clap"]


def shown(name, act, seed, person=None, recording=None):
    [clip] = clips_of(synthesize([(act, 4)], seed=seed, fps=15, at=(seed % 3 - 1, 3))).values()
    return LabelledClip(name, clip, person, recording)


def test_distinct_activities_are_found_named_and_missed_when_left_out():
    result = evaluate([shown(act, act, seed, f"p{seed}") for seed in range(2) for act in ACTS])
    assert (result.held_out, result.folds, result.people, result.discovery.streams) == ("people", 2, 2, 2)
    assert result.recognition.confusion == (2 * np.eye(3, 4)).tolist()
    assert result.recognition.live > 0.7
    assert result.discovery.matched > 0.5
    assert (result.novelty.new, result.novelty.known) == (3, 6)
    assert result.novelty.auroc > 0.8


def test_a_person_who_is_tested_was_not_taught():
    """The two use the names the other way round, so only a leak could get one right."""
    ann = [shown(act, act, seed, "ann") for seed in (0, 1) for act in ("wave", "sit")]
    bob = [shown(name, act, 2, "bob") for name, act in (("WAVE", "sit"), ("Sit", "wave"))]
    result = evaluate(ann + bob)
    assert (result.activities, result.recognition.confusion) == (["wave", "sit"], [[0, 3, 0], [3, 0, 0]])
    assert result.recognition.live < 0.3
    assert result.novelty is None
    assert any("Novelty cannot be measured" in note for note in result.notes)


@pytest.mark.parametrize(
    ("person", "recording", "held_out", "cause"),
    [(None, "{seed}", "recordings", "no person is given"), ("ann", "{act}", "clips", "only one person")],
)
def test_without_two_people_something_else_is_held_out(person, recording, held_out, cause):
    clips = [shown(act, act, n, person, recording.format(seed=n, act=act)) for act in ACTS[:2] for n in range(2)]
    result = evaluate(clips, folds=2)
    assert (result.held_out, result.recognition.clips) == (held_out, 4)
    assert cause in result.notes[0]


@pytest.mark.parametrize(("acts", "cause"), [(["sit", "sit"], "one activity"), (ACTS, "no activity has a second clip")])
def test_too_little_data_is_said_and_not_scored(acts, cause):
    result = evaluate([shown(act, act, seed) for seed, act in enumerate(acts)])
    assert (result.recognition, result.novelty) == (None, None)
    assert cause in result.notes[0]
