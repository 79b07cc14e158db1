"""The Sort view in headless Chromium, against a real service with synthetic episodes."""

import re

import pytest
from acting import add_unsorted
from playwright.sync_api import expect

from posewords.app.console.server import Console
from posewords.device import synthesize
from posewords.models import Model, Recognizer, clips_of
from posewords.stream import Client, Service

EPISODES = 40  # more than a page. Those with odd ids wave, and the others sit.
MARKUP = "<img src=x onerror=window.hurt=1>"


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
            yield console.address + "#sort", client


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
def open_sort(sorting, client, visit):
    def open_sort(**options):
        page = visit(sorting[0], **options)
        expect(page.locator(".sort-episode")).to_have_count(24)
        expect(page.locator(".sort-suggestion")).to_have_count(4)
        return page

    return open_sort


def episode(page, id):
    return page.locator(f'.sort-episode[data-episode="{id}"]')


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def ids(client, **filters):
    return sorted(card["id"] for card in client.episodes(**filters)["episodes"])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_quick_keys_sort_the_cards_that_were_seen_and_none_of_them_moves(open_sort, client):
    client.reject([40, 39])
    page = open_sort()
    press(page, "ArrowRight")
    expect(episode(page, 38)).to_be_focused()
    place = episode(page, 30).bounding_box()
    client.unplace([40, 39])  # these now come first, and push two others off the service's page
    expect(button(page, "Show 2 more")).to_be_visible()

    press(page, *"ooooo")
    expect(page.locator(".sort-outcome")).to_have_text(["With the odds and ends"] * 5)
    assert ids(client, state="aside") == [34, 35, 36, 37, 38]
    expect(episode(page, 33)).to_be_focused()
    assert episode(page, 30).bounding_box() == place

    press(page, "1", "z")  # the undo waits for the move
    expect(page.get_by_text(re.compile("Undid placing episode 33"))).to_be_visible()
    assert ids(client, state="placed") == [1]

    client.place(32, "waving")  # someone else takes the card that is in focus
    expect(episode(page, 32)).to_contain_text("Placed in “waving”")
    press(page, "o", "z")
    expect(page.get_by_role("dialog")).to_contain_text("Undo placing episode 32")
    press(page, "Escape", "m")
    expect(episode(page, 40)).to_be_focused()
    assert ids(client, state="placed") == [1, 32]

    page.mouse.wheel(0, 2000)
    expect(episode(page, 40)).not_to_be_in_viewport()
    press(page, "o")
    expect(episode(page, 40)).to_be_in_viewport()
    assert ids(client, state="aside") == [34, 35, 36, 37, 38]


def test_keys_reach_the_suggestions_groups_and_pages_and_the_address_keeps_the_place(open_sort, client):
    page = open_sort()
    press(page, "ArrowRight", "g")
    page.keyboard.type("sitting down")
    press(page, "Enter")
    expect(button(page, "sitting down 1 example")).to_be_visible()
    expect(episode(page, 39)).to_be_focused()
    press(page, "ArrowRight", "Space", "ArrowRight", "ArrowRight", "Space", "ArrowRight", "g")
    page.keyboard.type("sitt")
    press(page, "Enter")
    expect(button(page, "sitting down 3 examples")).to_be_visible()
    assert ids(client, cluster="sitting down") == [36, 38, 40]

    press(page, "s")
    suggestions = page.get_by_role("list", name="Suggestions for sitting down").get_by_role("listitem")
    expect(suggestions.first).to_be_focused()
    judged = [int(suggestions.nth(n).get_attribute("data-episode")) for n in (0, 1)]
    press(page, "y", "n")
    expect(suggestions).to_contain_text(["Accepted", "Rejected"])
    accepted, rejected = (client.episodes(ids=id)["episodes"][0] for id in judged)
    assert (accepted["name"], rejected["rejected"]) == ("sitting down", [accepted["cluster"]])

    press(page, "e")
    expect(page.locator(".sort-episode")).to_have_count(4)
    page.reload()
    expect(heading(page, "sitting down")).to_be_visible()
    press(page, "Escape")
    expect(page.locator(".sort-episode")).to_have_count(24)
    press(page, "]")
    expect(page.locator(".sort-episode")).to_have_count(11)
    press(page, "ArrowRight", "l")
    expect(heading(page, "Most alike first")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("2 of 2")).to_be_visible()

    client.place([3, 5, 7], "waving")
    expect(button(page, "waving 4 examples")).to_be_visible()
    press(page, "a")
    expect(page.get_by_role("dialog")).to_contain_text("at least 80% sure")
    press(page, "Tab", "Enter")
    expect(button(page, "waving 4 examples")).to_be_hidden()
    assert {id % 2 for id in ids(client, cluster="waving")} == {1}
    assert page.evaluate("document.activeElement.tagName") != "BODY"


