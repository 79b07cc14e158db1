import itertools
import math
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer

from posewords.device import Body, Frame, InputError, Pose, Recorder, find_layout, open_source, synthesize
from posewords.device.formats import mcap_file, mcap_reader, mcap_writer
from posewords.device.layouts import LAYOUTS
from posewords.device.playback import LOOP_PAUSE, Excerpt
from posewords.device.saving import save
from posewords.device.summary import summarize

FRAMES = synthesize([("wave", 5)])


def times(frames):
    return [frame.time for frame in frames]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "whole.mcap"
    save(FRAMES, path)
    return path


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_frame_comes_back_exactly_with_the_sensors_own_joints(tmp_path, name):
    layout, random = LAYOUTS[name], np.random.default_rng(0)
    joints, confidence = random.uniform(1, 2, (len(layout.names), 3)), random.random(len(layout.names))
    joints[5] = np.nan
    bodies = [layout.body("ann", joints, confidence), Body(np.int64(7), FRAMES[0].bodies[0].joints)]
    sent = [Frame("héll/o", 1.7e9 + 1e-3, bodies, (0.0, 0.8, -0.6), Pose(1, 2, 3, 4)), Frame("b", -5.0, [])]
    save(sent, tmp_path / "a.mcap")
    got = list(mcap_reader.read(tmp_path / "a.mcap"))
    assert [(f.sensor, f.time, f.up, f.pose) for f in got] == [(f.sensor, f.time, f.up, f.pose) for f in sent]
    for ours, theirs in zip(got[0].bodies, bodies, strict=True):
        np.testing.assert_equal((ours.id, ours.joints, ours.confidence), (theirs.id, theirs.joints, theirs.confidence))
    np.testing.assert_equal(tuple(got[0].bodies[0].native), (name, joints, confidence))


def test_a_body_that_its_layout_would_not_remake_is_kept_as_it_was_seen(tmp_path):
    made = find_layout("kinect2").body(1, np.ones((25, 3)))
    save([Frame("a", 0, [Body(1, 2 * made.joints, native=made.native)])], tmp_path / "a.mcap")
    np.testing.assert_equal(next(mcap_reader.read(tmp_path / "a.mcap")).bodies[0].joints, 2 * made.joints)


def test_format_1_still_opens():
    frames = list(open_source(Path(__file__).with_name("format-1.mcap")))
    first = frames[0].bodies[0]
    assert (len(frames), frames[0].sensor, frames[0].pose, frames[0].up) == (5, "hall", Pose(1, 2, 0.5), (0, 1, 0))
    assert (first.id, first.native.layout, first.confidence[0]) == (3, "openni15", 0.5)
    assert 1.3 < first.joints[0, 1] - first.joints[11, 1] < 1.8
    assert np.isnan(first.joints[8]).all()


