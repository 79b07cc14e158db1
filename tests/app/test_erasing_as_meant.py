"""An erasure takes what was meant, no more and no less, and asks first."""

import json
import math
import os
import pty
import time
from dataclasses import replace
from datetime import date, datetime, timedelta
from unittest.mock import patch

import numpy as np
import pytest
from acting import stored, totals
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.app.cli import posewords
from posewords.app.options.moments import moment
from posewords.device import InputError, synthesize, together
from posewords.models import Clip, Model, Recognizer, Teacher
from posewords.models.catalog.records import EpisodeRecord
from posewords.models.model import state_of
from posewords.models.teaching.selection import Selection
from posewords.stream import Client, End, Sender, Service
from posewords.stream.server.metrics import Metrics

HOUR, DAY = 3600, 86_400
NOON = datetime.combine(date.today() - timedelta(1), datetime.min.time()).replace(hour=12).timestamp()  # yesterday's


def watch(model, acts, utc, seconds=4, **options):
    """The host's clock keeps pace with the frames, from `utc`."""
    recognizer, now = Recognizer(model, **options), utc
    with patch("time.time", lambda: now):
        for frame in synthesize([(act, seconds) for act in acts], fps=15):
            now = utc + frame.time
            recognizer.update(replace(frame, sensor="hall"))
        recognizer.end("hall")


def rows(model):
    return list(state_of(model).catalog.ledger.select("kind = 'episode'"))


def erase(path, *arguments):
    return CliRunner().invoke(posewords, ["erase", "--model", str(path), *arguments])


@pytest.fixture
def path(tmp_path):
    """Yesterday, someone stood and waved at 3 pm, which was named, and sat at 8 pm."""
    with Model(tmp_path / "home", write=True) as model:
        watch(model, ["stand", "wave"], NOON + 3 * HOUR)
        watch(model, ["sit"], NOON + 8 * HOUR)
        Teacher(model).name(2, "waving")
        state_of(model).classifier.due = False
    return tmp_path / "home"


def test_without_a_terminal_or_the_flag_it_shows_what_is_at_stake_and_erases_nothing(path):
    before, span = path.read_bytes(), ("--until", "6pm", "--since", "yesterday 2pm")
    refused, day = erase(path, *span), f"{datetime.fromtimestamp(NOON):%a %Y-%m-%d}"
    assert "give --yes" in str(refused.exception)
    for said in (f"since {day} 14:00:00 and until {day} 18:00:00", "erases 2 episodes", "forgotten: waving"):
        assert said in refused.stderr
    preview = json.loads(erase(path, *span, "--preview", "--json").stdout)
    assert path.read_bytes() == before
    assert json.loads(erase(path, *span, "--yes", "--json").stdout) == preview
    assert list(stored(Model(path))) == [3]


@pytest.mark.parametrize(("answer", "status", "left"), [(b"\n", 1, [1, 2, 3]), (b"y\n", 0, [1, 2])])
def test_at_a_terminal_it_asks(path, run, answer, status, left):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, answer)
        assert "Erase for good?" in run("erase", 3, "--model", path, stdin=terminal, status=status).stderr
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert list(stored(Model(path))) == left


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [("yesterday 10pm", "2am", "14 02"), ("2025-01-02 9:00", "17:00", "02 17"), ("2d", "6pm", "14 18")],
)
def test_a_time_of_day_follows_the_day_that_since_names(since, until, expected):
    found = moment(until, datetime(2025, 1, 14, 9), end=True, since=since)
    assert f"{datetime.fromtimestamp(found):%d %H}" == expected


def test_a_name_that_was_also_seen_elsewhere_stays_and_is_said_to_have_no_examples(path):
    with Model(path, write=True) as model:
        watch(model, ["wave"], NOON + 9 * HOUR, frozen=True)
        reply = Teacher(model).erase(since=NOON, until=NOON + 6 * HOUR)
        assert (reply["without_examples"], reply["forgotten_names"], reply["examples"]) == (["waving"], [], 1)
        assert model.clusters()[0].name == "waving"
        assert min(row.utc for row in rows(model)) > NOON + 6 * HOUR


def test_clusters_outlast_an_erasure_of_the_last_hour_when_their_first_episodes_have_expired(tmp_path):
    with Model(tmp_path / "home", write=True, keep_days=30) as model:
        watch(model, ["stand", "sit"], time.time() - 40 * DAY)
        model.save()
        before = totals(model)
        watch(model, ["stand", "sit"], time.time() - 60)
        assert Teacher(model).erase(since=time.time() - HOUR)["averaged"] == [1, 2]
        assert totals(model) == before
        assert Teacher(model).erase(until=time.time())["forgotten"] == [1, 2]


@pytest.mark.parametrize("frozen", [False, True])
def test_a_span_inside_an_episode_takes_only_its_own_seconds_and_skeletons(path, frozen):
    with Model(path, write=True) as model:
        watch(model, ["sit"], NOON + 9 * HOUR, seconds=90, frozen=frozen)
        whole = rows(model)[-1]
        end = whole.utc + whole.seconds
        reply = Teacher(model).erase(since=end - 10, until=end - 5)
        assert (reply["episodes"], reply["shortened"], reply["seconds"]) == ([], [whole.id], 5)
        state_of(model).classifier.due = False
    with Model(path, write=True) as model:
        head, tail = rows(model)[-2:]
        assert (head.seconds, tail.seconds, tail.utc - end) == pytest.approx((whole.seconds - 10, 5, -5))
        lengths = [model.clip(row.id).times[-1] for row in (head, tail) if row.has_clip]
        assert lengths == pytest.approx([] if frozen else [30, 5], abs=0.6)
        assert Teacher(model).erase(tail.id)["episodes"] == [tail.id]
        assert rows(model)[-1] == head
        state_of(model).classifier.due = False


