"""What a recording holds for a viewer. `readable` restates the rules of Lichtblick's parseJsonSchema.ts."""

import json
import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader

from posewords.device import Body, Frame, Pose, Recorder, open_source, synthesize
from posewords.device.formats import mcap_events
from posewords.models import Activity, events
from posewords.models.postures.featurizer import view_of
from posewords.stream import End

FRAMES = synthesize([("wave", 2)])
JOINTS = FRAMES[0].bodies[0].joints
AT, RAY = (0.0, 1.0, 2.0), events.Ray((1.0, 2.0, 3.0), (1.0, 0.0, 0.0))
EVENTS = [
    events.Presence("s", 0, 1, "appeared", "standing", AT),
    events.Novel("s", 0, 1, 2, "standing", None, None),
    events.Episode("s", 0, "ann", 5, "started", 2, "wave", "standing", 0, 1.7e9, None, 0.9, AT, 0.5, "left", RAY),
    events.Pointing("s", 0, 1, 5, 2, "wave", "left", RAY),
    events.Unusual("s", 0, 1, "fall", "fell", None),
    events.Anomaly("s", 0, 1, 6, "ended", "fall", 0, 1.7e9, 2.5, "lying", 2, "wave", "lower", AT, AT, "lost"),
    events.Furniture("s", 0, 1, True, AT),
    events.ClusterChange(2, "named", "wave", None),
    End("s", 60, "unplugged"),
]
KINDS = {"number": (int, float), "integer": (int,), "string": (str,), "boolean": (bool,)}


def readable(schema):
    if schema["type"] == "object":
        return all(map(readable, schema["properties"].values()))
    if schema["type"] == "array":
        return schema["items"]["type"] != "array" and readable(schema["items"])
    return schema["type"] in list(KINDS)


def fits(value, schema):
    if schema["type"] == "object":
        return all(fits(each, schema["properties"][key]) for key, each in value.items())
    if schema["type"] == "array":
        return all(fits(each, schema["items"]) for each in value)
    return type(value) in KINDS[schema["type"]]


def topics(path):
    found = defaultdict(list)
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            definition, content = json.loads(schema.data), json.loads(message.data)
            assert readable(definition)
            assert schema.name == "posewords.Frame" or fits(content, definition)
            found[channel.topic].append(content)
    return found


def recorded(path, frames, events=()):
    with Recorder(path) as recorder:
        for frame in frames:
            recorder.write(replace(frame, sensor="s"), events)
    return topics(path)


def drawn(scene):
    return [np.array([list(point.values()) for point in line["points"]]) for line in scene["entities"][0]["lines"]]


def test_every_kind_of_event_is_readable_and_has_a_line_in_the_log(tmp_path):
    found = recorded(tmp_path / "a.mcap", FRAMES[:1], EVENTS)
    assert found.keys() == {"/posewords/s", "/scene/s", "/log", *(f"/events/{each}" for each in mcap_events.TOPICS)}
    assert found["/events/cluster"] == [{"cluster": 2, "change": "named", "name": "wave"}]
    assert found["/events/episode"][0]["pointing"] == {"origin": [1, 2, 3], "direction": [1, 0, 0]}
    assert found["/log"][2]["message"] == "episode: body ann, started, wave, standing"
    assert [line["level"] for line in found["/log"]] == [2, 2, 2, 2, 3, 3, 2, 2, 3]


@pytest.mark.parametrize("up", [None, (0.1, 0.8, -0.6), (0, 0, -1)])
def test_skeletons_move_in_the_world_of_the_events(tmp_path, up):
    frames = [replace(frame, up=up, pose=Pose(1, 2, 0.7, 0.9)) for frame in FRAMES]
    scenes = recorded(tmp_path / "a.mcap", frames)["/scene/s"]
    for scene, frame in zip(scenes, frames[::2], strict=True):
        view = view_of(frame.up, frame.pose)
        expected = (frame.bodies[0].joints @ np.transpose(view.rotation) + view.origin)[:, [2, 0, 1]]
        errors = abs(drawn(scene)[0][:, None] - expected).max(axis=2)
        assert max(errors.min(axis=0).max(), errors.min(axis=1).max()) < 0.0051


def test_people_are_labelled_lose_their_unseen_bones_and_vanish(tmp_path):
    handless = JOINTS.copy()
    handless[5] = math.nan
    bodies = [Body(1, JOINTS), Body("ann\udcff", handless), Body(3, JOINTS), Body(4, JOINTS * math.nan)]
    frames = [Frame("s", 0, bodies), *(Frame("s", time, []) for time in (0.1, 0.2, 0.3))]
    doing = [Activity("s", 0, 1, 2, "wave", 0.1, True, None), Activity("s", 0, 3, 2, "wave", 9, False, None)]
    full, empty = (scene["entities"][0] for scene in recorded(tmp_path / "a.mcap", frames, doing)["/scene/s"])
    assert [text["text"] for text in full["texts"]] == ["1: wave", "ann\\udcff", "3: unfamiliar"]
    assert [len(line["points"]) for line in full["lines"]] == [28, 26, 28]
    assert (empty["id"], empty["lines"], empty["texts"]) == (full["id"], [], [])


def test_a_flat_body_is_drawn_upright_at_a_persons_size(tmp_path):
    [scene] = recorded(tmp_path / "a.mcap", [Frame("s", 0, [Body(1, JOINTS[:, :2] * 300 - 500)])])["/scene/s"]
    [points] = drawn(scene)
    assert set(points[:, 0]) == {3}
    assert points[0, 2] - points[-1, 2] > 1.3  # the head, over an ankle
    assert np.ptp(points[:, 2]) == pytest.approx(1.7, abs=0.01)


def test_events_keep_files_under_their_cap_and_make_none_of_their_own(tmp_path):
    with Recorder(tmp_path / "a.mcap", max_bytes=20_000) as recorder:
        for frame in FRAMES:
            recorder.write(frame, EVENTS[2:3])
        recorder.expire(0, 0)  # which ends the open file
        recorder.write_events(EVENTS)
    parts = list(tmp_path.iterdir())
    assert max(part.stat().st_size for part in parts) <= 20_000
    counts = [(len(list(open_source(part))), len(topics(part)["/events/episode"])) for part in parts]
    assert len(counts) > 1
    assert np.sum(counts, axis=0).tolist() == [len(FRAMES)] * 2


def test_format_2_still_opens():
    path = Path(__file__).with_name("format-2.mcap")
    frames = list(open_source(path))
    assert (len(frames), frames[0].sensor, frames[0].pose, frames[0].up) == (5, "hall", Pose(1, 2, 0.5), (0, 1, 0))
    assert (frames[0].bodies[0].id, frames[0].bodies[0].native.layout) == (3, "openni15")
    assert topics(path)["/events/body"][0]["state"] == "appeared"
