"""These run in this process, since each command would spend a second in loading the kernels."""

import json
import shlex
import signal
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from acting import stored
from click.testing import CliRunner

from posewords.app.cli import posewords
from posewords.app.options import target
from posewords.app.options.moments import moment
from posewords.app.output.formatting import reviewed, tell
from posewords.device import InputError, open_source, save, synthesize, together
from posewords.models import ClusterChange, Model
from posewords.models.model import state_of
from posewords.models.state import ModelState
from posewords.stream import Client, ServiceError


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def do(line):
    return CliRunner().invoke(posewords, shlex.split(line), catch_exceptions=False).stdout


def ask(line):
    return [json.loads(row) for row in do(f"{line} --json").splitlines()]


def table(*rows):
    """A table of (activity, act, person), and a recording for each row."""
    for seed, (_, act, _) in enumerate(rows):
        save(synthesize([(act, 3)], seed=seed, fps=15), f"{act}{seed}.csv")
    lines = [f"{act}{seed}.csv,{name},{person}" for seed, (name, act, person) in enumerate(rows)]
    Path("labels.csv").write_text("\n".join(["file,activity,person", *lines]), encoding="utf-8")


def test_teaching_adds_and_classify_answers_in_order_without_writing():
    table(("Waving", "wave", ""), ("sitting", "sit", ""))
    assert "Taught Waving (activity 1) from 1 clip" in do("teach labels.csv --model m")
    table(("clapping", "clap", ""), ("WAVING", "wave", ""))
    assert [(row["name"], row["examples"]) for row in ask("teach labels.csv --model m")] == [
        ("clapping", 1), ("Waving", 2),
    ]  # fmt: skip
    passer_by, sitter = synthesize([("wave", 1)]), synthesize([("sit", 3)], body=2, at=(1, 3))
    save(together(passer_by, sitter), "both.csv")
    before = Path("m").read_bytes()
    answers = ask("classify wave1.csv both.csv clap0.csv --model m")
    assert [(row["file"], row["name"]) for row in answers] == [
        ("wave1.csv", "Waving"), ("both.csv", "sitting"), ("clap0.csv", "clapping"),
    ]  # fmt: skip
    assert do("classify clap0.csv --model m").startswith("clap0.csv: clapping (activity 3), novelty")
    assert Path("m").read_bytes() == before


def test_one_bad_row_teaches_nothing_and_makes_no_model():
    table(("waving", "wave", ""), ("x" * 101, "sit", ""))
    with pytest.raises(InputError, match="line 3: a name takes"):
        do("teach labels.csv --model m")
    assert not Path("m").exists()


@pytest.mark.parametrize("line", ["name 1 a", "place 1 a", "undo", "accept", "episodes", "classify a.csv"])
def test_a_mistyped_model_is_not_made(line, tmp_path):
    with pytest.raises(InputError, match="typo"):
        do(f"{line} --model typo")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("live", [False, True], ids=["file", "service"])
