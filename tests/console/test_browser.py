"""The page in headless Chromium, against a real service. `visit` also checks that it loads nothing from elsewhere."""

import re
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

from posewords.app.console import server
from posewords.app.console.guard import Guard
from posewords.app.console.server import Console
from posewords.device import replay, synthesize
from posewords.device.playback import Excerpt
from posewords.models import Model, Recognizer
from posewords.models.events import Activity
from posewords.stream import Client, Sender, Service

MARKUP = "<img src=x onerror=window.hurt=1>"


@contextmanager
def someone(port, activity, sensor="kitchen", body=1):
    """A person who keeps doing one thing, at twice life's pace."""
    stop = threading.Event()
    frames = synthesize([(activity, 20)], seed=5, body=body)
    for frame in frames:
        frame.sensor = sensor

    def act():
        with Sender(port) as sender:
            sender.stream(replay(Excerpt(frames, loop=True), 2, stop=stop))

    thread = threading.Thread(target=act)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def connected(page):
    expect(page.get_by_role("banner").get_by_role("status")).to_have_text("Connected")
    return page


def person_doing(page, name):
    people = page.get_by_role("article").filter(has=page.get_by_role("meter", name="Novelty"))
    return people.get_by_role("heading", name=name, exact=True)


def test_a_novel_activity_appears_and_its_name_comes_back_on_the_page_and_to_a_subscriber(service, console, visit):
    page = connected(visit(console.address))
    expect(page.get_by_text("Nobody is in view")).to_be_visible()
    with Client(service.port, topics=["activity"]) as subscriber, someone(service.port, "wave"):
        field = page.get_by_label("Name for Activity 1")
        field.fill("waving")
        field.press("Enter")
        expect(person_doing(page, "waving")).to_be_visible()
        expect(field).to_be_hidden()
        heard = next(event for event in subscriber if isinstance(event, Activity) and event.name)
    assert (heard.cluster, heard.name) == (1, "waving")


def test_a_demonstration_is_cancelled_by_its_button_and_else_described(service, console, visit):
    page = connected(visit(console.address))
    with Client(service.port, topics=["episode"]) as client, someone(service.port, "point"):
        next(iter(client))
        for name, length in (("dropped", "15 seconds"), ("aim", "3 seconds")):
            page.get_by_role("button", name="Record a demonstration").click()
            dialog = page.get_by_role("dialog")
            dialog.get_by_label("Name").fill(name)
            dialog.get_by_role("combobox", name="For").select_option(label=length)
            dialog.get_by_role("button", name="Start countdown").click()
            if name == "dropped":
                next(event for event in client if event.reason == "taught")  # watching begins with a cut
                dialog.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text(re.compile("Learned “aim”: standing"))).to_be_visible(timeout=30_000)
        assert [step["description"] for step in client.steps()] == ["demonstrating aim"]


def test_an_accepted_suggestion_survives_a_restart(start, visit, play, tmp_path):
    path = tmp_path / "home.db"
    with Model(path, write=True) as model, Service(Recognizer(model), port=0) as service:
        play(service.port, synthesize([("wave", 4), ("sit", 4)] * 3, seed=3))
        with Client(service.port) as client:
            client.place(min(card["id"] for card in client.episodes()["episodes"]), "waving")
    process, address = start("serve", "--model", path, "--port", 0, "--console")
    port = urlsplit(address).port - 3
    page = connected(visit(address + "#sort"))
    suggestion = page.get_by_role("list", name="Suggestions for waving").get_by_role("listitem").first
    episode = int(suggestion.get_attribute("data-episode"))
    suggestion.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("button", name=re.compile(r"waving\s*2 examples"))).to_be_visible()

    process.kill()
    process.stderr.read()  # which ends when its console has gone too
    expect(page.get_by_role("alert")).to_contain_text("The service is gone")
    start("serve", "--model", path, "--port", port, "--console")
    connected(page).reload()
    expect(page.get_by_role("button", name=re.compile(r"waving\s*2 examples"))).to_be_visible()
    with Client(port) as client:
        [card] = client.episodes(ids=episode)["episodes"]
    assert (card["state"], card["name"]) == ("placed", "waving")


def test_the_page_says_that_the_service_is_gone_and_recovers_by_itself(visit):
    first = Service(port=0)
    with Console({"port": first.port}) as console:
        with first, someone(first.port, "wave"):
            page = visit(console.address)
            expect(person_doing(page, "Activity 1")).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("The service is gone")
        with Service(port=first.port), someone(first.port, "sit", body=7):
            expect(connected(page).get_by_role("alert")).to_be_hidden()
            expect(page.get_by_role("article").filter(has_text="Person 7")).to_contain_text("Sitting")
            expect(page.get_by_text("Person 1")).to_be_hidden()


def test_markup_in_a_name_a_sensor_or_a_body_stays_text(service, console, visit):
    page = connected(visit(console.address))

    def nothing_was_obeyed():
        assert page.locator("img[src=x]").count() == 0
        assert page.evaluate("window.hurt") is None

    with someone(service.port, "wave", sensor=f"at {MARKUP}", body=MARKUP):
        field = page.get_by_label("Name for Activity 1")
        field.fill(MARKUP)
        field.press("Enter")
        expect(person_doing(page, MARKUP)).to_be_visible()
        expect(page.get_by_text(f"Person {MARKUP}")).to_be_visible()
        expect(page.get_by_text(f"at {MARKUP}")).to_be_visible()
        nothing_was_obeyed()
    page.get_by_role("link", name="Activities", exact=True).click()
    expect(page.get_by_role("article").filter(has_text="Forget").get_by_role("heading", name=MARKUP)).to_be_visible()
    nothing_was_obeyed()
    page.get_by_role("link", name="Sort", exact=True).click()
    expect(page.get_by_role("list", name="Groups").get_by_text(MARKUP)).to_be_visible()
    nothing_was_obeyed()


def test_the_address_with_a_token_opens_the_page_and_is_then_forgotten(service, visit, monkeypatch):
    # The guard is told of a public address, while the socket stays on loopback.
    monkeypatch.setattr(server, "Guard", lambda bind, _, port, keyed: Guard(bind, "0.0.0.0", port, keyed=keyed))
    with Console({"port": service.port}) as console:
        assert "?token=" in console.address
        assert "token" not in connected(visit(console.address)).url
