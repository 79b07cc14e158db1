import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from posewords.app.console.server import Console
from posewords.stream import Client, Sender, Service

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def service():
    with Service(port=0) as running:
        yield running


@pytest.fixture
def console(service):
    with Console({"port": service.port}) as running:
        yield running


@pytest.fixture(scope="session")
def play():
    """Sends frames as one whole stream, and waits until they are recognized."""

    def play(port, frames):
        with Client(port, topics=["end"], timeout=20) as client, Sender(port) as sender:
            sender.stream(frames)
            client.run(until_end=True)

    return play


@pytest.fixture
def start():
    """Starts a command, and gives the process and the address of its console."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "posewords.app", *map(str, arguments)]
        started.append(process := subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        lines = []
        for line in process.stderr:
            lines.append(line)
            if found := re.match(r"Console at (\S+)", line):
                return process, found[1]
        pytest.fail("".join(lines))

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a browser: put chromium on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page. Afterwards it must have asked no other server, broken no policy, and thrown nothing."""
    faults = []

    def visit(address):
        origin = re.match(r"http://[^/]+/", address)[0]
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.on("response", lambda got: got.status == 404 and "/api/" not in got.url and faults.append(got.url))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.goto(address)
        return page

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield visit
    assert faults == []
