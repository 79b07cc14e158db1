"""What a model keeps for monitoring: alarms, presence and watch, and their dates."""

import json
import math
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from acting import about, add_unsorted, clip, stored, totals

from posewords.device import JOINTS, Frame, InputError, Recorder, open_source, synthesize
from posewords.models import Model, Recognizer, Teacher, merge
from posewords.models.catalog import retention
from posewords.models.model import hide_past, state_of
from posewords.models.occurrences import occurrences, unacknowledged
from posewords.models.storage import event_log
from posewords.models.storage.database import _crc
from posewords.models.transaction import Transaction

HOUR, DAY, IN_2023 = 3600, 86_400, 1_700_000_000.0
ROUTINE = synthesize([("stand", 18), ("wave", 18)], fps=15)
FALL = synthesize([("stand", 5), ("fall", 6)], fps=15)


def listed(model, kind=None, since=-math.inf, until=math.inf):
    return occurrences(state_of(model), since, until, kind and [kind])


def falls(model):
    return [each for each in listed(model, "alarm") if each.alarm.kind == "fall"]


def seconds(model, kind):
    return sum(each.seconds for each in listed(model, kind))


def later(frames, by, **fields):
    return [replace(frame, time=frame.time + by, **fields) for frame in frames]


def feed(recognizer, frames):
    return [event for frame in frames for event in recognizer.update(frame)]


def run(model, frames, **options):
    return list(Recognizer(model, **options).run(frames))


