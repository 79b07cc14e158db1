"""JSON, NumPy, BVH and bags give the numbers that were written. Axes and units are another file's concern."""

import json
import pickle

import numpy as np
import pytest

from posewords.device import InputError, open_source
from posewords.device.formats import arrays, bvh, json_file, json_frames, ros_bag
from posewords.device.formats.reader import Hints

from . import trackers as t
from .writers import AZURE, KINECT2, MEDIAPIPE

COCO, BODY18 = t.pixels(t.COCO[:4]), t.pixels(t.BODY18[:4])
SORTED = [dict(sorted(t.landmarks(body, named=True).items())) for body in MEDIAPIPE[:4]]


def read(path, layout, container=json_file):
    [reading] = [each for each in container.find(path, Hints("s")) if each.layout.name == layout]
    return reading, list(reading.samples())


def points(samples):
    return np.array([sample.people[0].points for sample in samples])


def with_sorted_keys(value):
    return json.loads(json.dumps(json.loads(json.dumps(value)), sort_keys=True))


BY_NUMBER = with_sorted_keys([{"joints": dict(enumerate(body))} for body in KINECT2[:4].tolist()])
HALPE = np.tile(COCO, (1, 8, 1))
BY_PICTURE = {f"{index}.jpg": t.openpose(BODY18[[index]]) for index in (1, 0, 3, 2)}
SOLID = [t.openpose([np.c_[body, [1] * 18]], "pose_keypoints_3d") for body in t.BODY18[:4]]
BY_SECOND = {str(index / 40): body.tolist() for index, body in enumerate(KINECT2[:4], 2)}
KINDS = {
    "AlphaPose": (t.alphapose(COCO), "coco17", COCO[..., :2], None),
    "AlphaPose, whole body": (t.alphapose(HALPE), "halpe26", HALPE[:, :26, :2], None),
    "AlphaPose as OpenPose": (BY_PICTURE, "openpose18", BODY18[..., :2], None),
    "OpenPose in 3D": (SOLID, "openpose18_3d", t.BODY18[:4], None),
    "MMPose in 3D": (t.mmpose(t.H36M[:4]), "h36m17", t.H36M[:4], None),
    "MMPose in 2D": (t.mmpose(COCO[..., :2], [])["instance_info"], "coco17", COCO[..., :2], None),
    "ZED": (t.zed(t.BODY18[:4]), "openpose18_3d", t.BODY18[:4], 7),
    "Ultralytics": ([[t.ultralytics(body)] for body in COCO], "coco17", COCO[..., :2], 3),
    "MediaPipe": ([t.landmarks(body) for body in MEDIAPIPE[:4]], "mediapipe33", MEDIAPIPE[:4], None),
    "MediaPipe by name": ([{"id": 5, "landmarks": body} for body in SORTED], "mediapipe33", MEDIAPIPE[:4], None),
    "bare numbers": ({"fps": 30, "data": KINECT2[:4].tolist()}, "kinect2", KINECT2[:4], None),
    "joints by number": (BY_NUMBER, "kinect2", KINECT2[:4], None),
    "sorted keys": (with_sorted_keys(t.mmpose(t.H36M[:4])), "h36m17", t.H36M[:4], None),
    "keyed by time": (BY_SECOND, "kinect2", KINECT2[:4], None),
}


@pytest.mark.parametrize("kind", KINDS)
def test_json_gives_the_joints_and_the_id_that_were_written(tmp_path, kind):
    value, layout, joints, id = KINDS[kind]
    _, samples = read(t.dumped(tmp_path / "a.json", value), layout)
    np.testing.assert_array_equal(points(samples), joints)
    assert [[person.id for person in sample.people] for sample in samples] == [[id]] * 4


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\n\n"), ("utf-8", "\r")])
def test_json_lines_may_hold_nobody_and_pythons_nan(tmp_path, encoding, end):
    body = COCO[0].copy()
    body[3] = np.nan, -np.inf, 0
    lines = [[], [t.ultralytics(body)], None, [t.ultralytics(COCO[1])]]
    (tmp_path / "a").write_bytes(end.join(map(json.dumps, lines)).encode(encoding))
    _, samples = read(tmp_path / "a", "coco17")
    assert [(sample.time, len(sample.people)) for sample in samples] == [(0, 0), (1, 1), (2, 0), (3, 1)]
    assert np.isnan(samples[1].people[0].points).sum() == 2


