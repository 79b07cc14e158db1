"""The Diary view, on a day some time ago and on today."""

import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta

import pytest
from playwright.sync_api import expect

from posewords.device import synthesize
from posewords.models import Recognizer, Teacher
from posewords.stream import Service

DAY = date.today() - timedelta(9)
NAME = "<img src=x onerror=alert(1)> جلوس " + "w" * 60


def watch(recognizer, day, hour, script, body):
    start = datetime.combine(day, time(hour)).timestamp()
    for frame in synthesize(script, body=body, fps=15):
        recognizer.update(replace(frame, utc=start + frame.time))
    recognizer.lose(frame.sensor)


@pytest.fixture
def service():
    """Person 1 sat, stood and sat for long. Person 2 came while learning was paused, sat, stood and fell."""
    recognizer = Recognizer()
    watch(recognizer, DAY, 9, [("sit", 10), ("stand", 10), ("sit", 60)], 1)
    Teacher(recognizer).name(1, NAME)
    recognizer.frozen = True
    watch(recognizer, DAY, 15, [("sit", 10), ("stand", 5), ("fall", 4)], 2)
    recognizer.frozen = False
    with Service(recognizer, port=0, silence=600) as running:
        yield running


def test_a_past_day_is_found_read_and_replayed_by_keyboard(console, client, visit):
    page = visit(console.address + "#diary?day=2025-02-31")
    expect(page.get_by_label("Day", exact=True)).to_have_value(str(date.today()))
    page.get_by_role("button", name="when someone was last seen").press("Enter")
    expect(page).to_have_url(re.compile(f"day={DAY}$"))
    expect(page.locator(".diary-top")).to_contain_text("People were in view for 1 min 39 s.")
    expect(page.locator(".diary-list h3")).to_have_text(["Person 2", "Person 1"])
    expect(page.locator(".diary-total").first).to_contain_text(NAME)

    opener, dialog = page.get_by_role("button", name="Replay Person 1"), page.get_by_role("dialog")
    opener.press("Enter")
    expect(dialog.get_by_role("heading", level=3)).to_have_text(NAME)
    expect(dialog.locator(".replay-controls")).to_contain_text("10 s")
    page.keyboard.press("End")
    expect(dialog).to_contain_text("Skeletons were kept of 40 s only")
    page.reload()
    expect(dialog).to_contain_text("3 of 3")
    page.keyboard.press("Escape")

    page.locator(".diary-total").first.press("Enter")
    opener.press("Enter")
    expect(dialog).to_contain_text("1 of 2")
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()
    page.get_by_role("button", name="Replay Person 2").press("Enter")
    expect(dialog).to_contain_text("its skeletons were not kept")
    page.keyboard.press("Escape")

    client.name(1, "sitting")
    expect(page.locator(".diary-total").first).to_contain_text("sitting")
    page.locator(".diary .alarm.fall").get_by_role("button", name="Acknowledge").press("Enter")
    expect(page.locator(".diary .alarm.fall")).to_contain_text("Acknowledged")
    page.get_by_role("button", name="Earlier day").press("Enter")
    expect(page.locator(".diary-top")).to_contain_text("Nobody was seen.")
    page.go_back()
    expect(page.locator(".diary-total").first).to_have_attribute("aria-pressed", "true")


def test_on_a_phone_a_tap_opens_the_stretch_under_it_and_today_follows_who_comes(console, camera, visit):
    page = visit(f"{console.address}#diary?day={DAY}", width=320, touch=True)
    track, dialog = page.get_by_role("button", name="Replay Person 1"), page.get_by_role("dialog")
    track.tap(position={"x": track.bounding_box()["width"] * 15 / 80, "y": 20})
    expect(dialog).to_contain_text("2 of 3")
    later = dialog.get_by_role("button", name="Later", exact=True)
    later.scroll_into_view_if_needed()
    place = later.bounding_box()
    later.tap()
    expect(dialog).to_contain_text("Skeletons were kept")
    assert later.bounding_box() == place
    assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    dialog.get_by_role("button", name="Close").tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.get_by_role("button", name="Today").tap()
    expect(page.locator(".diary-top")).to_contain_text("Nobody was seen.")
    camera.show(synthesize([("stand", 6)], body=3))
    page.get_by_role("button", name="Replay Person 3").tap()
    expect(dialog).to_contain_text("still going on")
    camera.end("synthetic")
    expect(dialog.get_by_role("img", name="Replay of Activity")).to_be_visible()
