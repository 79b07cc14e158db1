import json
from functools import partial

import numpy as np
import pytest

from posewords.device import JOINTS, InputError, find_layout, open_source, synthesize
from posewords.device.formats.plain_csv import write_csv
from posewords.models import Novel, Recognizer

from .test_any_file import joint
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
    azure_json,
    bag,
    joint_rows,
    named,
    ntu,
    plain,
    recording,
    seconds,
    table,
    ticks,
)

PIXELS = MOTION * [100, -100, 1] + [320, 240, 0]
WRONG = {
    "millimetres": (partial(plain, joints=MOTION * 1000), {}, r"1,\d\d\d m tall; try --units mm"),
    "wrong units": (partial(plain, joints=MOTION), {"units": "mm"}, "try --units m$"),
    "metres in JSON": (partial(azure_json, joints=AZURE / 1000), {}, "try --units m$"),
    "feet": (partial(table, joints=KINECT2 * 3.28, header=named(KINECT2_NAMES, "{}{}")), {}, "check --units"),
    "upside down": (partial(plain, joints=MOTION * [-1, -1, 1]), {}, "upside down.* --layout, such as azure32"),
    "pixels": (partial(plain, joints=PIXELS), {}, "image coordinates"),
    "pixels and depth": (partial(joint_rows, joints=PIXELS * [1, 1, 1000]), {}, "--layout"),
    "image landmarks": (
        partial(table, joints=MEDIAPIPE / 2 + [0.5, 0.5, 0], header=named(MEDIAPIPE_NAMES, "{}_{}")),
        {"layout": "mediapipe33"},
        "pose_world_landmarks",
    ),
    "milliseconds": (
        partial(table, joints=MOTION, header=named(JOINTS, "{}_{}", first=["time"]), time=lambda index: index * 33),
        {},
        "expected seconds, got frames 33 apart; .*--fps",
    ),
    "minutes": (partial(table, joints=KINECT2, time=lambda index: index / 1800), {"layout": "kinect2"}, "--fps"),
    "stopped clock": (
        partial(table, joints=KINECT2, header=named(KINECT2_NAMES, "{}{}", first=["time"]), time=lambda _: 7),
        {},
        "advance.*--fps",
    ),
    "no times": (partial(table, joints=MOTION, header=named(JOINTS, "{}_{}")), {}, "no times.* --fps$"),
    "two ups": (partial(plain, joints=MOTION[:1]), {"axes": "up,down,left"}, "axes: expected left or right"),
    "wrong layout": (partial(table, joints=KINECT2), {"layout": "azure32"}, "32 joints of --layout azure32; got 75"),
    "another order": (partial(joint_rows, joints=MOTION * 1000), {}, "out of proportion .* --layout"),
    "layout of NTU": (partial(ntu, joints=KINECT2[:1]), {"layout": "azure32"}, "leave out --layout"),
    "units of a recording": (partial(recording, joints=MOTION[:1]), {"units": "mm"}, "--units does not apply"),
    "unknown units": (partial(plain, joints=MOTION[:1]), {"units": "ft"}, "units: expected one of m, cm, mm"),
    "no rate": (partial(plain, joints=MOTION[:1]), {"fps": 0}, "fps: expected a number above 0"),
    "another topic": (partial(bag, joints=AZURE[:1], topics=["/a", "/b"]), {}, "body_tracking_data, got /a, /b"),
    "other markers": (partial(bag, joints=AZURE[:1, :5]), {}, "message 1: body 1: expected a marker for each of 32"),
    "an early SDK": (partial(azure_json, joints=AZURE[:1, :26]), {}, r"frames\[0\]: joints: expected 32 rows"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_misreading_is_refused_at_once_with_its_remedy(tmp_path, fault):
    write, options, message = WRONG[fault]
    with pytest.raises(InputError, match=message):
        open_source(write(tmp_path / "take"), **options)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("metres in JSON", {"units": "m"}),
        ("milliseconds", {"fps": 30}),
        ("stopped clock", {"fps": 30, "layout": "kinect2"}),
        ("upside down", {"layout": "azure32"}),
        ("upside down", {"axes": "Right, down, forward"}),
        ("no times", {"fps": 30}),
    ],
)
def test_the_remedy_works(tmp_path, fault, remedy):
    last = list(open_source(WRONG[fault][0](tmp_path / "take"), **remedy))[-1]
    assert last.time == pytest.approx(299 / 30)
    np.testing.assert_allclose(last.bodies[0].joints, MOTION[-1], atol=1e-4)


