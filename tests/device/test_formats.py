import re
import sqlite3
import tracemalloc
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from posewords.device import JOINTS, InputError, open_source
from posewords.device.skeleton import mirrored
from posewords.models import Activity, Model, Novel, Recognizer

from .writers import (
    AZURE,
    AZURE_NAMES,
    KARD,
    KINECT1,
    KINECT2,
    KINECT2_NAMES,
    MEDIAPIPE,
    MEDIAPIPE_NAMES,
    MOTION,
    UNMIRRORED,
    azure_json,
    bag,
    cad60,
    frames_of,
    joint_rows,
    named,
    ntu,
    plain,
    recording,
    seconds,
    table,
    ticks,
)

FPS = {"fps": 30}  # for a file without times, whose sensor fixes no rate


def written(format, layout, joints, write, options=None, **arguments):
    return format, layout, joints, partial(write, **arguments), options or {}


def headed(layout, joints, header, options=None, **arguments):
    return written("csv", layout, joints, table, options, header=header, **arguments)


def headerless(layout, joints, **arguments):
    return written(
        "table", layout, joints, table, {"layout": layout} | ({} if "time" in arguments else FPS), **arguments
    )


FORMS = {
    "plain": written("csv", "body15", MOTION, plain),
    "plain in a mirror": written("csv", "body15", mirrored(MOTION), plain, {"mirror": True}),
    "plain in cm": written("csv", "body15", MOTION * 100, plain, {"units": "CM"}),
    "plain with y down": written("csv", "azure32", MOTION * [-1000, -1000, 1000], plain, {"layout": "azure32"}),
    "recording": written("mcap", "body15", MOTION, recording),
    "json": written("azure-json", "azure32", AZURE, azure_json),
    "bag": written("rosbag", "azure32", AZURE, bag),
    "bag in MCAP": written("rosbag", "azure32", AZURE, bag, storage="MCAP"),
    "ntu": written("ntu", "kinect2", KINECT2, ntu),
    "kard": written("kard", "kard15", KARD, joint_rows),
    "a row a joint": written("kard", "body15", MOTION * 1000, joint_rows, {"layout": "body15", **FPS}),
    "cad60": written("cad60", "openni15_unmirrored", UNMIRRORED, cad60),
    "utkinect": written("utkinect", "kinect1", KINECT1, table, time=int, separator="  "),
    "azure cells": headed("azure32", AZURE / 1000, [name.title() for name in AZURE_NAMES], FPS, point="{} {} {}"),
    "azure tuples": headed("azure32", AZURE, AZURE_NAMES, FPS, point='"({}, {}, {})"'),
    "azure levels": headed(
        "azure32",
        AZURE,
        named(AZURE_NAMES, "K4ABT_JOINT_{}.{}", ["x", "y", "z", "qw", "confidence"], ["timestamp"]),
        time=lambda index: round(index * 1e6 / 30),
        state=(0.7, 2),
    ),
    "azure with y up": headed(
        "kinect2", AZURE * [-1, -1, 1], named(AZURE_NAMES, "{}.{}"), {"layout": "kinect2", **FPS}
    ),
    "kinect2 states": headed(
        "kinect2",
        KINECT2 * 100,
        named(KINECT2_NAMES, "{}{}", ["X", "Y", "Z", "TrackingState"], ["Time"]),
        time=lambda index: f"2024-03-01 12:00:{index / 30:06.3f}",
        state=("Tracked",),
    ),
    "frame numbers": headed("kinect2", KINECT2, named(KINECT2_NAMES, "{1}_{0}", first=["Frame #"]), time=int),
    "mediapipe": headed(
        "mediapipe33", MEDIAPIPE, named(MEDIAPIPE_NAMES, "{}_{}", ["x", "y", "z", "visibility"]), FPS, state=(0.99,)
    ),
    "bare kinect2": headerless("kinect2", KINECT2, time=ticks, state=(2,)),
    "bare kinect1": headerless("kinect1", KINECT1, time=seconds),
    "bare azure": headerless("azure32", AZURE, point="{} {} {}"),
    "bare openni": headerless("openni15", MOTION * 1000, time=lambda index: round(index * 1000 / 30), state=(1,)),
    "bare mediapipe": headerless("mediapipe33", MEDIAPIPE),
}


def recognized(frames):
    events = list(Recognizer().run(frames))
    labels = np.array([event.cluster for event in events if isinstance(event, Activity)])
    return labels, [event.description for event in events if isinstance(event, Novel)]


