"""The helper for users' tests, and our own regression tests on replay_data/, which use it."""

from dataclasses import replace
from pathlib import Path

import pytest

from posewords.device import Frame, InputError
from posewords.device.playback import Excerpt
from posewords.models import Model, Recognizer
from posewords.stream import End, Rehearsal, ServiceError

ROOT = Path(__file__).parents[3]
DATA = ROOT / "replay_data"


def played(source, **options):
    with Rehearsal(**options) as rehearsal:
        return rehearsal.play(source)


def cluster_at(heard, time, body=1):
    [cluster] = [each.cluster for each in heard.episodes if each.body == body and each.start <= time < each.time]
    return cluster


def test_one_person_has_four_activities_and_repeats_two():
    heard = played(DATA / "one_person.csv")
    stand, wave, sit, wave_again, drink, stand_again = (cluster_at(heard, time) for time in (3, 8, 13, 17, 22, 25.5))
    assert len({stand, wave, sit, drink}) == 4
    assert (wave_again, stand_again) == (wave, stand)
    assert not [event for event in heard.of("unusual") if event.kind == "fall"]


def test_two_people_share_their_activities():
    heard = played(DATA / "two_people.csv")
    assert cluster_at(heard, 4, body=1) == cluster_at(heard, 10, body=2) != cluster_at(heard, 10, body=1)
    assert cluster_at(heard, 5, body=2) == cluster_at(heard, 24, body=2)


def test_a_fall_is_reported_once():
    [fall] = [event for event in played(DATA / "fall.csv").of("unusual") if event.kind == "fall"]
    assert 16 <= fall.time <= 19


def test_a_transcript_holds_what_the_library_says_of_every_sensor(routine):
    frames = [each for frame in routine for each in (frame, replace(frame, sensor="other"))]
    heard = played(frames)
    assert heard.of("activity") == [event for event in Recognizer().run(frames) if event.topic == "activity"]
    assert heard.of("end") == [End(routine[0].sensor, len(routine)), End("other", len(routine))]
    assert {episode.state for episode in heard.episodes} == {"ended"}


def test_each_pass_of_a_loop_is_seen_anew(routine):
    frames = Excerpt(routine, end=8, loop=True)
    heard = played(frame for frame, _ in zip(frames, range(3 * 240), strict=False))
    assert [event.state for event in heard.of("body")].count("appeared") == 3


def test_it_learns_on_a_copy_even_of_a_model_that_is_being_served(tmp_path, routine):
    path = tmp_path / "home.posewords"
    with Model(path, write=True) as model:
        list(Recognizer(model).run(routine[:100]))
        model.save()
        before = path.read_bytes()
        with Rehearsal(path) as rehearsal:
            assert len(rehearsal.client(topics=()).clusters()) == 1
            assert rehearsal.play(routine).of("novel")
            assert not rehearsal.play(routine).of("novel")
        assert path.read_bytes() == before


def test_trouble_fails_the_test_and_leaves_the_rehearsal_usable(routine, tmp_path):
    def broken(frames):
        yield from frames
        raise InputError("line 7: expected a number")

    with pytest.raises(InputError, match="no such model file"):
        Rehearsal(tmp_path / "absent")
    with Rehearsal() as rehearsal:
        for frames in ([], routine[:5]):
            with pytest.raises(InputError, match="line 7"):
                rehearsal.play(broken(frames))
        with pytest.raises(InputError, match="refused a frame: sensor hall: bodies: two have the same id"):
            rehearsal.play([Frame("hall", 0, list(routine[0].bodies) * 2)])
        assert rehearsal.play([]).events == []
        assert len(rehearsal.play(routine[:5]).of("activity")) == 5


def test_a_subscriber_that_never_reads_is_named_as_the_cause(routine, short_backlog):
    with Rehearsal(timeout=0.5) as rehearsal:
        rehearsal.client(topics="posture")
        with pytest.raises(ServiceError, match="a subscriber that does not read"):
            rehearsal.play(Excerpt(routine, loop=True))


def test_the_manual_shows_the_example_that_is_run():
    example = Path(__file__).with_name("test_example.py").read_text(encoding="utf-8")
    assert example in (ROOT / "docs" / "testing.md").read_text(encoding="utf-8")
