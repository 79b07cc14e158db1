"""Every reader gives something sound or one line of InputError, whatever a file holds, and needs little memory."""

import json
import math
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType, Writer

from posewords.device import (
    JOINTS,
    InputError,
    Pose,
    labelled_frames,
    open_source,
    read_labels,
    save,
    synthesize,
    together,
)
from posewords.device.formats.documents import read_concepts, read_documents
from posewords.device.summary import summarize
from posewords.models import Model
from posewords.models.model import state_of
from posewords.models.text import Concepts, text_items

from ..device import trackers as t
from ..device import writers as w
from .mutations import JSON, changed, damaged, examples, mistyped

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # NumPy's would reach the user's terminal

MOST_MEMORY = 100e6  # bytes
PAIR = list(together(synthesize([("wave", 0.2)], body="ann"), synthesize([("sit", 0.2)], body=2, at=(1, 3))))
STATES = w.named(w.KINECT2_NAMES, "{}{}", ["X", "Y", "Z", "TrackingState"], ["Timestamp"])
PIXELS = t.pixels(t.COCO[:3])
LONG = [
    f"{i},{name},{x:.3f},{y:.3f},{z:.3f}\n" for i in (0, 1) for name, (x, y, z) in zip(JOINTS, w.MOTION[i], strict=True)
]
TRC = "PathFileType\t4\nDataRate\tUnits\n30\tm\nFrame#\tTime\t" + "\t\t\t".join(JOINTS) + "\n\t\t"
TRC += "\t".join(w.named(range(1, 16), "{1}{0}", "XYZ")) + "\n"
MARKERS = ["\t".join(map(str, [i + 1, i / 30, *w.MOTION[i].ravel().round(3)])) + "\n" for i in range(3)]
TEXTS = {
    "plain.csv": lambda path: save(PAIR, path),
    "states.csv": lambda path: w.table(path, w.KINECT2[:6], STATES, w.ticks, ["Tracked"], separator=";"),
    "points.csv": lambda path: w.table(
        path, w.AZURE[:6], ["time", *w.AZURE_NAMES], "12:00:00.{}".format, point='"({}, {}, {})"'
    ),
    "kinect2.csv": lambda path: w.table(path, w.KINECT2[:6], time=w.seconds),
    "cad60.txt": lambda path: w.cad60(path, w.UNMIRRORED[:6]),
    "utkinect.txt": lambda path: w.table(path, w.KINECT1[:6], time=int, separator="  "),
    "kard.txt": lambda path: w.joint_rows(path, w.KARD[:4]),
    "ntu.skeleton": lambda path: w.ntu(path, w.KINECT2[:3]),
    "azure.json": lambda path: w.azure_json(path, w.AZURE[:2].round(1)),
    "joint rows.txt": lambda path: w.joint_rows(path, w.KINECT2[:4]),
    "two bodies.txt": lambda path: w.table(path, np.hstack([w.KINECT2[:3], w.KINECT2[:3] + 1]), separator=" "),
    "numbered.csv": lambda path: w.table(path, PIXELS, w.named(range(17), "{1}{0}", ["x", "y", "conf"])),
    "long.csv": lambda path: path.write_text("frame,joint,x,y,z\n" + "".join(LONG)),
    "markers.trc": lambda path: path.write_text(TRC + "".join(MARKERS)),
    "take.bvh": lambda path: path.write_text(t.bvh([t.STILL] * 3)),
    "lines.json": lambda path: path.write_text("\n".join(json.dumps([t.ultralytics(body)]) for body in PIXELS)),
}
TRACKERS = {
    "alphapose.json": t.alphapose(PIXELS),
    "mmpose.json": t.mmpose(t.H36M[:2].round(3)),
    "zed.json": t.zed(t.BODY18[:2].round(3)),
    "mediapipe.json": t.mediapipe(2),
    "by name.json": [t.landmarks(body, named=True) for body in w.MEDIAPIPE[:2].round(3)],
}
TEXTS |= {name: partial(t.dumped, value=value) for name, value in TRACKERS.items()}
UNTIMED = {"numbered.csv", "long.csv", "lines.json", "alphapose.json", "mmpose.json", "by name.json", "a.npy", "a.npz"}
BINARY = ["own.mcap", "bag.db3", "bag.mcap", "one.bag", "a.npy", "a.npz"]
OPTIONS = st.sampled_from([{}] * 6 + [{"fps": 15}, {"units": "mm"}, {"layout": "kinect2"}, {"sensor": "s", "range": 3}])
LABELS = "file,activity,start,end,person,body\nplain.csv,wave,0,0.1,Ann,ann\nplain.csv,sit,,,Bob,2\n"
DOCUMENTS = 'title,abstract,group\nRed wine,"Grapes, barrels",Drinks\nChess,Openings and endings,"Games\nSport"\n'
CONCEPTS = '{"title": "Wine", "text": "grapes and barrels"}\n{"title": "Chess", "text": "openings"}\n'
FEATURES = '[reach]\nmeasure = "hand forward"\ncuts = [0.1, 0.45]\nfeatures = ["a", "b", "c"]\nusual = "a"\n'
MESSAGE = {
    "time": 1.0,
    "bodies": [{"id": 1, "layout": "body15", "joints": w.MOTION[0].tolist(), "confidence": [1] * 15}],
    "up": [0, 1, 0],
    "pose": {"x": 0, "y": 0, "yaw": 0, "z": 0},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Valid files of every format."""
    folder = tmp_path_factory.mktemp("readers")
    for name, write in TEXTS.items():
        write(folder / name)
    save([replace(frame, up=(0, 1, 0), pose=Pose(1, 2, 3)) for frame in PAIR], folder / "own.mcap")
    for storage in ("SQLITE3", "MCAP"):
        [file] = w.bag(folder / storage, w.AZURE[:2], storage).glob(f"{storage}*")
        (folder / f"bag{file.suffix}").write_bytes(file.read_bytes())
    t.ros1_bag(folder / "one.bag", w.AZURE[0])
    np.save(folder / "a.npy", t.H36M[:3])
    np.savez(folder / "a.npz", keypoints=PIXELS[..., :2], scores=PIXELS[..., 2])
    return folder


def needed(name):
    """The options without which a valid file is refused."""
    return {"layout": "kinect2"} if name == "kinect2.csv" else {"fps": 30} if name in UNTIMED else {}


def spoiled(text):
    return mistyped(text) | mistyped(text) | damaged(text.encode())


def refusal(read, path, content, **options):
    """What is said against a file with this content, if anything."""
    path.write_bytes(content)
    tracemalloc.start()
    try:
        read(path, **options)
        message = None
    except InputError as error:
        message = str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < MOST_MEMORY
    assert message is None or ("\n" not in message and len(message) < 1000)
    return message


@pytest.mark.parametrize("length", [200 * 2**20, 2**32 - 1])
def test_a_damaged_length_in_a_bag_takes_no_memory(tmp_path, length):
    t.ros1_bag(tmp_path / "a.bag", w.AZURE[0])
    [stored] = (folder := w.bag(tmp_path / "b", w.AZURE[:2], "MCAP")).glob("*.mcap")
    for file, at, opened in ((tmp_path / "a.bag", 13, tmp_path / "a.bag"), (stored, 9, stored), (stored, 9, folder)):
        content = bytearray(file.read_bytes())
        content[at : at + 4] = length.to_bytes(4, "little")  # of the first record
        assert "cannot be read" in refusal(lambda _, opened=opened: read_frames(opened), file, content)


def read_frames(path, **options):
    frames = list(open_source(path, **options))
    for frame in frames:
        assert all(map(math.isfinite, [frame.time, *(frame.up or ()), *(frame.pose or ())]))
        for body in frame.bodies:
            assert type(body.id) is str or (type(body.id) is int and -(2**63) <= body.id < 2**64)
            assert not (abs(body.joints) > 1e5).any()
            assert body.confidence is None or ((body.confidence >= 0) & (body.confidence <= 1)).all()
    summarize(frames)


def read_examples(path):
    labels = read_labels(path)
    assert all(label.activity and label.start < label.end for label in labels)
    assert all(len(frames) > 1 for _, frames in labelled_frames(e for e in labels if e.file.parent == path.parent))


def read_corpus(path):
    documents = read_documents(path)
    assert all(len(cells) == len(documents.titles) for cells in documents.fields.values())
    text_items(documents.fields)


def read_articles(path):
    concepts = Concepts(read_concepts(path))
    assert np.isfinite(concepts.vectors(["grapes"]).data).all()
    assert "".join(concepts.names).encode()


def read_features(path):
    assert np.isfinite(state_of(Model(features=path)).featurizer.cuts).all()


def recording(path, messages, version="1", sensor="s"):
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE, enable_crcs=False)
        writer.start("posewords")
        channel = writer.register_channel("/posewords/s", "json", 0, {"sensor": sensor, "version": version})
        for message in messages:
            writer.add_message(channel, 0, json.dumps(message).encode(), 0)
        writer.finish()
    return path.read_bytes()


OTHERS = {
    "labels": (read_examples, LABELS),
    "documents": (read_corpus, DOCUMENTS),
    "concepts": (read_articles, CONCEPTS),
    "features": (read_features, FEATURES),
}


def test_the_files_that_are_spoiled_below_are_valid(folder):
    for name in [*TEXTS, *BINARY]:
        assert list(open_source(folder / name, **needed(name)))
    for read, text in OTHERS.values():
        assert refusal(read, folder / "spoiled", text.encode()) is None
    assert refusal(read_frames, folder / "spoiled", recording(folder / "spoiled", [MESSAGE])) is None


@pytest.mark.parametrize("name", TEXTS)
@examples(3)
@given(st.data(), OPTIONS)
def test_a_spoiled_text_recording(folder, name, data, options):
    options = needed(name) | options
    refusal(read_frames, folder / "spoiled", data.draw(spoiled((folder / name).read_text())), **options)


@pytest.mark.parametrize("name", BINARY)
@examples(3)
@given(st.data())
def test_a_damaged_binary_recording(folder, name, data):
    refusal(read_frames, folder / f"spoiled-{name}", data.draw(damaged((folder / name).read_bytes())), **needed(name))


@examples(30)
@given(st.data(), changed(MESSAGE, JSON), st.just("1") | st.text(max_size=3), st.text(max_size=3))
def test_a_recording_with_wrong_fields_or_without_checksums(folder, data, message, version, sensor):
    content = recording(folder / "spoiled", [MESSAGE, message], version, sensor)
    refusal(read_frames, folder / "spoiled", data.draw(st.just(content) | damaged(content)))


@examples(15)
@given(st.data(), st.sampled_from(["azure.json", *TRACKERS]), OPTIONS)
def test_json_with_wrong_fields(folder, data, name, options):
    content = data.draw(changed(json.loads((folder / name).read_text()), JSON))
    refusal(read_frames, folder / "spoiled", json.dumps(content).encode(), **needed(name) | options)


@examples(4)
@given(st.data())
def test_a_folder_with_a_spoiled_frame(folder, data):
    frame = t.openpose(t.pixels(t.BODY18[:1]))
    (folder / "frames").mkdir(exist_ok=True)
    t.dumped(folder / "frames" / "0.json", frame)
    content = data.draw(changed(frame, JSON).map(json.dumps).map(str.encode) | spoiled(json.dumps(frame)))
    refusal(lambda path: read_frames(path.parent, fps=30), folder / "frames" / "1.json", content)


@pytest.mark.parametrize("kind", OTHERS)
@examples(15)
@given(st.data())
def test_a_spoiled_table_corpus_or_declaration(folder, kind, data):
    read, text = OTHERS[kind]
    refusal(read, folder / "spoiled", data.draw(spoiled(text)))


@examples(15)
@given(st.binary() | st.text('0123456789.,;- \t\n"').map(str.encode))
def test_noise(folder, content):
    refusal(read_frames, folder / "spoiled", content)
    for read, _ in OTHERS.values():
        refusal(read, folder / "spoiled", content)


# What fuzzing has found, and its kin.

ZSTD_OF_A_GIGABYTE = b"\x28\xb5\x2f\xfd\xa0" + (2**30).to_bytes(4, "little") + b"\x01\0\0"


@pytest.mark.parametrize(
    ("read", "text", "problem"),
    [
        (read_features, "a." * 40_000 + "a = 1", "250 dots on a line"),
        (read_features, "a = " + "9" * 5000, "expected TOML"),
        (read_features, FEATURES.replace("0.45", "0x" + "f" * 5000), "expected TOML"),
        (read_examples, LABELS.replace("plain.csv", "x" * 5000), "no such file"),
        (read_examples, LABELS.replace("plain.csv", '"a\nb"'), "no such file"),
        (read_examples, "file,activity,start\nplain.csv,wave,inf", "an end after the start"),
        (read_examples, "file,activity,end\nplain.csv,wave,-inf", "an end after the start"),
        (read_corpus, "title,title," + "abc," * 1000, "expected one column 'title'"),
        (read_frames, "1," * 6000, "at most 5,000 columns"),
        (read_frames, "1e308 1e308 1e308\n" * 15, "within 100000 m"),
    ],
    ids=range(10),
)
def test_text_that_once_got_past_a_reader(folder, read, text, problem):
    assert problem in refusal(read, folder / "spoiled", text.encode())


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_declared_features_may_have_any_line_ends(folder, end):
    assert refusal(read_features, folder / "spoiled", FEATURES.replace("\n", end).encode()) is None


def test_half_a_surrogate_pair_in_a_title_can_be_printed(folder):
    assert refusal(read_articles, folder / "spoiled", CONCEPTS.replace("Wine", "\\ud800").encode()) is None


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"up": [0, math.nan, 0]}, "finite time, up and pose"),
        ({"pose": MESSAGE["pose"] | {"x": math.inf}}, "finite time, up and pose"),
        ({"bodies": [MESSAGE["bodies"][0] | {"id": 2**64}]}, "64-bit integer"),
        ({"bodies": [MESSAGE["bodies"][0] | {"id": True}]}, "64-bit integer"),
    ],
)
def test_a_recorded_frame_is_checked_as_a_live_one_is(folder, fields, problem):
    assert problem in refusal(read_frames, folder / "spoiled", recording(folder / "spoiled", [MESSAGE | fields]))


def test_a_damaged_length_in_a_recording_sets_no_memory_aside(folder):
    sound = (folder / "own.mcap").read_bytes()
    assert "damaged" in refusal(read_frames, folder / "spoiled", sound.replace(b"\4\0\0\0zstd", b"\4\0\0\x7fzstd", 1))
    at = sound.index(ZSTD_OF_A_GIGABYTE[:4])
    claiming = sound[:at] + ZSTD_OF_A_GIGABYTE + sound[at + len(ZSTD_OF_A_GIGABYTE) :]
    assert "a chunk of at most" in refusal(read_frames, folder / "spoiled", claiming)