def test_sorting_is_alike_on_a_file_and_a_service(live, serve, monkeypatch):
    monkeypatch.setattr(ModelState, "_learn_before_closing", lambda _: None)  # nothing here is recognised by name
    save(synthesize([("wave", 5), ("sit", 5), ("clap", 5)] * 3), "day.csv")
    do("recognize day.csv --model m --save")
    on = f"--port {serve('--model', 'm')[1]}" if live else "--model m"
    do("suggest --help")  # so that its options are made with the real size of a page
    monkeypatch.setattr(target, "PAGE", 4)
    stored = ask(f"episodes {on}")
    assert [card["id"] for card in stored] == list(range(9, 0, -1))
    assert len(ask(f"episodes --count 5 --since 1h {on}")) == 5
    assert do(f"episodes --until yesterday {on}") == "No episode matches.\n"
    assert {card["id"] for card in ask(f"episodes sitting {on}")} == {2, 5, 8}
    assert {card["id"] for card in ask(f"episodes --like 3 --count 3 {on}")} == {3, 6, 9}

    def ids(filters):
        return {card["id"] for card in ask(f"episodes {filters} {on}")}

    sitting = stored[1]["cluster"]
    named = {"cluster": sitting, "name": "at rest", "episodes": [], "step": 1}
    assert ask(f"name {sitting} at rest {on}") == [named | {"message": f"Named Activity {sitting} “at rest”."}]
    assert do(f"name {sitting} at rest {on}") == "Nothing changed: it is already called “at rest”.\n"
    assert [card["id"] for card in ask(f"clusters AT rest --order often {on}")] == [sitting]
    assert do(f"explain 'AT REST' {on}").startswith(f"at rest (activity {sitting})")
    assert do(f"place 1 {{hello}} {on}").startswith("Placed episode 1 in {hello} (activity")
    assert {card["id"] for card in ask(f"suggest {{hello}} --count 2 {on}")[0]["episodes"]} == {4, 7}
    assert "{hello} (activity" in do(f"suggest {on}")
    do(f"reject 7 --group {{hello}} {on}")
    do(f"reject 3 6 9 {on}")
    assert ids("--state aside") == {3, 6, 9}
    assert ask(f"accept {{hello}} --confidence 0 {on}")[0]["episodes"] == [4]
    do(f"unplace 9 {on}")
    assert ids("--state unsorted") == {7, 9}
    do(f"split 'at rest' 8 --name napping {on}")
    assert ids("--cluster napping") == {8}
    do(f"combine napping {sitting} {on}")
    do(f"forget {sitting} {on}")
    assert ids("--state placed") == {1, 4}
    assert do(f"undo {on}") == "Undid forgetting “at rest”.\n"
    last = ask(f"steps {on}")[-1]
    assert do(f"steps {on}").endswith("forgetting “at rest” (undone)\n")
    assert do(f"redo {on}") == "Redid forgetting “at rest”.\n"
    assert ask(f"undo {last['id']} {on}") == [{"undone": last["description"], "step": last["id"]}]
    assert ids("--cluster 'at rest'") == {2, 5, 8}
    do(f"name 'at rest' --remove {on}")
    assert {cluster["name"] for cluster in ask("clusters --model m")} == {None, "{hello}"}
    do(f"export 2 two.csv {on}")
    assert next(iter(open_source("two.csv"))).time == pytest.approx(stored[-2]["start"], abs=1e-3)


def test_a_demonstration_is_of_the_body_that_is_named(serve, recording):
    _, port = serve("--source", recording, "--loop", "--speed", 3, "--model", "m")
    with Client(port, topics=["activity"]) as client:
        next(event for event in client if event.body == 2)
    with pytest.raises(ServiceError, match="body"):
        do(f"demonstrate resting --port {port}")
    [reply] = ask(f"demonstrate resting --seconds 1 --body 2 --port {port}")
    with Model("m") as model:
        assert (stored(model)[reply["episodes"][0]].body, state_of(model).catalog.named("resting")) == (
            2,
            reply["cluster"],
        )


def test_evaluate_reports_draws_names_as_text_and_overwrites_nothing():
    table(*[(name, act, person) for person in "ab" for name, act in (("$x^$ <b>", "wave"), ("起立", "sit"))])
    Path("labels-confusion.png").write_text("mine")
    report = do("evaluate labels.csv")
    assert "100.0%  of 4 whole clips" in report
    assert "Novelty cannot be measured" in report
    assert Path("labels-confusion-2.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="--overwrite"):
        do("evaluate labels.csv --picture labels-confusion.png")
    assert Path("labels-confusion.png").read_text() == "mine"
    [result] = ask("evaluate labels.csv --picture c.svg")
    assert (result["recognition"]["confusion"], result["picture"]) == ([[2, 0, 0], [0, 2, 0]], "c.svg")
    assert ElementTree.parse("c.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10m", "14 15:50"), ("1,5 Hours ago", "14 14:30"), ("2d", "12 16:00"), ("9:05", "14 09:05"),
        ("yesterday", "13 00:00"), ("Yesterday 2pm", "13 14:00"), ("12 am", "14 00:00"), ("now", "14 16:00"),
        ("2025-01-02", "02 00:00"), ("2025-01-02 9:00", "02 09:00"), ("2025-01-02T09:00:00", "02 09:00"),
    ],
)  # fmt: skip
def test_times_as_people_type_them(text, expected):
    assert f"{datetime.fromtimestamp(moment(text, datetime(2025, 1, 14, 16))):%d %H:%M}" == expected


