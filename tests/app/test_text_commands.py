import csv
import json

import pytest
from corpus import ARTICLES, documents


@pytest.fixture
def table(tmp_path):
    """Only the first document on each subject has a group. Titles hold a terminal's escape."""
    rows = [(f"\x1b[2J{n}", text, subject if n < 3 else "") for n, (subject, text) in enumerate(documents())]
    with (tmp_path / "documents.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("title", "text", "group"), *rows])
    return tmp_path / "documents.csv"


def test_topics_are_explained_by_a_folder_of_articles(run, table, tmp_path):
    for title, text in ARTICLES.items():
        (tmp_path / f"{title}.txt").write_text(text)
    command = ("text", "topics", table, "--concepts", tmp_path, "--topics", 3, "--method", "tree")
    rows = [json.loads(line) for line in run(*command, "--json").stdout.splitlines()]
    assert {row["text"]: row["recall"] for row in rows} == dict.fromkeys(ARTICLES, 1)
    printed = run(*command).stdout
    assert "concepts Chess > 0." in printed
    assert r"typical  \x1b[2J" in printed


def test_the_rest_are_suggested_for_their_groups(run, table):
    rows = map(json.loads, run("text", "suggest", table, "--by", "document", "--json").stdout.splitlines())
    subjects = [subject for subject, _ in documents()]
    assert [(row["document"], row["groups"][0]) for row in rows] == list(enumerate(subjects, 1))[3:]
    lines = run("text", "suggest", table, "--count", 2).stdout.splitlines()
    assert lines[::3] == [f"{name} (1 example)" for name in ARTICLES]
    assert {subjects[int(line.split()[0]) - 1] for line in lines[4:6]} == {"Chess"}


def test_a_table_without_groups_gets_one_line(run, table):
    table.write_text("title\nTea\n")
    assert "--groups names another column" in run("text", "suggest", table, status=2).stderr
