"""The Live view and the first visit, in a browser."""

import re
from dataclasses import replace

from playwright.sync_api import expect

from posewords.app.console.server import Console
from posewords.device import synthesize, together
from posewords.stream import Sender, Service

HOSTILE = "<img src=x onerror=alert(1)> שלום"


def acted(*script, **options):
    return synthesize(script, fps=10, **options)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_first_visit_says_what_to_do_until_there_is_a_name(service, console, client, camera, visit):
    page = visit(console.address, width=320)
    expect(page.locator(".live-ways code").first).to_have_text(f"posewords send webcam --port {service.port}")
    assert fits(page)

    frames = acted(("stand", 5), ("wave", 5))
    camera.show([replace(frames[0], time=-0.1, bodies=[])])
    expect(page.get_by_role("heading", name="Nobody is in view")).to_be_visible()
    camera.show(frames)
    expect(page.get_by_role("heading", name="1 person in view")).to_be_visible()
    expect(page.locator(".live-first")).to_be_visible()
    assert page.get_by_role("meter").bounding_box()["width"] > 60
    assert fits(page)
    client.name(2, "waving")
    expect(page.locator(".live-first")).to_be_hidden()


def test_a_model_file_gets_advice_that_fits_it(service, visit):
    with Console({"port": service.port}, live=False) as console:
        page = visit(console.address)
        expect(page.get_by_role("heading", name="This model is empty")).to_be_visible()
        expect(page.get_by_text("posewords fit FILE --model MODEL")).to_be_visible()
        expect(page.get_by_text("Nobody is in view")).to_be_hidden()


def test_a_late_page_tells_the_truth_about_a_person(console, client, camera, visit):
    frames = acted(("stand", 5), ("wave", 5), ("sit", 93), ("squat", 6))
    camera.show(frames[:1030])
    client.name(3, HOSTILE)
    camera.show(frames[1030:1031])
    page = visit(console.address)
    card = page.get_by_role("article", name="Person 1")
    expect(card.get_by_role("listitem")).to_have_count(3)
    band, sitting = card.get_by_role("list").bounding_box(), card.get_by_role("listitem").last.bounding_box()
    assert 0.75 < sitting["width"] / band["width"] < 0.8
    expect(card).to_contain_text(re.compile(r"for 1 min 3\d s"))
    expect(card.get_by_role("listitem").last).to_contain_text(HOSTILE)
    assert page.locator("main img").count() == 0

    page.get_by_role("button", name="Pause learning").click()
    other = visit(console.address + "#diary")
    expect(other.get_by_text("Learning is paused.")).to_be_visible()
    camera.show(frames[1031:])
    expect(card.get_by_role("heading")).to_have_text("Something unfamiliar")
    expect(card).to_contain_text("the nearest is")
    other.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Pause learning")).to_be_visible()


def test_fourteen_people_are_shown_and_a_lost_service_is_not_an_empty_room(visit):
    frames = together(*(acted(("stand", 2), body=body, at=(body - 7.0, 4.0)) for body in range(14)))

    def show(service):
        with Sender(service.port) as sender:
            for frame in frames:
                sender.send(frame)
        expect(page.get_by_role("heading", name="14 people in view")).to_be_visible()
        expect(page.get_by_role("article").filter(has_text="Standing")).to_have_count(14)

    first = Service(port=0, silence=600)
    with Console({"port": first.port}) as console:
        with first:
            page = visit(console.address)
            show(first)
        expect(page.get_by_role("heading", name="It is not known who is in view")).to_be_visible()
        expect(page.get_by_role("article")).to_have_count(0)
        with Service(port=first.port, silence=600) as second:
            show(second)


def test_new_activities_wait_while_the_hand_is_on_the_list(console, camera, visit):
    frames = acted(*((activity, 5) for activity in ("stand", "wave", "sit", "clap", "reach", "walk")))
    camera.show(frames[:100])
    page = visit(console.address)
    titles = page.locator(".live-activity h3")
    page.get_by_role("button", name="Name Activity 1").hover()
    camera.show(frames[100:])
    expect(page.get_by_role("button", name="Show 4 new")).to_be_visible()
    expect(titles).to_have_text(["Activity 2", "Activity 1"])
    page.mouse.move(0, 0)
    expect(titles).to_have_text([f"Activity {id}" for id in (6, 5, 4, 3)])
    expect(page.get_by_role("link", name="All 6")).to_be_visible()


def test_naming_outlasts_a_reload_asks_before_a_merge_and_can_be_undone(console, client, camera, visit):
    frames = acted(("stand", 5), ("wave", 5), ("sit", 5), ("clap", 5))
    camera.show(frames[:100])
    page = visit(console.address, width=360)
    cards, field = page.locator(".live-activity"), page.get_by_role("combobox")
    page.get_by_role("button", name="Name Activity 2").press("Enter")
    field.press_sequentially("wav")
    page.reload()
    expect(field).to_have_value("wav")

    place = field.bounding_box()
    camera.show(frames[100:])
    expect(page.get_by_role("article", include_hidden=True)).to_contain_text("Activity 4")
    assert field.bounding_box() == place
    field.fill("waving")
    field.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("[data-activity='2']")).to_be_hidden()
    assert page.evaluate("document.activeElement !== document.body")

    page.reload()
    expect(cards).to_have_count(3)
    expect(page.locator("[data-activity='3']")).to_contain_text("Sitting")
    page.get_by_role("button", name="Name Activity 4").press("Enter")
    field.fill("Waving")
    field.press("Enter")
    expect(page.get_by_role("heading", name="Merge Activity 4 into “waving”?")).to_be_visible()
    assert len(client.clusters()) == 4
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(cards).to_have_count(2)

    page.evaluate("document.activeElement.blur()")
    page.mouse.move(0, 0)
    client.undo()
    expect(page.locator("[data-activity='4']")).to_be_visible()
