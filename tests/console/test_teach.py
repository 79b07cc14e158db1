"""The Teach view, in a browser and against a real service."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from posewords.device import synthesize, together
from posewords.models import clips_of

HOSTILE = "<img src=x onerror=alert(1)> שלום"


@pytest.fixture
def scene(camera):
    """Shows the next seconds, in which each person acts out a script."""
    clock = 0.0

    def scene(scripts):
        nonlocal clock
        acts = [synthesize(script, body=body, at=(body % 3 - 1.0, 3.0)) for body, script in scripts.items()]
        frames = [replace(frame, time=clock + frame.time) for frame in together(*acts)]
        camera.show(frames)
        clock = frames[-1].time + 1 / 30

    return scene


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def recording(page):
    """A page that did not start it learns of it only from the service, which is then waiting for frames."""
    expect(page.get_by_text("Recording “")).to_be_visible()


def test_it_says_whom_it_records_and_follows_who_is_in_view(console, visit, scene):
    page = visit(console.address + "#teach", width=320)
    whom = page.locator(".teach-whom")
    expect(whom).to_contain_text("Nobody is in view")
    scene({1: [("sit", 2)]})
    expect(whom).to_have_text("Records Person 1, the only one in view.")
    scene({1: [("sit", 2)], 2: [("stand", 2)]})
    expect(whom).to_have_text("Records whoever moves most of the 2 in view.")
    page.get_by_role("radio", name="Person 2").check()
    expect(whom).to_have_text("Records Person 2.")

    scene({1: [("sit", 12)]})
    page.reload()
    expect(whom).to_contain_text("Person 2 has left the view")  # and the bystander does not take their place
    page.get_by_role("combobox", name="What will you show?").fill("standing")
    button(page, "Record").click()
    scene({1: [("sit", 2)], 3: [("stand", 2)]})  # they come back with a new id during the countdown
    expect(whom).to_have_text("Records Person 3.")
    recording(visit(console.address + "#teach"))
    scene({1: [("clap", 5.5)], 3: [("stand", 5.5)]})
    expect(page.get_by_role("region", name="Keep this")).to_contain_text("Person 3:")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_demonstration_teaches_only_the_one_who_moves_and_only_when_it_is_kept(console, client, visit, scene):
    page, other = visit(console.address + "#teach"), visit(console.address + "#teach")
    scene({1: [("sit", 4)]})
    page.get_by_role("combobox", name="What will you show?").fill(HOSTILE)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    recording(other)  # the second Enter did not cancel it
    page.keyboard.press("Escape")
    expect(button(other, "Record")).to_be_visible()
    scene({1: [("sit", 6)]})
    assert (client.takes(), client.steps()) == ([], [])

    expect(button(page, "Record")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Get ready")).to_be_visible()
    scene({1: [("sit", 3)], 2: [("wave", 3)]})  # someone comes, and starts during the countdown
    recording(other)
    scene({1: [("sit", 5.5)], 2: [("wave", 5.5)]})
    review = page.get_by_role("region", name=f"Keep this as “{HOSTILE}”?")
    expect(review).to_be_focused()
    expect(review).to_contain_text("Person 2:")
    assert client.steps() == []

    other.reload()
    button(other, "Keep").dblclick()
    expect(review).to_have_count(0)
    expect(page.get_by_role("meter", name=HOSTILE)).to_be_visible()
    assert [(each["name"], each["examples"]) for each in client.clusters()] == [(None, 0), (HOSTILE, 1)]
    assert page.locator("main img").count() == 0


def test_a_take_that_is_warned_of_can_be_thrown_away_or_recorded_again(console, client, visit, scene):
    page = visit(console.address + "#teach")
    scene({1: [("sit", 3)]})

    def demonstrate(activity):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(client.demonstrate, "squatting", 3, keep=False)
            recording(page)
            scene({1: [(activity, 3.5)]})

    demonstrate("squat")
    expect(button(page, "Keep")).to_be_visible()
    button(page, "Throw away").click()
    expect(button(page, "Record")).to_be_focused()

    scene({1: [("sit", 3)]})
    demonstrate("sit")
    expect(page.get_by_text("It holds no movement")).to_be_visible()
    expect(button(page, "Keep anyway")).to_be_visible()
    button(page, "Record it again").dblclick()
    expect(page.get_by_text("Get ready for “squatting”")).to_be_visible()
    button(page, "Cancel").click()
    expect(button(page, "Record")).to_be_focused()
    assert (client.takes(), client.steps()) == ([], [])


def test_a_name_is_tried_tuned_and_corrected(console, client, visit, scene):
    shown = [clips_of(synthesize([("stand", 1), ("point", 2), ("stand", 1)], seed=n)).popitem()[1] for n in (0, 1)]
    client.teach_all(("pointing", clip) for clip in shown)
    page = visit(console.address + "#teach?name=pointing")
    scene({1: [("stand", 1)]})
    expect(page.get_by_text("Peak 0%")).to_be_visible()
    expect(page.get_by_text("Learning…")).to_have_count(0)
    scene({1: [("stand", 2)]})
    expect(page.get_by_text(re.compile(r"Peak \d\d%"))).to_be_visible()
    scene({1: [("stand", 1), ("point", 2), ("stand", 3)]})  # all of it comes between two updates
    expect(page.get_by_text(re.compile(r"Peak \d\d\d+%"))).to_be_visible()

    page.get_by_role("button", name="Wrong start").click()
    expect(page.get_by_text("Marked wrong")).to_be_visible()
    assert [start["wrong"] for start in client.starts()] == [True]

    page.get_by_role("slider", name="Sensitivity").focus()
    page.keyboard.press("End")
    expect(page.get_by_text("The sensitivity of “pointing” is now 4.")).to_be_visible()
    page.get_by_role("combobox", name="Starts").select_option("lasting")
    expect(page.get_by_text("“pointing” now starts once")).to_be_visible()
    page.get_by_role("button", name="Remove example").first.press("Enter")
    expect(page.get_by_role("button", name="pointing 1 example")).to_be_visible()
    [name] = [each for each in client.clusters() if each["name"]]
    assert (name["settings"]["sensitivity"], name["settings"]["kind"], name["examples"]) == (4, "lasting", 1)
    page.get_by_role("button", name="Remove example").press("Enter")
    expect(page.get_by_role("dialog", name="Remove the last example?")).to_be_visible()