def table(path, frames):
    header = ",".join(["time", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")])
    rows = [",".join([f"{f.time:.3f}", *(f"{value:.4f}" for value in f.bodies[0].joints.flat)]) for f in frames]
    path.write_text("\n".join([header, *rows]))
    return open_source(path)


@pytest.fixture
def model():
    run(model := Model(), ROUTINE)
    hide_past(model)
    return model


def test_a_frozen_models_alarm_keeps_its_beginning_and_outlasts_a_crash(tmp_path):
    with Model(tmp_path / "home", write=True) as model:
        recognizer = Recognizer(model, frozen=True)
        events = feed(recognizer, synthesize([("stand", 5), ("fall", 50)], fps=15))
        said = [(each.kind, each.state) for each in about(events, "anomaly")]
        assert said == [("fall", "started"), ("fall", "ended"), ("down", "started")]
        assert recognizer.open_alarms() == about(events, "anomaly")[-1:]
        assert [each.open for each in listed(model, "alarm")] == [False, True]
        model.save(wait=False).result()
        shutil.copy(tmp_path / "home", tmp_path / "crashed")
    after = Model(tmp_path / "crashed")
    fall, down = listed(after, "alarm")
    heads = after.clip(fall.id).joints[:, 0, 1]
    assert heads[0] - heads[-1] > 1
    assert fall.alarm.lead == pytest.approx(3, abs=0.1)
    assert fall.seconds + down.seconds == pytest.approx(50, abs=2)
    assert (seconds(after, "presence"), seconds(after, "watch")) == pytest.approx((55, 55), abs=0.2)
    assert not stored(after)


def test_routine_and_other_alarms_never_crowd_out_a_fall(model, monkeypatch):
    for limit in ("ALARM_CLIPS", "ALARM_ROWS"):
        monkeypatch.setattr(retention, limit, 2)
    monkeypatch.setattr(state_of(model), "_limits", (0, 3, 0))
    run(model, FALL, frozen=True)
    run(model, synthesize([("stand", 3), ("sit", 3)] * 5, fps=15), frozen=True)
    assert sorted(each.alarm.kind for each in listed(model, "alarm")) == ["fall", "unfamiliar", "unfamiliar"]
    assert len(model.clip(falls(model)[0].id).times) > 100

    monkeypatch.setattr(event_log, "MAX_HISTORY", 3)
    monkeypatch.setattr(event_log, "MAX_OF_A_KIND", 3)
    log, envelope = state_of(model).log, {"kept": 0.0, "instance": "run", "seq": 1}
    for topic, kind in [("anomaly", "fall"), *[("anomaly", "unfamiliar"), ("episode", None)] * 9]:
        log.add({"topic": topic, "kind": kind} | envelope)
    assert [event["kind"] for event in log.read(log.find())] == ["fall", *["unfamiliar", None] * 3]


@pytest.mark.parametrize("act", ["sit", "fall"])
@pytest.mark.parametrize(("gap", "body"), [(0.8, 1), (3, 1), (1.2, 2), (3, 2)])
def test_the_alarm_of_someone_who_is_lost_for_a_moment_goes_on(model, act, gap, body):
    script = [("stand", 4), (act, 11)]
    before, after = synthesize(script, fps=15), synthesize(script, fps=15, body=body)
    back = round(15 * (8 + gap))
    frames = before[:120] + later(before[120:back], 0, bodies=[]) + after[back:]
    kind = "fall" if act == "fall" else "unfamiliar"
    said = [each for each in about(run(model, frames, frozen=True), "anomaly") if each.time > 6 or each.kind == kind]
    assert [(each.kind, each.state, each.reason) for each in said] == [(kind, "started", None), (kind, "ended", "end")]
    assert listed(model, "alarm")[-1].seconds > 9


def test_the_alarm_of_someone_who_stays_away_ends_when_they_were_last_seen(model):
    events = feed(Recognizer(model), FALL + [Frame("synthetic", 11 + n / 2, []) for n in range(14)])
    assert [(each.reason, each.time) for each in about(events, "anomaly")][-1] == ("lost", FALL[-1].time)


def test_an_open_alarm_is_acknowledged_called_normal_and_named_and_each_is_undone(model):
    recognizer, frames = Recognizer(model, frozen=True), synthesize([("stand", 3), ("sit", 9)], fps=15)
    feed(recognizer, frames[:120])
    [alarm], state = recognizer.open_alarms(), state_of(model)
    for change in ("acknowledge", "call_normal"):
        with Transaction(state, change) as edit:
            getattr(edit, change)(alarm.id)
    with Transaction(state, "naming") as edit:
        edit.place(alarm.id, edit.group("sitting"))
    state.classifier.due = False
    list(recognizer.run(frames[120:]))
    [row] = [each for each in listed(model, "alarm") if each.id == alarm.id]
    assert (row.alarm.normal, row.cluster, unacknowledged(state)) == (True, state.catalog.named("sitting"), 0)
    later_ones = [each.seconds for each in listed(model, "episode") if each.cluster == row.cluster]
    assert totals(model)["sitting"] == (round(sum(later_ones), 2), len(later_ones) + 1)
    assert alarm.id in stored(model)
    for _ in range(3):
        Teacher(model).undo()
    [undone] = [each for each in listed(model, "alarm") if each.id == alarm.id]
    assert undone == row._replace(cluster=None, alarm=row.alarm._replace(normal=False, acknowledged=None))
    assert alarm.id not in stored(model)
    with pytest.raises(InputError, match="no alarm"), Transaction(state, "an episode") as edit:
        edit.acknowledge(1)


def test_a_frozen_models_totals_grow_and_its_open_episode_is_saved(tmp_path):
    with Model(tmp_path / "home", write=True) as model:
        run(model, ROUTINE)
        before, clips = totals(model)[1], len(stored(model))
        feed(recognizer := Recognizer(model, frozen=True), ROUTINE[:150])
        model.save(wait=False).result()
        saved = Model(tmp_path / "home")
        assert totals(saved)[1] == pytest.approx((before[0] + 10, before[1] + 1), abs=0.5)
        assert len(stored(saved)) == clips
        assert recognizer.open_episodes()


def test_an_empty_room_and_a_dead_camera_differ_and_flicker_leaves_no_rows():
    empty = [Frame("synthetic", 4.0 + n, []) for n in range(2 * HOUR)]
    flicker = [synthesize([("stand", 0.1)], fps=10, body=n, at=(2 * n, 3))[0] for n in range(40)]
    flicker = [replace(frame, time=3 * HOUR + n / 10) for n, frame in enumerate(flicker)]
    run(model := Model(), later(ROUTINE[:60] + empty + flicker, IN_2023))
    spans = {
        kind: [(round(e.utc - IN_2023), round(e.seconds)) for e in listed(model, kind)]
        for kind in ("presence", "watch")
    }
    assert spans == {"presence": [(0, 4)], "watch": [(0, HOUR), (HOUR, HOUR), (2 * HOUR, 3), (3 * HOUR, 4)]}


def test_a_search_finds_what_was_going_on():
    run(model := Model(), later(ROUTINE, IN_2023))
    assert [each.kind for each in listed(model, None, IN_2023 + 5, IN_2023 + 6)] == ["presence", "watch", "episode"]
    assert Teacher(model).episodes(since=IN_2023 + 5, until=IN_2023 + 6)["total"] == 1


@pytest.mark.parametrize("kind", ["unix", "undated", "mcap"])
def test_a_recording_has_its_own_dates_or_ends_now_and_is_counted_once(tmp_path, kind):
    frames = ROUTINE[:60] + later(FALL, 3 * DAY)
    source = table(tmp_path / "hall.csv", later(frames, IN_2023 * (kind == "unix")))
    if kind == "mcap":
        with patch("time.time", lambda: IN_2023), Recorder(tmp_path / "hall.mcap") as recorder:
            for frame in frames:
                recorder.write(frame)
        source = open_source(tmp_path / "hall.mcap")
    first = about(run(model := Model(), source), "anomaly")
    before, began = listed(model), time.time() - 3 * DAY - 11 if kind == "undated" else IN_2023
    assert [each.utc - began for each in listed(model, "presence")] == pytest.approx([0, 3 * DAY], abs=2)
    assert falls(model)[0].utc - began == pytest.approx(3 * DAY + 5, abs=2)
    assert max(each.utc + each.seconds for each in before) <= time.time()
    again = about(run(model, source), "anomaly")
    assert (listed(model), again[0].id) == (before, first[0].id)


def test_only_the_new_part_of_a_growing_file_is_added(tmp_path):
    model, frames = Model(), later(ROUTINE, IN_2023)
    for count in (360, None):
        run(model, table(tmp_path / "hall.csv", frames[:count]))
    assert [seconds(model, kind) for kind in ("episode", "presence", "watch")] == pytest.approx([36] * 3, abs=0.6)


@pytest.mark.parametrize("jump", [-IN_2023, -60, 60, 2 * DAY, 400 * DAY])
def test_a_live_sensor_with_a_wrong_and_jumping_clock_is_dated_by_the_host(jump):
    recognizer, began = Recognizer(), time.time()
    now = began
    with patch("time.time", lambda: now):
        for frame in ROUTINE[:120]:
            now = began + frame.time
            recognizer.update(replace(frame, time=IN_2023 + frame.time + jump * (frame.time >= 4)))
        recognizer.end("synthetic")
    for kind in ("episode", "presence", "watch"):
        spans = [value for each in listed(recognizer.model, kind) for value in (each.utc - began, each.seconds)]
        assert spans == pytest.approx([0, 4, 4, 4], abs=0.5)


def test_erasure_reaches_alarms_presence_and_what_led_up_to_an_alarm():
    recognizer = Recognizer(frozen=True)
    feed(recognizer, [replace(frame, utc=IN_2023 + frame.time) for frame in FALL])
    model, teacher, span = recognizer.model, Teacher(recognizer), {"since": IN_2023 + 1, "until": IN_2023 + 4}
    [fall], preview = falls(model), teacher.preview_erase(**span)
    assert (preview["alarms"], preview["in_view"]) == ([fall.id], 3)
    assert teacher.erase(**span) == preview
    assert not listed(model, None, IN_2023 + 1.1, IN_2023 + 3.9)
    [left] = falls(model)
    assert left.utc - left.alarm.lead > IN_2023 + 4
    assert model.clip(left.id).times[-1] == pytest.approx(7, abs=0.2)
    teacher.erase(body=1)
    assert {each.kind for each in listed(model)} == {"watch"}
    teacher.erase(everything=True)
    assert not listed(model)


def test_all_expires_by_its_date_but_what_is_normal_and_copies_merge_as_one(tmp_path):
    with Model(tmp_path / "a", write=True) as model:
        run(model, later(FALL, IN_2023) + later(FALL, IN_2023 + 60), frozen=True)
    shutil.copy(tmp_path / "a", tmp_path / "b")
    with Model(tmp_path / "b", write=True) as model:
        first, _ = falls(model)
        with Transaction(state_of(model), "calling it normal") as edit:
            edit.call_normal(first.id)
        before, frames = listed(model), len(model.clip(first.id).times)
    merge([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
    assert listed(Model(tmp_path / "both")) == before
    aged = Model(tmp_path / "both", keep_days=30)
    assert [each.id for each in listed(aged)] == [first.id]
    assert len(aged.clip(first.id).times) == frames


def test_the_falls_in_a_history_of_format_1_become_alarms(tmp_path):
    path = shutil.copy(Path(__file__).with_name("format-1.posewords"), tmp_path / "old")
    fields = {"sensor": "hall", "time": 9.0, "body": 1, "kind": "fall", "description": "x", "position": [0, 1, 2]}
    row = 9999, IN_2023, "unusual", "run", 1, "hall", 0, json.dumps(fields)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, _crc(*row)))
    Model(path, write=True).close()
    [fall] = falls(model := Model(path))
    assert (fall.utc, fall.sensor, fall.alarm.position) == (IN_2023, "hall", (0, 1, 2))
    assert state_of(model).catalog.next_ids["episode"] > fall.id


def test_records_of_clusters_that_are_long_gone_are_pruned_and_their_totals_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "GONE_CLUSTERS", 2)
    with Model(tmp_path / "model", write=True) as model:
        state = state_of(model)
        catalog = state.catalog
        for _ in range(12):
            state.table.add(id := catalog.spawn(0.0))
            add_unsorted(model, clip("wave", 1), 100.0 * id, id)
        Teacher(model).forget(2)
        state.remove(4, into=5)
        for id in (3, *range(5, 12)):
            state.remove(id, into=1)
        state.remove(12)
        for id in catalog.records.keys() - {1, 3}:
            catalog.drop(id, carry=True)
        before = totals(model)
        retention.prune_clusters(catalog)
        assert list(catalog.records) == [1, 2, 3, 5, 11, 12]  # a person's, one with a row, an heir, and the latest
    Model(tmp_path / "model", write=True).close()  # its first save prunes too
    with Model(tmp_path / "model") as model:
        assert list(state_of(model).catalog.records) == [1, 2, 3, 11, 12]
        assert totals(model) == before
        assert before[1][1] == 10
