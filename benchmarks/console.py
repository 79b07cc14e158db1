"""How soon each view of the console appears with 100 activities and 10,000 episodes, and whether an open page grows.

A view has appeared when the browser has painted its content, counted from the start of loading the page with an empty
cache, while two synthetic people are in view. Then each view stays open in a page of its own while a synthetic day of
benchmarks/diary.py is replayed, and is measured after a garbage collection every six hours. It needs `chromium`.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import crowded
import diary
from playwright.sync_api import Browser, Page, sync_playwright

from posewords.app.sidecar import sidecar
from posewords.device import synthesize
from posewords.device.playback import Excerpt
from posewords.device.synthetic import together
from posewords.models import Model, Recognizer
from posewords.stream import Client, Service
from posewords.stream.protocol import HOST

CONTENT = {
    "live": ".live-person canvas",
    "teach": ".teach-name",
    "activities": ".activity",
    "sort": ".sort-suggestion",
    "diary": ".diary-list svg path",
}
FULL_DAY, REPLAYED_DAY = date.today() - timedelta(1), diary.DAYS[-1]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PAINTED = """selector => new Promise(resolve => {
  const done = () => resolve(performance.now());
  const look = () => (document.querySelector(selector) ? setTimeout(done) : requestAnimationFrame(look));
  requestAnimationFrame(look);
})"""


@contextmanager
def serving(path: Path) -> Iterator[tuple[Service, str]]:
    with (
        Model(path, write=True) as model,
        Service(Recognizer(model), port=0) as service,
        sidecar("console", {"port": service.port}, HOST, 0) as address,
    ):
        yield service, address


def opened(browser: Browser, address: str, view: str, day: date) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 900}, timezone_id=diary.ZONE.key)
    page.goto(f"{address}#{view}" + (f"?day={day}" if view == "diary" else ""), wait_until="commit")
    return page


def appearing(browser: Browser, path: Path, loads: int) -> None:
    print(f"view        first s  median s  slowest s   of {loads} loads")
    people = together(synthesize([("wave", 10)], at=(-1, 3)), synthesize([("sit", 10)], body=2, at=(1, 3)))
    with serving(path) as (service, address):
        with Client(service.port, topics=["skeleton"], timeout=120) as client:
            service.feed(Excerpt(people, loop=True))
            next(client.events())  # the service has started, and the people are in view
        for view, content in CONTENT.items():
            seconds = []
            for _ in range(loads):
                with opened(browser, address, view, FULL_DAY) as page:
                    seconds.append(page.evaluate(PAINTED, content) / 1000)
            print(f"{view:11}{seconds[0]:8.2f}{statistics.median(seconds):10.2f}{max(seconds):11.2f}", flush=True)


def size_of(page: Page) -> tuple[float, int, int]:
    """Megabytes of the JavaScript heap, nodes and event listeners."""
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    heap, counters = session.send("Runtime.getHeapUsage"), session.send("Memory.getDOMCounters")
    session.detach()
    return heap["usedSize"] / 1e6, counters["nodes"], counters["jsEventListeners"]


def growing(browser: Browser, path: Path, speed: float) -> None:
    planned, hours = diary.visits(), range(6, 25, 6)
    with serving(path) as (service, address), Client(service.port, topics=["end"], timeout=120) as client:
        pages = {view: opened(browser, address, view, REPLAYED_DAY) for view in CONTENT}
        sizes = {view: [] for view in pages}
        for hour in hours:
            service.feed(diary.frames(planned, diary.at(REPLAYED_DAY, hour - 6), diary.at(REPLAYED_DAY, hour)), speed)
            client.run(until_end=True)
            for view, page in pages.items():
                sizes[view].append(size_of(page))
    print(f"\nheap MB / nodes / listeners, after {', '.join(map(str, hours))} hours of the day")
    for view, own in sizes.items():
        print(f"{view:11}" + "".join(f"{heap:9.1f} /{nodes:5} /{listeners:4}" for heap, nodes, listeners in own))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loads", type=int, default=3, help="of each view; 0 leaves this part out")
    parser.add_argument("--speed", type=float, default=2000, help="of the replayed day; 0 leaves this part out")
    options = parser.parse_args()
    chromium = shutil.which("chromium") or sys.exit("put chromium on the PATH")
    with (
        tempfile.TemporaryDirectory() as scratch,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched,
    ):
        with Model(file := Path(scratch, "crowded.posewords"), write=True) as made:
            crowded.fill(made, end=diary.at(FULL_DAY, 20))
        if options.loads:
            appearing(launched, file, options.loads)
        if options.speed:
            growing(launched, file, options.speed)