def test_a_pointer_moves_only_what_it_was_meant_to(open_sort, client):
    page, other = open_sort(), open_sort()
    page.bring_to_front()
    for id in (39, 37):
        episode(page, id).get_by_role("img").click()
    episode(page, 39).get_by_role("img").drag_to(page.locator(".sort-group"))
    for each in (page, other):
        expect(button(each, "waving 3 examples")).to_be_visible()
    expect(episode(other, 39)).to_be_hidden()
    other.close()

    press(page, "]")  # two episodes have come up from the second page
    expect(episode(page, 15)).to_be_attached()
    expect(page.get_by_text("1 of 2")).to_be_attached()

    suggestion = page.locator(".sort-suggestion").first
    suggestion.get_by_role("img").drag_to(page.locator(".sort-suggestion").last)  # a swipe is no answer
    suggestion.get_by_role("button", name="Accept").hover()
    accepted = int(suggestion.get_attribute("data-episode"))
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        expect(suggestion).to_contain_text("Accepted")
    assert ids(client, state="placed") == sorted([1, 37, 39, accepted])

    episode(page, 40).get_by_role("img").drag_to(page.get_by_role("button", name="New group"))
    page.get_by_role("combobox", name="Group").fill(MARKUP)
    press(page, "Enter")
    expect(button(page, f"{MARKUP} 1 example")).to_be_visible()
    assert page.locator("img[src=x]").count() == 0

    episode(page, 38).get_by_role("img").click()
    expect(page.get_by_text("1 selected")).to_be_visible()
    page.get_by_label("Search episodes").fill("siting")
    expect(page.get_by_role("alert")).to_contain_text("sitting")
    expect(page.locator(".sort-episode")).to_have_count(0)
    page.get_by_label("Search episodes").fill("sitting")
    expect(episode(page, 38)).to_be_visible()
    expect(page.get_by_text("1 selected")).to_be_hidden()
    page.reload()
    expect(page.get_by_label("Search episodes")).to_have_value("sitting")
    expect(page.locator(".sort-episode")).to_have_count(19)


def test_a_finger_sorts_on_a_small_phone(open_sort, client):
    client.name("waving", "W" * 100)
    page = open_sort(width=320, touch=True)
    words = episode(page, 40).locator(".sort-words p").first
    assert words.inner_text().lower() == client.episodes(ids=40)["episodes"][0]["description"]
    assert words.evaluate("p => p.scrollHeight <= p.clientHeight + 1 && p.scrollWidth <= p.clientWidth")
    painted = "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
    page.wait_for_function(painted, arg=episode(page, 40).get_by_role("img").element_handle())
    assert not episode(page, 20).get_by_role("img").evaluate(painted)  # it is far below the screen
    episode(page, 40).get_by_role("img").tap()
    button(page, "Odds and ends").tap()
    expect(episode(page, 40)).to_contain_text("With the odds and ends")

    sizes = """[...document.querySelectorAll(".sort button")].filter((each) => each.offsetParent)
        .map((each) => Math.min(each.offsetWidth, each.offsetHeight))"""
    for pane in ("Episodes", "Groups"):
        button(page, pane).tap()
        expect(button(page, pane)).to_have_attribute("aria-pressed", "true")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert min(page.evaluate(sizes)) >= 44
    button(page, "Odds and ends 1 episode").tap()
    expect(heading(page, "Odds and ends")).to_be_in_viewport()
    episode(page, 40).get_by_role("img").tap()
    button(page, "Unsort").tap()
    expect(episode(page, 40)).to_contain_text("Unsorted")
    assert ids(client, state="aside") == []