@pytest.fixture(scope="module")
def labels():
    labels, _ = recognized(frames_of(MOTION))
    assert len(set(labels) - {None}) >= 3
    return labels


@pytest.mark.parametrize("form", FORMS)
def test_one_motion_gets_the_same_labels_and_sides_in_every_form(tmp_path, labels, form):
    format, layout, joints, write, options = FORMS[form]
    source = open_source(write(tmp_path / "take", joints), **options)
    assert (source.format, source.layout) == (format, layout)
    frames = list(source)
    np.testing.assert_allclose([frame.time - frames[0].time for frame in frames], np.arange(300) / 30, atol=1e-3)
    limbs = np.array([frame.bodies[0].joints[3:] for frame in frames])
    origin = MOTION[:, [9, 12]].mean(axis=1, keepdims=True) if layout == "mediapipe33" else 0
    np.testing.assert_allclose(limbs, MOTION[:, 3:] - origin, atol=2e-4)
    assert all(body.confidence is None or body.confidence.min() > 0.9 for body in frames[0].bodies)
    found, descriptions = recognized(frames)
    assert np.mean(found == labels) >= 0.95
    assert re.search("left hand raised", descriptions[1])
    assert "right hand raised" not in descriptions[1]


@pytest.mark.parametrize("form", ["plain", "ntu", "kard", "bare kinect2", "azure cells"])
def test_memory_does_not_grow_with_a_files_length(tmp_path, form):
    _, _, joints, write, options = FORMS[form]
    peaks = []
    for count in (30, 300):
        source = open_source(write(tmp_path / str(count), joints[:count]), **options)
        tracemalloc.start()
        assert sum(1 for _ in source) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 50_000


def test_a_body_keeps_what_its_layout_makes_it_from(tmp_path):
    path = table(tmp_path / "take", AZURE[:2] / 1000, named(AZURE_NAMES, "{}_{}"))
    native = next(iter(open_source(path, **FPS))).bodies[0].native
    assert native.layout == "azure32"
    np.testing.assert_allclose(native.joints, AZURE[0], atol=0.01)
    assert next(iter(open_source(path, mirror=True, **FPS))).bodies[0].native is None


def test_a_table_without_times_needs_a_rate(tmp_path):
    path = table(tmp_path / "take", MOTION[:3], named(JOINTS, "{}_{}"))
    with pytest.raises(InputError, match="--fps"):
        open_source(path)
    source = open_source(path, fps=10)
    assert [frame.time for frame in [*source, *source]] == [0, 0.1, 0.2] * 2


def test_without_times_a_frame_ends_when_someone_comes_again(tmp_path):
    path = table(tmp_path / "take", MOTION[:4], named(JOINTS, "{}_{}", first=["Person ID"]), time=lambda i: i % 2)
    assert [[body.id for body in frame.bodies] for frame in open_source(path, **FPS)] == [[0, 1], [0, 1]]


def test_tracking_states_become_confidence(tmp_path):
    path = table(tmp_path / "take", KINECT2[:1], state=(2,))
    cells = path.read_text().split(",")
    cells[4 * 6 + 3], cells[4 * 10 + 3] = "0", "1"
    path.write_text(",".join(cells))
    (body,) = next(iter(open_source(path, layout="kinect2"))).bodies
    assert body.confidence[[3, 5, 8]].tolist() == [1, 0, 0.5]
    assert np.flatnonzero(np.isnan(body.joints[:, 0])).tolist() == [5]


def test_an_export_may_lack_joints_and_write_zeros_for_lost_ones(tmp_path, caplog):
    joints = KINECT2[:2, :12].copy()
    joints[0, 6] = joints[1] = 0
    names = [*KINECT2_NAMES[:12], "SpineShoulder"]
    first, second = open_source(table(tmp_path / "take", joints[:, [*range(12), 2]], named(names, "{}{}")))
    assert np.flatnonzero(np.isnan(first.bodies[0].joints[:, 0])).tolist() == [5, *range(9, 15)]
    assert not second.bodies
    assert "no columns for left_hip, left_knee" in caplog.text