def test_some_of_mediapipes_landmarks_by_name_may_be_in_a_picture(tmp_path):
    limbs = [t.landmarks(body / 3 + [0.5, 0.5, 0], named=True) for body in MEDIAPIPE[:4]]
    frames = [{"landmarks": {name: each[name] for name in [*each][11:29]}} for each in limbs]
    assert open_source(t.dumped(tmp_path / "a.json", frames), fps=30).layout == "mediapipe33_image"


def test_world_landmarks_come_with_those_in_the_picture_and_its_size(tmp_path):
    reading, samples = read(t.dumped(tmp_path / "a.json", t.mediapipe(3)), "mediapipe33")
    assert (reading.clock, reading.picture, samples[2].time) == ("seconds", (1280, 720), 0.066)
    [person] = samples[0].people
    np.testing.assert_allclose(person.image, person.points[:, :2] / 3 + 0.5)
    assert person.confidence.tolist() == [0.9] * 33


def test_a_list_of_people_is_gathered_by_picture_and_missing_pictures_hold_nobody(tmp_path):
    entries = t.alphapose(t.pixels(t.COCO[:12]))
    entries = sorted([*entries[:3], entries[2], *entries[5:]], key=lambda entry: entry["image_id"])
    _, samples = read(t.dumped(tmp_path / "a.json", entries), "coco17")
    assert [sample.time for sample in samples] == list(range(12))
    assert [len(sample.people) for sample in samples] == [1, 1, 2, 0, 0, *[1] * 7]


def test_the_people_of_one_picture_are_one_frame(tmp_path):
    _, [sample] = read(t.dumped(tmp_path / "a.json", [t.ultralytics(body) for body in COCO]), "coco17")
    assert len(sample.people) == 4


@pytest.mark.parametrize("clips", [["take2"], ["a", "b"]])
def test_a_folder_is_read_in_natural_order_and_its_clips_are_kept_apart(tmp_path, clips):
    for clip in clips:
        for index in range(8, 12):
            t.dumped(tmp_path / f"{clip}_{index}_keypoints.json", t.openpose(BODY18[: index - 8]))
    t.dumped(tmp_path / "settings.json", {"model": "COCO"})
    _, samples = read(tmp_path, "openpose18")
    cameras = [""] if len(clips) == 1 else ["/a", "/b"]
    expected = [(camera, 8 + count, count) for camera in cameras for count in range(4)]
    assert [(sample.camera, sample.time, len(sample.people)) for sample in samples] == expected


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[{"a": 1},\n{"a": x}]', "line 2: expected JSON"),
        ("[" * 100_000, "of ordinary depth"),
        ('{"name": "a package"}', "expected people's joints"),
        (json.dumps(t.alphapose(COCO[:, :14])), "expected the joints of a known --layout, got 42 numbers"),
        (json.dumps(t.alphapose([COCO[0], COCO[1, :16]])), r"frames\[1\]: joints: expected 17 rows"),
        (json.dumps({"person_1": t.COCO[:5].tolist(), "person_2": t.COCO[:5].tolist()}), "each person"),
    ],
    ids=range(6),
)
def test_json_that_cannot_be_read_is_refused_with_the_cause(tmp_path, text, problem):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=problem):
        read(tmp_path / "a.json", "coco17")


def test_every_frame_before_a_broken_one_is_given(tmp_path):
    frames = iter(open_source(t.dumped(tmp_path / "a.json", t.alphapose([*COCO[:3], COCO[3, :16]])), fps=1))
    assert [next(frames).time for _ in range(3)] == [0, 1, 2]
    with pytest.raises(InputError, match="expected 17 rows"):
        next(frames)


def test_a_folder_of_whole_recordings_is_not_taken_for_frames(tmp_path):
    for name in ("take1.json", "take2.json"):
        t.dumped(tmp_path / name, t.mmpose(t.H36M[:3]))
    with pytest.raises(InputError, match="read it by itself"):
        read(tmp_path, "h36m17")


def test_folders_that_begin_alike_are_different_recordings(tmp_path):
    for name, body in zip("ab", BODY18, strict=False):
        (tmp_path / name).mkdir()
        for index in range(2):
            t.dumped(tmp_path / name / f"{index}.json", t.openpose([body] * index))
    assert len({frame.recording for name in "ab" for frame in open_source(tmp_path / name, fps=30)}) == 2


