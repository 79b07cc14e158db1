"""Settings from a file, as the commands receive them."""

from pathlib import Path

import click
import pytest

from posewords.app.cli import posewords
from posewords.app.commands.searching import episodes
from posewords.app.commands.serving import serve
from posewords.app.commands.watching import status
from posewords.device import InputError

ROOT = Path(__file__).parents[2]
SETTINGS = 'port = 6000\nmodel = "data/Zoë.posewords"\nkeep-days = 1.5\nfrozen = true\nkeys = "keys"\n'


@pytest.fixture
def settings(tmp_path):
    def settings(text, *flags, command=serve, **how):
        (tmp_path / "robot.toml").write_text(text, **{"encoding": "utf-8"} | how)
        arguments = [*flags, "--config", str(tmp_path / "robot.toml")]
        return command.make_context("test", arguments, click.Context(posewords)).params

    return settings


def test_a_file_gives_what_the_same_flags_would_with_paths_from_its_own_folder(settings, tmp_path):
    flags = ["--port", "6000", "--model", f"{tmp_path}/data/Zoë.posewords", "--keep-days", "1.5", "--frozen"]
    assert settings(SETTINGS) == serve.make_context("test", [*flags, "--keys", f"{tmp_path}/keys"]).params
    assert settings('source = "day.csv"')["source"] == str(tmp_path / "day.csv")
    assert settings('source = "Kinect"')["source"] == "Kinect"
    assert settings('model = "~/home.posewords"')["path"] == Path.home() / "home.posewords"


def test_flags_win(settings):
    got = settings(SETTINGS, "--port", "5577", "--no-frozen", "--model", "here.posewords")
    assert (got["port"], got["frozen"], got["path"], got["keep_days"]) == (5577, False, Path("here.posewords"), 1.5)


@pytest.mark.parametrize("command", [status, episodes])
def test_a_command_that_connects_takes_the_address_alone(settings, tmp_path, command):
    got = settings(SETTINGS, command=command)
    assert (got["port"], got["keys"], got.get("model")) == (6000, tmp_path / "keys", None)


@pytest.mark.parametrize(
    ("text", "how"),
    [
        (SETTINGS, {"encoding": "utf-8-sig", "newline": "\r\n"}),
        (SETTINGS, {"encoding": "utf-16"}),
        (SETTINGS.replace("keep-days", "Keep_Days").replace("6000", '"6000"').replace("true", '"yes"'), {}),
    ],
)
def test_a_file_may_be_saved_and_spelled_in_other_ways(settings, text, how):
    assert settings(text, **how) == settings(SETTINGS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold = 2", "treshold: expected an option .* Did you mean threshold?"),
        ('config = "other.toml"', "config: expected an option"),
        ("[serve]\nport = 6000", r"\[serve\]: expected every setting at the top"),
        ("keep-days = 1\nkeep_days = 2", "keep_days: it is given twice"),
        ("port = true", "port: 'True' is not a valid integer"),
        ("port = 6000.5", "port: '6000.5' is not a valid integer"),
        ("port = [6000]", "port: .* is not a valid integer"),
        ("port = 70000", "port: 70000 is not in the range"),
        ("tilt = nan", "tilt: .* is not a number"),
        ('insecure = "perhaps"', "insecure: 'perhaps' is not a valid boolean"),
        ("model = false", "model: expected text in quotes"),
        ('frozen = ""', "frozen: expected a value"),
        (r'model = "C:\new\test"', "model: .* single quotes"),
        ("port = 6000\ntilt = 1,5", "expected TOML.* line 2"),
        pytest.param("a = " + ("[" * 400 + "\n") * 400, "expected TOML", id="deep"),
        pytest.param("a." * 50_000, "250 dots on a line", id="wide"),
        pytest.param("\n" * 100_001, "at most 100,000 characters", id="long"),
    ],
)
def test_a_mistake_is_named(settings, text, cause):
    with pytest.raises(InputError, match=f"robot.toml.*{cause}"):
        settings(text)


def test_the_sample_is_valid_also_with_its_comments_taken_in(settings):
    sample = (ROOT / "docs" / "posewords.toml").read_text(encoding="utf-8")
    assert settings(sample)["host"] == "127.0.0.1"
    whole = settings("\n".join(line.removeprefix("# ") for line in sample.splitlines() if " = " in line))
    assert (whole["host"], whole["keys"].name, whole["source"]) == ("0.0.0.0", "keys", "kinect")
