import numpy as np
import pytest

from posewords.device import JOINTS, InputError, open_source, synthesize

WAVER = synthesize([("wave", 0.1)], at=(0.5, 3))[0].bodies[0].joints
AT = {name: index for index, name in enumerate(JOINTS)}


def cad60_row(number):
    """The set's "left" is the person's right. The waving hand is given no confidence."""
    cells = [number]
    for place, joint in enumerate([0, 1, 2, 6, 7, 3, 4, 12, 13, 9, 10, 8, 5, 14, 11]):
        cells += [0.5] * 10 * (place < 11) + (WAVER[joint] * [-1000, 1000, 1000]).tolist() + [int(joint != 8)]
    return ",".join(map(str, cells)) + ",\n"


def utkinect_row(number, shift=0):
    joints = np.ones((20, 3))
    joints[[3, 2, 1, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18]] = WAVER + shift
    return "  ".join(map(str, [number, *joints.ravel().tolist()])) + "  \r\n"


def source(tmp_path, text, **options):
    (tmp_path / "take.txt").write_bytes(text.encode())
    return open_source(tmp_path / "take.txt", **options)


@pytest.mark.parametrize("saved", [str, lambda text: "Take 1\n\n" + text.replace(",", ";").replace(".", ",")])
def test_cad60_is_unmirrored_and_keeps_unconfident_joints(tmp_path, saved):
    frames = list(source(tmp_path, saved(cad60_row(1) + cad60_row(2) + "END"), sensor="lab"))
    assert [(frame.sensor, frame.time) for frame in frames] == [("lab", 1 / 30), ("lab", 2 / 30)]
    np.testing.assert_allclose(frames[1].bodies[0].joints, WAVER, atol=1e-6)
    assert np.flatnonzero(frames[1].bodies[0].confidence == 0).tolist() == [AT["right_wrist"]]


def test_utkinect_keeps_the_first_row_of_a_number_and_can_be_read_twice(tmp_path):
    recording = source(tmp_path, utkinect_row(30) + utkinect_row(30, shift=1) + utkinect_row(36))
    assert [frame.time for frame in recording] == [1, 1.2]
    np.testing.assert_allclose([frame.bodies[0].joints for frame in recording], [WAVER, WAVER])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("dear diary\n", r"unknown format: .*head_x.*cad60, utkinect"),
        ("\0\1\2" * 99, "unknown format"),
        ("time," + ",".join(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz"), "at least one frame"),
        (cad60_row(1) + cad60_row(2)[:40], "line 2: expected 171 cells"),
        (cad60_row(1)[:40] + "\n" + cad60_row(2), "line 1: expected 171 cells"),
        (utkinect_row("#REF!") + utkinect_row(4), "line 1: time: expected a number, got '#REF!'"),
        (utkinect_row(4) + "the end", "line 2: expected 61 cells, got 2"),
        (utkinect_row(4) + "\n" + utkinect_row(2), "line 3: frame number: expected 4 or more, got 2"),
        (utkinect_row(4) + utkinect_row("x"), "line 2: time: expected a number, got 'x'"),
    ],
    ids=range(10),
)
def test_an_unusable_file_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        list(source(tmp_path, text))


def test_a_first_row_with_gaps_is_a_frame_and_a_row_of_column_numbers_is_not(tmp_path):
    cells = cad60_row(1).split(",")
    cells[1], cells[11], cells[167:171] = "n/a", "", [""] * 4
    (frame,) = source(tmp_path, ",".join(map(str, range(171))) + "\n" + ",".join(cells))
    assert np.flatnonzero(np.isnan(frame.bodies[0].joints[:, 0])).tolist() == [AT["head"], AT["left_ankle"]]


def test_a_wrong_name_or_format_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        open_source(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"metadata\.yaml, or a numbered \.json file"):
        open_source(tmp_path)
    with pytest.raises(InputError, match=r"not in format cad60: expected rows of 171 numbers$"):
        source(tmp_path, utkinect_row(1), format="CAD60")
    with pytest.raises(InputError, match=r"format: expected one of .*csv"):
        source(tmp_path, utkinect_row(1), format="c3d")


@pytest.mark.parametrize("name", ["cad60/0510161658.txt", "utkinect/joints_s01_e01.txt"])
def test_real_people_are_upright_life_sized_and_not_mirrored(data, name):
    frames = list(open_source(data / "samples" / name))
    joints = np.array([frame.bodies[0].joints for frame in frames])
    assert len(frames) > 500
    assert (np.diff([frame.time for frame in frames]) > 0).all()
    assert 1.1 < np.median(joints[:, AT["head"], 1] - joints[:, AT["left_ankle"], 1]) < 1.8
    assert np.median(joints[:, AT["left_shoulder"], 0] - joints[:, AT["right_shoulder"], 0]) < -0.15
