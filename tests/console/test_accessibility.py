"""axe-core finds nothing serious in any view or dialog, light or dark."""

from dataclasses import replace

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from posewords.device import synthesize, together

VIEWS = {
    "Live": ".live-person",
    "Teach": ".teach-name",
    "Activities": ".activity",
    "Sort": ".sort-episode",
    "Diary": ".diary-total",
}
GRAVE = """async options => {
  const { violations } = await axe.run({ resultTypes: ["violations"], ...options });
  return violations.flatMap(({ id, nodes }) => nodes
    .filter(node => ["serious", "critical"].includes(node.impact))
    .map(node => `${id} at ${node.target}: ${node.failureSummary}`));
}"""


@pytest.fixture
def findings():
    """They are gathered, so that one run tells of all."""
    yield (found := [])
    assert not found, "\n".join(found)


@pytest.fixture
def check(findings):
    def check(page, what):
        expect(page.locator(".stale, [aria-busy=true]")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
            page.emulate_media(color_scheme=scheme)
            findings.extend(f"{what}, {scheme}: {each}" for each in page.evaluate(GRAVE, options))

    return check


def act(camera, start, one, other):
    frames = together(synthesize(one, at=(-1, 3)), synthesize(other, body=2, at=(1, 3)))
    camera.show(replace(frame, time=start + frame.time) for frame in frames)


def press(page, name):
    page.get_by_role("button", name=name).first.press("Enter")


def test_every_view_and_dialog(console, client, camera, visit, check):
    page = visit(console.address)
    page.emulate_media(reduced_motion="reduce")  # replays would only slow the check
    expect(page.locator("#link")).to_have_text("Connected")
    check(page, "the first visit")
    act(camera, 0, [("sit", 6), ("wave", 4)] * 2 + [("stand", 4), ("fall", 4)], [("point", 7), ("drink", 7)] * 2)
    client.name(1, "sitting")

    def dialog(opener):
        press(page, opener)
        expect(page.get_by_role("dialog")).to_be_visible()
        check(page, f"the dialog of {opener}")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)

    def show(view, *openers):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(VIEWS[view]).first).to_be_visible()
        check(page, view)
        for opener in openers:
            dialog(opener)

    show("Live", "Name Activity", "Replay")
    show("Activities", "Rename", "Merge", "Split", "Forget")
    show("Diary", "Replay Person 1")
    show("Sort", "Keys")
    page.locator(".sort-episode").first.press("Space")
    check(page, "a selection")
    dialog("Place in…")

    show("Teach")
    page.locator(".teach-name button").first.click()
    page.get_by_role("combobox", name="What will you show?").fill("sit")
    check(page, "an open name, and the picker")
    page.get_by_role("combobox", name="What will you show?").fill("clapping")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Get ready")).to_be_visible()
    check(page, "a countdown")
    with visit(console.address + "#teach") as other:  # which hears of it only once the service has begun
        expect(other.get_by_text("Recording “")).to_be_visible()
    act(camera, 28, [("lie", 10)], [("stand", 4), ("clap", 3), ("stand", 3)])
    expect(page.get_by_role("region", name="Keep this as")).to_be_visible()
    client.freeze()
    press(page, "Acknowledge")
    expect(page.locator("#toasts")).to_contain_text("Acknowledged")
    check(page, "a take, a pause and a toast")

    page.set_viewport_size({"width": 320, "height": 700})
    for view in VIEWS:
        show(view)

    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert any("button-name" in each for each in page.evaluate(GRAVE, {"runOnly": ["button-name"]}))  # it can fail