def test_until_a_day_includes_it():
    assert moment("2025-01-02", datetime.now(), end=True) == datetime(2025, 1, 3).timestamp()


@pytest.mark.parametrize("text", ["", "10", "01/02/2025", "3 months", "25:00", "13pm"])
def test_an_unclear_time_is_refused(text):
    done = CliRunner().invoke(posewords, ["episodes", "--since", text, "--model", "m"])
    assert (done.exit_code, "expected a time such as" in done.stderr) == (2, True)


def test_changes_to_clusters_are_told():
    changes = [("named", "waving"), ("named", None), ("restored", "waving")]
    assert [tell(ClusterChange(3, *change, None)).strip() for change in changes] == [
        "activity 3 is now called waving", "activity 3 no longer has a name", "waving (activity 3) is restored",
    ]  # fmt: skip


def test_erasing_must_be_told_what_and_says_what_it_did():
    table(("waving", "wave", ""), ("sitting", "sit", ""))
    do("teach labels.csv --model m")
    for unclear in ("", "--keep-taught", "1 --everything"):
        assert CliRunner().invoke(posewords, shlex.split(f"erase {unclear} --model m")).exit_code == 2
    assert "nothing was erased" in do("erase --until yesterday --yes --model m")
    assert "nothing was erased" in do("erase --everything --keep-taught --yes --model m")
    assert do("erase 1 --yes --model m").startswith("Erased 1 episode and 0 events, and forgot 1 cluster.\n")
    [reply] = ask("erase --since 1h --yes --model m")
    assert (reply["episodes"], reply["forgotten_names"], reply["events"]) == ([2], ["sitting"], 0)
    assert ask("clusters --model m") == []


def test_a_name_is_configured_corrected_and_tried():
    table(("aim", "point", ""), ("aim", "point", ""), ("rest", "sit", ""))
    assert "  sit2.csv: sitting" in do("teach labels.csv --model m")
    assert do("configure aim --hold 0.2 --other-hand no --model m") == (
        "aim (activity 1): kind auto, sensitivity 1, hold 0.2 s, cooldown 0 s, other hand no\n"
    )
    assert "[hold 0.2 s, other hand no]" in do("clusters --model m")
    assert ask("configure aim --other-hand auto --model m")[0]["settings"]["other_hand"] is None
    assert [(row["name"], row["labelled"], row["found"]) for row in ask("try labels.csv --model m")] == [
        ("aim", 2, 2), ("rest", 1, 1),
    ]  # fmt: skip
    assert "     1 in sit2.csv" in do("try sit2.csv point0.csv --model m")
    with pytest.raises(InputError, match="episode 3: it is not among the examples of aim"):
        do("examples aim --remove 3 --model m")
    assert "aim has 1 left" in do("examples aim --remove 1 --model m")
    assert [card["id"] for card in ask("examples aim --model m")] == [2]
    assert do("wrong 2 --model m") == "Episode 2 was not aim (activity 1).\n"
    assert do("nothing sit2.csv --model m") == "Set 2.9 s aside as nothing, in 1 episode.\n"


def test_all_that_a_review_says_is_printed():
    review = {"kept": [[1, 2.5], [3, 4]], "kind": "gesture", "warnings": ["It is short."], "conflicts": ["stop"]}
    assert list(reviewed("Body 1", {"description": "standing"} | review)) == [
        "Body 1: standing", "  Kept 1.0 to 2.5 s, 3.0 to 4.0 s, as a gesture.", "  Warning: It is short.",
    ]  # fmt: skip


def test_ctrl_c_cancels_a_demonstration(serve, start, tmp_path):
    save(synthesize([("wave", 90)], fps=10), recording := tmp_path / "long.csv")  # an episode is always open
    _, port = serve("--source", recording)
    with Client(port, topics=["episode"]) as client:
        while not client.open_episodes():
            client.receive(0.1)
        command = start("demonstrate", "waving", "--seconds", 15, "--body", "moving", "--countdown", 1, "--port", port)
        next(event for event in client if event.reason == "taught")  # watching begins with a cut
        command.send_signal(signal.SIGINT)
        assert command.communicate()[1].split("\n")[:3] == ["Get ready: 1", "Watching for 15 s.", "Cancelled."]
        assert (command.returncode, client.cancel()["cancelled"], client.steps()) == (130, False, [])
