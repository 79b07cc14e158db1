import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import InputError
from posewords.device.formats import documents
from posewords.device.formats.documents import Documents, read_concepts, read_documents

CLEAN = 'title,abstract,group\nRed wine,"Grapes, oak\nand time",Drinks\nChess,Openings,\nTea,Leaves,Drinks\n'
READ = Documents(
    ["Red wine", "Chess", "Tea"],
    {"title": ["Red wine", "Chess", "Tea"], "abstract": ["Grapes, oak\nand time", "Openings", "Leaves"]},
    {"Drinks": [0, 2]},
)


def saved(folder, text, name="documents.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("; ", ", "),
        "Title and abstract of each paper\n\n" + CLEAN + ",,\n",
        CLEAN.replace("title,abstract,group", "Title, ABSTRACT, Groups"),
        CLEAN.replace("Openings,", "Openings"),
        CLEAN.replace("Leaves,Drinks", "Leaves, drinks "),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, tmp_path):
    assert read_documents(saved(tmp_path, text)) == READ


def test_only_the_usual_or_the_named_columns_are_read(tmp_path):
    path = saved(tmp_path, 'text,topics,My Notes,track\na,secret,b,"x\ny"\n')
    assert read_documents(path) == Documents(["a"], {"text": ["a"]}, {})
    assert read_documents(path, ["my notes"], "Track") == Documents(["b"], {"mynotes": ["b"]}, {"x": [0], "y": [0]})


def test_a_single_column_keeps_its_commas(tmp_path):
    assert read_documents(saved(tmp_path, "text\nred, white\n")).fields == {"text": ["red, white"]}


@given(st.lists(st.text(' ,;"\nab=é', max_size=12).map(lambda text: f"x{text}x"), min_size=1, max_size=5))
def test_any_text_survives_a_table(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "documents.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    assert read_documents(path).fields["text"] == texts


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a,b\n1,2\n", "--field names others"),
        ("title,group\n", "at least one row"),
        ("title,Title\na,b\n", "one column 'title', got 2"),
        ("title,group\nred, white,Drinks\n", "line 2: expected 2 cells, got 3"),
        ('title,group\n"Red,Drinks\nTea,Drinks\n', "line 2: expected 2 cells"),
        (b"title\nCaf\x81e\n", "save it as UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        read_documents(saved(tmp_path, text))


def test_concepts_read_the_same_from_json_lines_and_from_a_folder(tmp_path):
    articles = {"Red wine": "Grapes.", "Tea": "Leaves."}
    lines = "\ufeff" + "\r\n\r\n".join(json.dumps({"Title": title, "text": text}) for title, text in articles.items())
    assert read_concepts(saved(tmp_path, lines, "all.json")) == articles
    (tmp_path / "hot").mkdir()
    for name, text in {"Red_wine.txt": "Grapes.", "hot/Tea.MD": "Leaves.", "._Tea.txt": b"\0\xff"}.items():
        saved(tmp_path, text, name)
    assert read_concepts(tmp_path) == articles


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "got none"),
        ('{"title": "a", "text": "b"}\n{"title"', "line 2: expected one whole JSON object"),
        ("[" * 100_000, "one whole JSON object"),
        ('{"name": "a", "text": "b"}', "keys title and text"),
        (b'{"title": "caf\x81"}', "save it as UTF-8"),
        (" " * 2_000_001, "at most 2,000,000 characters"),
    ],
    ids=range(6),
)
def test_bad_concepts_are_refused_with_their_cause(text, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        read_concepts(saved(tmp_path, text, "articles.jsonl"))


def test_too_many_documents_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_TEXTS", 2)
    with pytest.raises(InputError, match="line 5: expected at most 2 texts"):
        read_documents(saved(tmp_path, CLEAN))