@pytest.mark.parametrize("activity", ["lie", "fall", "squat", "sit"])
@pytest.mark.parametrize("at", [(0, 3), (-40, -900)])
def test_posture_and_place_are_not_held_against_anyone(tmp_path, activity, at):
    write_csv(synthesize([(activity, 0.7)], fps=10, at=at, facing=2, height=1.1), tmp_path / "take")
    assert len(list(open_source(tmp_path / "take"))) == 7


def test_someone_who_bows_behind_the_sensor_is_not_taken_for_z_up(tmp_path):
    joints = MOTION[:30] - [0, 0, 4]
    hip = joints[:, 9:10]
    joints[:, :9] = hip + (joints[:, :9] - hip)[..., [0, 2, 1]] * [1, -1, 1]
    assert open_source(plain(tmp_path / "take", joints)).axes == "left,up,forward"


def test_a_handstand_is_not_taken_for_the_wrong_axes(tmp_path):
    joints = np.concatenate([MOTION[:60] * [-1, -1, 1], MOTION])
    assert len(list(open_source(plain(tmp_path / "take", joints)))) == 360


@pytest.mark.parametrize(
    "write",
    [
        partial(table, joints=AZURE * [-1, -1, 1], header=named(AZURE_NAMES, "{}{}", first=["time"]), time=seconds),
        partial(table, joints=KINECT2, time=ticks, state=(2,)),
        partial(table, joints=KINECT1, time=seconds),
    ],
)
def test_a_table_in_other_axes_or_without_a_header_needs_no_option(tmp_path, write):
    last = list(open_source(write(tmp_path / "take")))[-1]
    assert last.time % 1 == pytest.approx((next(iter(open_source(tmp_path / "take"))).time + 299 / 30) % 1)
    np.testing.assert_allclose(last.bodies[0].joints, MOTION[-1], atol=1e-4)


def test_world_landmarks_get_their_place_from_image_landmarks_or_else_a_notice(tmp_path, caplog):
    world = np.stack([joint(name, MOTION[:30]) for name in find_layout("mediapipe33").names], axis=1) * [-1, -1, 1]
    image = 0.5 + world / world[..., 2:] / (2 * np.tan(np.pi / 6)) * [1, 16 / 9, 0]
    world -= world[:, 23:25].mean(axis=1, keepdims=True)
    for kinds in ({"pose_world_landmarks": world, "pose_landmarks": image}, {"pose_world_landmarks": world}):
        frames = [
            {key: [dict(zip("xyz", at, strict=True)) for at in each[n]] for key, each in kinds.items()}
            for n in range(30)
        ]
        (tmp_path / "take").write_text(json.dumps(frames))
        hip = list(open_source(tmp_path / "take", fps=30))[-1].bodies[0].joints[9]
        assert (np.linalg.norm(hip - MOTION[29, 9]) < 0.3) == (len(kinds) == 2)
        assert ("travel and falls cannot be seen" in caplog.text) == (len(kinds) == 1)


@pytest.mark.parametrize("tilt", [None, -90])
def test_a_file_with_z_up_is_stood_up_and_a_tilt_does_no_harm(tmp_path, caplog, tilt):
    source = open_source(plain(tmp_path / "take", MOTION[:60, :, [0, 2, 1]] * [1, -1, 1]))
    assert "z is taken as up" in caplog.text
    (novel,) = (event for event in Recognizer(tilt=tilt).run(source) if isinstance(event, Novel))
    assert novel.description.startswith("standing")


def test_a_named_layout_stands_with_a_warning_if_limbs_look_odd(tmp_path, caplog):
    assert len(list(open_source(joint_rows(tmp_path / "take", KARD[:20]), layout="body15", fps=30))) == 20
    assert "out of proportion when read as body15" in caplog.text
