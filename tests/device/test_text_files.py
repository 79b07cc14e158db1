import csv
import io
import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from posewords.device import JOINTS, Body, Frame, open_source, read_labels, save, synthesize
from posewords.device.files import open_text, read_toml
from posewords.device.formats.documents import read_concepts, read_documents

STANDING = synthesize([("stand", 1)])[0].bodies[0].joints
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_reads_alike(encoding, tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
        return tmp_path / name

    save([Frame("s", 0.5, [Body("Zoë", STANDING)])], tmp_path / "clean.csv")
    [frame] = open_source(written("clip.txt", (tmp_path / "clean.csv").read_text("utf-8").replace(",", "\t")))
    assert (frame.time, frame.bodies[0].id) == (0.5, "Zoë")
    np.testing.assert_allclose(frame.bodies[0].joints, STANDING, atol=1e-4)
    assert read_labels(written("labels.txt", "file\tactivity\nclip.txt\tgrüßen\n"))[0].activity == "grüßen"
    assert read_documents(written("papers.txt", "title\ttext\nCafé\tcoffee\n")).titles == ["Café"]
    assert read_concepts(written("a.jsonl", '{"title": "Café", "text": "coffee"}\n')) == {"Café": "coffee"}
    nobody = {"frames": [{"timestamp_usec": 2_000_000, "num_bodies": 0}]}
    assert [frame.time for frame in open_source(written("azure.json", json.dumps(nobody)))] == [2.0]
    assert read_toml(written("robot.toml", 'sensor = "señalar"\n')) == {"sensor": "señalar"}


@given(st.data(), st.sampled_from(ENCODINGS), st.sampled_from([0, 16_367, 16_368, 16_369, 100_000]))
def test_text_reads_back_wherever_its_first_accent_falls(tmp_path_factory, data, encoding, padding):
    words = ["señalar", "Größe", "être", "€5", "s\u2019asseoir"] + ["挥手", "👋", "махать"] * (encoding != "cp1252")
    text = "file,activity\n" + "a" * padding + ",".join(data.draw(st.lists(st.sampled_from(words), max_size=4)))
    path = tmp_path_factory.mktemp("text") / "a.csv"
    path.write_bytes(text.encode(encoding))
    with open_text(path) as file:
        assert file.read() == text


@given(st.text("=+-@'\",;\t\n #a1.\uff1d", min_size=1, max_size=8) | st.integers(-(2**63), 2**63 - 1))
@example("007")
@example("12")
@example("ann ")
@example('a;=HYPERLINK("x")')
@example('a,"=1')
def test_an_id_stays_text_in_a_spreadsheet_and_reads_back_the_same(tmp_path_factory, id):
    path = tmp_path_factory.mktemp("ids") / "clip.csv"
    save([Frame("s", 0.0, [Body(id, np.abs(STANDING))])], path)
    assert [body.id for frame in open_source(path) for body in frame.bodies] == [id]
    if isinstance(id, str):
        for separator in ",;\t":
            cells = [
                cell for row in csv.reader(io.StringIO(path.read_text("utf-8")), delimiter=separator) for cell in row
            ]
            assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@\uff1d"))]


def table_with(path, times, between=""):
    header = ["time", *(f"{joint}_{part}" for joint in JOINTS for part in ("x", "y", "z", "state"))]
    cells = ",".join(f"{x},{y},{z}, Tracked " for x, y, z in STANDING.tolist())
    path.write_text(",".join(header) + "\n" + between + "".join(f"{time},{cells}\n" for time in times))
    return path


@pytest.mark.parametrize("units", ["s" + ",m,m,m," * 15, "(s)" + ",(m),(m),(m),-" * 15])
def test_a_row_of_units_under_the_header_is_skipped(units, tmp_path):
    frames = list(open_source(table_with(tmp_path / "a.csv", [0.5, 0.6], units + "\n")))
    assert [(frame.time, frame.bodies[0].confidence.min()) for frame in frames] == [(0.5, 1), (0.6, 1)]


@pytest.mark.parametrize("date", ["05/03/2024", "3/5/2024", "05.03.2024", "2024/03/05", "5 Mar 2024"])
def test_after_a_date_that_is_not_iso_the_time_of_day_counts(date, tmp_path, caplog):
    path = table_with(tmp_path / "a.csv", [f"{date} 01:00:00.25", f"{date} 01:00:00.50"])
    assert [frame.time for frame in open_source(path)] == [3600.25, 3600.5]
    assert "time counts from midnight" in caplog.text


def test_a_closing_period_or_wide_letters_make_no_new_name(tmp_path):
    names = ["wave", "Wave.", "\uff57\uff41\uff56\uff45"]
    rows = "".join(f"a.csv,{name},{start}\n" for start, name in enumerate(names))
    (tmp_path / "a.csv").write_text("file,label,start\n" + rows, "utf-8")
    assert [label.activity for label in read_labels(tmp_path / "a.csv")] == ["wave"] * 3
    assert read_documents(tmp_path / "a.csv", ["file"]).groups == {"wave": [0, 1, 2]}
