"""Transcripts as expectations: equal, stored, and compared in words."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import InputError, open_source
from posewords.device.playback import Excerpt
from posewords.stream import Rehearsal, Transcript
from posewords.stream.protocol import TOPICS
from posewords_pytest import pytest_assertrepr_compare

FALL = Path(__file__).parents[3] / "replay_data" / "fall.csv"


def episode(id, name, announced, end, body=1):
    start = TOPICS["episode"]("hall", announced, body, id, "started", 7, name, "", announced - 1, 0.0, None)
    return [start, replace(start, state="ended", time=end, reason="changed")]


def transcript(*episodes):
    return Transcript([event for id, each in enumerate(episodes) for event in episode(id, *each)])


VISIT = transcript(("stand", 1, 5), ("wave", 6, 9), (None, 10, 12))
VERSION_1 = """{"format": "posewords transcript", "version": 1, "entries": [
  {"time": 1, "sensor": "hall", "body": 1, "topic": "episode", "what": "stand", "end": 5},
  {"time": 6, "sensor": "hall", "body": 1, "topic": "episode", "what": "wave", "end": 9},
  {"time": 10, "sensor": "hall", "body": 1, "topic": "episode", "what": "cluster 7", "end": 12}
]}
"""


@pytest.fixture(autouse=True)
def not_renewing(monkeypatch):
    monkeypatch.delenv("POSEWORDS_RENEW", raising=False)


def test_two_rehearsals_of_one_file_are_equal_and_one_can_be_stored_for_the_other(tmp_path):
    def played():
        with Rehearsal(topics=TOPICS) as rehearsal:
            return rehearsal.play(Excerpt(open_source(FALL), 13, 20))

    first, second = played(), played()
    assert first.episodes[0].utc != second.episodes[0].utc
    assert first == second
    first.save(stored := tmp_path / "fall.json")
    second.assert_matches(stored, tolerance=0)
    without = Transcript([event for event in second.events if event.topic != "anomaly"])
    assert without != first
    assert any("anomaly 'fall' was expected" in sentence for sentence in without.differences(stored))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_version_1_opens(tmp_path, encoding):
    (stored := tmp_path / "visit.json").write_text(VERSION_1, encoding, newline="\r\n")
    VISIT.assert_matches(stored, tolerance=0)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(-0.25, 0.25), min_size=6, max_size=6))
def test_small_shifts_are_tolerated(shifts):
    shifted = [replace(event, time=event.time + shift) for event, shift in zip(VISIT.events, shifts, strict=True)]
    assert Transcript(shifted).differences(VISIT) == []


def test_each_difference_is_one_sentence():
    heard = transcript(("stand", 1.5, 4), ("clap", 6, 9), ("sit", 20, 22, "b"))
    assert heard.differences(VISIT) == [
        "Body 1 of hall: episode 'stand' came at 1.50 s, 0.5 s later than expected, "
        "and ended at 4.00 s, 1 s earlier than expected.",
        "Body 1 of hall: episode 'clap' came from 6.00 to 9.00 s, in place of episode 'wave' from 6.00 to 9.00 s.",
        "Body 1 of hall: episode 'cluster 7' was expected from 10.00 to 12.00 s, and did not come.",
        "Body b of hall: episode 'sit' came from 20.00 to 22.00 s, and was not expected.",
    ]
    assert Transcript(VISIT.events[:-1]).differences(VISIT) == [
        "Body 1 of hall: episode 'cluster 7' did not end, which it should at 12.00 s."
    ]


def test_a_missing_or_different_file_fails_until_it_is_renewed(tmp_path, monkeypatch):
    stored, other = tmp_path / "expected" / "visit.json", transcript(("stand", 1, 5))
    for heard, complaint in ((VISIT, "no transcript is stored"), (other, "'wave' was expected")):
        monkeypatch.delenv("POSEWORDS_RENEW", raising=False)
        for _ in range(2):
            with pytest.raises(AssertionError, match=f"(?s){complaint}.*POSEWORDS_RENEW=1"):
                heard.assert_matches(stored)
        monkeypatch.setenv("POSEWORDS_RENEW", "1")
        heard.assert_matches(stored)
        assert heard.differences(stored, tolerance=0) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VERSION_1.replace('"version": 1', '"version": 2'), "of version 1, got 'posewords transcript' 2"),
        (VERSION_1.replace('"time": 6', '"time": "6"'), r"entries\[1\].time"),
        (VERSION_1[:-9], "truncated"),
        ("[]", "expected a stored transcript"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, text, cause):
    (stored := tmp_path / "visit.json").write_text(text, "utf-8")
    with pytest.raises(InputError, match=f"visit.json.*{cause}"):
        VISIT.assert_matches(stored)


def test_saving_replaces_no_other_kind_of_file(tmp_path):
    (recording := tmp_path / "visit.csv").write_text("time,body\n", "utf-8")
    with pytest.raises(InputError, match="is no transcript"):
        VISIT.save(recording)
    assert recording.read_text("utf-8") == "time,body\n"


def test_pytest_is_told_why_two_are_unequal():
    assert "'wave' was expected" in pytest_assertrepr_compare("==", transcript(("stand", 1, 5)), VISIT)[1]
    reworded = Transcript([replace(VISIT.events[0], description="upright"), *VISIT.events[1:]])
    assert "description is 'upright', not ''" in pytest_assertrepr_compare("==", reworded, VISIT)[1]
    assert pytest_assertrepr_compare("==", VISIT, []) is None


def test_the_plugin_loads_nothing_heavy():
    code = "import sys, posewords_pytest; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "zmq", "posewords.models", "posewords.device"}.intersection(loaded)
