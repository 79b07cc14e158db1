"""The Activities view in headless Chromium, against a real service that has seen synthetic people."""

import pytest
from playwright.sync_api import expect

from posewords.device import synthesize

MARKUP = "<img src=x onerror=window.hurt=1>"


@pytest.fixture
def known(service, client, play):
    """The ids of the activities, the one with the most time first."""
    play(service.port, synthesize([("sit", 8), ("wave", 4), ("point", 3), ("walk", 5)] * 2, seed=3))
    return [each["id"] for each in client.command("clusters", order="time")["clusters"]]


def card(page, id):
    return page.locator(f'[data-activity="{id}"]')


def titles(client):
    return [each["title"] for each in client.command("clusters", order="time")["clusters"]]


def choose(within, name):
    within.get_by_role("button", name=name).press("Enter")


def test_what_destroys_or_merges_asks_first_runs_once_and_keeps_the_focus(console, client, known, visit):
    first, second, third, *_ = known
    client.name(first, "sitting down")
    page = visit(console.address + "#activities")
    dialog = page.get_by_role("dialog")

    choose(card(page, second), "Name")
    page.keyboard.type("Sitting Down")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="Merge with “sitting down”?")).to_be_visible()
    page.keyboard.press("Escape")
    dialog.get_by_role("combobox").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(card(page, second).get_by_role("button", name=f"Rename {MARKUP}")).to_be_focused()
    assert (len(titles(client)), page.locator("img[src=x]").count()) == (len(known), 0)

    places = [card(page, id).bounding_box()["x"] for id in known]
    choose(card(page, second), "Merge")
    dialog.get_by_label("Into").select_option(str(first))
    expect(dialog).to_contain_text("one activity, called sitting down")
    dialog.get_by_role("button", name="Merge").dblclick()
    expect(card(page, second)).to_be_focused()
    expect(card(page, second)).to_contain_text("is no longer in this list")

    card(page, third).get_by_role("button", name="Forget").dblclick()
    dialog.get_by_role("button", name="Forget").dblclick()
    expect(card(page, third)).to_be_focused()
    assert [card(page, id).bounding_box()["x"] for id in known] == places
    assert len(titles(client)) == len(known) - 2

    choose(card(page, first), "Split")
    choose(dialog, "Split in two")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("button", name="Keep both")).to_be_focused()
    expect(dialog.get_by_role("heading", level=3)).to_have_text(["sitting down", f"Activity {max(known) + 1}"])
    assert len(titles(client)) == len(known) - 1
    choose(dialog, "Undo the split")
    expect(card(page, first).get_by_role("button", name="Split")).to_be_focused()
    assert len(titles(client)) == len(known) - 2


def test_a_phone_follows_the_service_and_its_address_keeps_the_search_and_order(console, client, known, visit):
    page = visit(console.address + "#activities", width=320, touch=True)
    shown = page.locator(".activity h3")
    expect(shown).to_have_text(titles(client))
    client.name(known[0], "Téléphoner")
    client.name(known[1], "W" * 100)
    client.combine(known[2], known[1])
    expect(shown).to_have_text(titles(client))
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.get_by_label("Order").select_option(label="Name")
    page.get_by_label("Find activities").fill("telephoner")
    expect(shown).to_have_text(["Téléphoner"])
    page.get_by_role("button", name="Rename").tap()
    page.get_by_role("combobox", name="Name").fill("   ")
    page.get_by_role("button", name="Save").tap()
    expect(page.get_by_role("alert")).to_have_text("Type a name first.")
    page.get_by_role("combobox", name="Name").fill("phon")

    page.reload()
    expect(shown).to_have_text(["Téléphoner"])
    expect(page.get_by_label("Order")).to_have_value("name")
    page.get_by_role("button", name="Rename").tap()
    expect(page.get_by_role("combobox", name="Name")).to_have_value("phon")