def test_a_newer_format_and_other_mcap_files_are_told_apart(tmp_path, monkeypatch, whole):
    with (tmp_path / "bag.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start("ros2")
        writer.finish()
    assert mcap_file.find(tmp_path / "bag.mcap") is None
    monkeypatch.setattr(mcap_reader, "VERSION", 1)
    with pytest.raises(InputError, match="got 2; upgrade posewords"):
        open_source(whole)


def test_the_librarys_indexed_reader_finds_every_frame(whole):
    with whole.open("rb") as file:
        assert len(list(make_reader(file, validate_crcs=True).iter_messages(f"/posewords/{FRAMES[0].sensor}"))) == len(
            FRAMES
        )


def test_a_file_is_byte_for_byte_what_the_library_writes_also_with_its_index_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(mcap_writer, "_HELD", 500)
    rng = np.random.default_rng(0)
    with (tmp_path / "ours").open("wb") as first, (tmp_path / "theirs").open("wb") as second:
        both = ours, theirs = mcap_writer.McapWriter(first, tmp_path), Writer(second)
        for writer in both:
            writer.start("profile")
            for topic in "abc":
                writer.register_channel(topic, "json", writer.register_schema(topic, "jsonschema", b"{}"), {"x": "y"})
        for number in range(200):
            channel, time = rng.integers(1, [4, 10**18]).tolist()
            data = bytes(2**20) if number == 50 else rng.bytes(number)
            ours.add_message(channel, time, data)
            theirs.add_message(channel, time, data, time)
            for writer in both * (number % 7 == 0):
                writer.flush()
        for writer in both:
            writer.finish()
        assert len(list(tmp_path.iterdir())) == 2
        ours.close()
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_memory_does_not_grow_with_the_chunks_and_a_reader_still_seeks(tmp_path, monkeypatch):
    monkeypatch.setattr(mcap_writer, "_HELD", 500)
    with Recorder(tmp_path / "a.mcap") as recorder:
        recorder.write(Frame("s", 0, [], utc=1.7e9))
        tracemalloc.start()
        for second in range(1, 1000):
            recorder.write(Frame("s", second, [], utc=1.7e9 + second))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert held < 50_000  # the library's writer holds ten times as much
    with (tmp_path / "a.mcap").open("rb") as file:
        reader = make_reader(file)
        assert len(reader.get_summary().chunk_indexes) == 1000
        assert next(reader.iter_messages(reverse=True))[2].log_time == 1_700_000_999 * 10**9


@given(share=st.floats(0.01, 0.999), zeros=st.sampled_from([0, 5, 4096]))
def test_a_file_that_was_cut_anywhere_replays_up_to_its_last_second(whole, share, zeros):
    data, cut = whole.read_bytes(), whole.with_name("cut.mcap")
    cut.write_bytes(data[: int(share * len(data))] + bytes(zeros))
    got = times(mcap_reader.read(cut))
    assert got == times(FRAMES)[: len(got)]
    assert len(got) >= share * len(FRAMES) - 30


@pytest.mark.parametrize("tail", [None, -100])
def test_damage_in_the_middle_is_an_error(whole, tmp_path, tail):
    data = bytearray(whole.read_bytes()[:tail])
    data[len(data) // 2 : len(data) // 2 + 600] = b"x" * 600
    (tmp_path / "bad.mcap").write_bytes(data)
    with pytest.raises(InputError, match="damaged after byte"):
        list(mcap_reader.read(tmp_path / "bad.mcap"))


def test_the_last_frames_reach_the_disk_though_no_more_come(tmp_path):
    with Recorder(tmp_path / "a.mcap") as recorder:
        recorder.write(FRAMES[0])
        while not (got := list(mcap_reader.read(shutil.copy(recorder.path, tmp_path / "b.mcap")))):
            recorder._closed.wait(0.05)
    assert times(got) == [FRAMES[0].time]


@pytest.mark.parametrize(("cap", "step"), [(10_000, 1 / 30), (40_000, 1 / 30), (10_000, 5)])
def test_files_rotate_under_their_cap_and_lose_nothing(tmp_path, cap, step):
    frames = [replace(frame, time=index * step, sensor=f"s{index % 3}") for index, frame in enumerate(FRAMES)]
    with Recorder(tmp_path / "a.mcap", max_bytes=cap) as recorder:
        for frame in frames:
            recorder.write(frame)
    parts = [tmp_path / "a.mcap", *sorted(tmp_path.glob("a.0*.mcap"))]
    assert len(parts) > 1
    assert max(part.stat().st_size for part in parts) <= cap
    assert times(itertools.chain(*map(mcap_reader.read, parts))) == times(frames)


def test_a_series_is_continued_and_only_its_own_old_files_are_deleted(tmp_path):
    (tmp_path / "a.0002.mcap").write_text("notes")

    def record(frames):
        with Recorder(tmp_path / "a.mcap", max_bytes=20_000, keep_files=3) as recorder:
            for frame in frames:
                recorder.write(frame)
        return sorted(tmp_path.iterdir())

    first = record(FRAMES)
    assert (len(first), first[0].read_text()) == (4, "notes")
    for frames in (FRAMES[:1], FRAMES[1:2], FRAMES[2:3], []):
        after_short_runs = record(frames)
    assert (after_short_runs[:4], len(after_short_runs)) == (first, 7)
    last = record(FRAMES)
    assert (len(last), set(last) & set(after_short_runs)) == (4, {first[0]})


def test_nothing_is_overwritten_or_left_half_written(tmp_path, whole):
    path = Path(shutil.copy(whole, tmp_path / "a.mcap"))
    for write in (lambda: Recorder(path), lambda: save(FRAMES, path)):
        with pytest.raises(InputError, match="the file exists"):
            write()
    with pytest.raises(InputError, match="finite time"):
        save([*FRAMES, Frame("a", math.nan, [])], path, overwrite=True)
    with pytest.raises(InputError, match="holds one sensor"):
        save([*FRAMES, Frame("other", 9, [])], tmp_path / "a.csv")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], whole.read_bytes())


def test_a_name_renames_the_only_sensor_or_chooses_one_of_several(tmp_path, whole):
    assert {frame.sensor for frame in open_source(whole, sensor="den")} == {"den"}
    save([Frame("a", 0, []), Frame("b", 7, [])], tmp_path / "two.mcap")
    assert times(open_source(tmp_path / "two.mcap", sensor="b")) == [7]
    with pytest.raises(InputError, match="expected one of a, b"):
        open_source(tmp_path / "two.mcap", sensor="c")


def test_an_excerpt_counts_from_the_first_frame_and_loops_forwards():
    frames = [Frame("a", time, []) for time in (100.1, 101.1, 102.1, 7, 8, 9)]
    assert times(Excerpt(frames, 1, 4)) == [101.1, 102.1, 7, 8]
    looped = times(itertools.islice(Excerpt(frames, end=2, loop=True), 4))
    assert looped == pytest.approx([100.1, 101.1, 101.1 + LOOP_PAUSE, 102.1 + LOOP_PAUSE])
    with pytest.raises(InputError, match="no frames from 9 s on: the recording lasts 4 s"):
        list(Excerpt(frames, 9, loop=True))
    with pytest.raises(InputError, match="a later end"):
        Excerpt(frames, 2, 1)


def test_a_summary_finds_gaps_people_and_unseen_joints():
    joints = FRAMES[0].bodies[0].joints.copy()
    joints[0] = np.nan
    frames = FRAMES[:30] + FRAMES[59:]
    frames[0] = replace(frames[0], bodies=[*frames[0].bodies, Body("ann", joints)])
    frames[1] = replace(frames[1], bodies=[])
    [summary] = summarize(frames)
    assert (summary.frames, summary.rate, summary.gaps, summary.longest_gap) == (121, 30, 1, 1)
    assert (summary.bodies, summary.most_at_once, summary.empty_frames) == ({1: 120, "ann": 1}, 2, 1)
    assert summary.unseen == {"head": 1 / 121}
