"""The bar of alarms above every view, in a browser."""

import re

from playwright.sync_api import expect

from posewords.device import synthesize, together

COUNT_ANNOUNCEMENTS = """() => {
  window.told = [];
  const note = (node) => node.matches?.(".alarm-spoken") && told.push(node.textContent);
  new MutationObserver((changes) => changes.forEach((change) => change.addedNodes.forEach(note)))
    .observe(document.body, { childList: true, subtree: true });
}"""


def falling(body=1, after=3):
    return synthesize([("stand", after), ("fall", 4)], fps=15, body=body, at=(2.0 * body, 4.0))


def unacknowledged(client):
    return [alarm["id"] for alarm in client.command("alarms", unacknowledged=True)["alarms"]]


def test_a_fall_is_on_every_view_until_someone_acknowledges_it(console, client, camera, visit):
    page, frames = visit(console.address), falling()
    expect(page.get_by_role("heading", name="Show it someone")).to_be_visible()
    page.evaluate(COUNT_ANNOUNCEMENTS)
    camera.show(frames[:-15])
    bar = page.locator("#top").get_by_role("region", name="Alarms")
    expect(bar).to_contain_text("Person 1 may have fallen")
    expect(page.get_by_role("article", name="Person 1")).to_contain_text("May have fallen")
    camera.show(frames[-15:])
    for view in ("Teach", "Activities", "Sort", "Diary"):
        page.get_by_role("navigation").get_by_role("link", name=view).click()
        expect(page).to_have_title(f"(1) Fall · {view} · posewords")
        expect(bar.get_by_role("button", name="Acknowledge")).to_be_in_viewport()
    assert page.evaluate("told") == ["Person 1 may have fallen. 1 alarm to acknowledge."]

    phone = visit(console.address, width=320, touch=True)
    phone.get_by_role("button", name="Replay").tap()
    expect(phone.get_by_role("dialog").get_by_role("slider")).to_be_visible()
    phone.keyboard.press("Escape")
    phone.evaluate("scrollTo(0, 10000)")
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(phone.get_by_role("button", name="Acknowledge")).to_be_in_viewport(ratio=1)
    normal, more = (phone.get_by_role("button", name=name).bounding_box() for name in ("This is normal", "More"))
    assert normal["x"] + normal["width"] <= more["x"]
    phone.get_by_role("button", name="Acknowledge").tap()
    expect(page).to_have_title("Diary · posewords")
    expect(bar.locator(".alarm")).to_have_count(0)

    client.undo()
    bar.get_by_role("button", name="This is normal").press("Enter")
    expect(phone).to_have_title("Live · posewords")
    expect(page.get_by_text("Falls are still reported.")).to_be_visible()
    assert [alarm["normal"] for alarm in client.command("alarms")["alarms"]] == [True]


def test_no_alarm_is_dropped_or_acknowledged_unseen(console, client, camera, visit):
    frames = together(falling(0), *(falling(body, after=8) for body in range(1, 24)))
    camera.show(frames[:105])
    page = visit(console.address)
    bar, [first] = page.locator("#top").get_by_role("region", name="Alarms"), unacknowledged(client)
    bar.get_by_role("button", name="Acknowledge").hover()
    camera.show(frames[105:])
    expect(page).to_have_title(re.compile(r"^\(24\) Fall"))
    expect(bar.locator(".alarm strong")).to_have_text(["Person 0 may have fallen", "Person 23 may have fallen"])
    page.mouse.down()
    page.mouse.up()
    expect(page).to_have_title(re.compile(r"^\(23\) Fall"))
    assert first not in unacknowledged(client)

    bar.get_by_role("button", name="All 23").last.press("Enter")
    listed = page.locator(".alarm-list .alarm")
    ids = "alarms => alarms.map(alarm => Number(alarm.dataset.alarm))"
    expect(listed).to_have_count(20)
    seen = listed.evaluate_all(ids)
    page.get_by_role("button", name="Next").click()
    expect(listed).to_have_count(3)
    assert seen + listed.evaluate_all(ids) == unacknowledged(client)
    page.get_by_role("button", name="Acknowledge all").click()
    page.get_by_role("dialog", name="Acknowledge 23 alarms?").get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert unacknowledged(client) == []
