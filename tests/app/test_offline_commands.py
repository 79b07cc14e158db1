import json
import re
import sys
from pathlib import Path

import pytest

from posewords.app.cli import COMMANDS
from posewords.app.output.terminal import plain, say_json
from posewords.device import save, synthesize


def rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def model(run, recording, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "home.db"
    run("recognize", recording, "--model", path, "--save")
    return path


def test_the_demo_tells_what_it_found_and_writes_nothing(run, tmp_path):
    story = run("demo", cwd=tmp_path).stdout
    assert "NEW activity" in story
    assert "UNUSUAL fall" in story
    assert "body 3  starts waving" in story
    assert int(re.search(r"it found (\d+) activities", story)[1]) >= 4
    assert list(tmp_path.iterdir()) == []


def test_recognize_writes_only_with_save(run, recording, model):
    before = model.read_bytes()
    story = run("recognize", recording, "--model", model).stdout
    assert "starts activity" in story
    assert model.read_bytes() == before


def test_a_saved_model_is_listed_explained_and_used(run, recording, model):
    clusters = rows(run("clusters", "--model", model, "--json"))
    first, last = clusters[0], clusters[-1]
    explanation = run("explain", last["id"], "--model", model).stdout
    assert explanation.startswith(f"activity {last['id']}: {last['description']}\n")
    assert next(iter(last["features"])) in explanation
    assert f"activity {first['id']}:" not in explanation
    answers = rows(run("recognize", recording, "--model", model, "--frozen", "--json"))
    assert {answer["cluster"] for answer in answers} - {None} == {cluster["id"] for cluster in clusters}


def test_featurize_prints_words_and_named_relevances(run, recording):
    postures = rows(run("featurize", recording, "--json"))
    assert len(postures) == 2 * 15 * 30
    first = postures[0]
    assert all(0 <= value <= 1 for value in first["relevances"].values())
    text = " ".join(run("featurize", recording, "--every", 100).stdout.split())
    assert all(word in text for word in first["words"].values())
    assert max(first["relevances"], key=first["relevances"].get) in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("recognize absent.csv --model new.db --save", "absent.csv: no such file"),
        ("recognize {recording} --save", "--save needs --model"),
        ("recognize {recording} --threshold nan", "'nan' is not a number"),
        ("recognize {recording} --model absent.db", "absent.db"),
        ("featurize {recording} --granularity 0", "granularity"),
        ("serve --port 0 --frozen --model absent.db", "absent.db"),
        ("explain juggling --model {model}", "'juggling'"),
        ("clusters --model {recording}", "kitchen.csv"),
        ("recognise", "No such command"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, recording, model, tmp_path, arguments, cause):
    done = run(*(word.format(recording=recording, model=model) for word in arguments.split()), status=2, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe as an invalid argument")
def test_a_closed_pipe_is_quiet(start, recording, model):
    process = start("featurize", recording, "--json")
    assert json.loads(process.stdout.readline())["time"] == 0
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 1)


def test_users_text_cannot_drive_the_terminal(run, tmp_path):
    save(synthesize([("stand", 1)], body="ann\x1b[2J\x9b"), tmp_path / "ann.csv")
    story = run("recognize", tmp_path / "ann.csv").stdout
    assert r"body ann\x1b[2J\x9b" in story
    assert plain("Zoë 起立\r\n\u202e\x07") == r"Zoë 起立\r\n\u202e\x07"


def test_json_has_null_for_an_unseen_joint(capsys):
    say_json({"joints": [[1.0, float("nan")]]})
    assert capsys.readouterr().out == '{"joints": [[1.0, null]]}\n'


def test_json_is_ascii_whatever_a_name_holds(capsys):
    say_json({"name": "Zoë 👋\x9b\u202e", "file": "caf\udce9.csv", "novelty": float("inf")})
    out = capsys.readouterr().out
    assert out.isascii()
    assert json.loads(out) == {"name": "Zoë 👋\x9b\u202e", "file": "caf?.csv", "novelty": None}


def test_the_help_and_the_manual_list_every_command(run):
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8").split("\n## ")[0]
    assert re.findall(r"^  ([a-z]+) ", run().stdout.split("Options:")[1], re.MULTILINE) == list(COMMANDS)
    assert re.findall(r"^\| `([a-z]+)", manual, re.MULTILINE) == list(COMMANDS)
