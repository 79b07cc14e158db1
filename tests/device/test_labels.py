import math
import re

import pytest

from posewords.device import InputError, labels, synthesize, together
from posewords.device.formats.plain_csv import write_csv
from posewords.device.labels import labelled_frames, read_labels

HEADER = "file,activity,start,end,body\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One person from 100 s to 104 s on the sensor's clock, and two of whom the second leaves after a second."""
    folder = tmp_path_factory.mktemp("labels")
    (folder / "day 1").mkdir()
    frames = synthesize([("wave", 4)], fps=10)
    for frame in frames:
        frame.time += 100
    write_csv(frames, folder / "day 1" / "one.csv")
    write_csv(together(synthesize([("sit", 2)]), synthesize([("clap", 1)], body=2, at=(1, 3))), folder / "two.csv")
    return folder


def cut(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    return list(labelled_frames(read_labels(folder / "labels.csv")))


@pytest.mark.parametrize(
    "text",
    [
        "file,activity,start,end\nday 1/one.csv,Wave,100.5,102\nday 1/one.csv,Wave,103,\n",
        "\ufeffFile;Activity;Start;End\r\nday 1\\one.csv;Wave;100,5;102\r\n;;;\r\n.\\day 1\\one.csv; WAVE ;103;\r\n",
        "Each file and activity\n\nlabel\tNotes\tFile name\tStart (s)\tEnd (s)\n"
        "Wave\tok\tday 1/one.csv\t100.5\t102\nwave\t\tday 1/one.csv\t103\tNA",
        "file,activity,start,end\nday 1/one.csv,Wave,100.5,102\nday 1\\one.csv,wave,100.50,102\nday 1/one.csv,Wave,103",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(folder, text):
    found = cut(folder, text)
    assert [(row.activity, row.start, row.end) for row, _ in found] == [("Wave", 100.5, 102), ("Wave", 103, math.inf)]
    assert [(frames[0].time, frames[-1].time) for _, frames in found] == [(100.5, 102), (103, 103.9)]


def test_a_body_is_chosen_by_its_column_or_by_being_alone(folder):
    found = cut(folder, HEADER + "two.csv,clap,,,2.0\ntwo.csv,sit,1.2,,\n")
    assert [{body.id for frame in frames for body in frame.bodies} for _, frames in found] == [{2}, {1}]


def test_a_file_is_read_once(folder, monkeypatch):
    opened, open_source = [], labels.open_source
    monkeypatch.setattr(labels, "open_source", lambda path: opened.append(path.name) or open_source(path))
    assert len(cut(folder, HEADER + "two.csv,a,,,1\nday 1/one.csv,b\ntwo.csv,c,,,2\n")) == 3
    assert opened == ["two.csv", "one.csv"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("day 1/one.csv,wave,1,3", "no frames in this range; one.csv runs from 100.00 s to 103.90 s"),
        ("day 1/one.csv,wave,101,101.05", "at least two frames"),
        ("day 1/one.csv,wave,102,101", "an end after the start"),
        ("day 1/one.csv,wave,soon", "start: expected a number"),
        ("day 1/one.csv,wave,100,5,102,5", "expected 5 cells"),
        ("day 1/one.csv,", "activity: expected a name"),
        ("three.csv,wave", "no such file"),
        ("labels.csv,wave", "unknown format"),
        ("two.csv,wave", "2 people are in view"),
        ("two.csv,wave,,,3", "no such body"),
        ("two.csv,stand,,,1", "labelled otherwise on line 2"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(folder, row, cause):
    with pytest.raises(InputError, match=f"labels.csv, line 3: .*{re.escape(cause)}"):
        cut(folder, f"{HEADER}two.csv,sit,,,1\n{row}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("two.csv,sit\n", "a header"),
        (HEADER, "at least one row"),
        ("file,activity,start_frame,end_frame\ntwo.csv,sit,1,9\n", "a column start, in seconds"),
        ("file,activity,Activity\ntwo.csv,sit,stand\n", "one column for the activity"),
    ],
)
def test_a_bad_header_is_refused(folder, text, cause):
    with pytest.raises(InputError, match=cause):
        cut(folder, text)
