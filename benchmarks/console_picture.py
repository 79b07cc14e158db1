"""Remakes docs/console.png: the Live view of two synthetic people, after a few activities were named."""

import shutil
from pathlib import Path

from console import QUIET
from playwright.sync_api import sync_playwright

from posewords.app.console.server import Console
from posewords.device import synthesize, together
from posewords.stream import Client, Sender, Service

PICTURE = Path(__file__).parents[1] / "docs" / "console.png"
ONE = [("stand", 20), ("wave", 18), ("drink", 22), ("stand", 20), ("reach", 22), ("wave", 18.1)]
OTHER = [("sit", 44), ("stand", 24), ("clap", 24), ("walk", 28.1)]
NAMES = {18: ("standing", "sitting"), 36: ("waving", None)}  # for what each person does at that second

if __name__ == "__main__":
    frames = together(synthesize(ONE, at=(-1.2, 3)), synthesize(OTHER, body=2, seed=1, at=(0.6, 3.5), height=1.62))
    with (
        Service(port=0, silence=600) as service,
        Console({"port": service.port}) as console,
        Client(service.port, topics=()) as client,
        Sender(service.port) as sender,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
    ):
        for frame in frames:
            sender.send(frame)
            if names := NAMES.get(frame.time):
                sender.flush()
                for person, name in zip(client.command("people")["people"], names, strict=True):
                    if name:
                        client.name(person["cluster"], name)
        sender.flush()
        page = browser.new_page(viewport={"width": 1280, "height": 768})
        page.goto(console.address)
        page.wait_for_selector(".live-activity canvas")
        page.wait_for_timeout(1000)  # for the figures to settle
        page.screenshot(path=PICTURE)
