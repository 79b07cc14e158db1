import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from posewords.app.console.server import Console
from posewords.stream import Client, Sender, Service

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def service():
    with Service(port=0, silence=600) as running:
        yield running


@pytest.fixture
def console(service):
    with Console({"port": service.port}) as running:
        yield running


@pytest.fixture
def client(service):
    with Client(service.port, topics=(), timeout=20) as connected:
        yield connected


@pytest.fixture
def camera(service):
    """`show` sends frames and waits until they are recognized. The stream stays open, so its people stay in view."""
    with Sender(service.port) as sender:

        def show(frames):
            for frame in frames:
                sender.send(frame)
            sender.flush()

        yield SimpleNamespace(show=show, end=sender.end)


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


@pytest.fixture(scope="session")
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
    faults, contexts = [], {}

    def visit(address, width=1280, touch=False):
        origin = re.match(r"http://[^/]+/", address)[0]
        if touch not in contexts:
            contexts[touch] = stack.enter_context(browser.new_context(has_touch=touch))
        page = contexts[touch].new_page()
        page.set_viewport_size({"width": width, "height": 900 if width > 600 else 700})
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.on("response", lambda got: got.status == 404 and faults.append(got.url))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield visit
    assert faults == []
