import shutil

import numpy as np
import pytest
from acting import about, arrays, stored, usual

from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer, state

FIRST = synthesize([("stand", 5), ("wave", 5), ("sit", 5)])
LATER = synthesize([("sit", 4), ("wave", 4), ("clap", 4)], seed=1)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "home #1?.posewords"
    with Model(path, write=True) as model:
        list(Recognizer(model).run(FIRST))
    return path


def later_labels(model, **options):
    events = list(Recognizer(model, **options).run(LATER))
    return [usual(events, start + 2, start + 4) for start in (0, 4, 8)]


def test_a_reopened_model_answers_exactly_as_one_that_stayed_in_memory(path):
    kept = Model()
    list(Recognizer(kept).run(FIRST))
    with Model(path) as reopened:
        assert [c.description for c in reopened.clusters()] == [c.description for c in kept.clusters()]
        assert about(Recognizer(reopened).run(LATER), "activity") == about(Recognizer(kept).run(LATER), "activity")


def test_a_reader_changes_nothing(path):
    before = path.read_bytes()
    with Model(path) as model:
        assert later_labels(model) == [3, 2, 4]
    assert path.read_bytes() == before


def test_without_a_path_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Model(write=True) as model:
        later_labels(model)
    assert not list(tmp_path.iterdir())


def test_an_episode_keeps_its_skeletons(path):
    times, joints = arrays(FIRST)
    with Model(path) as model:
        episode, clip = stored(model)[2], model.clip(2)
    first = np.searchsorted(times, episode.start)
    assert (episode.cluster, episode.body) == (2, 1)
    assert clip.times[-1] == pytest.approx(episode.seconds, abs=0.05)
    assert clip.joints == pytest.approx(joints[first : first + len(clip.times)], abs=1e-3)


def test_descriptors_are_rebuilt_from_episodes_when_the_features_change(path):
    with Model(path, write=True, granularity=17) as model:
        assert later_labels(model) == [3, 2, 4]
    with Model(path) as model:
        assert model.granularity == 17


def test_one_writer_at_a_time_and_any_number_of_readers(path):
    with Model(path, write=True), Model(path) as reader:
        assert len(reader.clusters()) == 3
        with pytest.raises(InputError, match="another process is writing"):
            Model(path, write=True)
    Model(path, write=True).close()


def test_ids_that_were_announced_before_a_crash_are_not_reused(path, tmp_path):
    with Model(path, write=True) as model:
        crashed = shutil.copy(path, tmp_path / "crashed")
        announced = later_labels(model)[-1]
    with Model(crashed, write=True) as model:
        assert later_labels(model)[-1] > announced


def test_old_episodes_make_room(path, monkeypatch):
    monkeypatch.setattr(state, "MAX_CLIPS", 4)
    monkeypatch.setattr(state, "KEPT_OF_EACH", 1)
    with Model(path, write=True) as model:
        later_labels(model)
    with Model(path) as model:
        assert list(stored(model)) == [1, 4, 5, 6]  # the first is all that its cluster has


def test_missing_files_and_folders_are_named(tmp_path):
    with pytest.raises(InputError, match="no such model file"):
        Model(tmp_path / "absent")
    with pytest.raises(InputError, match="no such folder"):
        Model(tmp_path / "absent" / "model", write=True)