@settings(max_examples=50, derandomize=True, database=None)
@given(st.integers(-5, 35), st.integers(0, 30))
def test_the_pieces_of_an_episode_are_all_that_lies_outside_the_span(since, length):
    times = np.arange(0.25, 30, 0.5)
    clip = Clip(times - 0.25, np.broadcast_to(times[:, None, None], (60, 15, 3)))
    row = EpisodeRecord(1, 1, "hall", 1, 0.0, 0.0, 29.75, False, True, 1)
    selection = Selection(since=since, until=since + length)
    if selection.touches(row):
        pieces = selection.pieces(row, clip)
        kept = sorted(utc for _, part in pieces if part for utc in part.joints[:, 0, 0])
        assert kept == [utc for utc in times if not since <= utc <= since + length]
        erased = min(since + length, row.seconds) - max(since, 0)
        assert sum(own.seconds for own, _ in pieces) == row.seconds - erased


def test_naming_keeps_a_few_examples_and_the_rest_expire(tmp_path):
    with Model(tmp_path / "home", write=True, keep_days=30) as model:
        watch(model, ["stand", "sit"] * 8, time.time() - 40 * DAY, seconds=3)
        Teacher(model).name(1, "standing")
        assert ([row.cluster for row in rows(model)], totals(model)["standing"][1]) == ([1] * 5, 8)
        state_of(model).classifier.due = False


def test_a_service_erases_one_person_even_in_an_open_episode(tmp_path):
    frames = together(synthesize([("stand", 4), ("sit", 4)]), synthesize([("wave", 8)], body=2, at=(1, 3)))
    with (
        Model(tmp_path / "home", write=True) as model, Service(Recognizer(model), port=0, silence=60) as service,
        Client(service.port) as client, Sender(service.port) as sender,
    ):  # fmt: skip
        for frame in frames:
            sender.send(frame)
        sender.end("another")
        next(event for event in client if isinstance(event, End))
        client.freeze()
        before, open_ones = client.history("episode"), client.open_episodes()
        preview = client.preview_erase(body=2)
        assert (client.history("episode"), client.open_episodes()) == (before, open_ones)
        reply = client.erase(body=2)
        assert reply["episodes"] == preview["episodes"] == sorted({each.id for each in before if each.body == 2}) != []
        assert reply["live"] == [frames[0].sensor]
        assert client.history("episode") == [each for each in before if each.body != 2] != []
        assert [each.body for each in client.open_episodes()] == [1]
    assert {row.body for row in rows(Model(tmp_path / "home"))} == {1}


def test_a_body_id_that_two_sensors_gave_needs_its_sensor():
    recognizer = Recognizer(model := Model())
    for sensor in ("hall", "bedroom"):
        list(recognizer.run(replace(frame, sensor=sensor) for frame in synthesize([("stand", 4)])))
    with pytest.raises(InputError, match="bedroom, hall"):
        Teacher(model).erase(body=1)
    Teacher(model).erase(body="1", sensor="hall")
    assert [row.sensor for row in rows(model)] == ["bedroom"]


def test_a_forgotten_name_and_an_erased_sensor_leave_the_file_the_history_and_the_metrics(path):
    with (
        Model(path, write=True) as model, Service(Recognizer(model), port=0) as service, Client(service.port) as client,
    ):  # fmt: skip
        for sensor, act in (("porch", "wave"), ("bedroom", "sit")):
            service.feed([replace(frame, sensor=sensor) for frame in synthesize([(act, 4)], fps=15)], math.inf)
            list(client.events(until_end=True))
        client.forget("waving")
        assert "waving" in {event.name for event in client.history("episode")}
        client.erase(sensor="bedroom")
        assert list(client.status().sensors) == ["porch"]
        assert {event.sensor for event in client.history("episode")} == {"porch"}
        said = repr([client.history(), client.steps(), *Metrics({"port": service.port}).collect()]).encode()
        for name in (b"waving", b"bedroom"):
            assert name not in said + path.read_bytes()


def test_a_span_in_a_recordings_past_takes_its_events_and_spares_another_recordings():
    """Both have one sensor's name, and a clock that begins at 0."""
    with Service(port=0) as service, Client(service.port) as client:
        for began, acts in ((NOON - DAY, ["stand", "wave", "sit"]), (NOON, ["walk", "clap", "drink"])):
            frames = synthesize([(act, 4) for act in acts], fps=15)
            service.feed([replace(frame, sensor="hall", utc=began + frame.time) for frame in frames], math.inf)
            client.run(until_end=True)
        before = client.history("novel")
        assert [int(event.time // 4) for event in before] == [0, 1, 2] * 2
        span = {"since": NOON + 4, "until": NOON + 8}
        assert client.preview_erase(**span)["events"] == client.erase(**span)["events"]
        assert [event.cluster for event in client.history("novel")] == [1, 2, 3, 4, 6]


def test_an_unusual_event_is_erased_by_the_date_of_its_frame():
    frames = [replace(frame, sensor="hall", utc=NOON + frame.time) for frame in synthesize([("stand", 9)], fps=15)]
    list(Recognizer(model := Model()).run(frames))
    log, kept = state_of(model).log, {"kept": time.time(), "instance": "run", "seq": 1}
    for second in (1, 4, 7):
        log.add({"topic": "unusual", "sensor": "hall", "body": 1, "time": second} | kept)
    assert Teacher(model).erase(body=2, since=NOON, until=NOON + 9)["events"] == 0
    assert Teacher(model).erase(body=1, since=NOON + 3, until=NOON + 5)["events"] == 1
    assert [event["time"] for event in log.read(log.find())] == [1, 7]
