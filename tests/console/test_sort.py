"""The Sort view in headless Chromium, against a real service with synthetic episodes."""

import pytest
from acting import add_unsorted
from playwright.sync_api import expect

from posewords.app.console.server import Console
from posewords.device import synthesize
from posewords.models import Model, Recognizer, clips_of
from posewords.stream import Client, Service

EPISODES = 60  # more than a page. Those with odd ids wave, and the others sit.


@pytest.fixture(scope="module")
def sorting(tmp_path_factory):
    with Model(tmp_path_factory.mktemp("sort") / "home.posewords", write=True) as model:
        for index in range(EPISODES):
            [clip] = clips_of(synthesize([(["wave", "sit"][index % 2], 1)], seed=index)).values()
            add_unsorted(model, clip, index, sensor="hall")
        with (
            Service(Recognizer(model), port=0) as service,
            Console({"port": service.port}) as console,
            Client(service.port, topics=(), timeout=30) as client,
        ):
            yield console.address, client


@pytest.fixture
def client(sorting):
    """Episode 1 is in the only group, and the rest are unsorted."""
    client = sorting[1]
    client.unplace(range(1, EPISODES + 1))
    for cluster in client.clusters():
        client.forget(cluster["id"])
    client.place(1, "waving")
    return client


@pytest.fixture
def page(sorting, client, visit):
    page = visit(sorting[0] + "#sort")
    expect(page.get_by_role("heading", name="Unsorted")).to_contain_text("59")
    return page


def episode(page, id):
    return page.locator(f'.sort-episode[data-episode="{id}"]')


def card(client, id):
    return client.episodes(ids=id)["episodes"][0]


def test_dragging_places_a_selection_makes_a_group_and_can_be_undone(page, client):
    for id in (59, 57):
        episode(page, id).get_by_role("img").click()
    episode(page, 59).get_by_role("img").drag_to(page.locator(".sort-pile"))
    expect(page.get_by_role("button", name="waving 3 examples")).to_be_visible()
    assert [card(client, id)["name"] for id in (59, 57)] == ["waving", "waving"]

    episode(page, 60).get_by_role("img").drag_to(page.get_by_role("button", name="New group"))
    page.get_by_label("Group name").fill("resting")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="resting 1 example")).to_be_visible()
    page.locator(".toast").get_by_role("button", name="Undo").click()
    expect(episode(page, 60)).to_be_visible()
    assert [cluster["name"] for cluster in client.clusters()] == ["waving"]


def test_a_finger_drags_an_episode_to_the_odds_and_ends(page, client):
    screen, tray = page.context.new_cdp_session(page), page.get_by_role("button", name="Odds and ends")
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    start, end = episode(page, 60).bounding_box(), tray.bounding_box()
    for kind, box, right in [("touchStart", start, 40), ("touchMove", start, 90), ("touchMove", end, 40)]:
        finger = {"x": box["x"] + right, "y": box["y"] + 30}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(tray).to_contain_text("1 episode")
    assert card(client, 60)["state"] == "aside"


def test_keys_sort_and_the_focus_passes_to_the_next_in_line(page, client):
    for key in ["ArrowRight", "ArrowRight", "1"]:
        page.keyboard.press(key)
    expect(episode(page, 58)).to_be_focused()
    assert card(client, 59)["name"] == "waving"
    page.keyboard.press("z")
    expect(episode(page, 59)).to_be_visible()
    expect(episode(page, 58)).to_be_focused()

    page.keyboard.press("s")
    focused, judged = page.locator(".sort-suggestion:focus"), []
    for key in "yn":
        judged.append(focused.get_attribute("data-episode"))
        page.keyboard.press(key)
        expect(focused).not_to_have_attribute("data-episode", judged[-1])
    accepted, rejected = (card(client, int(id)) for id in judged)
    assert (accepted["name"], rejected["rejected"]) == ("waving", [accepted["cluster"]])


def test_pages_and_search_narrow_the_episodes_and_a_wrong_word_is_explained(page):
    shown = page.locator(".sort-episode")
    expect(shown).to_have_count(48)
    page.get_by_role("button", name="Next").click()
    expect(shown).to_have_count(11)
    page.keyboard.press("/")
    page.keyboard.type("siting")
    expect(page.get_by_text("did you mean 'sitting'?")).to_be_visible()
    page.get_by_label("Search episodes").fill("sitting")
    expect(shown).to_have_count(30)
    assert {int(each.get_attribute("data-episode")) % 2 for each in shown.all()} == {0}