@pytest.mark.parametrize(
    ("form", "damage", "message"),
    [
        ("ntu", lambda lines: lines[:-3], "line 82: expected more rows"),
        ("ntu", lambda lines: lines[:40] + lines[41:], "line 57: expected 12 cells"),
        ("ntu", lambda lines: lines * 2, "line 86: expected the end of the file after 3 frames"),
        ("kard", lambda lines: lines[:-1], "line 31: expected 15 rows for a frame of kard15, got 14"),
        ("kard", lambda lines: [*lines[:20], "1 x 3", *lines[21:]], "line 21: y: expected a number, got 'x'"),
        ("json", lambda lines: [lines[0][:900]], "line 1: expected JSON"),
        ("json", lambda lines: [lines[0].replace("66667", "5")], r"frames\[2\]: time: expected 0.033333 s or"),
        ("azure cells", lambda lines: [*lines[:3], "1 " + lines[3]], "line 4: pelvis_position: expected x y z"),
        ("bare kinect2", lambda lines: [*lines[:2], lines[2][:50]], "line 3: expected 101 cells"),
    ],
    ids=range(9),
)
def test_a_broken_row_is_reported_with_its_place(tmp_path, form, damage, message):
    _, _, joints, write, options = FORMS[form]
    path = write(tmp_path / "take", joints[:3])
    path.write_text("\n".join(damage(path.read_text().splitlines())))
    with pytest.raises(InputError, match=message):
        list(open_source(path, **options))


def test_ntu_may_open_with_nobody_in_view(tmp_path):
    frames = open_source(ntu(tmp_path / "take", KINECT2[:1], empty=200))
    assert [[body.id for body in frame.bodies] for frame in frames] == [[]] * 200 + [[72057594037931101]]


@pytest.mark.parametrize("release", ["ROS2_FOXY", "ROS2_HUMBLE"])
def test_a_bag_without_definitions_is_read_and_times_its_empty_arrays(tmp_path, release):
    folder = bag(tmp_path / "take", [None, AZURE[0], None, AZURE[1]], release=release)
    with closing(sqlite3.connect(folder / "take.db3")) as database, database:
        database.execute("DROP TABLE message_definitions")
        database.execute("UPDATE schema SET schema_version = 3")
    metadata = folder / "metadata.yaml"
    metadata.write_text(re.sub(r"RIHS01_\w+", "''", metadata.read_text()))
    for name in (folder, metadata, folder / "take.db3"):
        frames = list(open_source(name))
        assert [(frame.sensor, len(frame.bodies)) for frame in frames] == [("take", 1), ("take", 0), ("take", 1)]
        assert [frame.time for frame in frames] == pytest.approx(1 + np.arange(1, 4) / 30)


def test_a_bags_clock_runs_on_when_the_driver_loops(tmp_path):
    folder = bag(tmp_path / "take", [*AZURE[:3], None] * 3, loop=4)
    assert [frame.time for frame in open_source(folder)] == pytest.approx(1 + np.arange(12) / 30)


def test_a_bags_cameras_are_sensors_and_its_mcap_file_reads_alone(tmp_path):
    folder = bag(tmp_path / "take", AZURE[:1], "MCAP", topics=["/a/body_tracking_data", "/b/body_tracking_data"])
    assert {frame.sensor for frame in open_source(folder / "take.mcap")} == {"take/a", "take/b"}
    (folder / "take.mcap").write_bytes((folder / "take.mcap").read_bytes()[:300])
    with pytest.raises(InputError, match="cannot be read"):
        open_source(folder)


@pytest.mark.parametrize(
    ("name", "layout", "words"),
    [
        ("azure/bodyweight_squat_side_view.csv", None, "knees bent"),
        ("kinect2/Ges01_wavehand.csv", "kinect2", "right hand raised"),
        ("kinect2/Ges06_chickenwing.csv", "kinect2", "both arms folded"),
        ("kard/a01_s01_e01_realworld.txt", None, "standing.*right hand"),
        ("kard/a17_s01_e01_realworld.txt", None, "sitting|knees bent"),
        ("cad60/0510160858.txt", None, "standing.*barely moving"),
        ("cad60/0510161658.txt", None, "right hand raised.*right arm folded"),
        ("cad60/0510163444.txt", None, "standing.*hand"),
        ("cad60/0510163513.txt", None, "standing.*hand"),
        ("utkinect/joints_s01_e01.txt", None, "hands? raised"),
        ("utkinect/joints_s10_e02.txt", None, "hands? raised"),
    ],
)
def test_real_files_are_described_as_what_they_show(data, name, layout, words):
    model = Model()
    for _ in Recognizer(model).run(
        open_source(data / "samples" / name, layout=layout, fps=30 if "azure" in name else None)
    ):
        pass
    assert re.search(words, "\n".join(cluster.description for cluster in model.clusters()))