def test_json_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.json").open("wb") as file:
        file.write("[[é".encode() + b" " * 2**17)
        file.truncate(json_frames.MAX_BYTES + 1)
    with pytest.raises(InputError, match="split the recording"):
        read(tmp_path / "a.json", "coco17")


PAIR = np.stack([KINECT2[:6], KINECT2[:6] + 1], axis=1)


@pytest.mark.parametrize(
    ("array", "people"),
    [
        (PAIR[:, 0], 1),
        (PAIR[:, 0].reshape(6, 75), 1),
        (np.asfortranarray(PAIR[:, 0].astype(">f8")), 1),
        (PAIR, 2),
        (PAIR.swapaxes(0, 1), 2),
        (PAIR.transpose(3, 0, 2, 1), 2),
    ],
    ids=range(6),
)
def test_an_array_may_have_flat_rows_or_an_axis_of_people(tmp_path, array, people):
    np.save(tmp_path / "a.npy", array)
    _, samples = read(tmp_path / "a.npy", "kinect2", arrays)
    np.testing.assert_array_equal([[each.points for each in sample.people] for sample in samples], PAIR[:, :people])


def test_an_archive_gives_its_scores_and_its_rate(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", keypoints=COCO[..., :2], scores=COCO[..., 2], fps=25, notes={"a": 1})
    reading, samples = read(tmp_path / "a.npz", "coco17", arrays)
    assert (reading.fps, samples[0].people[0].confidence.tolist()) == (25, [0.9] * 17)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_objects_are_never_unpickled(tmp_path, save, monkeypatch):
    with (tmp_path / "a").open("wb") as file:
        save(file, np.array([COCO[0], None], object))
    monkeypatch.delattr(pickle, "load")
    with pytest.raises(InputError, match="never unpickled; save plain numbers"):
        arrays.find(tmp_path / "a", Hints("s"))


def joint(path, text, name):
    path.write_text(text)
    [reading] = bvh.find(path, Hints("s"))
    assert reading.fps == 40
    return points(reading.samples())[:, reading.layout.names.index(name)]


@pytest.mark.parametrize(("order", "elbow"), [("XYZ", [18, 166, 0]), ("YXZ", [18, 138, -28]), ("ZYX", [18, 138, -28])])
def test_bvh_turns_in_the_order_of_its_channels(tmp_path, order, elbow):
    row = [*t.STILL]
    row[9:12] = [90 * (axis != "Z") for axis in order]  # the left upper arm
    np.testing.assert_allclose(joint(tmp_path / "a", t.bvh([row], order), "left_elbow"), [elbow], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "bones"),
    [
        ("{side}{bone}", t.MIXAMO),
        ("mixamorig:{side}{bone}", t.MIXAMO),
        ("{bone}.{s}", ["upper_arm", "forearm", "hand", "thigh", "shin", "foot"]),
        ("Bip01 {s} {bone}", ["UpperArm", "Forearm", "Hand", "Thigh", "Calf", "Foot"]),
    ],
)
def test_bvh_with_any_rigs_names_follows_its_root(tmp_path, name, bones):
    text = t.bvh([t.STILL] * 300 + [[5, 80, 0, 0, 180, *[0] * 40]], name=name, bones=bones)
    wrist = joint(tmp_path / "a", text, "right_wrist")
    np.testing.assert_allclose(wrist[-2:], [[-72, 138, 0], [77, 128, 0]], atol=1e-9)


def test_a_short_row_of_bvh_is_refused_with_its_line(tmp_path):
    text = t.bvh([t.STILL]) + "1 2 3\n"
    with pytest.raises(InputError, match=f"line {len(text.splitlines())}: expected 45 numbers"):
        joint(tmp_path / "a", text, "head")


def test_a_ros_1_bag(tmp_path):
    t.ros1_bag(tmp_path / "a.bag", AZURE[0])
    _, [sample] = read(tmp_path / "a.bag", "azure32", ros_bag)
    assert (sample.time, sample.people[0].id) == (5, 2)
    np.testing.assert_allclose(sample.people[0].points, AZURE[0] / 1000)
