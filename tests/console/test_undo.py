"""Undo says what it takes back, and an action runs once: in Chromium, against a real service."""

import json

import pytest
from playwright.sync_api import expect

from posewords.device import synthesize

NAME = """([cluster, name]) => import("/static/core/actions.js")
    .then(({ act }) => act("name", { cluster, name }, { done: (reply) => reply.message }))"""
MARKUP = "<img src=x onerror=window.hurt=1>"


@pytest.fixture(autouse=True)
def activities(service, play):
    play(service.port, synthesize([("wave", 4), ("sit", 4)]))


def connected(page):
    expect(page.locator("#link")).to_have_text("Connected")
    return page


def step(page, words):
    return page.get_by_role("banner").get_by_role("button", name=words)


def names(client):
    return [cluster["name"] for cluster in client.clusters()][:2]


def test_two_tabs_undo_only_the_step_that_they_name(console, client, visit):
    first, second = (connected(visit(console.address + "#activities")) for _ in range(2))
    expect(step(first, "Nothing to undo")).to_be_disabled()
    first.evaluate(NAME, [1, "waving"])
    toast = first.get_by_role("region", name="Messages")
    toast.get_by_role("button", name="Undo").focus()  # which keeps the toast

    second.evaluate(NAME, [2, MARKUP])
    expect(toast.get_by_role("button", name="Undo")).to_be_hidden()
    expect(step(first, f"Undo naming Activity 2 “{MARKUP}”")).to_be_enabled()
    step(second, "Undo naming Activity 2").dblclick()
    expect(step(first, "Redo naming Activity 2")).to_be_enabled()
    assert names(client) == ["waving", None]

    toast.get_by_role("button", name="Undo").click()
    expect(toast).to_contain_text("Undid naming Activity 1 “waving”.")
    assert names(client) == [None, None]
    step(second, "Redo naming Activity 1").press("Enter")
    expect(step(second, "Redo naming Activity 2")).to_be_focused()
    assert names(client) == ["waving", None]
    assert [page.evaluate("window.hurt") for page in (first, second)] == [None, None]


def test_an_undo_that_is_overtaken_is_refused_and_one_whose_reply_is_lost_runs_once(console, client, visit):
    undos = []

    def meddle(browser):
        service = browser.connect_to_server()

        def to_service(text):
            if (message := json.loads(text))["request"]["op"] == "undo":
                undos.append(message)
                if len(undos) == 1:
                    client.name(2, "sitting")
            service.send(text)

        def to_browser(text):
            if len(undos) == 2 and json.loads(text).get("reply", {}).get("undone"):
                browser.close()
            else:
                browser.send(text)

        browser.on_message(to_service)
        service.on_message(to_browser)

    client.name(1, "waving")
    page = visit(console.address + "#activities")
    page.route_web_socket("**/api/socket", meddle)
    page.reload()
    step(page, "Undo naming Activity 1").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("sitting")
    assert names(client) == ["waving", "sitting"]

    step(page, "Undo naming Activity 2").press("Enter")
    expect(page.get_by_role("region", name="Messages")).to_contain_text("Undid naming Activity 2")
    assert [each["request"] for each in undos[1:]] == [undos[1]["request"]] * 2
    assert names(client) == ["waving", None]
