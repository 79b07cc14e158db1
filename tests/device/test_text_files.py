import csv
import io
import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from posewords.device import Body, Frame, open_source, read_labels, save, synthesize
from posewords.device.documents import read_concepts, read_documents

JOINTS = synthesize([("stand", 1)])[0].bodies[0].joints
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_unicode_encoding_reads_alike(encoding, tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
        return tmp_path / name

    save([Frame("s", 0.5, [Body("Zoë", JOINTS)])], tmp_path / "clean.csv")
    [frame] = open_source(written("clip.txt", (tmp_path / "clean.csv").read_text("utf-8").replace(",", "\t")))
    assert (frame.time, frame.bodies[0].id) == (0.5, "Zoë")
    np.testing.assert_allclose(frame.bodies[0].joints, JOINTS, atol=1e-4)
    assert read_labels(written("labels.txt", "file\tactivity\nclip.txt\tgrüßen\n"))[0].activity == "grüßen"
    assert read_documents(written("papers.txt", "title\ttext\nCafé\tcoffee\n")).titles == ["Café"]
    assert read_concepts(written("a.jsonl", '{"title": "Café", "text": "coffee"}\n')) == {"Café": "coffee"}
    nobody = {"frames": [{"timestamp_usec": 2_000_000, "num_bodies": 0}]}
    assert [frame.time for frame in open_source(written("azure.json", json.dumps(nobody)))] == [2.0]


@given(st.text("=+-@'\",;\t\n #a1.\uff1d", min_size=1, max_size=8) | st.integers(-(2**63), 2**63 - 1))
@example("007")
@example("12")
@example("ann ")
@example('a;=HYPERLINK("x")')
@example('a,"=1')
def test_an_id_stays_text_in_a_spreadsheet_and_reads_back_the_same(tmp_path_factory, id):
    path = tmp_path_factory.mktemp("ids") / "clip.csv"
    save([Frame("s", 0.0, [Body(id, np.abs(JOINTS))])], path)
    assert [body.id for frame in open_source(path) for body in frame.bodies] == [id]
    if isinstance(id, str):
        for separator in ",;\t":
            cells = [
                cell for row in csv.reader(io.StringIO(path.read_text("utf-8")), delimiter=separator) for cell in row
            ]
            assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@\uff1d"))]
