"""Keys, status, metrics, logs and export, through the command line. Nothing here listens beyond loopback."""

import asyncio
import csv
import io
import json
import re
import sys
from dataclasses import replace
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, build_opener

import aiohttp
import click
import pytest
from click.testing import CliRunner

from posewords.app import cli
from posewords.app.sidecar import check_reach
from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer
from posewords.stream import Client, Sender, Service, ServiceError, connection


def posewords(*arguments):
    """Runs a command in this process, which is quicker, and lets its errors through."""
    result = CliRunner().invoke(cli.posewords, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def every_command(group=cli.posewords):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from every_command(command) if isinstance(command, click.Group) else [command]


def test_every_option_has_help_and_every_command_that_connects_takes_keys():
    connecting = 0
    for command in every_command():
        options = {each.opts[0]: each for each in command.params if isinstance(each, click.Option)}
        assert [name for name, option in options.items() if not option.help] == [], command.name
        if "--port" in options and command.name != "backup":  # there, it only chooses a file
            connecting += 1
            assert {"--host", "--keys", "--config"} <= set(options), command.name
    assert connecting > 15


@pytest.mark.parametrize(
    "arguments",
    [
        "serve --host 0.0.0.0 --model new.posewords --record new.mcap",
        "serve --keys robot --console --console-host 0.0.0.0",
        "serve --keys robot --metrics-port 0 --metrics-host 0.0.0.0",
        "console --console-host 0.0.0.0",
    ],
)
def test_nothing_listens_beyond_loopback_unasked(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for binding in ("posewords.stream.connection._bind", "posewords.app.console.server.Console"):
        monkeypatch.setattr(binding, lambda *_, **__: pytest.fail("it would have listened"))
    posewords("keys", "new", "--keys", "robot")
    with pytest.raises(InputError, match=r"beyond loopback.*--insecure"):
        posewords(*arguments.split())
    assert [path.name for path in tmp_path.iterdir()] == ["robot"]


def test_insecure_is_what_lets_it(monkeypatch):
    def bind(_context, address, _port, secret):
        raise InputError(f"would bind {address} with secret {secret}")

    monkeypatch.setattr(connection, "_bind_run", bind)
    monkeypatch.setattr("posewords.app.commands.serving.log_as_service", lambda: None)
    check_reach("metrics", "0.0.0.0", insecure=True)
    with pytest.raises(InputError, match=r"would bind 0\.0\.0\.0 with secret None"):
        posewords("serve", "--host", "0.0.0.0", "--insecure")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGTERM to a child")
def test_a_service_with_keys_from_its_settings_to_sigterm(serve, recording, tmp_path):
    settings, tablet = tmp_path / "robot.toml", tmp_path / "tablet"
    settings.write_text('keys = "keys"\nmodel = "home.posewords"\nconsole = true\nmetrics-port = 0\nkeep-days = 2\n')
    posewords("keys", "new", "--config", settings)
    posewords("keys", "add", "tablet", tablet, "--config", settings)
    assert json.loads(posewords("keys", "list", "--config", settings, "--json"))["name"] == "tablet"
    process, port = serve("--config", settings)
    metrics, console = (next(line for line in process.stderr if " at http" in line).split()[-1] for _ in range(2))

    posewords("send", recording, "--speed", "inf", "--port", port, "--keys", tablet)
    assert json.loads(posewords("status", "--port", port, "--config", settings, "--json"))["frames"] == 450
    assert "standing" in posewords("clusters", "--port", port, "--keys", tablet)
    with pytest.raises(ServiceError, match="needs keys"):
        posewords("clusters", "--port", port)

    browser = build_opener(HTTPCookieProcessor(CookieJar()))
    with browser.open(metrics) as page:
        shown = page.read().decode()
    assert re.search(r'posewords_sensor_frames_total{sensor="[0-9a-f]{12}"} 450', shown)
    assert "kitchen" not in shown

    async def frames_in_the_console():
        address = console.partition("?")[0] + "api/socket"
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await session.ws_connect(address)
            async with session.get(console), session.ws_connect(address) as page:
                while not (status := (await page.receive_json())["changed"].get("status")):
                    pass
                return status["frames"]

    assert asyncio.run(frames_in_the_console()) == 450

    posewords("keys", "revoke", "tablet", "--config", settings)
    for _ in range(25):
        with pytest.raises(ServiceError, match="does not allow"):
            posewords("status", "--port", port, "--keys", tablet)
    process.terminate()
    log = process.stderr.read()  # which ends when the children have gone too
    assert (process.wait(), "Traceback" in log) == (0, False)
    assert len(re.findall(r"\d refused a client", log)) == 10
    assert int(re.search(r"held back (\d+) more like: refused a client", log)[1]) >= 15
    assert "standing" in posewords("clusters", "--model", tmp_path / "home.posewords")


def test_status_has_a_row_for_each_sensor_and_keeps_names_as_text():
    frames = synthesize([("stand", 1)])
    with Service(port=0) as service, Client(service.port) as client, Sender(service.port) as sender:
        assert "No sensor has sent a frame." in posewords("status", "--port", service.port)
        for frame in frames:
            sender.send(replace(frame, sensor="hall\x1b[2J"))
        sender.send(replace(frames[0], sensor="door", time=float("nan")))
        sender.end("marker")
        client.run(until_end=True)
        shown = posewords("status", "--port", service.port)
    assert "30 recognized, 0 dropped, 1 rejected" in shown
    assert re.search(r"^hall\\x1b\[2J +live .* 30 +0 +0$", shown, re.MULTILINE)
    assert re.search(r"^door .* never +0 +0 +1$", shown, re.MULTILINE)
    assert shown.count("Last error") == shown.count("Last error of door: ") == 1


def test_episodes_are_exported_alike_from_a_service_and_its_file_and_stay_text(tmp_path):
    path, body = tmp_path / "home.posewords", 72057594037928001
    frames = [replace(frame, sensor="@hall") for frame in synthesize([("wave", 5), ("sit", 5)], body=body)]
    with Model(path, write=True) as model, Service(Recognizer(model), port=0) as service:
        with Client(service.port, timeout=60) as client, Sender(service.port) as sender:
            sender.stream(frames)
            client.run(until_end=True)
            client.name(1, '=1+1,"Zoë"')
            cards = client.episodes()["episodes"]
        served = posewords("episodes", "--csv", "--port", service.port)
    assert posewords("episodes", "--csv", "--model", path) == served
    assert served[0] == "\ufeff"
    rows = list(csv.DictReader(io.StringIO(served[1:])))
    assert [(int(row["id"]), row["description"]) for row in rows] == [(c["id"], c["description"]) for c in cards]
    assert {(row["sensor"], row["body"]) for row in rows} == {("'@hall", f"'{body}")}
    assert {row["name"] for row in rows} == {"", '\'=1+1,"Zoë"'}
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", row["utc"]) for row in rows)
    assert len(posewords("episodes", "--csv", "--state", "aside", "--model", path).splitlines()) == 1
